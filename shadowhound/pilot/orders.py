"""What can be asked of the pilot. Positions are in odom."""

from msgspec import Struct
from msgspec.structs import astuple

from shadowhound.body.behaviour import Behaviour
from shadowhound.body.sport import is_known
from shadowhound.geometry import Point, Velocity

LARGEST = 1e6  # no number in an order is larger than this


class Limits(Struct, frozen=True):
    """Top speeds. The defaults suit a home."""

    forward: float = 0.6  # m/s
    reverse: float = 0.3  # m/s
    sideways: float = 0.3  # m/s
    turn: float = 1.0  # rad/s

    def clamp(self, velocity: Velocity) -> Velocity:
        return Velocity(
            min(max(velocity.vx, -self.reverse), self.forward),
            min(max(velocity.vy, -self.sideways), self.sideways),
            min(max(velocity.wz, -self.turn), self.turn),
        )


class Fence(Struct, frozen=True):
    """Where the robot may go: outside every keep-out polygon, and within `radius` of `centre`."""

    keep_out: tuple[tuple[Point, ...], ...] = ()
    centre: Point | None = None
    radius: float = float("inf")


class Walk(Struct, frozen=True, tag=True):
    """A straight line from where the robot stands, keeping its heading. It waits but never detours."""

    forward: float
    left: float


class Rotate(Struct, frozen=True, tag=True):
    """A turn on the spot, in the direction of its sign, however many times round."""

    radians: float


class Move(Struct, frozen=True, tag=True):
    """A velocity, held for a time."""

    velocity: Velocity
    seconds: float


class GoTo(Struct, frozen=True, tag=True):
    """A route round whatever is in the way."""

    goal: Point
    yaw: float | None = None
    # Above zero, the goal may be an object: finish this many metres from it, with nothing between.
    stand_off: float = 0.0


class Perform(Struct, frozen=True, tag=True):
    """A posture, trick or setting, which the body carries out by itself."""

    behaviour: Behaviour


Order = Walk | Rotate | Move | GoTo | Perform


class Begin(Struct, frozen=True, tag=True):
    """Start an order. One that is running ends as `replaced`, without a pause in the motion."""

    order_id: int
    order: Order
    limits: Limits | None = None  # can only tighten the pilot's own
    fence: Fence = Fence()


class Halt(Struct, frozen=True, tag=True):
    """Command zero from the next tick, and end the running order with this reason."""

    reason: str


class SetEmergencyStop(Struct, frozen=True, tag=True):
    latched: bool


Request = Begin | Halt | SetEmergencyStop


def is_sound(begin: Begin) -> bool:
    """Whether every number is finite and in range, and no size is negative."""
    order, fence = begin.order, begin.fence
    numbers = [value for polygon in fence.keep_out for corner in polygon for value in corner]
    numbers += fence.centre or ()
    sizes = [fence.radius, *astuple(begin.limits or Limits())]
    if isinstance(order, GoTo):
        numbers += [*order.goal, order.yaw or 0.0, order.stand_off]
        sizes.append(order.stand_off)
    elif isinstance(order, Move):
        numbers += [*order.velocity, order.seconds]
        sizes.append(order.seconds)
    elif isinstance(order, Perform):
        if not is_known(order.behaviour):
            return False
    else:
        numbers += astuple(order)
    return all(abs(number) <= LARGEST for number in numbers) and all(size >= 0 for size in sizes)
