"""One mission, from the request to a result that is always logged."""

import asyncio
import secrets
from collections.abc import Callable

import structlog

from shadowhound.grammar import MAX_CHARACTERS, is_stop, understand
from shadowhound.missions.agent import Agent
from shadowhound.missions.context import Context
from shadowhound.missions.decision import Decision
from shadowhound.missions.journal import Journal
from shadowhound.missions.local import decide_locally
from shadowhound.missions.operator import Operator
from shadowhound.missions.steps import StepRunner
from shadowhound.skills.catalogue import Catalogue, InvalidPlan, step_of
from shadowhound.skills.motion import Stop
from shadowhound.skills.robot import SkillFailed
from shadowhound.step_messages import step_from
from shadowhound.v1.brainstem_pb2 import MissionEvent, MissionRequest
from shadowhound.v1.common_pb2 import MissionResult

log = structlog.get_logger()


def check_text(text: str) -> str:
    if not text.strip():
        raise InvalidPlan("there is nothing to do: the text is empty")
    if len(text) > MAX_CHARACTERS:
        raise InvalidPlan(f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
    return text.strip()


def _given_plan(request: MissionRequest, catalogue: Catalogue) -> Decision | None:
    """The plan of a request that needs no deliberation."""
    if request.HasField("steps"):
        return Decision("plan", "operator", catalogue.check_plan(map(step_from, request.steps.steps)))
    if is_stop(request.text):
        return decide_locally(understand(request.text), catalogue)
    check_text(request.text)
    return None


class Mission:
    """Raises InvalidPlan, and nothing is begun, if the request is malformed.

    With a `plan`, the request's text is only its title.
    """

    def __init__(
        self,
        context: Context,
        request: MissionRequest,
        tell: Callable[[MissionEvent], None],
        plan: Decision | None = None,
    ) -> None:
        self._context, self._confirm = context, request.confirm
        self._given = plan or _given_plan(request, context.catalogue)
        self.id = secrets.token_hex(6)
        listed = ", ".join(str(step_of(skill)) for skill in self._given.skills) if self._given else ""
        self.text = (request.text.strip() or listed)[:MAX_CHARACTERS]
        self.journal = Journal(self.id, context.world, context.recorder, tell)
        self.operator = Operator(self.journal, request.interactive, context.budgets.mission.reply_timeout_s)
        self._steps = StepRunner(context, self.journal, self.operator, self.text)
        self._agent = Agent(context, self.journal, self.operator, self._steps)
        self._work: asyncio.Task[str] | None = None
        self._cancelled: tuple[str, str] | None = None

    @property
    def is_stop(self) -> bool:
        return self._given is not None and self._given.skills == (Stop(),)

    def cancel(self, reason: str, message: str) -> None:
        """By the time this returns, the pilot has been told to halt and no pending plan can start."""
        if self._cancelled is None:
            self._cancelled = reason, message
            self._steps.interrupt(reason, message)
            if self._work:
                self._work.cancel()

    async def run(self) -> MissionResult:
        structlog.contextvars.bind_contextvars(mission=self.id)
        self.journal.started(self.text, self._context.world.state(self.text, "planning"))
        seconds = self._context.budgets.mission.timeout_s
        timer = asyncio.get_running_loop().call_later(
            seconds, self.cancel, "timeout", f"A mission is limited to {seconds:g} s."
        )
        work = self._work = asyncio.create_task(self._pursue())
        if self._cancelled:
            work.cancel()
        await asyncio.wait([work])
        timer.cancel()

        reason, message = self._ending(work)
        result = MissionResult(
            success=reason == "done",
            reason=reason,
            message=message,
            reasoner=self._agent.reasoner,
            steps=self._steps.outcomes,
            goal_accuracy=self._steps.goal_accuracy,
        )
        self.journal.finished(result)
        return result

    async def _pursue(self) -> str:
        if self._given:
            return await self._agent.carry_out(self._given)
        return await self._agent.pursue(self.text, self.id, self._confirm)

    def _ending(self, work: asyncio.Task[str]) -> tuple[str, str]:
        if work.cancelled():
            return self._cancelled or ("stopped", "Stopped.")
        match work.exception():
            case None:
                return "done", work.result()
            case SkillFailed() as failure:
                return failure.reason, failure.message
            case error:
                log.error("mission crashed", exc_info=error)
                return "internal_error", f"The mission crashed: {error!r}"
