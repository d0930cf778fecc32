"""What the avatar and lock-step runs need of a simulator."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from shadowhound.body.behaviour import Behaviour
from shadowhound.geometry import Pose, Velocity
from shadowhound.senses import Frame, Senses
from shadowhound.v1 import body_pb2

RATE_HZ = 50  # at which lock-step runs tick the pilot and step the engine
PUSHING = 0.05  # m/s; slower than this towards a person, the robot is only settling after a stop


class Touch(NamedTuple):
    time: float
    what: str  # "person", "wall", or a shape's name or label
    moving_into: bool  # False if it came to the robot


class Engine(Protocol):
    @property
    def now(self) -> float:
        """Simulated seconds since the start."""

    @property
    def pose(self) -> Pose:
        """The true one, in the scene's frame. For judging a run, never for steering it."""

    @property
    def contacts(self) -> int:
        """How many times the robot has touched something."""

    def step(self, command: Velocity, dt: float) -> Senses:
        """Advance by `dt`, and return the newest sample of each kind that arrived meanwhile."""

    def perform(self, behaviour: Behaviour) -> None:
        """Begin one of the behaviours in its description. `Senses.state` shows how it goes."""

    def photograph(self) -> Callable[[], Frame] | None:
        """Note quickly how things stand, and return the slow work of drawing it. None without a camera.

        The drawing may run beside `step`, on another thread, which is the same one every time.
        """

    def describe(self) -> body_pb2.BodyDescription: ...
