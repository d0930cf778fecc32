"""Running missions for someone at a terminal: narration, questions, and every way to stop."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence
from typing import Any

import click

from shadowhound.client import Client, Refused, Unreachable
from shadowhound.errors import UserError
from shadowhound.plans import Step
from shadowhound.termination import termination
from shadowhound.v1.brainstem_pb2 import MissionEvent, Question
from shadowhound.v1.common_pb2 import MissionResult, SkillResult
from shadowhound_cli.keyboard import Keyboard, at_terminal
from shadowhound_cli.narrator import Narrator, say
from shadowhound_cli.output import print_json, to_json
from shadowhound_cli.stopping import means_stop, stop_robot

INTERRUPTED = 130  # the exit status


class Session:
    """`run` and `converse` return the exit status."""

    def __init__(self, client: Client, as_json: bool) -> None:
        self._client = client
        self._narrator = Narrator()
        self._show = _print_event if as_json else self._narrator
        self._running = False
        self._interrupted = False
        self._stopping: asyncio.Task[None] | None = None
        self.mission_id = ""

    async def interruptibly(self, work: Awaitable[int]) -> int:
        """Ctrl-C, SIGTERM and a closed terminal each stop the robot."""
        interrupt, task = asyncio.create_task(termination().wait()), asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, interrupt], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            self._interrupted = True
            if self._running:
                await stop_robot(self._client.stop())
                await asyncio.wait([task], timeout=1)  # for the mission's result
            return INTERRUPTED
        except BrokenPipeError:
            await stop_robot(self._client.stop(self.mission_id))
            raise
        finally:
            self._narrator.close()

    async def converse(self, yes: bool) -> int:
        await self._client.status()
        click.echo("Give an order. Answer a plan with yes, no, or what to change. Ctrl-D leaves.", err=True)
        keyboard, status = Keyboard(), 0
        while not self._interrupted and (line := await keyboard.line("> ")) is not None:
            try:
                status = await self.run(line, keyboard=keyboard, yes=yes, confirm=True) if line else status
            except Refused as refusal:
                say("refused", str(refusal), "red")
                status = 1
        return status

    async def run(
        self,
        order: str | Sequence[Step],
        *,
        replace: bool = False,
        keyboard: Keyboard | None = None,
        yes: bool = False,
        confirm: bool = False,
    ) -> int:
        events = self._client.mission(
            order, replace=replace, interactive=bool(keyboard) or yes, confirm=confirm
        )
        self._running, self.mission_id, status = True, "", 1
        if keyboard and at_terminal():
            keyboard.unprompted = self._typed_meanwhile
        try:
            async for event in events:
                self.mission_id = event.mission_id
                self._show(event)
                if event.HasField("question"):
                    await self._answer(event.question, keyboard, yes)
                status = 0 if event.result.success else 1
        except Unreachable as error:
            if means_stop(order):
                raise UserError(f"NOT STOPPED: {error}") from None
            if self.mission_id:
                raise UserError("lost the brainstem mid-mission: the robot may still be moving") from None
            raise
        finally:
            self._running = False
            if keyboard:
                keyboard.unprompted = None
            if self._stopping:
                await self._stopping
        return status

    async def _answer(self, question: Question, keyboard: Keyboard | None, yes: bool) -> None:
        said: str | None = "yes" if yes and question.HasField("plan") else ""
        while keyboard and said == "":
            prompt = "Run it? yes, no, or what to change: " if question.HasField("plan") else "Your answer: "
            said = await keyboard.line(prompt)
        with contextlib.suppress(Refused):  # the mission ended meanwhile, and its result will say why
            await (self._client.answer(self.mission_id, said) if said else self._client.stop(self.mission_id))

    def _typed_meanwhile(self, line: str) -> None:
        """Only a stop counts, so that an early "yes" cannot approve a plan that nobody has seen."""
        if means_stop(line):
            self._stopping = asyncio.create_task(self._stop())

    async def _stop(self) -> None:
        """The mission's result says "stopped" whether or not the body acknowledged it."""
        try:
            await stop_robot(self._client.stop())
        except UserError as error:
            click.echo(f"error: {error}", err=True)


def _print_event(event: MissionEvent) -> None:
    """An object a line. The last is the result, with its steps shaped as `plan` prints them."""
    if event.HasField("result"):
        print_json({"mission_id": event.mission_id, **_result_json(event.result)})
    elif not event.HasField("progress"):
        print_json(to_json(event))


def _result_json(result: MissionResult) -> dict[str, Any]:
    steps = [
        {"args": {}, **to_json(step.call), **to_json(step.result)}
        | {"success": step.result.status == SkillResult.SUCCEEDED}
        for step in result.steps
    ]
    return to_json(result) | {"steps": steps}
