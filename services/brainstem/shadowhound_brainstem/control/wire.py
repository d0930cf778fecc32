"""What the mission process and the control process say to each other."""

from msgspec import Struct

from shadowhound.geometry import Velocity
from shadowhound.navigation.parameters import BodyModel, Tuning
from shadowhound.pilot.events import Event
from shadowhound.pilot.orders import Limits, Request
from shadowhound.senses import Senses
from shadowhound_brainstem.body_contact import BodyContact


class Setup(Struct, frozen=True):
    """What the control process is started with."""

    body: BodyContact
    limits: Limits
    may_drive_real_robot: bool


class Heartbeat(Struct, tag=True):
    """Any message shows that the mission process is alive; this is for when there is no other."""


class Acknowledge(Struct, tag=True):
    """The mission that a Fault hit has been cancelled. Orders sent before this one are void."""


class Adapt(Struct, tag=True):
    """Steer with these from now on. Sent only while no order is running."""

    body: BodyModel = BodyModel()
    tuning: Tuning = Tuning()


ToControl = Request | Heartbeat | Acknowledge | Adapt


class BodyConnected(Struct, tag=True):
    description: bytes  # a BodyDescription


class BodyAway(Struct, tag=True):
    why: str


class Ticked(Struct, tag=True):
    """Sent when a tick had new senses or events, and at the heartbeat's rate otherwise."""

    senses: Senses
    events: list[Event]
    command: Velocity


class Fault(Struct, tag=True):
    """The robot has been halted, and stays so until the Acknowledge."""

    reason: str
    message: str


class HaltsHeard(Struct, tag=True):
    """The body has acknowledged the zero command of this many Halt requests."""

    count: int


class Timing(Struct, tag=True):
    """The last second of the loop."""

    rate_hz: float
    lateness_ms: list[float]
    ticks: int
    cpu_seconds: float
    real_time: bool


FromControl = BodyConnected | BodyAway | Ticked | Fault | HaltsHeard | Timing
