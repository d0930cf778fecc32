"""A manoeuvre carries out one order: what it is told in each tick, and how it answers."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from shadowhound.budgets import ControlBudgets
from shadowhound.compiled import Floats
from shadowhound.geometry import Point, Pose, Velocity
from shadowhound.navigation.boundary import Boundary
from shadowhound.navigation.gait import Gait, Motion, coast
from shadowhound.navigation.odometer import Odometer
from shadowhound.navigation.parameters import BodyModel
from shadowhound.navigation.surroundings import Surroundings
from shadowhound.pilot.events import Notice
from shadowhound.pilot.orders import Limits

HEADWAY = 0.05  # m or rad that count as getting somewhere


class Situation(NamedTuple):
    """What a manoeuvre is told in each tick."""

    now: float
    dt: float
    odometer: Odometer
    motion: Motion  # when a command sent now takes effect
    limits: Limits  # the largest commands that the guard will pass
    held_by: str  # why the guard restrained the last command
    obstacles: Floats
    surroundings: Surroundings
    boundary: Boundary
    body: BodyModel
    budgets: ControlBudgets

    @property
    def gait(self) -> Gait:
        return self.odometer.gait.likely

    @property
    def pose(self) -> Pose:
        return self.odometer.measured.pose

    def rest(self) -> Pose:
        """Where the body would stop. Commands move this pose with no lag, so it is the one to steer."""
        return coast(self.motion, self.gait).pose


class Outcome(NamedTuple):
    success: bool
    reason: str
    message: str


STILL_MOVING = Outcome(False, "still_moving", "The body did not come to rest.")


class Manoeuvre(ABC):
    """Its attributes are reported as those of `Progress`."""

    decision = reason = ""
    goal: Point | None = None
    stuck = False

    @abstractmethod
    def step(self, situation: Situation) -> Velocity | Outcome | Notice:
        """The velocity that is wanted, or how the order ended, or news to give while standing still."""

    def error(self, pose: Pose) -> float:
        """How far a pose is from what was asked: metres, or radians for a turn."""
        return 0.0


class Headway:
    """Times how long it has been since a distance last shrank, and notes what has held the robot since."""

    def __init__(self, now: float) -> None:
        self.held_by = ""
        self._best, self._since = math.inf, now

    def stalled_for(self, now: float, distance: float, held_by: str) -> float:
        if distance < self._best - HEADWAY:
            self._best, self._since, self.held_by = distance, now, ""
        self.held_by = held_by or self.held_by
        return now - self._since


def blocked(held_by: str, short_by: str) -> Outcome:
    if held_by == "fence":
        return Outcome(False, "fenced", f"A keep-out zone or the mission radius is in the way, {short_by}.")
    return Outcome(False, "blocked", f"Something is in the way, {short_by}.")
