"""The orders that need no route: walking a line, turning on the spot, and holding a velocity."""

import math

from shadowhound.geometry import STILL, Pose, Velocity
from shadowhound.pilot.manoeuvre import STILL_MOVING, Headway, Manoeuvre, Outcome, Situation, blocked
from shadowhound.pilot.orders import Move, Rotate, Walk
from shadowhound.pilot.settle import TURN_TOLERANCE, Settle

WALK_TOLERANCE = 0.10  # m
LEAST_OBEYED = 0.15  # of the motion that was commanded, below which the body has ignored a Move


class Straight(Manoeuvre):
    """A Walk or a Rotate, measured from where the body would have stopped."""

    def __init__(self, order: Walk | Rotate, situation: Situation) -> None:
        start = situation.rest()
        if isinstance(order, Walk):
            self.goal = start.offset(order.forward, order.left)
            self._settle = Settle(start.position, self.goal, start.yaw)
        else:
            self._settle = Settle(start.position, None, start.yaw + order.radians)
        self._headway = Headway(situation.now)

    def error(self, pose: Pose) -> float:
        distance, angle = self._settle.errors(pose)
        return distance if self.goal else angle

    def step(self, situation: Situation) -> Velocity | Outcome:
        error = self.error(situation.pose)
        stalled = self._headway.stalled_for(situation.now, error, situation.held_by)
        self.stuck = bool(self._headway.held_by) and stalled > 1
        self.decision = "wait" if self.stuck else "walk" if self.goal else "rotate"
        command = self._settle.step(situation)
        if command is not None and stalled < situation.budgets.blocked_timeout_s:
            return command
        off = f"{error:.2f} m" if self.goal else f"{math.degrees(error):.0f}°"
        if command is not None and self._headway.held_by:
            return blocked(self._headway.held_by, f"{off} short")
        if command is None and error <= (WALK_TOLERANCE if self.goal else TURN_TOLERANCE):
            return Outcome(True, "arrived", f"Stopped {off} from the mark.")
        return Outcome(False, "off_target", f"Could not settle nearer than {off} from the mark.")


class Drive(Manoeuvre):
    """A Move. It succeeds if the guard let most of it through and odometry shows that the body obeyed."""

    decision = "move"

    def __init__(self, order: Move, situation: Situation) -> None:
        self._velocity = order.velocity
        self._end = situation.now + order.seconds
        self._deadline = self._end + situation.budgets.blocked_timeout_s
        self._pose = situation.pose
        self._asked = self._held = 0.0  # m and rad together: what was commanded, and what the guard kept back
        self._walked = self._turned = 0.0
        self._held_by = ""

    def step(self, situation: Situation) -> Velocity | Outcome:
        pose, (vx, vy, wz), gait = situation.pose, self._velocity, situation.gait
        self._walked += math.dist(pose.position, self._pose.position)
        self._turned += abs(pose.yaw - self._pose.yaw)
        self._pose = pose
        if situation.now < self._end:
            command = situation.limits.clamp(
                Velocity(vx / gait.linear_gain, vy / gait.linear_gain, wz / gait.turn_gain)
            )
            size = math.hypot(*command)
            self._asked += size * situation.dt
            if situation.held_by:
                self._held += max(size - math.hypot(*situation.odometer.history.last), 0.0) * situation.dt
                self._held_by = situation.held_by
            return command
        if not situation.odometer.at_rest():
            return STILL if situation.now < self._deadline else STILL_MOVING
        went = f"{self._walked:.2f} m and {math.degrees(self._turned):.0f}°"
        if self._held > self._asked / 2:
            return blocked(self._held_by, f"after {went}")
        if math.hypot(self._walked, self._turned) < LEAST_OBEYED * (self._asked - self._held):
            return Outcome(False, "not_moving", "The body was commanded but did not move.")
        return Outcome(True, "done", f"Moved {went}{', held back by the guard' if self._held_by else ''}.")
