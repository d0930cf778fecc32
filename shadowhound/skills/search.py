"""Skills that look through a place: for an object, or just to see all of it."""

import asyncio
import math
from collections.abc import Callable

from pydantic import Field

from shadowhound.awareness.coverage import EMPTY_RAY_M, Coverage, Sight, Viewpoint
from shadowhound.awareness.objects import KnownObject
from shadowhound.awareness.world import IN_VIEW_S, now
from shadowhound.geometry import Pose
from shadowhound.pilot import orders
from shadowhound.skills.robot import Robot, SkillFailed, confirmed, raise_unless_obstructed
from shadowhound.skills.sight import (
    Outlook,
    SightedSkill,
    as_data,
    check_camera,
    focus,
    look,
    verified,
    whereabouts,
)
from shadowhound.skills.skill import Done, Name, Skill

STAND_OFF_M = 1.15  # any nearer, and a thing on the floor slips out of the bottom of the picture
UNDER_PICTURE_M = 0.8  # nearer than this, too little of it is left to recognise
GLANCE_S = 0.2  # how often a search takes in the newest scan and detections
CONFIRM_S = 1.0  # how long an object has to show itself once the robot faces it
CAMERA_MARGIN = 0.85  # the edges of the camera's view and range are not counted as searched
NO_WALK_M = 0.2  # a viewpoint this near is a turn on the spot
BATCHES_COMPARED = 3  # the best viewpoint of this many batches is taken, without looking further afield
RE_AIM_M = 0.2  # an object is placed better as it comes nearer; this much better, and the goal is moved


class Survey:
    """Walks from viewpoint to viewpoint, until there is nothing left to see."""

    def __init__(self, robot: Robot, sight: Sight) -> None:
        self._robot = robot
        self.coverage = Coverage(robot.pose.position, sight, robot.fence or orders.Fence())
        self.unreached = 0

    async def run(self, until: Callable[[], object]) -> bool:
        """True if `until` came true, false if everything within reach has been seen."""
        await self._glance()
        while not until():
            viewpoint = await self._next_viewpoint()
            if viewpoint is None:
                return False
            await self._visit(viewpoint, until)
        return True

    async def _glance(self) -> None:
        await asyncio.sleep(GLANCE_S)
        world = self._robot.world
        check_camera(self._robot)
        if world.scan and world.scan_pose:
            self.coverage.add(world.scan, world.scan_pose)
        # A slow detector examines only some frames, and the others do not count as searched.
        if view := world.eyes.view:
            if view.examined and view.examined.wanted == world.eyes.wanted:
                self.coverage.look(view.examined.pose)
        elif world.scan_pose:
            self.coverage.look(world.scan_pose)

    async def _next_viewpoint(self) -> Pose | None:
        offers: list[Viewpoint] = []
        for batch, offer in enumerate(self.coverage.viewpoints(self._robot.pose), 1):
            offers += [offer] if offer else []
            if offers and batch >= BATCHES_COMPARED:
                break
            await asyncio.sleep(0)
        return max(offers).pose if offers else None

    async def _visit(self, viewpoint: Pose, until: Callable[[], object]) -> None:
        pose = self._robot.pose
        near = math.dist(pose.position, viewpoint.position) < NO_WALK_M
        turn = orders.Rotate(math.remainder(viewpoint.yaw - pose.yaw, math.tau))
        motion = self._robot.begin(turn if near else orders.GoTo(viewpoint.position, viewpoint.yaw))
        # An early return leaves the robot walking, so that the next order takes over without a pause.
        while not motion.done():
            await self._glance()
            if until():
                return
            if not motion.done() and not self.coverage.promises(viewpoint):
                self.coverage.mark_tried(viewpoint)
                return
        self.coverage.mark_tried(viewpoint)
        if not raise_unless_obstructed(motion.result()).success:
            self.unreached += 1
            self.coverage.give_up_on(viewpoint)
            return
        if self._robot.world.eyes.view:
            await look(self._robot)
            await self._glance()
        self.coverage.write_off(self._robot.pose)

    def summary(self) -> str:
        unreached = f", but could not get to {self.unreached} viewpoints" if self.unreached else ""
        return f"Looked over {self.coverage.seen_m2:.0f} m² of floor{unreached}."


def _sight(outlook: Outlook) -> Sight:
    return Sight(outlook.fov * CAMERA_MARGIN, outlook.range * CAMERA_MARGIN, UNDER_PICTURE_M)


