"""Everything known about the space round the robot: the newest scan, the map, and what is moving."""

import math
from collections import deque

import numpy as np

from shadowhound.compiled import Floats
from shadowhound.geometry import ORIGIN, Point, Pose
from shadowhound.navigation.blind_zone import BlindZone
from shadowhound.navigation.movers import Movers
from shadowhound.navigation.obstacle_map import BLIND_RADIUS, SURE_SHARE, ObstacleMap, Sight, within
from shadowhound.navigation.odometer import Odometer
from shadowhound.navigation.parameters import BodyModel
from shadowhound.navigation.skew import Skew
from shadowhound.navigation.sweep import Sweep, placed, read_scan, returns
from shadowhound.senses import Scan

NEARBY_M = 4.0  # the guard and the look-ahead consider nothing farther away
UNPROVEN_REACH = 1.0  # m, how far a lidar that returns nothing is taken to see
REACH_DECAY = 0.1  # m/s, at which a far return stops vouching for the lidar
SELF_INSET = 0.05  # m, returns this far inside the footprint are the robot's own legs
WIDER_THAN_A_PERSON = math.radians(45)  # as seen from beyond the blind zone
STANDING_SPEED = 0.1  # m/s


class Surroundings:
    def __init__(self, body: BodyModel, odometer: Odometer) -> None:
        self.map = ObstacleMap()
        self.movers = Movers()
        self.skew = Skew(odometer)
        self.stamp = -math.inf  # of the newest usable scan
        self.pose = ORIGIN  # from which it was taken
        self.sight = Sight(math.inf, UNPROVEN_REACH)
        self.staleness = 0.0  # s, the age that a scan has lately reached before the next came
        self._odometer = odometer
        self._core = (body.length / 2 - SELF_INSET, body.width / 2 - SELF_INSET)
        self._returns: Floats = np.empty((0, 2))  # of the newest scan, in the body's frame
        self._nearby: Floats | None = None
        self._unmapped: deque[tuple[Sweep, Floats]] = deque(maxlen=8)  # scans that wait for odometry
        self._blind_zone = BlindZone(body, self.map)
        self._in_a_room = False  # the last scan showed too much for all of it to have walked off

    @property
    def nearby(self) -> Floats:
        """Remembered points, new returns and the ground ahead of movers. A new array when they change."""
        if self._nearby is None:
            x, y, _ = self.pose
            sensed = (self.map.points, placed(self._returns, self.pose))
            coming = self.movers.ground_ahead(self.pose, self.staleness)
            self._nearby = np.concatenate([*(within(points, x, y, NEARBY_M) for points in sensed), *coming])
        return self._nearby

    @property
    def passed_unseen(self) -> bool:
        """Whether someone is walking at the robot, too near to be seen."""
        return self.stamp < self._blind_zone.passing_until

    def known(self) -> Floats:
        """All that a route must go round: the map, and what is too new or too mobile to be on it."""
        remembered = within(self.map.points, 0.0, 0.0, math.inf)
        fresh = [] if len(remembered) else [placed(self._returns, self.pose)]
        return np.concatenate([remembered, *fresh, *(mover.hits for mover in self.movers.tracked)])

    def take(self, now: float, scan: Scan) -> bool:
        """Take in a newer scan. Returns whether it was usable."""
        sweep = read_scan(scan)
        if sweep is None:
            return False
        seen, nearest, farthest = returns(sweep, *self._core)
        if not len(seen) and self._in_a_room:
            return False  # a room does not vanish between two scans: the lidar has gone blind
        elapsed = min(sweep.stamp - self.stamp, 2.0) if self.stamp > -math.inf else 0.0
        reach = max(farthest, self.sight.far - REACH_DECAY * elapsed, UNPROVEN_REACH)
        self.sight = Sight(min(self.sight.near, nearest), reach)
        surrounded = farthest > BLIND_RADIUS and len(seen) > len(sweep.ranges) / 2
        self._in_a_room = surrounded or _angle_in_plain_view(sweep, reach) > WIDER_THAN_A_PERSON
        self.skew.take(sweep, seen)
        if self.skew.weigh():
            self.map.forget_unseen(math.inf, self.pose.position)  # it is smeared
            self.movers.forget()
        self.staleness = max(now - sweep.stamp + elapsed, self.staleness - 0.1 * elapsed)
        self.stamp, self.pose = sweep.stamp, self._odometer.pose_at(sweep.stamp + self.skew.seconds)
        self._returns, self._nearby = seen, None

        self._watch_movers(sweep)
        self._unmapped.append((sweep, seen))
        if len(self._unmapped) > 1:
            self.catch_up()
        return True

    def catch_up(self) -> None:
        """Map a scan once odometry has passed its stamp, since a guessed pose would smear the map."""
        if self._unmapped and self._unmapped[0][0].stamp + self.skew.seconds <= self._odometer.stamp:
            sweep, seen = self._unmapped.popleft()
            pose = self._odometer.pose_at(sweep.stamp + self.skew.seconds)
            self.map.add(sweep, pose, self.movers.without(placed(seen, pose)), self.sight, self._core[1])
            if not self._unmapped and math.dist(pose, self.pose) > 0.005:
                self.pose, self._nearby = pose, None  # odometry has corrected the guess

    def _watch_movers(self, sweep: Sweep) -> None:
        before, here, body = self.movers.tracked, self.pose.position, self._odometer.measured
        self.movers.update(sweep, self.pose, placed(self._returns, self.pose), self.sight.far)
        for mover in self.movers.tracked:
            if mover.velocity and math.dist(mover.centre, here) < 2 * BLIND_RADIUS:
                standing = math.hypot(body.vx, body.vy) < STANDING_SPEED
                self.map.attribute_to(mover.centre, self.stamp - 2, here if standing else None)
        self._blind_zone.watch(sweep, self.pose, self.sight.near, before, self.movers.tracked)

    def follow_jump(self, expected: Pose, actual: Pose) -> None:
        """Odom has moved under the map. Carry over only what may be too near to see again."""

        def moved(point: Point) -> Point:
            return actual.offset(*expected.relative(point))

        close = within(self.map.points, expected.x, expected.y, BLIND_RADIUS)
        self.map.clear()
        self.map.suspect(
            np.array([moved(Point(*xy)) for xy in close.tolist()]).reshape(-1, 2), actual, self.stamp
        )
        self.pose = Pose(*moved(self.pose.position), self.pose.yaw + actual.yaw - expected.yaw)
        self.movers.forget()
        self.skew.forget()
        self._unmapped.clear()
        self._nearby = None


def _angle_in_plain_view(sweep: Sweep, reach: float) -> float:
    """How much of the circle shows things that are neither about to be too near to see, nor too far."""
    plain = (sweep.ranges > BLIND_RADIUS) & (sweep.ranges < SURE_SHARE * reach)
    return int(np.count_nonzero(plain)) * sweep.angle_step
