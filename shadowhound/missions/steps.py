"""Running a mission's skills, one at a time."""

import asyncio
import math

import structlog

from shadowhound.awareness.world import now
from shadowhound.geometry import Point
from shadowhound.missions.context import Context
from shadowhound.missions.journal import Journal
from shadowhound.missions.operator import Operator
from shadowhound.pilot.orders import Fence, Limits
from shadowhound.skills.catalogue import step_of
from shadowhound.skills.robot import Robot, SkillFailed, anchored_site
from shadowhound.skills.skill import Done, Skill
from shadowhound.step_messages import step_message, struct_message
from shadowhound.v1.common_pb2 import SkillResult, StepOutcome

log = structlog.get_logger()


class StepRunner:
    def __init__(self, context: Context, journal: Journal, operator: Operator, text: str) -> None:
        self._context, self._journal, self._operator, self._text = context, journal, operator, text
        self._robot: Robot | None = None
        self._centre: Point | None = None
        self._interruption = SkillResult(status=SkillResult.CANCELLED, reason="cancelled")
        self.outcomes: list[StepOutcome] = []
        self.goal_accuracy: float | None = None

    def interrupt(self, reason: str, message: str) -> None:
        """Take the robot away from the running skill now, whatever that skill does about it."""
        self._interruption.reason, self._interruption.message = reason, message
        if self._robot:
            self._robot.revoke()

    async def run(self, skill: Skill, limits: Limits) -> None:
        """Raises SkillFailed unless it succeeds. However it ends, it is logged and the robot is halted."""
        call, began = step_message(step_of(skill)), now()
        before = self._context.world.state(self._text, "running")
        self._journal.step_started(call)
        result = self._interruption
        try:
            done = await self._attempt(skill, limits)
            result = SkillResult(status=SkillResult.SUCCEEDED, reason="done", message=done.message)
            result.data.CopyFrom(struct_message(done.data))
        except SkillFailed as failure:
            status = SkillResult.BLOCKED if failure.reason == "unavailable" else SkillResult.FAILED
            result = SkillResult(status=status, reason=failure.reason, message=failure.message)
            raise
        except Exception as error:
            log.exception("skill crashed", skill=skill.skill)
            message = f"{skill.skill} crashed: {error!r}"
            result = SkillResult(status=SkillResult.FAILED, reason="skill_error", message=message)
            raise SkillFailed("skill_error", message, fatal=True) from error
        finally:
            self.outcomes.append(StepOutcome(call=call, result=result))
            self._journal.step_finished(self.outcomes[-1], before, now() - began)

    async def _attempt(self, skill: Skill, limits: Limits) -> Done:
        context = self._context
        fence = await self._fence() if skill.moves else None
        if context.world.body and (why := skill.blocked_reason(context.world.body)):
            raise SkillFailed("unavailable", f"{skill.skill} is blocked: {why}.")
        journal = self._journal
        robot = self._robot = Robot(
            context.world,
            context.budgets,
            journal.report,
            journal.record,
            limits,
            fence,
            context.pilot,
            context.voice,
        )
        # The skill has a task of its own, so that one which ignores cancellation holds nothing up.
        work = asyncio.create_task(_run_checked(skill, robot))
        watch = asyncio.create_task(self._unattended(skill))
        try:
            await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise watch.result()
            if robot.goal_accuracy is not None:
                self.goal_accuracy = robot.goal_accuracy
            return work.result()
        finally:
            robot.revoke()
            work.cancel()
            watch.cancel()

    async def _unattended(self, skill: Skill) -> SkillFailed:
        seconds = self._context.budgets.mission.unattended_timeout_s
        await self._operator.gone.wait()
        await asyncio.sleep(seconds if skill.open_ended else math.inf)
        return SkillFailed("unattended", f"No operator has been connected for {seconds:g} s.", fatal=True)

    async def _fence(self) -> Fence:
        world, budgets = self._context.world, self._context.budgets
        # The body may have been started a moment ago.
        give_up_at = now() + budgets.control.senses_grace_s + budgets.rpc.reconnect_s
        while world.pose is None:
            if now() > give_up_at:
                why = "sends no odometry" if world.body else "is not connected"
                raise SkillFailed("no_odometry" if world.body else "no_body", f"The body {why}.", fatal=True)
            await asyncio.sleep(1 / budgets.body.senses_hz)
        self._centre = self._centre or world.pose.position
        zones = anchored_site(world).keep_out if world.sites.site.keep_out else {}
        return Fence(tuple(zones.values()), self._centre, self._context.mission_radius)


async def _run_checked(skill: Skill, robot: Robot) -> Done:
    try:
        done = await skill.run(robot)
    except SystemExit as error:  # asyncio would let this end the brainstem
        raise RuntimeError("the skill tried to exit") from error
    if not isinstance(done, Done):
        raise TypeError(f"`run` must return Done(message), not {type(done).__name__}")
    return done
