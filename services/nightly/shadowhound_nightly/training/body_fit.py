"""Fitting a body's gain, lag and delay to the commands and poses that it logged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.signal import lfilter

from shadowhound.adapters.kinds import DYNAMICS, Dynamics
from shadowhound.messages import NS_PER_S
from shadowhound.simulation.conditions import STOCK, WIRED, Conditions
from shadowhound.trajectory import Filter, Log
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_nightly.robots import Robot

Floats = NDArray[np.float64]

STEP_S = 0.02  # of the model
LONGEST_GAP_S = 0.35  # between two steps of one run
STRIDE = 3  # speeds are measured over this many steps, since a pose's age varies by an odometry period
DEADBANDS = (0.0, 0.1, 0.2)  # m/s and rad/s below which the body ignores a command; each is tried
LEAST_METRES, LEAST_RADIANS = 3.0, 3.0  # of motion, for a fit
NEWEST_MISSIONS = 60  # a body is fitted to these alone, since payloads change
OUTLIER = 0.1  # m/s and rad/s; a misfit beyond this counts for less


@dataclass(frozen=True)
class Run:
    """An unbroken stretch of navigation steps, which begins at rest."""

    times: Floats
    commands: Floats  # rows of vx, vy and wz
    travel: Floats  # likewise, summed from the start in the body's own frame

    def speeds(self, travel: Floats) -> Floats:
        return (travel[STRIDE:] - travel[:-STRIDE]) / (self.times[STRIDE:] - self.times[:-STRIDE])[:, None]

    def modelled(self, body: Conditions) -> Floats:
        """Its speeds, had the body been that one."""
        grid = np.arange(0, self.times[-1] + STEP_S, STEP_S)
        sent_at = grid - body.command_delay - body.sense_delay
        commands = np.stack([np.interp(sent_at, self.times, axis, left=0) for axis in self.commands.T])
        commands[:2] *= body.linear_gain * (np.hypot(*commands[:2]) >= body.deadband)
        commands[2] *= body.turn_gain * (np.abs(commands[2]) >= body.deadband)
        travel = []
        for target, lag in zip(commands, (body.linear_lag, body.linear_lag, body.turn_lag), strict=True):
            kept = np.exp(-STEP_S / lag)
            speed = lfilter([1 - kept], [1, -kept], target)
            travel.append(np.interp(self.times, grid + STEP_S, np.cumsum(speed) * STEP_S))
        return self.speeds(np.stack(travel, axis=1))


def runs_of(records: Sequence[Record]) -> list[Run]:
    steps = [(r.timestamp_ns / NS_PER_S, r.navigation) for r in records if r.HasField("navigation")]
    rows = np.array(
        [(t, s.action.vx, s.action.vy, s.action.wz, s.pose.x, s.pose.y, s.pose.yaw) for t, s in steps]
    )
    rows = rows.reshape(-1, 7)
    rows = rows[np.diff(rows[:, 0], append=np.inf) > 0]
    runs = []
    for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > LONGEST_GAP_S) + 1):
        if len(part) > 2 * STRIDE:
            yaw = np.unwrap(part[:, 6])
            # As complex numbers, each move turned into the frame that the body had midway through it.
            moves = np.diff(part[:, 4] + 1j * part[:, 5]) * np.exp(-0.5j * (yaw[1:] + yaw[:-1]))
            along = np.cumsum(np.insert(moves, 0, 0))
            runs.append(
                Run(part[:, 0] - part[0, 0], part[:, 1:4], np.stack([along.real, along.imag, yaw], 1))
            )
    return runs


def logged(robot: Robot, domain: str, missions: Sequence[str]) -> tuple[list[Run], Conditions]:
    """The runs of the newest of these missions, and their link."""
    log, wanted = Log(robot.archive, on_damage=lambda _: None), missions[:NEWEST_MISSIONS]
    chosen = (mission for mission in log.missions(Filter(domain=domain)) if mission.id in wanted)
    records = [
        [each.record for each in log.mission_records(mission)] for mission in islice(chosen, len(wanted))
    ]
    return [run for own in records for run in runs_of(own)], link_of(chain(*records))


def is_enough(runs: Sequence[Run]) -> bool:
    moved = sum((np.abs(np.diff(run.travel, axis=0)).sum(axis=0) for run in runs), np.zeros(3))
    return bool(moved[0] + moved[1] >= LEAST_METRES and moved[2] >= LEAST_RADIANS)


def link_of(records: Iterable[Record]) -> Conditions:
    """The simulated link whose scans are as late as these were, with the rest from the nearer preset."""
    scans = ((record.timestamp_ns, record.navigation.scan) for record in records)
    ages = [(logged_ns - scan.stamp_ns) / NS_PER_S for logged_ns, scan in scans if scan.ranges]
    # A scan also waits for the next navigation step, and the freshest waited least.
    delay = float(np.clip(np.percentile(ages, 5), 0, 1)) if ages else WIRED.sense_delay
    preset = min(WIRED, STOCK, key=lambda link: abs(link.sense_delay - delay))
    return replace(preset, sense_delay=round(delay, 3))


def misfit(runs: Sequence[Run], body: Conditions) -> Floats:
    return np.concatenate([run.modelled(body) - run.speeds(run.travel) for run in runs])


def fit(runs: Sequence[Run], link: Conditions) -> Conditions:
    """Robust least squares on the speeds. The deadband has no gradient, so each is solved apart."""

    def body(values: Iterable[float], deadband: float) -> Conditions:
        *gait, delay = map(float, values)
        return replace(
            link, **dict(zip(DYNAMICS, gait, strict=False)), command_delay=delay, deadband=deadband
        )

    def solve(deadband: float) -> tuple[float, Conditions]:
        usual, (least, most) = Dynamics().model_dump(), np.array([*DYNAMICS.values()]).T
        found = least_squares(
            lambda values: misfit(runs, body(values, deadband)).ravel(),
            np.clip([usual[name] for name in DYNAMICS], least + 0.05, most),
            bounds=(least, most),
            loss="soft_l1",
            f_scale=OUTLIER,
            diff_step=0.02,
        )
        return found.cost, body(found.x.round(3), deadband)

    return min(map(solve, DEADBANDS), key=lambda solved: solved[0])[1]


def dynamics_of(body: Conditions) -> Dynamics:
    return Dynamics(
        **{name: getattr(body, "command_delay" if name == "delay" else name) for name in DYNAMICS}
    )
