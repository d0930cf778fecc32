"""Where the body is and how fast it is going, from late poses with no twist and the commands sent."""

import bisect
import math

from shadowhound.compiled import kernel
from shadowhound.geometry import STILL, Pose, Velocity
from shadowhound.navigation.gait import CommandHistory, Motion, clamp, wrapped
from shadowhound.navigation.gait_learner import GaitLearner
from shadowhound.navigation.parameters import BodyModel
from shadowhound.senses import Odometry

BLEND_S = 0.15  # over which a surprise in the pose is put down to velocity
LESSON_S = 0.095  # the least stretch of odometry that the learner is shown
REST_S = 0.25  # the stretch of odometry over which rest is judged...
REST_SPEED, REST_TURN = 0.03, 0.04  # ...by these, in m/s and rad/s
JUMP_M, JUMP_RAD = 0.2, 0.3  # a pose this far from anywhere that the body could have got to is a jump
SLIP_SPEED, SLIP_TURN = 1.0, 2.0  # m/s and rad/s at which it may stray from its commands, as when shoved
BURST_S = 0.15  # samples that come in bursts carry the time of their arrival, and may be this much out
MOST_ACCEL, MOST_TURN_ACCEL = 4.0, 8.0  # m/s² and rad/s² that a surprise in the pose can be put down to
LONGEST_REPLAY_S = 3.0
GAP_S = 0.6  # across a longer silence, poses cannot be interpolated
TRAIL = 512  # poses kept, at the least


class Odometer:
    def __init__(self, body: BodyModel) -> None:
        self.history = CommandHistory()
        self.gait = GaitLearner(body)
        self.stamp = -math.inf
        self.unbroken_since = -math.inf  # the end of the last silence
        self.measured = Motion(0.0, 0.0, 0.0)  # at `stamp`
        self._stamps: list[float] = []
        self._poses: list[Pose] = []
        self._lesson_start = -math.inf
        self._lesson = STILL  # how far the body has gone since then, in its own frame

    def update(self, odometry: Odometry) -> Pose | None:
        """Take in a newer pose. If it jumped, return the pose that was expected in its place."""
        stamp, (x, y, yaw) = float(odometry.stamp), map(float, odometry.pose)
        if not self._stamps:
            self._restart(stamp, Motion(x, y, yaw))
            return None
        dt, last = min(stamp - self.stamp, LONGEST_REPLAY_S), self.measured
        if dt > GAP_S:
            self.unbroken_since = stamp
        expected = self.history.replay(last, self.gait.likely, stamp - dt, stamp)
        self.measured, self._lesson, jumped = _correct(last, expected, Pose(x, y, yaw), dt, self._lesson)
        if jumped:
            self._restart(stamp, self.measured)
            return expected.pose
        self.stamp = stamp
        self._stamps.append(stamp)
        self._poses.append(self.measured.pose)
        if len(self._stamps) > 2 * TRAIL:
            del self._stamps[:TRAIL], self._poses[:TRAIL]
        self._learn()
        return None

    def predict(self, now: float) -> Motion:
        """The motion that the commands sent so far commit the body to, when one sent now takes effect."""
        gait = self.gait.likely
        return self.history.replay(self.measured, gait, self.stamp, now + gait.delay)

    def pose_at(self, time: float) -> Pose:
        if time >= self.stamp:
            end = min(time, self.stamp + LONGEST_REPLAY_S)
            return self.history.replay(self.measured, self.gait.likely, self.stamp, end).pose
        after = bisect.bisect_right(self._stamps, time)
        if not after:
            return self._poses[0]
        share = (time - self._stamps[after - 1]) / (self._stamps[after] - self._stamps[after - 1])
        return self._poses[after - 1].towards(self._poses[after], share)

    def at_rest(self) -> bool:
        """Whether odometry, taken after the last command had its effect, shows no motion."""
        commanded_until = self.history.changed_at + self.gait.cautious.delay
        if self.history.last != STILL or self.stamp < commanded_until + REST_S:
            return False
        before, now = self.pose_at(self.stamp - REST_S), self.measured
        return (
            math.dist(before[:2], now[:2]) < REST_SPEED * REST_S
            and abs(now.yaw - before.yaw) < REST_TURN * REST_S
        )

    def _restart(self, stamp: float, motion: Motion) -> None:
        self.stamp, self.measured = stamp, motion
        self._stamps, self._poses = [stamp], [motion.pose]
        self._lesson_start, self._lesson = stamp, STILL

    def _learn(self) -> None:
        span = self.stamp - self._lesson_start
        if span >= LESSON_S:
            if span < LONGEST_REPLAY_S:
                self.gait.observe(self.history, self._lesson_start, self.stamp, self._lesson)
            self._lesson_start, self._lesson = self.stamp, STILL


@kernel
def _correct(
    last: Motion, expected: Motion, seen: Pose, dt: float, travel: Velocity
) -> tuple[Motion, Velocity, bool]:
    """The motion given a new pose, `travel` with this step added to it, and whether it jumped."""
    turned = wrapped(seen.yaw - expected.yaw)
    yaw = expected.yaw + turned
    cos, sin = math.cos((last.yaw + yaw) / 2), math.sin((last.yaw + yaw) / 2)
    dx, dy = seen.x - expected.x, seen.y - expected.y
    span, speed = min(dt, 1.0), math.sqrt(last.vx**2 + last.vy**2)
    too_far = math.sqrt(dx * dx + dy * dy) > JUMP_M + SLIP_SPEED * span + (span + BURST_S) * speed
    if too_far or abs(turned) > JUMP_RAD + SLIP_TURN * span + (span + BURST_S) * abs(last.wz):
        return Motion(seen.x, seen.y, yaw, expected.vx, expected.vy, expected.wz), travel, True
    share = 1 / (dt + BLEND_S)
    vx = expected.vx + clamp((dx * cos + dy * sin) * share, MOST_ACCEL * dt)
    vy = expected.vy + clamp((dy * cos - dx * sin) * share, MOST_ACCEL * dt)
    wz = expected.wz + clamp(turned * share, MOST_TURN_ACCEL * dt)
    dx, dy = seen.x - last.x, seen.y - last.y
    travel = Velocity(
        travel.vx + dx * cos + dy * sin, travel.vy + dy * cos - dx * sin, travel.wz + yaw - last.yaw
    )
    return Motion(seen.x, seen.y, yaw, vx, vy, wz), travel, False
