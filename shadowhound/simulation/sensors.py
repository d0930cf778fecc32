"""What the planar robot's odometry, lidar and camera measure, and the link that carries it."""

import math
import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from shadowhound.geometry import Point, Pose, wrap
from shadowhound.senses import Detection, Odometry, Scan, Sighting
from shadowhound.simulation import go2
from shadowhound.simulation.conditions import Conditions, Stream, during
from shadowhound.simulation.gait import INSTANT
from shadowhound.simulation.solids import Solids, cast

Sample = TypeVar("Sample", Odometry, Scan, Sighting)
NOWHERE = Point(math.nan, math.nan)


class Feed(Generic[Sample]):
    """Takes one stream's samples at its rate, and delivers them late or not at all."""

    def __init__(
        self, stream: Stream, hz: float, measure: Callable[[], Sample], conditions: Conditions, seed: int
    ) -> None:
        self._stream = stream
        self._period = 1 / hz
        self._measure: Callable[[], Sample] = measure
        self._conditions = conditions
        self._delay = conditions.sense_delay + (conditions.odometry_delay if stream == "odometry" else 0.0)
        self._burst = conditions.odometry_burst if stream == "odometry" else 0.0
        self._random = random.Random(f"{stream} {seed}")
        self._due = 0.0
        self._under_way: deque[tuple[float, Sample]] = deque()

    def sample(self, now: float) -> None:
        if now < self._due - INSTANT:
            return
        self._due = max(self._due + self._period, now)
        conditions = self._conditions
        if self._random.random() < conditions.failure_rate or during(conditions.silences, now, self._stream):
            return
        arrival = now + self._delay - INSTANT
        if self._burst:
            arrival = math.ceil(arrival / self._burst) * self._burst - INSTANT
        self._under_way.append((arrival, self._measure()))

    def arrived(self, now: float) -> Sample | None:
        newest = None
        while self._under_way and self._under_way[0][0] <= now:
            newest = self._under_way.popleft()[1]
        if newest and self._stream in self._conditions.stamped_on_arrival:
            return replace(newest, stamp=now)
        return newest


class Odometer:
    """Where the robot believes it is. Odom starts as the scene's frame, then drifts and jumps."""

    def __init__(self, start: Pose, conditions: Conditions) -> None:
        self._conditions = conditions
        self._exact = conditions.odometry_is_true
        self._true = self._believed = start
        self._time = 0.0
        self._jumps = deque(sorted(conditions.jumps, key=lambda jump: jump.time))

    def read(self, now: float, true: Pose) -> Pose:
        if self._exact:
            return true
        scale = self._conditions.odometry_scale
        forward, left = self._true.relative(true.position)
        x, y = self._believed.offset(forward * scale, left * scale)
        yaw = self._believed.yaw + true.yaw - self._true.yaw + self._conditions.yaw_drift * (now - self._time)
        while self._jumps and self._jumps[0].time <= now:
            jump = self._jumps.popleft()
            x, y, yaw = x + jump.x, y + jump.y, yaw + jump.yaw
        self._time, self._true, self._believed = now, true, Pose(x, y, wrap(yaw))
        return self._believed

    def odometry(self, now: float, true: Pose) -> Odometry:
        broken = during(self._conditions.nan_senses, now, "odometry")
        return Odometry(now, Pose(*NOWHERE, math.nan) if broken else self.read(now, true))


class Lidar:
    def __init__(self, conditions: Conditions, seed: int) -> None:
        self._conditions = conditions
        self._random = np.random.default_rng(random.Random(f"lidar {seed}").getrandbits(64))

    def scan(self, now: float, pose: Pose, world: Iterable[Solids]) -> Scan:
        """As from the Go2's driver, the scan does not say how near or how far the lidar sees."""
        conditions = self._conditions
        ranges = np.full(go2.SCAN_RAYS, math.inf)
        for solids in world:
            cast(solids, pose.x, pose.y, pose.yaw - math.pi, float(conditions.scan_floor), ranges)
        empty = (ranges > conditions.scan_reach) | (ranges < conditions.blind_zone)
        if conditions.dropped_rays:
            empty |= self._random.random(go2.SCAN_RAYS) < conditions.dropped_rays
        ranges += self._random.normal(0, conditions.scan_noise, go2.SCAN_RAYS)
        ranges[empty] = math.inf
        if during(conditions.nan_senses, now, "scan"):
            ranges[:] = math.nan
        return Scan(now, np.abs(ranges, dtype=np.float32), -math.pi, math.tau / go2.SCAN_RAYS)


class Subject(NamedTuple):
    """Something that the camera can recognise."""

    label: str
    position: Point
    radius: float
    height: float


def unobstructed(viewpoint: Point, subject: Subject, world: Iterable[Solids]) -> bool:
    """Whether nothing stands between the camera and the middle of a subject."""
    dx, dy = subject.position.x - viewpoint.x, subject.position.y - viewpoint.y
    ray = np.array([math.inf])
    for solids in world:
        cast(solids, *viewpoint, math.atan2(dy, dx), min(subject.height / 2, go2.CAMERA_HEIGHT), ray)
    return bool(ray[0] >= math.hypot(dx, dy) - subject.radius - 1e-6)  # the ray ends on the subject itself


class Camera:
    def __init__(self, conditions: Conditions, seed: int) -> None:
        self._conditions = conditions
        self._random = random.Random(f"camera {seed}")

    def sighting(
        self, now: float, true: Pose, believed: Pose, subjects: Iterable[Subject], world: Sequence[Solids]
    ) -> Sighting:
        conditions, chance = self._conditions, self._random
        lens = Pose(*true.offset(go2.CAMERA_FORWARD, 0.0), true.yaw)
        detections = []
        for subject in subjects:
            ahead, left = lens.relative(subject.position)
            distance = math.hypot(ahead, left)
            if (
                distance > conditions.detection_range
                or abs(math.atan2(left, ahead)) > go2.CAMERA_FOV / 2
                or subject.height < go2.CAMERA_HEIGHT - ahead * go2.CAMERA_DOWN_SLOPE  # under the picture
                or chance.random() < conditions.missed_detections
                or not unobstructed(lens.position, subject, world)
            ):
                continue
            noise = conditions.detection_noise * distance
            position = believed.offset(
                chance.gauss(go2.CAMERA_FORWARD + ahead, noise), chance.gauss(left, noise)
            )
            if during(conditions.nan_senses, now, "sighting"):
                position = NOWHERE
            confidence = chance.uniform(0.9, 1.0) - 0.3 * distance / conditions.detection_range
            detections.append(Detection(subject.label, position, confidence))
        return Sighting(now, tuple(detections))
