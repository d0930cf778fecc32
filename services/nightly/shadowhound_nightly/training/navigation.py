"""The navigation adapter: fit the body, then tune the navigator on that body."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import optuna
from msgspec.structs import replace

from shadowhound.adapters.bundles import NAVIGATION
from shadowhound.adapters.kinds import DYNAMICS, TUNABLE, Dynamics, Navigation
from shadowhound.durable import write_durably
from shadowhound.navigation.parameters import Tuning
from shadowhound.simulation.conditions import WIRED, Conditions
from shadowhound.simulation.rollouts import Run, rollouts
from shadowhound.v1.regression_pb2 import TrialOutcome
from shadowhound_nightly.curation.experience import Experience
from shadowhound_nightly.results import Curated, Trained
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.training import body_fit
from shadowhound_nightly.walks import TUNING_SEEDS, Course, generated

AT_ONCE = 4  # settings tried together; fixed, so that the result does not depend on the number of cores
COLLISION_S = 300.0  # what a collision costs
ROOM_M, CRAMPED_S = 0.05, 10.0  # passing nearer than this costs up to that
TRACE_STEPS = 150  # of the run that the report plots


def train(
    robot: Robot, curated: Curated, incumbent: Navigation, folder: Path, settings: NightlySettings
) -> Trained:
    missions = curated.training.moved[: body_fit.NEWEST_MISSIONS]
    runs, link = body_fit.logged(robot, curated.domain, missions)
    if not body_fit.is_enough(runs):
        needed = f"{body_fit.LEAST_METRES:g} m of walking and {body_fit.LEAST_RADIANS:g} rad of turning"
        return Trained(skipped=f"fitting the body takes {needed} in the training missions")
    body, nominal = body_fit.fit(runs, link), replace(WIRED, sense_delay=link.sense_delay)

    experience, cases = Experience(robot, curated.domain), curated.training.cases[: settings.tuning_rooms]
    walks = [*map(experience.walk, cases), *generated(TUNING_SEEDS, curated.known, settings.tuning_rooms)]
    course, dynamics = Course(walks, body, curated.limits), body_fit.dynamics_of(body)
    with rollouts(settings.rollout_workers, settings.ray_address) as run:
        best, costs = tune(course, dynamics, incumbent.tuning, settings.tuning_trials, run)
    write_durably(folder / NAVIGATION, best.model_dump_json(indent=2).encode())

    before, after = (np.sqrt(np.mean(body_fit.misfit(runs, b) ** 2, axis=0)) for b in (nominal, body))
    return Trained(
        learned=[
            f"The body, from {len(missions)} missions: {_changes(incumbent.dynamics, dynamics, DYNAMICS)}.",
            f"That misses their forward speed by {after[0]:.3f} m/s and their turn rate by {after[2]:.3f} "
            f"rad/s (RMS). The nominal body misses them by {before[0]:.3f} and {before[2]:.3f}.",
            f"The best of {len(costs)} settings, on {len(cases)} rebuilt scenes and {settings.tuning_rooms} "
            f"generated rooms: {_changes(incumbent.tuning, best.tuning, TUNABLE)}.",
        ],
        progress=costs,
        traces=_turn_rates(runs, nominal, body),
        missions=sorted({*missions, *(case.rpartition("-")[0] for case in cases)}),
        synthetic=settings.tuning_rooms,
    )


def tune(
    course: Course, dynamics: Dynamics, start: Tuning, trials: int, run: Run
) -> tuple[Navigation, list[float]]:
    """The best adapter that was tried, and what each cost. The first to be tried is `start`."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, constant_liar=True))
    study.enqueue_trial({name: getattr(start, name) for name in TUNABLE})
    size, costs = len(course.walks), list[float]()
    while len(costs) < trials:
        asked = [study.ask() for _ in range(min(AT_ONCE, trials - len(costs)))]
        adapters = [Navigation(dynamics=dynamics, tuned=_suggest(trial)) for trial in asked]
        outcomes = run([trial for adapter in adapters for trial in course.trials(adapter)])
        for number, trial in enumerate(asked):
            costs.append(_cost(course, outcomes[number * size : (number + 1) * size]))
            study.tell(trial, costs[-1])
    return Navigation(dynamics=dynamics, tuned=study.best_params), costs


def _suggest(trial: optuna.Trial) -> dict[str, float]:
    return {
        name: trial.suggest_int(name, least, most)
        if isinstance(least, int) and isinstance(most, int)
        else trial.suggest_float(name, least, most)
        for name, (least, most) in TUNABLE.items()
    }


def _cost(course: Course, outcomes: Sequence[TrialOutcome]) -> float:
    """In seconds a walk."""
    risks = (COLLISION_S * o.collisions + CRAMPED_S * max(1 - o.clearance / ROOM_M, 0) for o in outcomes)
    return statistics.fmean(course.seconds(outcomes)) + statistics.fmean(risks)


def _turn_rates(
    runs: Sequence[body_fit.Run], nominal: Conditions, fitted: Conditions
) -> dict[str, list[float]]:
    """Along the run that turns most, for the report."""
    run = max(runs, key=lambda run: float(np.abs(run.commands[:TRACE_STEPS, 2]).sum()))
    traces = {
        "seconds": run.times[: -body_fit.STRIDE],
        "measured": run.speeds(run.travel)[:, 2],
        "nominal": run.modelled(nominal)[:, 2],
        "fitted": run.modelled(fitted)[:, 2],
    }
    return {name: trace[:TRACE_STEPS].round(3).tolist() for name, trace in traces.items()}


def _changes(old: object, new: object, names: Iterable[str]) -> str:
    return ", ".join(f"{name} {getattr(old, name):.3g} → {getattr(new, name):.3g}" for name in names)
