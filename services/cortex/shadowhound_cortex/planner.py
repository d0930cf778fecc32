"""One deliberation: recall, ask the model and read its reply, all inside the deadline."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import tenacity

from shadowhound.errors import UserError
from shadowhound.language.prompt import Briefing, WindowTooSmallError
from shadowhound.language.replies import Completion, ModelError, read_reply
from shadowhound.language.tools import Toolbox
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest
from shadowhound_cortex.backends.base import Backend, BusyError
from shadowhound_cortex.settings import CortexSettings

MAX_TURNS = 1000
MAX_WORDS_BYTES = 1 << 20  # of a request, apart from its image
MAX_ERROR_CHARACTERS = 300

Recall = Callable[[str], Awaitable[Sequence[str]]]


class Planner:
    def __init__(self, backend: Backend, settings: CortexSettings, recall: Recall | None = None) -> None:
        self._backend = backend
        self._settings = settings
        self._recall = recall

    async def deliberate(self, request: DeliberateRequest, seconds: float) -> DeliberateReply:
        """Raises UserError for a bad request, ModelError, or asyncio.TimeoutError after `seconds`."""
        if not request.state.goal_text.strip():
            raise UserError("state.goal_text is empty")
        if len(request.history) > MAX_TURNS or request.ByteSize() - len(request.image_jpeg) > MAX_WORDS_BYTES:
            raise UserError(f"a request may have at most {MAX_TURNS:,} turns, and 1 MB beside its image")
        toolbox = Toolbox.of(request.available_skills)
        try:
            completion = await asyncio.wait_for(self._ask(request, toolbox, seconds), seconds)
        except WindowTooSmallError:
            raise ModelError(
                "the skills and the dialogue do not fit the model's window: "
                "enlarge it, and set SHADOWHOUND_CONTEXT_TOKENS to match"
            ) from None
        except ModelError as error:
            line = " ".join(self._settings.without_keys(str(error)).split())
            raise ModelError(line[:MAX_ERROR_CHARACTERS]) from None
        reply = read_reply(completion, toolbox)
        reply.untrusted = self._backend.untrusted
        reply.needs_confirmation = reply.untrusted and reply.kind == DeliberateReply.PLAN
        return reply

    async def _ask(self, request: DeliberateRequest, toolbox: Toolbox, seconds: float) -> Completion:
        memories = await self._recall(_topic(request)) if self._recall else ()
        pause_s = self._settings.budgets.deliberation.retry_pause_s

        def pause(attempt: tenacity.RetryCallState) -> float:
            error = attempt.outcome and attempt.outcome.exception()
            asked = error.retry_after_s if isinstance(error, BusyError) else 0.0
            return max(asked, pause_s * attempt.attempt_number)

        # Few attempts, and none that would start late: the brainstem has others to ask.
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(BusyError),
            wait=pause,
            stop=tenacity.stop_after_attempt(3) | tenacity.stop_before_delay(seconds),
            reraise=True,
        )
        return await retrying(self._backend.complete, Briefing(request, toolbox, memories))


def _topic(request: DeliberateRequest) -> str:
    """The order, and the operator's last word on it."""
    said = [turn.operator_said for turn in request.history if turn.operator_said]
    return " ".join([request.state.goal_text, *said[-1:]])
