"""Pure pursuit for a body that can walk sideways: from a place on the route to a velocity."""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Velocity
from shadowhound.navigation.clearance import HORIZON, Clearance, distance_at
from shadowhound.navigation.gait import (
    COMMAND_ACCEL,
    COMMAND_TURN_ACCEL,
    Gait,
    Motion,
    clamp,
    lagged,
    wrapped,
)
from shadowhound.navigation.parameters import BodyModel, Tuning

# Stances. Striding is head first and cuts corners. The others edge along the route itself, feeling for room.
STRIDE, EDGE_FORWARD, EDGE_BACKWARD, SIDESTEP = range(4)
EDGING_AIM_M = 0.25  # how far along the route an edging body aims
OPEN_FLOOR = 1.0  # m, stands for any gap that is too wide for the grid to measure
ELBOW_ROOM = 0.13  # m round the footprint, within which obstacles push an edging body away


class Route(NamedTuple):
    points: Floats
    remaining: Floats  # m of route beyond each point


class Place(NamedTuple):
    """Where a position lies along a route."""

    point: int  # the index of the nearest
    remaining: float  # m to the route's end
    offset: float  # m from the route


class Style(NamedTuple):
    """The body, the tuning and the speed limits, as a kernel can take them."""

    half_length: float
    half_width: float
    min_speed: float
    min_turn: float
    arrival_response: float
    comfort: float
    crowding: float
    pursuit_distance: float
    pursuit_time: float
    turn_response: float
    smoothing: float
    steadiness: float
    forward: float = 0.0
    reverse: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0

    @classmethod
    def of(cls, body: BodyModel, tuning: Tuning) -> "Style":
        tuned = (float(getattr(tuning, name)) for name in cls._fields if hasattr(tuning, name))
        return cls(body.length / 2, body.width / 2, float(body.min_speed), float(body.min_turn), *tuned)


def route_through(points: Floats) -> Route:
    steps = np.diff(points, axis=0, append=points[-1:])
    return Route(points, np.hypot(steps[:, 0], steps[:, 1])[::-1].cumsum()[::-1].copy())


@kernel
def locate(route: Route, at: int, x: float, y: float) -> Place:
    """The nearest place on the route, looking from its point `at` onwards."""
    points, remaining = route
    nearest = (points[at, 0] - x) ** 2 + (points[at, 1] - y) ** 2
    while at + 1 < len(points):
        further = (points[at + 1, 0] - x) ** 2 + (points[at + 1, 1] - y) ** 2
        if further > nearest:
            break
        at, nearest = at + 1, further
    if at + 1 == len(points):
        return Place(at, math.sqrt(nearest), 0.0)
    dx, dy = points[at + 1, 0] - points[at, 0], points[at + 1, 1] - points[at, 1]
    length = max(remaining[at] - remaining[at + 1], 1e-6)
    along = ((x - points[at, 0]) * dx + (y - points[at, 1]) * dy) / length
    return Place(at, remaining[at] - along, math.sqrt(max(nearest - along * along, 0.0)))


@kernel
def _ahead(route: Route, place: Place, distance: float) -> tuple[float, float]:
    """The x and y of the route, a distance on from a place."""
    (points, remaining), at, aim = route, place.point, place.remaining - distance
    while at + 1 < len(points) and remaining[at + 1] > aim:
        at += 1
    x, y = points[at, 0], points[at, 1]
    if at + 1 == len(points):
        return x, y
    share = min(max((remaining[at] - aim) / max(remaining[at] - remaining[at + 1], 1e-6), 0.0), 1.0)
    return x + share * (points[at + 1, 0] - x), y + share * (points[at + 1, 1] - y)


@kernel
def pursued(route: Route, place: Place, motion: Motion, style: Style) -> float:
    """The direction of the point on the route that a striding body aims at."""
    speed = math.sqrt(motion.vx**2 + motion.vy**2)
    x, y = _ahead(route, place, style.pursuit_distance + style.pursuit_time * speed)
    return math.atan2(y - motion.y, x - motion.x)


