"""A rolling memory of obstacles in odom: at most one point in each small cell, in a pool of fixed size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Point, Pose
from shadowhound.navigation.sweep import Sweep, seen_past

CELL = 0.05  # m
RADIUS = 16.0  # m, beyond which points are dropped
SIDE = 1024  # cells in the index, which wraps round; wider than the map and a scan together
CAPACITY = 16_384
SCAN_RADIUS = 8.0  # m, beyond which returns are too thin to be worth keeping
BLIND_RADIUS = 1.0  # m, beyond which no lidar is taken to be too near to see
FAR_M, FAR_EVERY = 2.5, 3  # a point farther away than this is checked against one scan in so many
SEEN_THROUGH_M = 0.06  # a ray that ends this far beyond a point has passed through it
SAME_RANGE_M = 0.005
COASTING_M = 0.06  # that a robot slides on after it has all but stopped
HEAD_START_M = 1.4  # that someone who stood close by may have walked before they are tracked
SURE_SHARE = 0.8  # of the lidar's reach, within which it misses nothing
FULL_BELIEF = 4.0  # a hit adds 2, a ray that passes through takes 2, and empty rays take 1

# The columns of a point. It was first seen at the time BORN, and last at SEEN_AT from the range SEEN_FROM.
# That range is +inf if it is only suspected, and 0 if any empty ray may erase it. SLOT is its index cell.
X, Y, BELIEF, SEEN_AT, SEEN_FROM, BORN, SLOT = range(7)


class Sight(NamedTuple):
    """The ranges between which the lidar has shown that it sees. The Go2's driver does not say."""

    near: float
    far: float


class ObstacleMap:
    def __init__(self) -> None:
        self._pool = np.zeros((CAPACITY, SLOT + 1))
        self._index = np.full(SIDE * SIDE, -1, np.int16)
        self._count = self._turn = 0
        self._radius = RADIUS

    @property
    def points(self) -> Floats:
        """Rows that start with x and y. They are valid until the map next changes."""
        return self._pool[: self._count]

    def add(self, sweep: Sweep, pose: Pose, hits: Floats, sight: Sight, half_width: float) -> None:
        """Forget what the sweep saw through, and remember its hits."""
        crowded = self._count > CAPACITY - len(hits)  # then the farthest points make room
        self._radius = self._radius * 0.9 if crowded else min(self._radius + 0.02, RADIUS)
        self._turn = (self._turn + 1) % FAR_EVERY
        _doubt(self.points, sweep, pose, sight, self._radius, half_width, self._turn)
        self._count = _purge(self._pool, self._count, self._index)
        self._count = _insert(self._pool, self._count, self._index, hits, pose, sweep.stamp, True)

    def suspect(self, points: Floats, pose: Pose, stamp: float) -> None:
        """Remember points that cannot be seen from here, so that empty rays do not erase them."""
        self._count = _insert(self._pool, self._count, self._index, points, pose, stamp, False)

    def drop_suspicion(self, stamp: float) -> None:
        """What was suspected at that time has left, so let any empty ray erase it."""
        points = self.points
        points[(points[:, SEEN_AT] == stamp) & (points[:, SEEN_FROM] == math.inf), SEEN_FROM] = 0

    def attribute_to(self, mover: Point, since: float, standing_at: Point | None) -> None:
        """Let any empty ray erase what was probably the mover.

        That is what appeared round it lately, or vanished there while the robot came hardly any nearer.
        """
        lately = np.flatnonzero(self.points[:, SEEN_AT] > since)
        points = self.points[lately]
        likely = (points[:, BORN] > since) & _near(points, mover)
        if standing_at:
            ranges = np.hypot(points[:, X] - standing_at.x, points[:, Y] - standing_at.y)
            likely |= (points[:, SEEN_FROM] < ranges + COASTING_M) & _near(points, mover, HEAD_START_M)
        self.points[lately[likely & (points[:, SEEN_FROM] < math.inf)], SEEN_FROM] = 0

    def forget_unseen(self, since: float, robot: Point, only_round: Point | None = None) -> bool:
        """Drop what was last seen before a time, unless it is by the robot. Returns whether there was any."""
        points, before = self.points, self._count
        doomed = (points[:, SEEN_AT] < since) & ~_near(points, robot)
        points[doomed if only_round is None else doomed & _near(points, only_round), BELIEF] = 0
        self._count = _purge(self._pool, self._count, self._index)
        return self._count < before

    def clear(self) -> None:
        self.points[:, BELIEF] = 0
        self._count = _purge(self._pool, self._count, self._index)


