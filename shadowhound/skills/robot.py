"""What a skill is given: the senses, and the only way to move."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from shadowhound.awareness.site import Site
from shadowhound.awareness.world import World
from shadowhound.budgets import Budgets
from shadowhound.geometry import Pose
from shadowhound.pilot.events import Finished
from shadowhound.pilot.link import PilotLink
from shadowhound.pilot.orders import Fence, Limits, Order
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound.voice.voice import Voice

# The pilot's reasons that are about the way and not about the robot. After any other, trying
# something else would be resuming unasked.
OBSTRUCTIONS = frozenset(
    {"blocked", "goal_blocked", "unreachable", "enclosed", "no_progress", "fenced", "off_target"}
)


class SkillFailed(Exception):
    """`reason` is a name for programs, and `message` a sentence for people.

    A fatal failure ends the mission; after any other a model may try something else.
    """

    def __init__(self, reason: str, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        self.reason, self.message, self.fatal = reason, message, fatal


@dataclass
class Robot:
    """Lent to one skill call. Once the call has ended or been stopped, it moves nothing."""

    world: World
    budgets: Budgets
    report: Callable[[str], None]  # tell the operator, and the log
    record: Callable[[Record], None]  # add to the log, under this mission
    limits: Limits
    fence: Fence | None  # None if the skill has not declared that it moves
    _pilot: PilotLink
    voice: Voice | None = None  # None in lock-step, where there is no sound
    _revoked: bool = False
    goal_accuracy: float | None = None  # m from its goal at the end of the last walk

    @property
    def pose(self) -> Pose:
        if self.world.pose is None:
            raise SkillFailed("no_odometry", "There is no odometry from the body.", fatal=True)
        return self.world.pose

    @property
    def site(self) -> Site:
        """The named places and keep-out zones, if odometry still says where they are."""
        return anchored_site(self.world)

    def begin(self, order: Order) -> asyncio.Future[Finished]:
        """Start an order in place of any that is running. Cancelling the future halts it."""
        if self._revoked:
            raise asyncio.CancelledError
        if self.fence is None:
            raise SkillFailed("undeclared_motion", "A skill that moves must set `moves = True`.", fatal=True)
        return self._pilot.begin(order, self.limits, self.fence)

    async def drive(self, order: Order) -> Finished:
        """Carry out an order to its end, or raise SkillFailed with the pilot's reason."""
        return confirmed(await self.begin(order))

    async def halt(self) -> bool:
        """Stop, and say whether the body acknowledged it."""
        if self._revoked:
            raise asyncio.CancelledError
        self._pilot.halt("stopped")
        return await self._pilot.confirm_stop()

    def revoke(self) -> None:
        if not self._revoked and self.fence is not None:
            self._pilot.halt("stopped")
        self._revoked = True


def confirmed(finished: Finished) -> Finished:
    """Raises SkillFailed, with the pilot's reason, unless the order succeeded."""
    if not finished.success:
        raise SkillFailed(finished.reason, finished.message, fatal=finished.reason not in OBSTRUCTIONS)
    return finished


def raise_unless_obstructed(finished: Finished) -> Finished:
    """As `confirmed`, for a skill that has another way to try when this one is barred."""
    return finished if finished.reason in OBSTRUCTIONS else confirmed(finished)


def anchored_site(world: World) -> Site:
    site = world.sites.site
    if site.holds_in(world.epoch):
        return site
    remedy = (
        f'Put the robot on a marked place, facing as it did, and say so: "you are at {min(site.places)}".'
        if site.places
        else "No place was marked to anchor them by: remove them with memory.forget, then mark them again."
    )
    message = f"Odometry has been reset, so places and keep-out zones are not where they were. {remedy}"
    raise SkillFailed("odometry_reset", message, fatal=True)
