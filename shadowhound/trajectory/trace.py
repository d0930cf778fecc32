"""A mission's records boiled down to what a picture of it needs, in bounded memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from shadowhound.geometry import Point, wrap
from shadowhound.messages import scan_from
from shadowhound.trajectory.reader import Logged
from shadowhound.trajectory.story import describe_call
from shadowhound.v1.common_pb2 import SkillResult
from shadowhound.v1.trajectory_pb2 import NavigationStep

MAX_STEPS = 3000
MAX_SCANS = 300
MAX_MARKS = 200
CELL_M = 0.02
SAME_OBJECT_M = 1.0
UNKNOWN_RANGE_M = 8.0
BINS = 144
WORLD_M = 1e7  # a coordinate beyond this is a fault, and cannot be drawn

Array = NDArray[np.float64]
Item = TypeVar("Item")


class Call(NamedTuple):
    text: str
    start_s: float
    end_s: float
    succeeded: bool


@dataclass
class Thing:
    label: str
    position: Point
    sightings: int = 1


class Trace(NamedTuple):
    duration_s: float
    times: Array  # s from the mission's start; this and the next four have a row a step
    poses: Array
    velocities: Array
    histograms: Array  # in the body's frame, from -pi; NaN where there was none
    chosen: Array  # rad in the body's frame; NaN unless following a route
    walls: Array  # the centres of cells that a ray ended in
    floors: list[Array]  # the outline of what each scan swept
    objects: list[Thing]  # the most often seen first
    goals: list[Point]  # where each skill was last heading
    stuck: list[Point]
    collisions: list[Point]
    calls: list[Call]


class Sample(Generic[Item]):
    """Evenly spaced items of a stream of unknown length, and its last."""

    def __init__(self, limit: int) -> None:
        self._limit, self._stride, self._count = limit, 1, 0
        self._kept: list[Item] = []
        self._last: list[Item] = []

    def add(self, item: Item) -> None:
        self._last = [item]
        if self._count % self._stride == 0:
            self._kept.append(self._last.pop())
            if len(self._kept) > self._limit:
                self._last = self._kept[-1:] if len(self._kept) % 2 == 0 else []
                self._kept, self._stride = self._kept[::2], self._stride * 2
        self._count += 1

    def items(self) -> list[Item]:
        return self._kept + self._last


def trace(records: Iterable[Logged], started_ns: int) -> Trace:
    steps: Sample[tuple[float, NavigationStep]] = Sample(MAX_STEPS)
    scans: Sample[NavigationStep] = Sample(MAX_SCANS)
    stuck, collisions, goals = (Sample[Point](MAX_MARKS) for _ in range(3))
    objects: list[Thing] = []
    calls: list[Call] = []
    now, goal = 0.0, None
    for record, wall_ns in records:
        now = max(now, (wall_ns - started_ns) / 1e9)
        step = record.navigation
        for seen in (*step.perception.detections, *record.context.detections):
            _note_sighting(objects, seen.label, Point(seen.position.x, seen.position.y))
        if record.HasField("skill"):
            text = describe_call(record.action.skill, record.action.args)
            start = max(0, now - max(0, record.skill.duration_seconds))
            calls.append(Call(text, start, now, record.result.status == SkillResult.SUCCEEDED))
            if goal and _drawable(goal):
                goals.add(goal)
            goal = None
        if not step.HasField("pose") or not _drawable(here := Point(step.pose.x, step.pose.y)):
            continue
        steps.add((now, step))
        if step.scan.ranges:
            scans.add(step)
        if step.decision.HasField("goal_xy"):
            goal = Point(step.decision.goal_xy.x, step.decision.goal_xy.y)
        if step.outcome.stuck:
            stuck.add(here)
        if step.outcome.collision:
            collisions.add(here)

    kept = [step for _, step in steps.items()]
    sweeps = [_sweep(step) for step in scans.items()]
    hits = np.vstack([np.empty((0, 2)), *(ends for _, ends in sweeps)])
    return Trace(
        duration_s=max(now, 0.1),
        times=np.array([time for time, _ in steps.items()]),
        poses=np.array([(s.pose.x, s.pose.y, s.pose.yaw) for s in kept]).reshape(-1, 3),
        velocities=np.array([(s.action.vx, s.action.vy, s.action.wz) for s in kept]).reshape(-1, 3),
        histograms=np.array([_histogram(s) for s in kept]).reshape(-1, BINS),
        chosen=np.array([_chosen(s) for s in kept]),
        walls=_cells(hits),
        floors=[outline for outline, _ in sweeps],
        objects=sorted(objects, key=lambda thing: -thing.sightings),
        goals=goals.items(),
        stuck=stuck.items(),
        collisions=collisions.items(),
        calls=calls,
    )


def _drawable(point: Point) -> bool:
    return abs(point.x) < WORLD_M and abs(point.y) < WORLD_M


def _note_sighting(objects: list[Thing], label: str, position: Point) -> None:
    for thing in objects:
        if thing.label == label and math.dist(thing.position, position) < SAME_OBJECT_M:
            thing.sightings += 1
            weight = max(1 / thing.sightings, 0.1)  # later sightings are usually nearer, and so better
            (x, y), (new_x, new_y) = thing.position, position
            thing.position = Point(x + (new_x - x) * weight, y + (new_y - y) * weight)
            return
    if len(objects) < MAX_MARKS and _drawable(position):
        objects.append(Thing(label, position))


def _sweep(step: NavigationStep) -> tuple[Array, Array]:
    """The outline of the floor that a scan crossed, and the points that it hit."""
    scan, pose = scan_from(step.scan), step.scan_pose if step.HasField("scan_pose") else step.pose
    ranges = scan.ranges
    reach = scan.range_max if 0 < scan.range_max < WORLD_M else UNKNOWN_RANGE_M
    hit, angles = scan.hit & (ranges < WORLD_M), pose.yaw + scan.bearings
    lengths = np.where(hit, ranges, np.where(ranges > 0, reach, 0))
    ends = np.column_stack([pose.x + lengths * np.cos(angles), pose.y + lengths * np.sin(angles)])
    all_round = abs(scan.angle_step) * (len(ranges) + 1) >= math.tau
    return ends if all_round else np.vstack([ends, (pose.x, pose.y)]), ends[hit]


def _cells(points: Array) -> Array:
    cells = np.round(points[np.isfinite(points).all(1)] / CELL_M)
    unique = np.unique(cells[:, 0] + 1j * cells[:, 1])
    return np.column_stack([unique.real * CELL_M, unique.imag * CELL_M])


def _histogram(step: NavigationStep) -> Array:
    density = np.array(step.vfh_state.histogram, np.float64)
    if len(density) != BINS:
        return np.full(BINS, np.nan)
    return np.roll(np.clip(density, 0, WORLD_M), -round(wrap(step.pose.yaw) / math.tau * BINS))


def _chosen(step: NavigationStep) -> float:
    turn = step.vfh_state.selected_direction - step.pose.yaw
    steering = step.decision.type == "follow_route" and len(step.vfh_state.histogram) == BINS
    return wrap(turn) if steering and math.isfinite(turn) else math.nan
