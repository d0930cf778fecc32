"""Takes in the senses, and says when they cannot be trusted or the body is not obeying."""

import math

from shadowhound.budgets import ControlBudgets
from shadowhound.geometry import STILL, Velocity, wrap
from shadowhound.navigation.odometer import Odometer
from shadowhound.navigation.parameters import BodyModel
from shadowhound.navigation.surroundings import Surroundings
from shadowhound.pilot.events import Event, Notice
from shadowhound.pilot.manoeuvre import Outcome
from shadowhound.senses import Odometry, Senses

FARTHEST_M = 1e6  # a pose beyond this is garbage
FUTURE_S = 0.1  # as is a stamp this far ahead of the clock
SKEW_LASTS_S = 15.0  # at rest nothing shows whether a late stream has recovered, so it gets a new chance
THINNING_S = 0.045  # poses closer together than this add nothing to the gait model's prediction
MOVED_M, MOVED_RAD = 0.04, 0.06  # less than this is drift


class Lookout:
    def __init__(self, budgets: ControlBudgets, body: BodyModel) -> None:
        self.odometer = Odometer(body)
        self.surroundings = Surroundings(body, self.odometer)
        self._budgets, self._body = budgets, body
        self._bad_odometry = self._bad_scan = self._touching = False
        self._anchor = self.odometer.measured  # where the body was last seen to have moved to
        self._ignored_for = 0.0  # s of commands since then that should have moved it

    def take(self, now: float, senses: Senses, events: list[Event]) -> Outcome | None:
        """Returns what happened, if it must end the running order."""
        upset = self._take_odometry(now, senses.odometry, events) if senses.odometry else None
        scan = senses.scan
        if scan is None or scan.stamp <= self.surroundings.stamp or self.odometer.stamp == -math.inf:
            self.surroundings.catch_up()
        else:
            self._bad_scan = not (scan.stamp <= now + FUTURE_S and self.surroundings.take(now, scan))
        touched, self._touching = senses.contact and not self._touching, senses.contact
        if touched:
            events.append(Notice("contact", "Something touched the robot."))
            if self.odometer.history.last != STILL:
                return Outcome(False, "collision", "The robot touched something.")
        if self._ignored_for > self._budgets.not_moving_timeout_s:
            self._ignored_for = 0.0
            self.odometer.gait.forget()
            return Outcome(False, "not_moving", "The body was commanded but odometry shows no motion.")
        return upset

    def fault(self, now: float) -> Outcome | None:
        """Why the robot must not move now, if there is a reason."""
        budgets, skew = self._budgets, self.surroundings.skew.seconds
        odometry_age = now - self.odometer.stamp + max(skew, 0.0)
        scan_age = now - self.surroundings.stamp + max(-skew, 0.0)
        return _stream_fault("odometry", self._bad_odometry, odometry_age, budgets.odometry_timeout_s) or (
            _stream_fault("scan", self._bad_scan, scan_age, budgets.scan_timeout_s)
        )

    def note_command(self, now: float, dt: float, command: Velocity) -> None:
        history = self.odometer.history
        history.record(now, command)
        if command == STILL and self.surroundings.skew.seconds and now - history.changed_at > SKEW_LASTS_S:
            self.surroundings.skew.forget()
        here, anchor = self.odometer.measured, self._anchor
        if math.dist(here[:2], anchor[:2]) > MOVED_M or abs(here.yaw - anchor.yaw) > MOVED_RAD:
            self._anchor, self._ignored_for = here, 0.0
        elif (
            math.hypot(command.vx, command.vy) >= 0.99 * self._body.min_speed
            or abs(command.wz) >= 0.99 * self._body.min_turn
        ):
            self._ignored_for += dt
        else:
            self._ignored_for = max(self._ignored_for - dt, 0.0)

    def _take_odometry(self, now: float, odometry: Odometry, events: list[Event]) -> Outcome | None:
        timely = -math.inf < odometry.stamp <= now + FUTURE_S
        sound = timely and all(abs(value) < FARTHEST_M for value in odometry.pose)
        if sound and odometry.stamp < self.odometer.stamp + THINNING_S:
            return None
        self._bad_odometry = not sound
        expected = self.odometer.update(odometry) if sound else None
        if expected is None:
            return None
        actual = self.odometer.measured.pose
        self.surroundings.follow_jump(expected, actual)
        distance = math.dist(expected.position, actual.position)
        turn = abs(math.degrees(wrap(actual.yaw - expected.yaw)))
        message = f"Odometry jumped by {distance:.2f} m and {turn:.0f}°."
        events.append(Notice("odometry_jump", message))
        return Outcome(False, "odometry_jump", message)


def _stream_fault(name: str, invalid: bool, age: float, timeout: float) -> Outcome | None:
    if invalid:
        return Outcome(False, f"invalid_{name}", f"The newest {name} is NaN, blank or incomplete.")
    if age == math.inf:
        return Outcome(False, f"no_{name}", f"No {name} has arrived from the body.")
    if age > timeout:
        return Outcome(False, f"stale_{name}", f"The newest {name} is {age:.1f} s old.")
    return None