def _near(points: Floats, place: Point, radius: float = BLIND_RADIUS) -> NDArray[np.bool_]:
    return (points[:, X] - place.x) ** 2 + (points[:, Y] - place.y) ** 2 < radius**2


@kernel
def _doubt(
    points: Floats, sweep: Sweep, pose: Pose, sight: Sight, radius: float, half_width: float, turn: int
) -> None:
    """Lower the belief in each point that the sweep should have shown and did not."""
    blind = max(min(sight.near + 0.15, BLIND_RADIUS), sweep.range_min + CELL)
    sure = max(SURE_SHARE * sight.far, blind)
    for i in range(len(points)):
        distance = math.sqrt((points[i, X] - pose.x) ** 2 + (points[i, Y] - pose.y) ** 2)
        if distance > radius or distance < half_width:  # nothing is where the robot stands
            points[i, BELIEF] = 0
        elif distance < SCAN_RADIUS and (distance < FAR_M or i % FAR_EVERY == turn):
            beyond = seen_past(sweep, pose, points[i, X], points[i, Y])
            if beyond == math.inf:
                # Empty rays count only at a range where the point would surely have shown, or did show.
                seen_from = points[i, SEEN_FROM]
                if min(blind, seen_from - SAME_RANGE_M) < distance < max(sure, seen_from + SAME_RANGE_M):
                    points[i, BELIEF] -= 1
            elif beyond > SEEN_THROUGH_M:
                points[i, BELIEF] -= 2
            elif beyond > -SEEN_THROUGH_M:
                # Range noise may have put it in front of the surface, where it would narrow a gap.
                shift = max(beyond, 0.0) / 2
                points[i, X] += (points[i, X] - pose.x) * shift / distance
                points[i, Y] += (points[i, Y] - pose.y) * shift / distance
                points[i, SEEN_AT], points[i, SEEN_FROM] = sweep.stamp, distance + shift


@kernel
def _purge(pool: Floats, count: int, index: NDArray[np.int16]) -> int:
    """Fill the row of each point that is no longer believed in with the last. Returns the new count."""
    for i in range(count - 1, -1, -1):
        if pool[i, BELIEF] <= 0:
            count -= 1
            index[int(pool[count, SLOT])] = i
            index[int(pool[i, SLOT])] = -1
            for column in range(pool.shape[1]):
                pool[i, column] = pool[count, column]
    return count


@kernel
def _insert(
    pool: Floats, count: int, index: NDArray[np.int16], hits: Floats, pose: Pose, stamp: float, seen: bool
) -> int:
    """Add each hit, or merge it into the point that its cell holds. Returns the new count."""
    for hit in range(len(hits)):
        x, y = hits[hit, X], hits[hit, Y]
        if (x - pose.x) ** 2 + (y - pose.y) ** 2 > SCAN_RADIUS**2:
            continue
        slot = math.floor(y / CELL) % SIDE * SIDE + math.floor(x / CELL) % SIDE
        i = int(index[slot])
        if i < 0:
            if count == len(pool):
                continue
            i, index[slot], count = count, count, count + 1
            pool[i, X], pool[i, Y], pool[i, BELIEF], pool[i, SLOT] = x, y, 0.0, slot
            pool[i, BORN] = stamp
        pool[i, X] += (x - pool[i, X]) / 4
        pool[i, Y] += (y - pool[i, Y]) / 4
        pool[i, BELIEF] = min(pool[i, BELIEF] + 2, FULL_BELIEF)
        pool[i, SEEN_AT] = stamp
        distance = math.sqrt((pool[i, X] - pose.x) ** 2 + (pool[i, Y] - pose.y) ** 2)
        pool[i, SEEN_FROM] = distance if seen else math.inf
    return count


@kernel
def within(points: Floats, x: float, y: float, radius: float) -> Floats:
    """The x and y of the points near a place."""
    near, count = np.empty((len(points), 2)), 0
    for i in range(len(points)):
        if (points[i, X] - x) ** 2 + (points[i, Y] - y) ** 2 < radius * radius:
            near[count, X], near[count, Y] = points[i, X], points[i, Y]
            count += 1
    return near[:count]
