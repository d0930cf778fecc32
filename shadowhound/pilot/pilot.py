"""The pilot: orders and senses in, one guarded velocity and some events out. It does no I/O."""

import math

import numpy as np
from msgspec.structs import astuple

from shadowhound.budgets import ControlBudgets, load_budgets
from shadowhound.geometry import STILL, Point, Pose, Velocity, wrap
from shadowhound.navigation import histogram
from shadowhound.navigation.boundary import Boundary
from shadowhound.navigation.gait import COMMAND_ACCEL, COMMAND_TURN_ACCEL
from shadowhound.navigation.navigator import Navigator
from shadowhound.navigation.parameters import BodyModel, Tuning
from shadowhound.pilot.behaviours import Performance, Performer, Rising
from shadowhound.pilot.direct import Drive, Straight
from shadowhound.pilot.events import Event, Finished, Notice, Progress
from shadowhound.pilot.guard import Guard
from shadowhound.pilot.journey import Journey
from shadowhound.pilot.lookout import Lookout
from shadowhound.pilot.manoeuvre import Manoeuvre, Outcome, Situation
from shadowhound.pilot.orders import (
    Begin,
    Fence,
    GoTo,
    Halt,
    Limits,
    Move,
    Order,
    Perform,
    Request,
    SetEmergencyStop,
    Walk,
    is_sound,
)
from shadowhound.senses import Odometry, Scan, Senses

INDOORS, GO2, UNTUNED = Limits(), BodyModel(), Tuning()
QUIET_S = 1.0  # after the guard last held back, until it counts as having let go
WARY_SHARE = 0.2  # of the usual acceleration
LATCHED = Outcome(False, "emergency_stop", "The emergency stop is latched.")


class Pilot:
    def __init__(
        self,
        budgets: ControlBudgets,
        limits: Limits = INDOORS,
        body: BodyModel = GO2,
        tuning: Tuning = UNTUNED,
    ) -> None:
        self._budgets, self._own_limits, self._body, self._tuning = budgets, limits, body, tuning
        self._lookout = Lookout(budgets, body)
        self.odometer, self.surroundings = self._lookout.odometer, self._lookout.surroundings
        self.navigator = Navigator(body, tuning, self.odometer, self.surroundings)
        self._guard = Guard(body, self.odometer, self.surroundings)
        self.performer = Performer()  # after each tick, `take` gives the behaviour to send, if any
        self._requests: list[Request] = []
        self._events: list[Event] = []
        self._latched = False
        self._order: Begin | None = None
        self._manoeuvre: Manoeuvre | None = None  # None while the order waits for fresh senses
        self._limits, self._fence = limits, Fence()
        self._held_by = self._announced = ""
        self._now = self._begun = self._progress_due = self._held_at = -math.inf

    def request(self, request: Request) -> None:
        """It takes effect in the next tick, which also returns its events."""
        self._requests.append(request)

    def tick(self, now: float, senses: Senses) -> tuple[Velocity, list[Event]]:
        """The command to send, and what has happened. `now` is in seconds on the senses' clock."""
        now = float(now)
        dt, self._now = min(max(now - self._now, 0.0), 0.02), now
        upset = self._lookout.take(now, senses, self._events)
        if upset:
            self._finish(upset)
        for request in self._requests:
            self._obey(request)
        self._requests.clear()
        self.performer.state = senses.state or self.performer.state
        if self.performer.state.stop_button:
            self._obey(SetEmergencyStop(latched=True))
        command = self._drive(self._order, dt) if self._order else STILL
        self._lookout.note_command(now, dt, command)
        events, self._events = self._events, []
        return command, events

    def _obey(self, request: Request) -> None:
        if isinstance(request, Begin):
            self._finish(Outcome(False, "replaced", "A new order took over."))
            self._begin(request)
        elif isinstance(request, Halt):
            self._finish(Outcome(False, request.reason, f"Halted: {request.reason.replace('_', ' ')}."))
        else:
            self._latched = request.latched
            if request.latched:
                self._finish(LATCHED)

    def _begin(self, begin: Begin) -> None:
        self._order, self._begun = begin, self._now
        if self._latched:
            self._finish(LATCHED)
        elif not is_sound(begin):
            self._finish(Outcome(False, "invalid_order", "A number in the order is NaN or out of range."))
        else:
            pairs = zip(astuple(self._own_limits), astuple(begin.limits or self._own_limits), strict=True)
            self._limits = Limits(*(float(min(pair)) for pair in pairs))
            if begin.fence != self._fence:
                self._fence = begin.fence
                self._guard.enforce(Boundary(*astuple(begin.fence)))

    def _finish(self, outcome: Outcome) -> None:
        if self._order is None:
            return
        pose = self.odometer.measured.pose if self.odometer.stamp > -math.inf else None
        error = self._manoeuvre.error(pose) if self._manoeuvre and pose else 0.0
        self._events.append(Finished(self._order.order_id, *outcome, pose and _wrapped(pose), error))
        self._order = self._manoeuvre = None
        self.performer.end(cut_short=not outcome.success)

    def _drive(self, begin: Begin, dt: float) -> Velocity:
        now, last = self._now, self.odometer.history.last
        if fault := self._lookout.fault(now):
            if self._manoeuvre or last != STILL or now - self._begun >= self._budgets.senses_grace_s:
                self._finish(fault)
            return STILL
        self._guard.refresh()
        situation = self._situation(dt)
        manoeuvre = self._manoeuvre = self._manoeuvre or self._start(begin, situation)
        wanted = self.performer.objection(manoeuvre) or manoeuvre.step(situation)
        if isinstance(manoeuvre, Rising) and isinstance(wanted, Outcome) and wanted.success:
            self._manoeuvre = None  # the order itself starts in the next tick
            return STILL
        if isinstance(wanted, Outcome):
            self._finish(wanted)
            return STILL
        if isinstance(wanted, Notice):
            self._events.append(wanted)
            wanted = STILL
        speeding_up = math.hypot(*wanted) > math.hypot(*last) > self._body.min_speed
        wanted = _ramped(last, wanted, dt, wary=speeding_up and now - self._held_at < QUIET_S)
        command, self._held_by = self._guard.check(now, wanted, situation.motion, situation.limits)
        self._announce_verdict()
        if now >= self._progress_due:
            self._progress_due = now + 1 / self._budgets.navigation_log_hz - dt / 2
            self._events.append(self._progress(begin.order_id, manoeuvre, command))
        return command

    def _situation(self, dt: float) -> Situation:
        return Situation(
            self._now,
            dt,
            self.odometer,
            self.odometer.predict(self._now),
            self._guard.speed_limits(self._limits),
            self._held_by if self._manoeuvre else "",
            self._guard.obstacles,
            self.surroundings,
            self._guard.boundary,
            self._body,
            self._budgets,
        )

    def _start(self, begin: Begin, situation: Situation) -> Manoeuvre:
        if self.performer.must_stand_for(begin.order):
            return Rising(self.performer, situation.now)
        if isinstance(begin.order, Perform):
            return Performance(begin.order.behaviour, self.performer, situation.now)
        if isinstance(begin.order, GoTo):
            return Journey(begin.order, self.navigator, self._tuning.recoveries, situation)
        if isinstance(begin.order, Move):
            return Drive(begin.order, situation)
        return Straight(begin.order, situation)

    def _announce_verdict(self) -> None:
        """A restraint is announced at once and its end after a quiet second, so that the log stays short."""
        if self._held_by:
            self._held_at = self._now
            if not self._announced:
                self._announced = self._held_by
                self._events.append(Notice("guard_holding", f"The guard is holding back: {self._held_by}."))
        elif self._announced and self._now - self._held_at > QUIET_S:
            self._announced = ""
            self._events.append(Notice("guard_clear", "The guard is no longer holding back."))

    def _progress(self, order_id: int, manoeuvre: Manoeuvre, command: Velocity) -> Progress:
        pose, navigator = self.odometer.measured.pose, self.navigator
        direction = navigator.direction
        if manoeuvre.decision != "follow_route" or not len(navigator.route):
            navigator.survey(pose.x, pose.y, self._guard.obstacles)
            direction = wrap(pose.yaw + math.atan2(command.vy, command.vx))
        return Progress(
            order_id,
            _wrapped(pose),
            command,
            manoeuvre.decision,
            manoeuvre.reason or self._held_by,
            manoeuvre.goal,
            manoeuvre.error(pose) if manoeuvre.goal else 0.0,
            manoeuvre.stuck,
            navigator.density.copy(),
            direction,
            int(np.count_nonzero(navigator.density > histogram.THRESHOLD)) / histogram.BINS,
            histogram.THRESHOLD,
            navigator.route.astype(np.float32).ravel() if isinstance(manoeuvre, Journey) else None,
        )