@kernel
def room(grid: Clearance, x: float, y: float, yaw: float, style: Style) -> float:
    """The gap round the footprint, taken as discs along its spine and a small one in each corner."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    spine, least = style.half_length - style.half_width, math.inf
    for share in (-1.0, -0.33, 0.33, 1.0):
        least = min(least, distance_at(grid, x + share * spine * cos, y + share * spine * sin))
    if least > (HORIZON - 0.1) * grid.cell:
        return OPEN_FLOOR
    least -= style.half_width
    for forward in (style.half_length - 0.04, 0.04 - style.half_length):
        for left in (style.half_width - 0.04, 0.04 - style.half_width):
            corner = distance_at(grid, x + forward * cos - left * sin, y + forward * sin + left * cos)
            least = min(least, corner - 0.05)
    return least


@kernel
def resting_pose(motion: Motion, gait: Gait) -> tuple[float, float, float]:
    """Where the body would stop, in closed form."""
    speed = math.sqrt(motion.vx**2 + motion.vy**2)
    seconds = 0.1 + max(gait.linear_lag, gait.linear_lag / 2 + speed / (2 * gait.linear_accel))
    turn = motion.wz * (gait.turn_lag + 0.1)
    cos, sin = math.cos(motion.yaw + 0.45 * turn), math.sin(motion.yaw + 0.45 * turn)
    x = motion.x + (motion.vx * cos - motion.vy * sin) * seconds
    y = motion.y + (motion.vx * sin + motion.vy * cos) * seconds
    return x, y, motion.yaw + turn


@kernel
def _walking(bearing: float, speed: float, style: Style) -> tuple[float, float]:
    """The vx and vy for a bearing, slowed to within the limits."""
    cos, sin = math.cos(bearing), math.sin(bearing)
    along = style.forward if cos > 0 else style.reverse
    speed = min(speed, along / max(abs(cos), 1e-6), style.sideways / max(abs(sin), 1e-6))
    return speed * cos, speed * sin


@kernel
def stride(
    motion: Motion, route: Route, place: Place, veer: float, speed: float, gait: Gait, style: Style
) -> Velocity:
    """Turn to face the pursued point, and walk at it as soon as it is not behind."""
    bearing = wrapped(pursued(route, place, motion, style) + veer - motion.yaw)
    wz = clamp(style.turn_response * (bearing - 0.7 * gait.turn_lag * motion.wz) / gait.turn_gain, style.turn)
    bearing -= 0.5 * gait.linear_lag * motion.wz
    vx, vy = _walking(bearing, speed, style)
    share = min(max(3 - 1.7 * abs(bearing), 0.0), 1.0)
    return Velocity(vx * share, vy * share, wz)


@kernel
def edge(
    motion: Motion,
    route: Route,
    place: Place,
    veer: float,
    speed: float,
    stance: int,
    grid: Clearance,
    gait: Gait,
    style: Style,
) -> Velocity:
    """Keep the body's centre on the route, turn it into line as room allows, and shy away from things."""
    if not speed:
        return Velocity(0.0, 0.0, 0.0)
    x, y, yaw = resting_pose(motion, gait)
    place = locate(route, place.point, x, y)
    aim_x, aim_y = _ahead(route, place, EDGING_AIM_M)
    direction = math.atan2(aim_y - y, aim_x - x) + veer
    dx, dy, error = math.cos(direction), math.sin(direction), 0.0
    if stance != SIDESTEP:
        from_x, from_y = _ahead(route, place, 0.05)
        to_x, to_y = _ahead(route, place, 1.6 * style.half_length)
        facing = math.atan2(to_y - from_y, to_x - from_x) if place.remaining > EDGING_AIM_M else yaw
        error = wrapped(facing + (math.pi if stance == EDGE_BACKWARD else 0.0) - yaw)
    gap = room(grid, x, y, yaw, style)
    if gap < ELBOW_ROOM:  # go up the gradient of the room, in position and in heading
        push = 1.6 * min((ELBOW_ROOM - gap) / (ELBOW_ROOM / 2), 1.0) ** 2
        dx += push * (room(grid, x + 0.02, y, yaw, style) - room(grid, x - 0.02, y, yaw, style)) / 0.04
        dy += push * (room(grid, x, y + 0.02, yaw, style) - room(grid, x, y - 0.02, yaw, style)) / 0.04
        twist = (room(grid, x, y, yaw + 0.05, style) - room(grid, x, y, yaw - 0.05, style)) / 0.1
        error = clamp(error, 0.2) + 0.5 * push * twist
    vx, vy = _walking(math.atan2(dy, dx) - motion.yaw, speed, style)
    wz = max(style.turn_response * abs(error) / gait.turn_gain, style.min_turn) if abs(error) > 0.06 else 0.0
    return Velocity(vx, vy, math.copysign(min(wz, style.turn), error))


@kernel
def smoothed(command: Velocity, target: Velocity, smoothing: float, dt: float) -> Velocity:
    """The next command on the way to a target."""
    return Velocity(
        lagged(command.vx, target.vx, smoothing, COMMAND_ACCEL, dt),
        lagged(command.vy, target.vy, smoothing, COMMAND_ACCEL, dt),
        lagged(command.wz, target.wz, smoothing, COMMAND_TURN_ACCEL, dt),
    )
