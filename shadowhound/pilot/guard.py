"""The gate that all motion passes. It can only make a command smaller.

A command passes if the body could obey it for a moment and then stop with room to spare. That is asked
twice. Once starts from odometry and turns as the body is likely to. The other starts from the newest scan,
goes by the commands alone and turns as hard as the body might, so that odometry which lies cannot talk the
guard round. Both take the longest likely way to stop.
"""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import STILL, Velocity
from shadowhound.navigation.boundary import UNBOUNDED, Boundary
from shadowhound.navigation.gait import Gait, Motion, coast, replay, step
from shadowhound.navigation.odometer import LONGEST_REPLAY_S, Odometer
from shadowhound.navigation.parameters import BodyModel
from shadowhound.navigation.surroundings import NEARBY_M, Surroundings
from shadowhound.pilot.orders import Limits

MARGIN = 0.05  # m kept round the footprint...
MARGIN_GROWTH = 0.05  # ...and this share of the distance that it takes to stop
SLIDING_MARGIN = 0.03  # m, down to which a robot that is already too close may slide past things
HOLD_S = 0.06  # how long a command is taken to last before it can be withdrawn
RESUME_S = 0.2  # how long the guard keeps the robot standing once it has stopped it
SIGHT_SHARE = 0.6  # of the lidar's proven reach that reacting and stopping may use up
TIMELY_S, UNSEEN_M = 0.3, 0.1  # a scan older than this may be relied on for this much travel
MOST_POSES = 48  # along a stopping path
X, Y, COS, SIN, EXTRA_MARGIN = range(5)  # the columns of such a pose

# Shares of the walk and of the turn to fall back on, in order. Steering is given up last.
RESTRAINTS = np.array(
    [(1, 1), (0.85, 1), (0.7, 1), (0.5, 1), (1, 0), (0.5, 0.5), (0.25, 1), (0, 1), (0.5, 0), (0, 0.5)]
)


class Verdict(NamedTuple):
    command: Velocity
    reason: str  # empty if the command passed, or was only held to the speed limits


class Guess(NamedTuple):
    """How the body was moving at a time, and how it answers commands."""

    motion: Motion
    time: float
    gait: Gait


