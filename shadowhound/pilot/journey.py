"""A GoTo: follow the navigator, wait or recover when there is no headway, and settle on the goal."""

import math
from collections.abc import Generator

from shadowhound.geometry import STILL, Point, Pose, Velocity, wrap
from shadowhound.navigation.navigator import Navigator
from shadowhound.pilot.events import Notice
from shadowhound.pilot.manoeuvre import Headway, Manoeuvre, Outcome, Situation, blocked
from shadowhound.pilot.orders import GoTo
from shadowhound.pilot.settle import TURN_TOLERANCE, Settle

TOLERANCE = 0.15  # m
HANDOVER_M = 0.3  # this near the end of the route, steering gives way to settling
ROAMING_M, ROAMING_RAD = 0.15, 0.5  # getting this far from a pose counts as not being stuck in it
BACK_OFF_M = 0.4
TRUSTED_S = 30.0  # older memories are given up if they leave no route
LARGE_GOAL = 0.7  # m, the size allowed to an object when no place has a clear view of a small one
WANDERING_M = 40.0  # of walking without reaching new ground is going round in circles
SQUARES_KEPT = 4096
NO_ROUTE = {
    "goal_blocked": "There is no room for the robot at the goal.",
    "unreachable": "The goal is walled off.",
    "enclosed": "There is no way out from here towards the goal.",
    "fenced": "A keep-out zone or the mission radius leaves no way to the goal.",
}