async def approach(robot: Robot, known: KnownObject) -> bool:
    """Go up to an object and face it. If it is not there after all, forget it."""
    outlook = await focus(robot, known.label)
    goal = known.position
    motion = robot.begin(orders.GoTo(goal, stand_off=STAND_OFF_M))
    while not motion.done():
        if math.dist(goal, known.position) > RE_AIM_M:
            goal = known.position
            motion = robot.begin(orders.GoTo(goal, stand_off=STAND_OFF_M))
        await asyncio.wait([motion], timeout=GLANCE_S)
    confirmed(motion.result())
    if abs(bearing := robot.pose.bearing(known.position)) > outlook.fov / 4:
        await robot.drive(orders.Rotate(bearing))
    if await _shows_itself(robot, known):
        return True
    # A robot that came round a corner on top of it is too near to see it.
    if (short := STAND_OFF_M - math.dist(robot.pose.position, known.position)) > RE_AIM_M:
        raise_unless_obstructed(await robot.begin(orders.Walk(-short, 0.0)))
        if await _shows_itself(robot, known):
            return True
    robot.world.objects.forget(known)
    return False


async def _shows_itself(robot: Robot, known: KnownObject) -> bool:
    eyes, since = robot.world.eyes, now() - IN_VIEW_S
    if eyes.abilities and eyes.abilities.slow:
        # The tracker would carry one false alarm all the way here, so the detector must look again.
        await look(robot)
        since = eyes.view.stamp if eyes.view else now()
    give_up_at = now() + CONFIRM_S
    while known.last_seen < since and now() < give_up_at:
        await look(robot)
    return known.last_seen >= since


def found(robot: Robot, known: KnownObject) -> Done:
    known.last_visited = now()
    robot.goal_accuracy = abs(math.dist(robot.pose.position, known.position) - STAND_OFF_M)
    message = f"Found the {known.label}, {whereabouts(robot.pose, known.detection)}."
    return Done(message, as_data(known.detection))


class Find(SightedSkill):
    """Search for an object and walk up to it."""

    skill = "nav.find"
    moves = True

    target: Name = Field(description="such as 'red ball'")

    async def run(self, robot: Robot) -> Done:
        survey = Survey(robot, _sight(await focus(robot, self.target)))
        seconds = robot.budgets.mission.search_timeout_s
        give_up_at = now() + seconds
        rejected: set[KnownObject] = set()  # for this search only, since a verifier can be wrong

        def candidate() -> KnownObject | None:
            return robot.world.objects.nearest(self.target, robot.pose.position, but=rejected)

        while await survey.run(until=lambda: candidate() or now() > give_up_at):
            if now() > give_up_at or (known := candidate()) is None:
                raise SkillFailed("timeout", f"Found no {self.target} in {seconds:g} s. {survey.summary()}")
            sightings = known.sightings
            robot.report(f"Going to the {known.label}, {whereabouts(robot.pose, known.detection)}.")
            try:
                if await approach(robot, known):
                    if await verified(robot, known, self.target):
                        return found(robot, known)
                    rejected.add(known)
            except SkillFailed as failure:
                if failure.fatal:
                    raise
                where = whereabouts(robot.pose, known.detection)
                message = f"Saw the {known.label}, {where}, but could not get to it. {failure.message}"
                if known.sightings > sightings:
                    raise SkillFailed(failure.reason, message) from None
                robot.report(message)  # but it was not seen again, so it may never have been there
                robot.world.objects.forget(known)
        raise SkillFailed("not_found", f"Found no {self.target}. {survey.summary()}")


class Explore(Skill):
    """Walk through all the reachable space nearby, and note what is there."""

    skill = "nav.explore"
    moves = True
    open_ended = True

    async def run(self, robot: Robot) -> Done:
        outlook = await focus(robot, None)
        survey = Survey(robot, _sight(outlook) if outlook.fov else Sight(math.tau, EMPTY_RAY_M))
        began = now()
        await survey.run(until=lambda: False)
        labels = sorted({known.label for known in robot.world.objects.believed(since=began)})
        seen = f" Saw: {', '.join(labels)}." if labels else ""
        return Done(
            survey.summary() + seen, {"area_m2": round(survey.coverage.seen_m2, 1), "objects": labels}
        )