def _wrapped(pose: Pose) -> Pose:
    """Inside the pilot, yaw counts whole turns."""
    return Pose(pose.x, pose.y, wrap(pose.yaw))


def _ramped(last: Velocity, wanted: Velocity, dt: float, wary: bool) -> Velocity:
    """The nearest command to the wanted one that is within the acceleration limits.

    A robot that the guard has just slowed is `wary`, and picks up speed gently so as not to lurch.
    """
    dx, dy, most_turn = wanted.vx - last.vx, wanted.vy - last.vy, COMMAND_TURN_ACCEL * dt
    wz = min(max(wanted.wz, last.wz - most_turn), last.wz + most_turn)
    change, most = max(abs(dx), abs(dy)), COMMAND_ACCEL * dt * (WARY_SHARE if wary else 1.0)
    if change <= most:
        return Velocity(float(wanted.vx), float(wanted.vy), float(wz))
    return Velocity(last.vx + dx * most / change, last.vy + dy * most / change, float(wz))


def warm_up() -> None:
    """Compile or load every kernel, by walking a pilot through a few ticks in a round room."""
    pilot = Pilot(load_budgets().control)
    ranges = np.full(360, 2.0, np.float32)
    fence = Fence(centre=Point(0.0, 0.0), radius=3.0)
    orders: dict[int, Order] = {0: GoTo(Point(1.0, 0.0)), 20: Walk(1.0, 0.0)}
    for tick in range(25):
        now = tick / 50
        if tick in orders:
            pilot.request(Begin(tick, orders[tick], fence=fence))
        if tick:  # someone steps in, and then too near to be seen
            ranges[:20] = 1.3 - now if tick < 20 else math.inf
        scan = Scan(now, ranges, -math.pi, math.tau / len(ranges)) if tick % 5 == 0 else None
        pilot.tick(now, Senses(Odometry(now, Pose(now / 10, 0.0, 0.0)), scan))
