"""Rays and clearances against a table of solids, one row for each box or disc."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shadowhound.compiled import kernel
from shadowhound.errors import UserError
from shadowhound.geometry import Point
from shadowhound.simulation import go2
from shadowhound.simulation.scene import Box, Disc, Scene

Solids = NDArray[np.float64]

# The columns. RADIUS is that of a circle round the solid; a disc is a row whose HALF_X is zero.
X, Y, RADIUS, COS, SIN, HALF_X, HALF_Y, HEIGHT = range(8)


def solids_of(shapes: Iterable[Box | Disc]) -> Solids:
    return np.array([_row(shape) for shape in shapes], np.float64).reshape(-1, HEIGHT + 1)


def _row(shape: Box | Disc) -> tuple[float, ...]:
    if isinstance(shape, Disc):
        return *shape.at, shape.radius, 1.0, 0.0, 0.0, 0.0, shape.height
    half = shape.size[0] / 2, shape.size[1] / 2
    return *shape.at, math.hypot(*half), math.cos(shape.yaw), math.sin(shape.yaw), *half, shape.height


def body_gap(solids: Solids, x: float, y: float, yaw: float) -> tuple[float, int]:
    """The gap between the robot and the nearest solid, negative if they overlap, and that solid's row."""
    return rectangle_gap(solids, x, y, yaw, go2.LENGTH / 2, go2.WIDTH / 2)


def start_gap(scene: Scene, solids: Solids) -> float:
    """The gap round the robot at the start, among the solids of a scene's shapes. There must be one."""
    gap, row = body_gap(solids, *scene.start_pose)
    if gap < 0:
        raise UserError(f"{scene.name}: start: the robot would be inside the {scene.shapes()[row].name}")
    return gap


def flood(
    solids: Solids, start: Point, cell: float, fits: Callable[[Point, float], bool]
) -> Iterator[tuple[Point, float]]:
    """Each place on a grid, and the gap round it, that is reached through ones that fit. Nearest first."""
    frontier, seen = deque([(0, 0)]), {(0, 0)}
    while frontier:
        column, row = frontier.popleft()
        here = Point(start.x + column * cell, start.y + row * cell)
        gap, _ = rectangle_gap(solids, *here, 0.0, 0.0, 0.0)
        if not fits(here, gap):
            continue
        yield here, gap
        for neighbour in ((column + 1, row), (column - 1, row), (column, row + 1), (column, row - 1)):
            if neighbour not in seen:
                seen.add(neighbour)
                frontier.append(neighbour)


@kernel
def rectangle_gap(
    solids: Solids, x: float, y: float, yaw: float, half_x: float, half_y: float
) -> tuple[float, int]:
    """As `body_gap`, for any rectangle. With no solids, the gap is +inf."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    radius = math.hypot(half_x, half_y)
    least, nearest = math.inf, -1
    for row in range(len(solids)):
        dx, dy = solids[row, X] - x, solids[row, Y] - y
        within = least + radius + solids[row, RADIUS]
        if dx * dx + dy * dy > within * within:
            continue
        ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
        if solids[row, HALF_X] == 0:
            gap = _point_gap(ahead, left, half_x, half_y) - solids[row, RADIUS]
        else:
            c = solids[row, COS] * cos + solids[row, SIN] * sin
            s = solids[row, SIN] * cos - solids[row, COS] * sin
            its_x, its_y = solids[row, HALF_X], solids[row, HALF_Y]
            apart, corner = _box_gaps(ahead, left, c, s, its_x, its_y, half_x, half_y)
            back_apart, back_corner = _box_gaps(
                -ahead * c - left * s, ahead * s - left * c, c, -s, half_x, half_y, its_x, its_y
            )
            # Two rectangles overlap unless a side of one separates them; then a corner is nearest.
            gap = apart if apart > back_apart else back_apart
            if gap > 0:
                gap = corner if corner < back_corner else back_corner
        if gap < least:
            least, nearest = gap, row
    return least, nearest


@kernel
def _point_gap(x: float, y: float, half_x: float, half_y: float) -> float:
    """From a point to a rectangle centred on the origin; negative inside."""
    out_x, out_y = abs(x) - half_x, abs(y) - half_y
    if out_x > 0 and out_y > 0:
        return math.sqrt(out_x * out_x + out_y * out_y)
    return out_x if out_x > out_y else out_y


@kernel
def _box_gaps(
    x: float, y: float, cos: float, sin: float, its_x: float, its_y: float, half_x: float, half_y: float
) -> tuple[float, float]:
    """How far a turned box is from a rectangle on the origin: beyond its sides, and by the nearest corner."""
    beyond_x = abs(x) - half_x - abs(cos) * its_x - abs(sin) * its_y
    beyond_y = abs(y) - half_y - abs(sin) * its_x - abs(cos) * its_y
    corner = math.inf
    for index in range(4):
        u, v = its_x if index & 1 else -its_x, its_y if index & 2 else -its_y
        gap = _point_gap(x + u * cos - v * sin, y + u * sin + v * cos, half_x, half_y)
        corner = gap if gap < corner else corner
    return beyond_x if beyond_x > beyond_y else beyond_y, corner


@kernel
def cast(solids: Solids, x: float, y: float, first_angle: float, floor: float, ranges: Solids) -> None:
    """Shorten `ranges`, rays spread evenly round a full turn, to the solids that are taller than `floor`."""
    count = len(ranges)
    step = 2 * math.pi / count
    step_cos, step_sin = math.cos(step), math.sin(step)
    for row in range(len(solids)):
        if solids[row, HEIGHT] <= floor:
            continue
        dx, dy, radius = solids[row, X] - x, solids[row, Y] - y, solids[row, RADIUS]
        spare = dx * dx + dy * dy - radius * radius
        # Only the rays that cross the circle round a solid can hit it.
        spread = radius / math.sqrt(spare) if spare > radius * radius else math.pi
        bearing = math.atan2(dy, dx) - first_angle
        first, last = math.ceil((bearing - spread) / step), math.floor((bearing + spread) / step)
        if first > last:
            continue
        # From here on, in the solid's own frame.
        cos, sin = solids[row, COS], solids[row, SIN]
        to_x, to_y = dx * cos + dy * sin, dy * cos - dx * sin
        half_x, half_y = solids[row, HALF_X], solids[row, HALF_Y]
        u, v = math.cos(first_angle + first * step), math.sin(first_angle + first * step)
        u, v = u * cos + v * sin, v * cos - u * sin
        ray = first % count
        for _ in range(last - first + 1):
            if half_x == 0:
                middle = to_x * u + to_y * v
                hit = middle - math.sqrt(middle * middle - spare)  # NaN for a miss
            else:
                hit = _box_entry(to_x, to_y, half_x, half_y, u, v)
            if 0 < hit < ranges[ray]:
                ranges[ray] = hit
            u, v = u * step_cos - v * step_sin, u * step_sin + v * step_cos
            ray = ray + 1 if ray + 1 < count else 0


@kernel
def _box_entry(x: float, y: float, half_x: float, half_y: float, u: float, v: float) -> float:
    """How far a ray from the origin along (u, v) goes before it enters an upright box at (x, y)."""
    half_x, half_y = math.copysign(half_x, u), math.copysign(half_y, v)
    enter_x, enter_y = (x - half_x) / u, (y - half_y) / v
    enter = enter_x if enter_x > enter_y else enter_y
    return enter if enter <= (x + half_x) / u and enter <= (y + half_y) / v else math.inf
