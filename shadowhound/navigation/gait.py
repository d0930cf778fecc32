"""How the body answers commands: a delay, a deadband, a gain, then a first-order lag."""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import STILL, Pose, Velocity
from shadowhound.navigation.parameters import BodyModel

HISTORY = 2048  # commands remembered: ten seconds at the fastest control rate
COMMAND_ACCEL = 2.5  # m/s², the fastest that a command changes unless it is to stop the robot
COMMAND_TURN_ACCEL = 4.0  # rad/s²


class Gait(NamedTuple):
    """A BodyModel's dynamics, in its units, as a kernel can take them."""

    linear_gain: float
    turn_gain: float
    linear_lag: float
    turn_lag: float
    delay: float
    linear_accel: float
    turn_accel: float
    linear_deadband: float = 0.0
    turn_deadband: float = 0.0

    @classmethod
    def of(cls, body: BodyModel) -> "Gait":
        return cls(*(float(getattr(body, name)) for name in cls._fields if hasattr(body, name)))


class Motion(NamedTuple):
    """A pose in odom, whose yaw counts whole turns, and a velocity in the body's frame."""

    x: float
    y: float
    yaw: float
    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.yaw)


class CommandHistory:
    """A ring of rows of time, vx, vy, wz. Each command holds until the next."""

    def __init__(self) -> None:
        self.rows = np.zeros((HISTORY, 4))
        self.rows[:, 0] = -math.inf
        self.newest = 0
        self.last, self.changed_at = STILL, -math.inf

    def record(self, now: float, command: Velocity) -> None:
        if command != self.last:
            self.newest = (self.newest + 1) % HISTORY
            self.rows[self.newest] = (now, *command)
            self.last, self.changed_at = command, now

    def replay(self, motion: Motion, gait: Gait, start: float, end: float) -> Motion:
        """The motion at time `end`, given that at time `start`."""
        return replay(motion, gait, self.rows, self.newest, start - gait.delay, end - gait.delay)


@kernel
def wrapped(angle: float) -> float:
    """`geometry.wrap`, for kernels."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@kernel
def clamp(value: float, most: float) -> float:
    return min(max(value, -most), most)


@kernel
def lagged(speed: float, target: float, lag: float, accel: float, dt: float) -> float:
    """The speed `dt` later, as it follows a target with a first-order lag and bounded acceleration."""
    share = min(dt / (lag + dt / 2), 1.0)  # 1 - exp(-dt / lag), to second order
    return speed + clamp((target - speed) * share, accel * dt)


@kernel
def step(motion: Motion, command: Velocity, gait: Gait, dt: float) -> Motion:
    walks = command.vx**2 + command.vy**2 >= gait.linear_deadband**2
    linear_gain = gait.linear_gain if walks else 0.0
    turn_gain = gait.turn_gain if abs(command.wz) >= gait.turn_deadband else 0.0
    vx = lagged(motion.vx, command.vx * linear_gain, gait.linear_lag, gait.linear_accel, dt)
    vy = lagged(motion.vy, command.vy * linear_gain, gait.linear_lag, gait.linear_accel, dt)
    wz = lagged(motion.wz, command.wz * turn_gain, gait.turn_lag, gait.turn_accel, dt)
    forward, left, turn = (motion.vx + vx) * dt / 2, (motion.vy + vy) * dt / 2, (motion.wz + wz) * dt / 2
    cos, sin = math.cos(motion.yaw + turn / 2), math.sin(motion.yaw + turn / 2)
    x, y = motion.x + forward * cos - left * sin, motion.y + forward * sin + left * cos
    return Motion(x, y, motion.yaw + turn, vx, vy, wz)


@kernel
def coast(motion: Motion, gait: Gait) -> Motion:
    """Where the body comes to rest if it is commanded nothing more."""
    still = Velocity(0.0, 0.0, 0.0)
    for _ in range(80):
        if abs(motion.vx) + abs(motion.vy) + abs(motion.wz) < 0.002:
            break
        motion = step(motion, still, gait, 0.1)
    return motion


@kernel
def in_force(rows: Floats, newest: int, time: float) -> int:
    """The row of the command that held at a time."""
    row = newest
    while rows[row, 0] > time and (row - 1) % HISTORY != newest:
        row = (row - 1) % HISTORY
    return row


@kernel
def next_span(rows: Floats, newest: int, row: int, start: float, end: float) -> tuple[int, float]:
    """The row in force at `start`, searching on from `row`, and the end of one short step under it."""
    while row != newest and rows[(row + 1) % HISTORY, 0] <= start:
        row = (row + 1) % HISTORY
    until = min(end, start + 0.05)
    return row, until if row == newest else min(until, rows[(row + 1) % HISTORY, 0])


@kernel
def replay(motion: Motion, gait: Gait, rows: Floats, newest: int, start: float, end: float) -> Motion:
    """The motion after obeying the commands that were sent between two times."""
    row = in_force(rows, newest, start)
    while start < end:
        row, until = next_span(rows, newest, row, start, end)
        motion = step(motion, Velocity(rows[row, 1], rows[row, 2], rows[row, 3]), gait, until - start)
        start = until
    return motion
