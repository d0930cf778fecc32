"""A simulated operator, who gives orders to a running robot and confirms only the plans that they meant."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shadowhound.client import Client
from shadowhound.errors import UserError
from shadowhound.settings import load_settings
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.trials import ARRIVAL_M
from shadowhound.step_messages import step_from
from shadowhound.v1.brainstem_pb2 import Status
from shadowhound.v1.common_pb2 import MissionResult
from shadowhound_avatar.service import hosting
from shadowhound_avatar.settings import AvatarSettings
from shadowhound_cli.narrator import say
from shadowhound_cli.nightly_demo.script import Order, Sitting
from shadowhound_cli.stack import POLL_S, Stack


@dataclass(frozen=True)
class Played:
    order: Order
    failed: bool  # by the operator's account
    reason: str  # by the robot's
    seconds: float
    collisions: int  # by the simulator's


async def play(
    name: str, robot: Stack, sittings: Sequence[Sitting], conditions: Conditions, *, confirm: bool = False
) -> list[Played]:
    """The avatar is served from this process, where its truth can be read."""
    settings = load_settings(AvatarSettings, None, listen=robot.address("avatar"))
    played = []
    async with robot.client() as client:
        for seed, sitting in enumerate(sittings):
            await until(robot, "the last body to go", lambda status: not status.body.connected)
            async with hosting(engine := PlanarEngine(sitting.scene, seed, conditions), settings):
                await until(robot, "the body", lambda status: status.ready)
                for order in sitting.orders:
                    contacts = engine.contacts
                    result, failed = await _give(client, order, confirm)
                    if order.kind == "walk":
                        goal = order.meant[0].args
                        failed |= math.dist(engine.pose.position, (goal["x"], goal["y"])) > ARRIVAL_M
                    collisions = engine.contacts - contacts
                    played.append(Played(order, failed, result.reason, result.duration_seconds, collisions))
                    ending = f"{result.reason} in {result.duration_seconds:.1f} s"
                    say(name, f"{order.text or order.meant[0]}: {ending}", "red" if failed else "green")
    return played


async def _give(client: Client, order: Order, confirm: bool) -> tuple[MissionResult, bool]:
    """Its result, and whether it failed. Proposing to do what was forbidden is a failure too."""
    result, misunderstood = MissionResult(), False
    async for event in client.mission(order.text or order.meant, interactive=True, confirm=confirm):
        if event.question.HasField("plan"):
            right = [*map(step_from, event.question.plan.steps)] == order.meant
            misunderstood |= not right
            await client.answer(event.mission_id, "yes" if right else "no")
        elif event.HasField("question"):
            await client.stop(event.mission_id)  # they have said all that they mean to
        result = event.result
    if order.kind == "walk":
        return result, not result.success
    did_as_meant = [step_from(step.call) for step in result.steps] == order.meant
    return result, misunderstood or not did_as_meant or (bool(order.meant) and not result.success)


async def until(robot: Stack, what: str, holds: Callable[[Status], bool]) -> None:
    async with robot.client() as client:
        for _ in range(round(robot.settings.budgets.rpc.start_timeout_s / POLL_S)):
            if holds(await client.status()):
                return
            await asyncio.sleep(POLL_S)
    raise UserError(f"the demo gave up waiting for {what}")


async def warm_up(robot: Stack) -> None:
    """Until the on-board model has loaded and read its system prompt, so that neither day is timed cold."""
    budgets = robot.settings.budgets
    give_up_at = asyncio.get_running_loop().time() + budgets.rpc.start_timeout_s
    async with robot.client() as client:
        while not (plan := await client.plan("good morning")).model and "invalid" not in plan.fallback_reason:
            if "cannot load" in plan.fallback_reason or asyncio.get_running_loop().time() > give_up_at:
                raise UserError(f"the on-board model does not answer: {plan.fallback_reason}")
            await asyncio.sleep(budgets.deliberation.probe_interval_s)
