"""Following something that moves."""

import asyncio
import math
from typing import NoReturn

import numpy as np
from pydantic import Field

from shadowhound.awareness.objects import KnownObject
from shadowhound.awareness.world import IN_VIEW_S, World, now
from shadowhound.geometry import Point, Pose
from shadowhound.pilot import orders
from shadowhound.pilot.events import Finished
from shadowhound.skills.robot import Robot, SkillFailed, raise_unless_obstructed
from shadowhound.skills.sight import SightedSkill, check_camera, focus, look
from shadowhound.skills.skill import Name

DISTANCE_M = 1.5
SLACK_M = 0.3  # either side of that, and how far the leader moves before the pilot is told
RECENTRE_RAD = 0.25
CORNER_M = 0.5  # this near to where the leader vanished, the robot sees round the corner
PERSON_M = 0.3  # from where someone is placed to their nearest side
GLANCE_S = 0.1
LOST_S = 1.0
TURN_SHARE = 0.8  # of the camera's view, for each step of a look round with a slow detector


class Follow(SightedSkill):
    """Follow a person or object at a distance, until stopped."""

    skill = "nav.follow"
    moves = True
    open_ended = True

    target: Name = Field(description="such as 'person'")

    async def run(self, robot: Robot) -> NoReturn:
        outlook = await focus(robot, self.target)
        search = _Search(robot, self.target, outlook.fov)
        leader = await search.look_round(robot.pose.offset(DISTANCE_M, 0))
        if leader is None:
            raise SkillFailed("not_found", f"There is no {self.target} in sight, after a full turn.")
        while leader:
            robot.report(f"Following the {leader.label}.")
            await _keep_up(robot, leader)
            await robot.halt()
            robot.report(f"Lost sight of the {leader.label}: stopping to look.")
            label, leader = leader.label, await search.after_losing(leader)
        raise SkillFailed(
            "target_lost", f"Lost the {label}, and looked all round from where it was last seen."
        )


class _Search:
    def __init__(self, robot: Robot, target: str, fov: float) -> None:
        self._robot, self._target, self._fov = robot, target, fov

    def _in_view(self, near: Point) -> KnownObject | None:
        return self._robot.world.objects.nearest(self._target, near, since=now() - IN_VIEW_S)

    async def _watch(self, order: orders.Order, near: Point) -> KnownObject | None:
        """Move, watching on the way, and have a proper look at the end."""
        motion = self._robot.begin(order)
        while not motion.done():
            check_camera(self._robot)
            if leader := self._in_view(near):
                motion.cancel()
                return leader
            await asyncio.sleep(GLANCE_S)
        raise_unless_obstructed(motion.result())
        await look(self._robot)
        return self._in_view(near)

    async def look_round(self, near: Point, side: float = 1.0) -> KnownObject | None:
        await look(self._robot)
        leader, abilities = self._in_view(near), self._robot.world.eyes.abilities
        steps = math.ceil(math.tau / (TURN_SHARE * self._fov)) if abilities and abilities.slow else 1
        for _ in range(steps):
            leader = leader or await self._watch(orders.Rotate(math.copysign(math.tau / steps, side)), near)
        return leader

    async def after_losing(self, lost: KnownObject) -> KnownObject | None:
        """Look the way it went, then go to where it vanished and look all round."""
        spot = lost.position
        side = self._robot.pose.bearing(spot)
        turn = orders.Rotate(side + math.copysign(self._fov / 4, side))
        if leader := await self._watch(turn, spot):
            return leader
        # Someone whom only the detector has lost is still standing there.
        stand_off = DISTANCE_M if _is_occupied(self._robot.world, spot) else CORNER_M
        walk = orders.GoTo(spot, stand_off=stand_off)
        return await self._watch(walk, spot) or await self.look_round(spot, side)


def _is_occupied(world: World, spot: Point) -> bool:
    if not (world.scan and world.scan_pose):
        return True
    distances = np.linalg.norm(world.scan.points(world.scan_pose) - spot, axis=1)
    return bool((distances < PERSON_M).any())


def _next_order(pose: Pose, leader: Point) -> orders.Order | None:
    distance, bearing = math.dist(pose.position, leader), pose.bearing(leader)
    if distance > DISTANCE_M + SLACK_M:
        return orders.GoTo(leader, stand_off=DISTANCE_M)
    if abs(bearing) > RECENTRE_RAD:
        return orders.Rotate(bearing)
    return orders.Walk(distance - DISTANCE_M, 0.0) if distance < DISTANCE_M - SLACK_M else None


async def _keep_up(robot: Robot, leader: KnownObject) -> None:
    """Until the leader has been out of sight for a while."""
    motion: asyncio.Future[Finished] | None = None
    aimed_at = leader.position
    while now() - leader.last_seen < LOST_S:
        check_camera(robot)
        if motion and motion.done():
            raise_unless_obstructed(motion.result())
            motion = None
        if motion is None or math.dist(aimed_at, leader.position) > SLACK_M:
            aimed_at = leader.position
            if order := _next_order(robot.pose, aimed_at):
                motion = robot.begin(order)
            elif motion:
                motion.cancel()
                motion = None
        await asyncio.sleep(GLANCE_S)
