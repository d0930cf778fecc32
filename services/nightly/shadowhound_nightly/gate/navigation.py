"""The navigation gate: held-out walks, every kept case, then MuJoCo and any simulated Body."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import grpc

from shadowhound.adapters.kinds import Navigation
from shadowhound.errors import UserError
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.simulation.rollouts import Run, rollouts
from shadowhound.simulation.trials import NoPhysics
from shadowhound.v1.regression_pb2 import Trial, TrialOutcome
from shadowhound.v1.regression_pb2_grpc import RegressionStub
from shadowhound_nightly.gate.body import walk_course
from shadowhound_nightly.gate.verdicts import saving, verdict
from shadowhound_nightly.results import Verdict
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.walks import Course, Walk

Outcomes = Sequence[TrialOutcome]

MOST_HARMS = 5  # that a verdict names


@dataclass
class _Findings:
    harms: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    def add(self, what: str, names: Sequence[str], before: Outcomes, after: Outcomes) -> None:
        for name, old, new in zip(names, before, after, strict=True):
            if new.collisions > old.collisions:
                self.harms.append(f"a new collision in {name} ({what})")
        arrivals = [sum(outcome.arrived for outcome in side) for side in (before, after)]
        collisions = [sum(outcome.collisions for outcome in side) for side in (before, after)]
        if arrivals[1] < arrivals[0]:
            self.harms.append(f"{arrivals[1]} arrivals in place of {arrivals[0]} ({what})")
        self.checks.append(
            f"{len(names)} {what}: arrivals {arrivals[0]} → {arrivals[1]}, "
            f"collisions {collisions[0]} → {collisions[1]}."
        )


def compare(
    incumbent: Navigation,
    candidate: Navigation,
    held_out: Course,
    trained_on: list[Walk],
    settings: NightlySettings,
) -> Verdict:
    """`held_out` ends with generated rooms. `trained_on` are the kept cases that it does not hold."""
    found = _Findings()
    with _runner(settings, found.checks) as run:

        def both(what: str, course: Course) -> tuple[Outcomes, Outcomes]:
            outcomes, size = run(course.trials(incumbent) + course.trials(candidate)), len(course.walks)
            found.add(what, [walk.scene.name for walk in course.walks], outcomes[:size], outcomes[size:])
            return outcomes[:size], outcomes[size:]

        before, after = map(held_out.seconds, both("held-out walks", held_out))
        gain = saving(before, after)
        if trained_on:
            both("regression cases", replace(held_out, walks=trained_on))
        # Confirmations are slow, and can only take a pass away.
        if gain.low > 0 and not found.harms and settings.gate_physics_rooms:
            rooms = held_out.walks[-min(settings.gate_physics_rooms, settings.gate_rooms) :]
            try:
                both("walks in MuJoCo", replace(held_out, walks=rooms, physics=True))
            except NoPhysics:
                found.checks.append("MuJoCo is not installed, so nothing was confirmed in physics.")
    if gain.low > 0 and not found.harms and settings.gate_body_address:
        old, new = (walk_course(adapter, held_out.limits, settings) for adapter in (incumbent, candidate))
        legs = [f"leg {number + 1}" for number in range(len(old))]
        found.add(f"walks of the body at {settings.gate_body_address}", legs, old, new)
    paired = list(zip(before, after, strict=True))
    return verdict("navigation", "the time for a walk", paired, gain, found.harms[:MOST_HARMS], found.checks)


@contextlib.contextmanager
def _runner(settings: NightlySettings, checks: list[str]) -> Iterator[Run]:
    """On the Tower for as long as it answers, and otherwise here."""
    tower = settings.tower_address
    if tower:
        checks.append(f"The trials went to the avatar at {tower}.")

    with rollouts(settings.rollout_workers, settings.ray_address) as here:

        def run(trials: Sequence[Trial]) -> list[TrialOutcome]:
            nonlocal tower
            if tower:
                try:
                    return _on_avatar(tower, trials, settings)
                except grpc.RpcError as error:
                    if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                        return here(trials)  # it lacks MuJoCo, and this machine may not
                    if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                        raise UserError(
                            f"the avatar at {tower} refused the trials: {error.details()}"
                        ) from None
                    checks.append("It did not answer, so they ran on this machine.")
                    tower = None
            return here(trials)

        yield run


def _on_avatar(address: str, trials: Sequence[Trial], settings: NightlySettings) -> list[TrialOutcome]:
    with open_blocking_channel(address, settings) as channel:
        return list(RegressionStub(channel).Run(iter(trials), settings.budgets.nightly.gate_timeout_s))
