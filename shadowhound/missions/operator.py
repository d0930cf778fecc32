"""The person who asked for a mission, who may answer questions, or walk away."""

import asyncio

from shadowhound.missions.journal import Journal
from shadowhound.skills.robot import SkillFailed
from shadowhound.v1.brainstem_pb2 import Question


class Operator:
    def __init__(self, journal: Journal, interactive: bool, patience_s: float) -> None:
        self._journal, self._interactive, self._patience_s = journal, interactive, patience_s
        self._answer: asyncio.Future[str | None] | None = None
        self.gone = asyncio.Event()

    async def ask(self, question: Question) -> str:
        self._journal.asked(question)
        if self._interactive and not self.gone.is_set():
            self._answer = asyncio.get_running_loop().create_future()
            try:
                await asyncio.wait([self._answer], timeout=self._patience_s)
                if self._answer.done() and (text := self._answer.result()) is not None:
                    self._journal.answered(text)
                    return text
            finally:
                self._answer = None
        reason = "needs_confirmation" if question.HasField("plan") else "needs_answer"
        raise SkillFailed(reason, f"Nobody answered: {question.text}", fatal=True)

    def answer(self, text: str | None) -> bool:
        """False if no question is waiting."""
        if self._answer is None or self._answer.done():
            return False
        self._answer.set_result(text)
        return True

    def leave(self) -> None:
        self.gone.set()
        self.answer(None)
