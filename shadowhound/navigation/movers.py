"""Things that move, found as returns from space that an earlier scan saw to be empty."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Point, Pose
from shadowhound.navigation.sweep import Sweep, seen_past

BASELINE_S = 0.45  # how much earlier that scan is: long enough for a stroller to move visibly
WATCHED_M = 5.0  # nothing farther away is tracked
WALKING, FASTEST = 1.2, 2.0  # m/s
YIELD_S = 1.7  # of a mover's way are kept clear, which is long enough to come to a full stop
SLOW_SCANS_S = 0.4  # with staler scans than this, one glimpse of a mover is acted on
LOST_S = 0.7  # for which a mover that is hidden, or merges with another, is taken to walk on
RADIUS = 0.3  # m, of a person with a stride
WIDEST = 0.9  # m; anything wider that seems to move is a wall seen from a wrong pose
MOST_TRACKED = 12  # the nearest
FEWEST_HITS = 3  # that make a mover


class Mover(NamedTuple):
    stamp: float
    centre: Point
    velocity: Point | None  # None until it has been seen twice
    hits: Floats
    origin: Point  # where it was first seen to move, which tells it from the others
    first_range: float  # m from the robot, then

    def centre_at(self, time: float) -> Point:
        (x, y), (vx, vy) = self.centre, self.velocity or (0.0, 0.0)
        return Point(x + vx * (time - self.stamp), y + vy * (time - self.stamp))

    def leaves(self, robot: Pose) -> bool:
        return math.dist(self.centre_at(self.stamp + 0.1), robot[:2]) > math.dist(self.centre, robot[:2])

    def way(self, metres: float) -> Floats:
        """Points that cover the ground ahead of it."""
        return _strip(self.centre, self.velocity, metres) if self.velocity else self.hits


class Movers:
    def __init__(self) -> None:
        self.tracked: list[Mover] = []
        self._lost: list[Mover] = []
        self._earlier: deque[tuple[Sweep, Pose]] = deque(maxlen=32)

    def update(self, sweep: Sweep, pose: Pose, hits: Floats, reach: float) -> None:
        earlier, before = self._earlier, self.tracked + self._lost
        self.tracked = []
        while len(earlier) > 1 and earlier[1][0].stamp <= sweep.stamp - BASELINE_S:
            earlier.popleft()
        if earlier:
            fresh = _in_space_that_was_empty(hits, pose, *earlier[0], reach)
            groups = sorted(_people(fresh, pose).tolist(), key=lambda group: math.dist(group[:2], pose[:2]))
            for x, y, first, end in groups[:MOST_TRACKED]:
                centre, own_hits = Point(x, y), fresh[int(first) : int(end)]
                mover = Mover(sweep.stamp, centre, None, own_hits, centre, math.dist(centre, pose.position))
                self.tracked.append(_continued(mover, before))
        self._lost = [
            old
            for old in before
            if old.velocity
            and sweep.stamp - old.stamp < LOST_S
            and all(math.dist(old.centre_at(new.stamp), new.centre) > RADIUS for new in self.tracked)
        ]
        earlier.append((sweep, pose))

    def forget(self) -> None:
        self.tracked, self._lost = [], []
        self._earlier.clear()

    def ground_ahead(self, robot: Pose, staleness: float) -> Iterator[Floats]:
        """Points that cover where each mover will be by the time that the robot could have stopped."""
        seconds = staleness + YIELD_S
        for mover in self.tracked + self._lost:
            if mover.velocity:
                yield mover.way(math.hypot(*mover.velocity) * seconds)
            elif staleness > SLOW_SCANS_S:  # a second look would come too late, so take it to be coming
                towards = Point(robot.x - mover.centre.x, robot.y - mover.centre.y)
                yield _strip(mover.centre, towards, min(WALKING * seconds, math.hypot(*towards) - 0.6))

    def without(self, hits: Floats) -> Floats:
        """The hits that belong to no mover."""
        for x, y in (mover.centre for mover in self.tracked):
            hits = hits[np.hypot(hits[:, 0] - x, hits[:, 1] - y) > 1.5 * RADIUS]
        return hits


def _continued(mover: Mover, before: list[Mover]) -> Mover:
    """The mover with a velocity, if it is one that the scan before showed."""
    centre = mover.centre
    last = min(before, key=lambda old: math.dist(old.centre, centre), default=None)
    if last is None or math.dist(last.centre, centre) > FASTEST * (dt := mover.stamp - last.stamp) + 0.15:
        return mover
    seen = Point((centre.x - last.centre.x) / dt, (centre.y - last.centre.y) / dt)
    known, share = last.velocity or seen, dt / (dt + 0.15)
    velocity = Point(known.x + share * (seen.x - known.x), known.y + share * (seen.y - known.y))
    excess = max(math.hypot(*velocity) / FASTEST, 1.0)
    velocity = Point(velocity.x / excess, velocity.y / excess)
    return last._replace(stamp=mover.stamp, centre=centre, velocity=velocity, hits=mover.hits)


@kernel
def _in_space_that_was_empty(hits: Floats, pose: Pose, earlier: Sweep, then: Pose, reach: float) -> Floats:
    """The hits, seen from `pose`, that the rays of an earlier sweep from `then` passed through."""
    fresh, count = np.empty((len(hits), 2)), 0
    for i in range(len(hits)):
        distance = math.sqrt((hits[i, 0] - then.x) ** 2 + (hits[i, 1] - then.y) ** 2)
        # Close by, what shows now would have shown from any nearer place, however little else has returned.
        shows_at = math.sqrt((hits[i, 0] - pose.x) ** 2 + (hits[i, 1] - pose.y) ** 2)
        if distance < min(max(reach - 0.2, min(shows_at + 0.01, 2.0)), WATCHED_M):
            beyond = seen_past(earlier, then, hits[i, 0], hits[i, 1])
            if beyond > 0.1 + 0.01 * distance and (beyond < math.inf or distance > 0.8):
                fresh[count, 0], fresh[count, 1] = hits[i, 0], hits[i, 1]
                count += 1
    return fresh[:count]


@kernel
def _people(hits: Floats, pose: Pose) -> Floats:
    """Each person-sized run of hits, as a row: the x and y of its centre, its first hit and its end."""
    groups, found, first = np.empty((len(hits), 4)), 0, 0
    for last in range(len(hits)):
        end = last + 1
        if end < len(hits) and _apart(hits, last, end) < RADIUS:
            continue
        if end - first >= FEWEST_HITS and _apart(hits, first, last) < WIDEST:
            x, y = hits[first:end, 0].mean(), hits[first:end, 1].mean()
            # Only the near side is seen, so the centre lies a little behind it.
            behind = RADIUS / 2 / math.sqrt((x - pose.x) ** 2 + (y - pose.y) ** 2 + 1e-9)
            groups[found, 0], groups[found, 1] = x + (x - pose.x) * behind, y + (y - pose.y) * behind
            groups[found, 2], groups[found, 3] = first, end
            found += 1
        first = end
    return groups[:found]


@kernel
def _apart(points: Floats, one: int, other: int) -> float:
    return math.sqrt((points[one, 0] - points[other, 0]) ** 2 + (points[one, 1] - points[other, 1]) ** 2)


@kernel
def _strip(centre: Point, velocity: Point, metres: float) -> Floats:
    """Points that cover a person's way, for so many metres in the direction of `velocity`."""
    speed = max(math.sqrt(velocity.x**2 + velocity.y**2), 1e-6)
    ux, uy = velocity.x / speed, velocity.y / speed
    rows = int((max(metres, 0.0) + RADIUS) / 0.1) + 1
    points = np.empty((rows * 5, 2))
    for row in range(rows):
        for column in range(5):
            # The doubt about its heading widens the strip.
            along, aside = row * 0.1, (column - 2) / 2 * (RADIUS + 0.008 * row)
            points[row * 5 + column, 0] = centre.x + along * ux - aside * uy
            points[row * 5 + column, 1] = centre.y + along * uy + aside * ux
    return points
