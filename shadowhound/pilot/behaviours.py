"""Postures and tricks: begun only at rest and with room, and done only when the body's state says so."""

import math

import numpy as np

from shadowhound.body.behaviour import HALT, Behaviour
from shadowhound.body.sport import SPORTS
from shadowhound.geometry import STILL, Velocity
from shadowhound.pilot.manoeuvre import STILL_MOVING, Manoeuvre, Outcome, Situation
from shadowhound.pilot.orders import Order, Perform
from shadowhound.senses import UPRIGHT, BodyState, Posture

FROM_ANY_POSTURE = ("stand", "recover", "damp")
STEADY_S = 0.3  # a state must hold this long to count: the body passes through some on its way to others
SETTING_TOLERANCE = 0.015  # in the setting's own unit
FALLEN = Outcome(False, "fallen", "The robot has fallen. Check it, then use body.recover or its remote.")


class Performer:
    """What the body last said of itself, and the behaviour to send with the next command."""

    def __init__(self) -> None:
        self.state = BodyState()
        self._unsent: Behaviour | None = None
        self._under_way = False

    def take(self) -> Behaviour | None:
        behaviour, self._unsent = self._unsent, None
        return behaviour

    def begin(self, behaviour: Behaviour) -> None:
        self._unsent, self._under_way = behaviour, True

    def end(self, cut_short: bool) -> None:
        if self._under_way and cut_short:
            self._unsent = HALT
        self._under_way = False

    def must_stand_for(self, order: Order) -> bool:
        """Whether the robot has to get up first. It goes between sitting and lying by way of standing."""
        posture = self.state.posture
        if not isinstance(order, Perform):
            return posture not in UPRIGHT or self.state.busy
        name = order.behaviour.name
        return posture not in (*UPRIGHT, SPORTS[name].posture) and name not in FROM_ANY_POSTURE

    def objection(self, manoeuvre: Manoeuvre) -> Outcome | None:
        """Why a walk cannot go on, if the robot has left its feet."""
        if self.state.posture in UPRIGHT or isinstance(manoeuvre, Performance):
            return None
        if self.state.posture is Posture.FALLEN:
            return FALLEN
        return Outcome(False, "not_standing", f"The robot is now {self.state.posture.name.lower()}.")


class Performance(Manoeuvre):
    """A Perform."""

    decision = "perform"

    def __init__(self, behaviour: Behaviour, performer: Performer, now: float) -> None:
        self._behaviour, self._sport, self._performer = behaviour, SPORTS[behaviour.name], performer
        self._asked_at = self._unconfirmed_at = now
        self._sent_at: float | None = None
        self._seen_busy = False

    def step(self, situation: Situation) -> Velocity | Outcome:
        if self._sent_at is None:
            return self._prepare(situation)
        return self._watch(situation, situation.now - self._sent_at)

    def _prepare(self, situation: Situation) -> Velocity | Outcome:
        state, name = self._performer.state, self._behaviour.name
        if state.posture is Posture.FALLEN and name not in ("recover", "damp"):
            return FALLEN
        if state.busy or not situation.odometer.at_rest():
            waited = situation.now - self._asked_at
            return STILL if waited < situation.budgets.blocked_timeout_s else STILL_MOVING
        if state.posture is self._sport.posture and name != "damp":
            return Outcome(True, "done", f"Already {state.posture.name.lower()}.")
        if (room := _room(situation)) < self._sport.room:
            return Outcome(
                False,
                "no_room",
                f"body.{name} needs {self._sport.room:g} m clear all round, and has {room:.2f} m.",
            )
        self._performer.begin(self._behaviour)
        self._sent_at = self._unconfirmed_at = situation.now
        return STILL

    def _watch(self, situation: Situation, elapsed: float) -> Velocity | Outcome:
        state, name, budgets = self._performer.state, self._behaviour.name, situation.budgets
        self._seen_busy |= state.busy
        if state.posture is Posture.FALLEN and name != "recover" and not state.busy:
            return FALLEN
        if state.busy and self._sport.posture is None and _room(situation) < self._sport.room / 2:
            return Outcome(False, "no_room", f"Something came too close, so body.{name} was cut short.")
        if self._confirmed(state):
            if situation.now - self._unconfirmed_at < STEADY_S:
                return STILL
            ended = state.posture.name.capitalize() if self._sport.posture else f"Finished body.{name}"
            return Outcome(True, "done", f"{ended}.")
        self._unconfirmed_at = situation.now
        if elapsed < (budgets.behaviour_timeout_s if state.busy else budgets.behaviour_start_s):
            return STILL
        if state.busy:
            return Outcome(False, "still_busy", f"body.{name} had not ended after {elapsed:.0f} s.")
        return Outcome(False, "unconfirmed", f"body.{name} was sent, but the robot's state never showed it.")

    def _confirmed(self, state: BodyState) -> bool:
        if state.busy:
            return False
        if self._sport.posture:
            return state.posture is self._sport.posture
        if self._sport.setting:
            reported = state.settings.get(self._behaviour.name, math.inf)
            return abs(reported - self._behaviour.values[0]) <= SETTING_TOLERANCE
        # A body that has fallen silent is not busy either, but its posture is unknown.
        return self._seen_busy and state.posture is Posture.STANDING


class Rising(Performance):
    """Standing up for the sake of another order."""

    decision = "stand"

    def __init__(self, performer: Performer, now: float) -> None:
        super().__init__(Behaviour("stand"), performer, now)


def _room(situation: Situation) -> float:
    """From the footprint to the nearest obstacle or fence."""
    x, y, yaw = situation.pose
    if situation.boundary.trespass(x, y):
        return 0.0
    dx, dy = situation.obstacles[:, 0] - x, situation.obstacles[:, 1] - y
    ahead = np.abs(dx * math.cos(yaw) + dy * math.sin(yaw)) - situation.body.length / 2
    aside = np.abs(dy * math.cos(yaw) - dx * math.sin(yaw)) - situation.body.width / 2
    return float(np.hypot(np.maximum(ahead, 0), np.maximum(aside, 0)).min(initial=math.inf))