class Guard:
    def __init__(self, body: BodyModel, odometer: Odometer, surroundings: Surroundings) -> None:
        self.boundary = UNBOUNDED
        self.obstacles: Floats = np.empty((0, 2))  # what was sensed nearby, then the boundary
        self._body, self._half_size = body, (body.length / 2, body.width / 2)
        self._odometer, self._surroundings = odometer, surroundings
        self._sensed: Floats | None = None  # the surroundings' array that `obstacles` was made from
        self._at_scan = Motion(0.0, 0.0, 0.0)  # where the newest scan was taken, moving as was commanded
        self._trespassing, self._stopped_by = False, ""
        self._scanned_at = 0.0  # on odometry's clock

    def enforce(self, boundary: Boundary) -> None:
        self.boundary, self._sensed = boundary, None

    def refresh(self) -> None:
        """Catch up with the surroundings, if they have changed."""
        around = self._surroundings
        if around.nearby is self._sensed:
            return
        x, y, _ = around.pose
        self._sensed, self._scanned_at = around.nearby, around.stamp + around.skew.seconds
        self._trespassing = self.boundary.trespass(x, y) > 0
        self.obstacles = np.concatenate([around.nearby, self.boundary.points(x, y, NEARBY_M)])
        since, gait = self._scanned_at - LONGEST_REPLAY_S, self._cautious_gait()
        commanded = self._odometer.history.replay(Motion(0.0, 0.0, 0.0), gait, since, self._scanned_at)
        self._at_scan = Motion(*around.pose, *commanded[3:])

    def _cautious_gait(self) -> Gait:
        """Odometry that lags the lidar adds to the delay, whether or not that has been learnt yet."""
        gait, least = self._odometer.gait.cautious, self._body.delay + self._surroundings.skew.seconds
        return gait if gait.delay >= least else gait._replace(delay=least)

    def speed_limits(self, limits: Limits) -> Limits:
        """The largest commands that keep the body within its limits, and able to stop within its sight."""
        around, gait = self._surroundings, self._odometer.gait.likely
        sight = min(around.sight.far, NEARBY_M) - self._body.length / 2 - MARGIN
        sighted = SIGHT_SHARE * sight / (around.staleness + gait.delay + gait.linear_lag + HOLD_S)
        if around.staleness > TIMELY_S:  # someone may walk up between two scans
            sighted = min(sighted, max(UNSEEN_M / (around.staleness - TIMELY_S), 1.5 * self._body.min_speed))
        gain = max(gait.linear_gain, 1.0)
        return Limits(
            min(limits.forward, sighted) / gain,
            min(limits.reverse, sighted) / gain,
            min(limits.sideways, sighted) / gain,
            limits.turn / max(gait.turn_gain, 1.0),
        )

    def check(self, now: float, wanted: Velocity, motion: Motion, speed_limits: Limits) -> Verdict:
        """As much of the wanted command as is safe. `motion` is the body's when it would take effect."""
        if not math.isfinite(sum(wanted)):
            return Verdict(STILL, "invalid_command")
        command = speed_limits.clamp(wanted)
        if command == STILL:
            return Verdict(STILL, "")
        if self._surroundings.passed_unseen:
            return Verdict(STILL, "obstacle")
        odometer = self._odometer
        if self._trespassing and not self._leads_out(motion, command):
            return Verdict(STILL, "fence")
        # After a stop, wait a little, and for room for a real step, or the robot would stutter.
        stopped = odometer.history.last == STILL and bool(self._stopped_by)
        if stopped and now < odometer.history.changed_at + RESUME_S:
            return Verdict(STILL, self._stopped_by)
        probe, hold = (self._least_step(command), RESUME_S) if stopped else (command, HOLD_S)
        walk, turn, culprit = _restrain(
            probe,
            hold,
            (now, odometer.history.rows, odometer.history.newest),
            Guess(odometer.measured, odometer.stamp, odometer.gait.long_stopping),
            Guess(self._at_scan, self._scanned_at, self._cautious_gait()),
            self.obstacles,
            *self._half_size,
        )
        if walk < 1 and walk * math.hypot(probe.vx, probe.vy) < self._body.min_speed / 2:
            walk = 0.0
        allowed = Velocity(command.vx * walk, command.vy * walk, command.wz * turn)
        reason = "" if culprit < 0 else "obstacle" if culprit < len(self._surroundings.nearby) else "fence"
        self._stopped_by = reason if allowed == STILL else ""
        return Verdict(allowed, reason)

    def _least_step(self, command: Velocity) -> Velocity:
        """The command, scaled up until the body would be sure to obey it."""
        size = max(
            math.hypot(command.vx, command.vy) / self._body.min_speed, abs(command.wz) / self._body.min_turn
        )
        return Velocity(*(value / min(max(size, 1e-9), 1.0) for value in command))

    def _leads_out(self, motion: Motion, command: Velocity) -> bool:
        gait = self._odometer.gait.likely._replace(linear_deadband=0.0, turn_deadband=0.0)
        stopped, moved = coast(motion, gait), coast(step(motion, command, gait, HOLD_S), gait)
        return self.boundary.trespass(moved.x, moved.y) <= self.boundary.trespass(stopped.x, stopped.y)


@kernel
def _stopping_path(motion: Motion, command: Velocity, hold: float, gait: Gait, half_length: float) -> Floats:
    """The body's poses as it obeys a command for a while and then stops."""
    path, travelled = np.empty((MOST_POSES, EXTRA_MARGIN + 1)), 0.0
    for k in range(MOST_POSES):
        pace = math.sqrt(motion.vx**2 + motion.vy**2) + abs(motion.wz) * half_length
        # Steps of a few centimetres: short while the body is fast, long as it comes to rest.
        dt = hold if k == 0 else min(0.08 / max(pace, 1e-6), 0.25)
        motion = step(motion, command if k == 0 else Velocity(0.0, 0.0, 0.0), gait, dt)
        travelled += pace * dt
        path[k, X], path[k, Y] = motion.x, motion.y
        path[k, COS], path[k, SIN] = math.cos(motion.yaw), math.sin(motion.yaw)
        path[k, EXTRA_MARGIN] = MARGIN_GROWTH * travelled
        if k > 4 and pace < 0.005:
            return path[: k + 1]
    return path