class Journey(Manoeuvre):
    goal: Point

    def __init__(self, order: GoTo, navigator: Navigator, recoveries: int, situation: Situation) -> None:
        self.goal = Point(float(order.goal.x), float(order.goal.y))
        self._yaw, self._stand_off = order.yaw, float(order.stand_off)
        self._navigator, self._recoveries_left = navigator, recoveries
        self._forbidden = not self._stand_off and situation.boundary.trespass(*self.goal) > 0
        self._approach: Settle | None = None
        self._retreat: Settle | None = None
        self._explanation: Generator[None, None, str] | None = None  # of why there is no route
        self._headway = Headway(situation.now)
        self._spot = situation.pose  # where the robot last made headway
        self._begun = self._spot_since = self._routed_at = situation.now
        self._squares: dict[tuple[int, int], None] = {}  # square metres walked in, oldest first
        self._wandered = 0.0  # m since it last reached a new one
        self._second_looks = 0  # times that old obstacles have been forgotten
        navigator.aim(situation.now, self.goal, self._stand_off, situation.boundary)

    def error(self, pose: Pose) -> float:
        return max(math.dist(pose.position, self.goal) - self._stand_off, 0.0)

    def step(self, situation: Situation) -> Velocity | Outcome | Notice:
        if self._forbidden:
            return Outcome(False, "fenced", "The goal is in a keep-out zone or beyond the mission radius.")
        if self._explanation:
            return self._give_up(self._explanation)
        if self._approach:
            return self._arrive(self._approach, situation)
        if self._retreat:
            return self._back_off(self._retreat, situation)
        navigator, motion = self._navigator, situation.motion
        command = navigator.steer(situation.now, situation.dt, motion, situation.limits, situation.obstacles)
        self.reason = navigator.failure
        if navigator.failure:
            return self._lacking_route(situation) or command
        self._routed_at, self.decision = situation.now, "follow_route"
        if math.dist(motion[:2], self.goal) < self._stand_off + 2:
            rest = situation.rest()
            if self.error(rest) < HANDOVER_M and navigator.ends_within(HANDOVER_M, rest.position):
                self._approach, self._headway = self._final_approach(rest, situation), Headway(situation.now)
                return self._arrive(self._approach, situation)
        return self._watch_headway(situation) or command

    def _final_approach(self, rest: Pose, situation: Situation) -> Settle:
        position: Point | None = self.goal
        yaw = None if self._yaw is None else rest.yaw + wrap(self._yaw - rest.yaw)
        if self._stand_off:
            # A robot that stands near enough stays put, or it would twitch at every new sighting.
            slack = 0.1 if situation.odometer.history.last == STILL else 0.0
            turn, gap = rest.bearing(self.goal), self.error(rest)
            position = Pose(rest.x, rest.y, rest.yaw + turn).offset(gap, 0.0) if gap > slack else None
            if yaw is None and abs(turn) > slack:
                yaw = rest.yaw + turn
        return Settle(rest.position, position, yaw)

    def _arrive(self, approach: Settle, situation: Situation) -> Velocity | Outcome:
        self.decision, self.stuck = "align", False
        command = approach.step(situation)
        error, askew = self.error(situation.pose), approach.errors(situation.pose)[1]
        near = error <= TOLERANCE and (self._yaw is None or askew <= TURN_TOLERANCE)
        stalled = self._headway.stalled_for(situation.now, error + askew, situation.held_by)
        if near and stalled > 1 and situation.held_by:
            self._approach = Settle(self.goal, None, None)  # as near as the guard allows, and near enough
        if command is not None and stalled < situation.budgets.blocked_timeout_s:
            return command
        if command is None and near:
            return Outcome(True, "arrived", f"Stopped {error:.2f} m from the mark.")
        off = f"{error:.2f} m and {math.degrees(askew):.0f}° from the goal"
        if self._headway.held_by:
            return blocked(self._headway.held_by, off)
        return Outcome(False, "off_target", f"Could not settle nearer than {off}.")

    def _lacking_route(self, situation: Situation) -> Notice | None:
        navigator, now, pose = self._navigator, situation.now, situation.pose
        self.decision, self._spot_since = "wait", now
        if navigator.stop_shunning():
            self._retreat = Settle(pose.position, pose.offset(-BACK_OFF_M, 0.0), None)
            return Notice("recovery", "There is no other way: backing off to try this one again.")
        if self._stand_off and navigator.goal_size < LARGE_GOAL:
            navigator.goal_size = LARGE_GOAL
        waited = now - self._routed_at
        at_goal = navigator.failure == "goal_blocked"
        if self._second_looks < (3 if at_goal else 1) and waited > 1 + 2 * self._second_looks:
            self._second_looks += 1
            # What fills the goal may have walked off unseen. Elsewhere, only old memories are doubted.
            since, place = (now - 1, self.goal) if at_goal else (max(self._begun, now - TRUSTED_S), None)
            if situation.surroundings.map.forget_unseen(since, pose.position, place):
                return Notice("recovery", "There is no route: forgetting old obstacles, to look again.")
        if waited >= situation.budgets.blocked_timeout_s:
            self._explanation = navigator.explain_failure(situation.motion)
        return None

    def _give_up(self, explanation: Generator[None, None, str]) -> Velocity | Outcome:
        try:
            next(explanation)
        except StopIteration as done:
            return Outcome(False, done.value, NO_ROUTE[done.value])
        return STILL

    def _back_off(self, retreat: Settle, situation: Situation) -> Velocity:
        self.decision, self._routed_at = "recover", situation.now
        command = retreat.step(situation)
        if command is None or situation.now - self._spot_since > situation.budgets.stuck_timeout_s:
            self._retreat, self._spot_since = None, situation.now
        return command or STILL

    def _watch_headway(self, situation: Situation) -> Outcome | Notice | None:
        pose, now, budgets = situation.pose, situation.now, situation.budgets
        if self._has_left_spot(pose):
            self._spot, self._spot_since, self.stuck = pose, now, False
            self._note_ground(pose)
        if self._wandered > WANDERING_M:
            return Outcome(False, "no_progress", "The robot is going round in circles.")
        stalled, around = now - self._spot_since, situation.surroundings
        yielding = bool(around.movers.tracked) or around.passed_unseen
        if not len(self._navigator.route):
            self._spot_since = now  # the search is still running
        if yielding and stalled > 1:
            self.decision, self.reason = "wait", "giving_way"
        if stalled < (budgets.blocked_timeout_s if yielding else budgets.stuck_timeout_s):
            return None
        if stalled < 2 * budgets.stuck_timeout_s and self._has_left_spot(situation.rest()):
            return None  # it is getting under way, if slowly
        self.stuck = True
        if not self._recoveries_left:
            return Outcome(False, "no_progress", "There is no headway, and the recoveries are used up.")
        self._recoveries_left -= 1
        self._spot_since = now
        self._navigator.shun_way_ahead()
        return Notice("recovery", "There is no headway: looking for another way.")

    def _has_left_spot(self, pose: Pose) -> bool:
        spot = self._spot
        return math.dist(pose.position, spot.position) > ROAMING_M or abs(pose.yaw - spot.yaw) > ROAMING_RAD

    def _note_ground(self, pose: Pose) -> None:
        square = (math.floor(pose.x), math.floor(pose.y))
        self._wandered = self._wandered + ROAMING_M if square in self._squares else 0.0
        self._squares[square] = None
        if len(self._squares) > SQUARES_KEPT:
            del self._squares[next(iter(self._squares))]
