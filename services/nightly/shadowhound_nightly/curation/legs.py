"""A mission's walks to a goal, and each one's surroundings rebuilt from its scans."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shadowhound.messages import NS_PER_S, pose_from, scan_from
from shadowhound.simulation import go2
from shadowhound.simulation.scene import Disc, Scene
from shadowhound.v1.common_pb2 import SkillResult
from shadowhound.v1.trajectory_pb2 import NavigationStep, Record

Floats = NDArray[np.float64]

ROUTING = {"follow_route", "recover"}  # decisions that only a walk round obstacles makes
NOT_NAVIGATION = {"nav.walk", "nav.rotate", "nav.move", "nav.teleop", "nav.follow"}
NEW_GOAL_M = 0.5
SLOW_FACTOR, SLOW_EXTRA_S = 2.0, 3.0  # slow is this many times a straight line at top speed, and this more
NEAR_MISS_M = 0.04  # from the footprint, which is inside the margin that the guard means to keep
CELL_M = 0.06
SEEN_THROUGH_M = 0.2  # a ray that ends this far beyond a cell shows it empty
MOST_SCANS, MOST_CELLS = 300, 20_000


@dataclass(frozen=True)
class Leg:
    steps: list[NavigationStep]
    seconds: float
    failed: bool
    recovered: bool

    @property
    def start(self) -> tuple[float, float, float]:
        pose = self.steps[0].pose
        return pose.x, pose.y, pose.yaw

    @property
    def goal(self) -> tuple[float, float]:
        return _goal(self.steps[-1])

    @property
    def stand_off(self) -> float:
        first = self.steps[0]
        return round(max(math.dist(self.start[:2], _goal(first)) - first.outcome.distance_to_goal, 0.0), 2)

    @property
    def went_badly(self) -> bool:
        return self.failed or self.recovered or any(s.outcome.collision or came_near(s) for s in self.steps)

    def is_slow(self, top_speed: float) -> bool:
        return self.seconds > SLOW_EXTRA_S + SLOW_FACTOR * math.dist(self.start[:2], self.goal) / top_speed


def legs_of(records: Sequence[Record]) -> Iterator[Leg]:
    """A skill's record follows its steps. Only its last leg can be the one that failed."""
    runs: list[list[Record]] = []
    recoveries = [record.timestamp_ns for record in records if record.note.name == "recovery"]
    for record in records:
        step = record.navigation
        if step.decision.HasField("goal_xy"):
            if not runs or math.dist(_goal(step), _goal(runs[-1][-1].navigation)) > NEW_GOAL_M:
                runs.append([])
            runs[-1].append(record)
        elif record.HasField("skill"):
            for run in runs if record.action.skill not in NOT_NAVIGATION else ():
                steps = [each.navigation for each in run]
                failed = run is runs[-1] and record.result.status == SkillResult.FAILED
                if record.action.skill == "nav.goto" or any(step.decision.type in ROUTING for step in steps):
                    began, ended = run[0].timestamp_ns, run[-1].timestamp_ns
                    recovered = any(began <= time <= ended for time in recoveries)
                    yield Leg(steps, (ended - began) / NS_PER_S, failed, recovered)
            runs = []


def came_near(step: NavigationStep) -> bool:
    return bool((_beyond_footprint(scan_from(step.scan).points()) < NEAR_MISS_M).any())


def rebuild(leg: Leg, name: str) -> Scene | None:
    """Whatever the lidar hit more often than it saw through, as small discs. None without scans."""
    scanned = [step for step in leg.steps if step.scan.ranges and step.scan.angle_step > 0]
    scanned = scanned[:: len(scanned) // MOST_SCANS + 1]
    if not scanned:
        return None
    points = np.concatenate([scan_from(step.scan).points(pose_from(step.scan_pose)) for step in scanned])
    _, cell, hits = np.unique(np.floor(points / CELL_M), axis=0, return_inverse=True, return_counts=True)
    centres = np.stack([np.bincount(cell.ravel(), points[:, axis]) / hits for axis in (0, 1)], axis=1)
    solid = (hits >= min(2, len(scanned))) & (hits > sum(_sees_through(step, centres) for step in scanned))
    # Where the robot stood there was room for it, whatever noise says.
    radius = CELL_M / 2
    x, y, yaw = leg.start
    solid &= _beyond_footprint((centres - (x, y)) @ _rotation(yaw)) > radius + 0.01
    kept = centres[solid][np.argsort(-hits[solid], kind="stable")[:MOST_CELLS]]
    discs = tuple(Disc(at=(round(x, 3), round(y, 3)), radius=radius) for x, y in kept.tolist())
    return Scene(name=name, start=leg.start, goal=leg.goal, discs=discs)


def same_place(one: Scene, other: Scene) -> bool:
    """Whether they are one walk through one place, logged twice."""
    assert one.goal
    assert other.goal
    if max(math.dist(one.start[:2], other.start[:2]), math.dist(one.goal, other.goal)) > NEW_GOAL_M:
        return False
    ours, theirs = ({(d.at[0] // 0.25, d.at[1] // 0.25) for d in scene.discs} for scene in (one, other))
    return len(ours & theirs) >= len(ours | theirs) / 2


def _goal(step: NavigationStep) -> tuple[float, float]:
    return step.decision.goal_xy.x, step.decision.goal_xy.y


def _beyond_footprint(points: Floats) -> Floats:
    outside = np.maximum(np.abs(points) - (go2.LENGTH / 2, go2.WIDTH / 2), 0)
    gaps: Floats = np.hypot(outside[:, 0], outside[:, 1])
    return gaps


def _sees_through(step: NavigationStep, points: Floats) -> NDArray[np.bool_]:
    """Both of the rays beside a point must pass it, or the edges of things would be worn away."""
    ranges, local = np.array(step.scan.ranges), (points - _place(step)) @ _turn(step)
    bearing = (np.arctan2(local[:, 1], local[:, 0]) - step.scan.angle_min) % math.tau
    ray = (bearing / step.scan.angle_step).astype(int)
    reach = np.minimum(ranges.take(ray, mode="wrap"), ranges.take(ray + 1, mode="wrap"))
    beyond = reach > np.hypot(local[:, 0], local[:, 1]) + SEEN_THROUGH_M
    swept = (ray + 1 < len(ranges)) | ((len(ranges) + 0.5) * step.scan.angle_step > math.tau)
    through: NDArray[np.bool_] = swept & np.isfinite(reach) & beyond
    return through


def _place(step: NavigationStep) -> Floats:
    return np.array([step.scan_pose.x, step.scan_pose.y])


def _turn(step: NavigationStep) -> Floats:
    return _rotation(step.scan_pose.yaw)


def _rotation(yaw: float) -> Floats:
    return np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
