"""A scan made ready for use: smoothed, cleared of nonsense, and turned into points."""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Pose
from shadowhound.senses import Scan

MOST_RAYS = 4096
WIDEST_GAP = math.radians(15)  # of rays in a row that say nothing
SAME_SURFACE_M = 0.07  # neighbouring returns this alike are averaged


class Sweep(NamedTuple):
    """Ranges are +inf for an empty ray and NaN for one that says nothing."""

    stamp: float
    ranges: Floats
    angle_min: float
    angle_step: float
    range_min: float


def read_scan(scan: Scan) -> Sweep | None:
    """None if the scan is malformed, or says nothing about some side of the robot."""
    rays, span = len(scan.ranges), len(scan.ranges) * scan.angle_step
    if not (2 < rays <= MOST_RAYS and abs(span - math.tau) < 1.5 * math.tau / rays):
        return None
    if not (math.isfinite(scan.stamp) and abs(scan.angle_min) < 2 * math.tau and abs(scan.range_min) < 10):
        return None
    ranges = np.empty(rays)
    unusable, longest_gap = _clean(
        scan.ranges.astype(np.float64), float(scan.range_min), float(scan.range_max), ranges
    )
    if unusable > rays / 2 or longest_gap * scan.angle_step > WIDEST_GAP:
        return None
    return Sweep(
        float(scan.stamp), ranges, float(scan.angle_min), float(scan.angle_step), float(scan.range_min)
    )


@kernel
def _clean(raw: Floats, range_min: float, range_max: float, ranges: Floats) -> tuple[int, int]:
    """Fill in `ranges`. Returns how many rays say nothing: in all, and in a row."""
    unusable = gap = longest_gap = 0
    for ray in range(len(raw)):
        here, before, after = raw[ray], raw[max(ray - 1, 0)], raw[min(ray + 1, len(raw) - 1)]
        if here == -math.inf:  # ROS's way to say "too near to measure"
            here = range_min
        elif not here > 0:
            here = math.nan
            unusable += 1
        elif here > range_max:
            here = math.inf
        elif abs(before - here) < SAME_SURFACE_M and abs(after - here) < SAME_SURFACE_M:
            here = (before + here + after) / 3
        ranges[ray] = here
        gap = gap + 1 if math.isnan(here) else 0
        longest_gap = max(longest_gap, gap)
    return unusable, longest_gap


@kernel
def returns(sweep: Sweep, half_length: float, half_width: float) -> tuple[Floats, float, float]:
    """Where the rays ended, in the body's frame, and the least and greatest range. The body is left out."""
    points, count, nearest, farthest = np.empty((len(sweep.ranges), 2)), 0, math.inf, 0.0
    for ray in range(len(sweep.ranges)):
        distance, angle = sweep.ranges[ray], sweep.angle_min + ray * sweep.angle_step
        if distance < math.inf:
            forward, left = distance * math.cos(angle), distance * math.sin(angle)
            if abs(forward) > half_length or abs(left) > half_width:
                points[count, 0], points[count, 1] = forward, left
                count, nearest, farthest = count + 1, min(nearest, distance), max(farthest, distance)
    return points[:count], nearest, farthest


@kernel
def placed(points: Floats, pose: Pose) -> Floats:
    """Points in the body's frame, moved into odom."""
    moved, cos, sin = np.empty((len(points), 2)), math.cos(pose.yaw), math.sin(pose.yaw)
    for i in range(len(points)):
        moved[i, 0] = pose.x + points[i, 0] * cos - points[i, 1] * sin
        moved[i, 1] = pose.y + points[i, 0] * sin + points[i, 1] * cos
    return moved


@kernel
def seen_past(sweep: Sweep, pose: Pose, x: float, y: float) -> float:
    """How far past a point the rays on both sides of it went: +inf if all were empty, NaN if unknown."""
    dx, dy = x - pose.x, y - pose.y
    distance, rays = math.sqrt(dx * dx + dy * dy), len(sweep.ranges)
    if distance < sweep.range_min:
        return math.nan
    turns = (math.atan2(dy, dx) - pose.yaw - sweep.angle_min) / math.tau
    first = min(int((turns - math.floor(turns)) * math.tau / sweep.angle_step), rays - 1)
    nearest = math.inf
    for ray in range(first - 1, first + 3):
        beside = ray + rays if ray < 0 else ray - rays if ray >= rays else ray
        if math.isnan(sweep.ranges[beside]):
            return math.nan
        nearest = min(nearest, sweep.ranges[beside])
    return nearest - distance
