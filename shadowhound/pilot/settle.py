"""Coming to rest on a mark."""

import math

from shadowhound.geometry import STILL, Point, Pose, Velocity
from shadowhound.pilot.manoeuvre import Situation

RESPONSE = 1.8  # 1/s, speed per metre or radian left
AIM_M, AIM_RAD = 0.04, math.radians(2)  # errors above these get another try
RETRIES = 4
TURN_TOLERANCE = math.radians(5)  # what will do in the end
ON_TARGET_M, ON_TARGET_RAD = 0.012, 0.006  # about one tick's travel at the least speed
LINE_AHEAD_M = 0.6  # how far along its line a walk aims


class Settle:
    """Brings the body to rest on a position, a heading or both, along a straight line.

    It never commands less than the body's minimum speed. It cuts the command when the resting pose is on
    target, waits for the body to stop, and tries again if odometry shows that it missed.
    """

    def __init__(self, origin: Point, position: Point | None, yaw: float | None) -> None:
        self.position, self.yaw = position, yaw
        self._origin = origin
        self._tries = 0
        self._walking = self._turning = False
        self._last_offset, self._last_turn = Point(0.0, 0.0), 0.0

    def errors(self, pose: Pose) -> tuple[float, float]:
        """In metres and in radians."""
        return (
            0.0 if self.position is None else math.dist(pose.position, self.position),
            0.0 if self.yaw is None else abs(self.yaw - pose.yaw),
        )

    def step(self, situation: Situation) -> Velocity | None:
        """None once the body is at rest and as near as it will get."""
        rest = situation.rest()
        if not (self._walking or self._turning):
            if self._tries and not situation.odometer.at_rest():
                return STILL
            distance, angle = self.errors(situation.pose if self._tries else rest)
            if self._tries > RETRIES or (self._tries and distance < AIM_M and angle < AIM_RAD):
                return None
            strictness = 1.0 if self._tries else 0.25
            self._walking, self._turning = distance >= AIM_M * strictness, angle >= AIM_RAD * strictness
            self._last_offset, self._last_turn = Point(0.0, 0.0), 0.0
            self._tries += 1
        return Velocity(*self._walk(rest, situation), self._turn(rest, situation))

    def _walk(self, rest: Pose, situation: Situation) -> tuple[float, float]:
        if not self._walking or self.position is None:
            return 0.0, 0.0
        offset, last = Point(self.position.x - rest.x, self.position.y - rest.y), self._last_offset
        distance, self._last_offset = math.hypot(*offset), offset
        if distance < ON_TARGET_M or offset.x * last.x + offset.y * last.y < 0:
            self._walking = False
            return 0.0, 0.0
        # Aim at the line a little ahead rather than at its end, so as to stay on it.
        back = max(distance - LINE_AHEAD_M, 0.0) / max(math.dist(self._origin, self.position), distance)
        aim = Point(
            *(end + (start - end) * back for start, end in zip(self._origin, self.position, strict=True))
        )
        bearing = Pose(rest.x, rest.y, situation.motion.yaw).bearing(aim)
        cos, sin, limits = math.cos(bearing), math.sin(bearing), situation.limits
        speed = min(
            max(RESPONSE * distance / situation.gait.linear_gain, situation.body.min_speed),
            (limits.forward if cos > 0 else limits.reverse) / max(abs(cos), 1e-9),
            limits.sideways / max(abs(sin), 1e-9),
        )
        return speed * cos, speed * sin

    def _turn(self, rest: Pose, situation: Situation) -> float:
        if self.yaw is None:
            return 0.0
        error = self.yaw - rest.yaw
        if self._walking and not self._turning and abs(error) > 1.5 * AIM_RAD:
            self._turning, self._last_turn = True, 0.0
        if abs(error) < ON_TARGET_RAD * situation.gait.turn_gain or error * self._last_turn < 0:
            self._turning = False
        self._last_turn = error
        rate = max(RESPONSE * abs(error) / situation.gait.turn_gain, situation.body.min_turn)
        return math.copysign(min(rate, situation.limits.turn), error) if self._turning else 0.0