@kernel
def _least_gap(
    path: Floats, x: float, y: float, half_length: float, half_width: float, growth: float
) -> float:
    """From the footprint along a path to a point, less `growth` times the extra margin. Negative inside."""
    least = math.inf
    for k in range(len(path)):
        dx, dy = x - path[k, X], y - path[k, Y]
        ahead = abs(dx * path[k, COS] + dy * path[k, SIN]) - half_length
        aside = abs(dy * path[k, COS] - dx * path[k, SIN]) - half_width
        gap = math.sqrt(ahead * ahead + aside * aside) if min(ahead, aside) > 0 else max(ahead, aside)
        least = min(least, gap - growth * path[k, EXTRA_MARGIN])
    return least


@kernel
def _first_threat(
    command: Velocity,
    hold: float,
    motion: Motion,
    gait: Gait,
    points: Floats,
    half_length: float,
    half_width: float,
) -> int:
    """A point that the command would bring too close, and closer than stopping at once would. Or -1."""
    path = _stopping_path(motion, command, hold, gait, half_length)
    x, y, radius = (path[0, X] + path[-1, X]) / 2, (path[0, Y] + path[-1, Y]) / 2, 0.0
    for k in range(len(path)):
        radius = max(radius, math.sqrt((path[k, X] - x) ** 2 + (path[k, Y] - y) ** 2))
    radius += math.sqrt(half_length**2 + half_width**2) + MARGIN + path[-1, EXTRA_MARGIN]
    indices = [i for i in range(len(points)) if (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 < radius**2]
    if not len(indices):
        return -1
    stop = _stopping_path(motion, Velocity(0.0, 0.0, 0.0), hold, gait, half_length)
    # A robot that is already too close to a wall may still slide along it.
    margin = MARGIN
    for i in indices:
        if _least_gap(stop[:1], points[i, 0], points[i, 1], half_length, half_width, 0.0) < MARGIN:
            margin = SLIDING_MARGIN
    for i in indices:
        px, py = points[i, 0], points[i, 1]
        if _least_gap(path, px, py, half_length, half_width, 1.0) < margin:
            unavoidable = _least_gap(stop, px, py, half_length, half_width, 0.0)
            if _least_gap(path, px, py, half_length, half_width, 0.0) < unavoidable - 1e-6:
                return i
    return -1


@kernel
def _restrain(
    wanted: Velocity,
    hold: float,
    sent: tuple[float, Floats, int],
    by_odometry: Guess,
    by_scan: Guess,
    points: Floats,
    half_length: float,
    half_width: float,
) -> tuple[float, float, int]:
    """The shares of a command's walk and turn that are safe, and the point that held it back, or -1."""
    (now, rows, newest), culprit = sent, -1
    long_stopping, cautious = by_odometry.gait, by_scan.gait
    since = by_odometry.time - long_stopping.delay
    motion = replay(by_odometry.motion, long_stopping, rows, newest, since, now)
    feared = replay(by_scan.motion, cautious, rows, newest, by_scan.time - cautious.delay, now)
    for k in range(len(RESTRAINTS)):
        walk, turn = RESTRAINTS[k, 0], RESTRAINTS[k, 1]
        command = Velocity(wanted.vx * walk, wanted.vy * walk, wanted.wz * turn)
        threat = _first_threat(command, hold, feared, cautious, points, half_length, half_width)
        if threat < 0:
            threat = _first_threat(command, hold, motion, long_stopping, points, half_length, half_width)
        if threat < 0:
            return walk, turn, culprit
        if culprit < 0:
            culprit = threat
    return 0.0, 0.0, culprit
