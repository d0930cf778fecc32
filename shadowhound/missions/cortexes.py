"""Asking an ordered list of cortexes under one hard deadline."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

from shadowhound.awareness.world import now
from shadowhound.missions.decision import Decision
from shadowhound.skills.catalogue import InvalidPlan
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest, Steps, Turn

Check = Callable[[DeliberateReply], Decision]


class NoAnswer(Exception):
    """The message says why."""


class Cortex(Protocol):
    name: str
    up: bool  # false once it is known to be down, so that asking would only waste time

    async def deliberate(self, request: DeliberateRequest) -> DeliberateReply:
        """Raises NoAnswer, and is cancelled when the deadline passes."""
        ...


async def first_valid(
    cortexes: Sequence[Cortex], request: DeliberateRequest, seconds: float, check: Check
) -> Decision:
    """Start each cortex when the one before has failed or used its share of the time.

    An earlier one may still answer first. Raises NoAnswer with every cortex's reason.
    """
    deadline = now() + seconds
    waiting = deque(cortex for cortex in cortexes if cortex.up)
    reasons = [f"the cortex {cortex.name} is down" for cortex in cortexes if not cortex.up]
    running: dict[asyncio.Task[Decision], Cortex] = {}
    share_ends = now()
    try:
        while (waiting or running) and now() < deadline:
            if waiting and now() >= share_ends:
                share_ends = now() + (deadline - now()) / len(waiting)
                cortex = waiting.popleft()
                running[asyncio.create_task(_ask(cortex, request, deadline, check))] = cortex
            patience = (share_ends if waiting else deadline) - now()
            await asyncio.wait(running, timeout=_on_time(patience), return_when=asyncio.FIRST_COMPLETED)
            for task in [task for task in running if task.done()]:
                cortex = running.pop(task)
                try:
                    return task.result()
                except NoAnswer as error:
                    reasons.append(f"the cortex {cortex.name}: {error}")
                    share_ends = now()
    finally:
        for task in running:
            task.cancel()
    reasons += [f"the cortex {late.name} missed the {seconds:g} s deadline" for late in running.values()]
    raise NoAnswer("; ".join(reasons) or "no cortex is configured")


def _on_time(seconds: float) -> float:
    """Linux may wake a long wait 0.1% late, which is 30 ms in 30 s. So wake early and wait again."""
    return seconds * 0.99 if seconds > 0.5 else max(seconds, 1e-6)


async def _ask(cortex: Cortex, original: DeliberateRequest, deadline: float, check: Check) -> Decision:
    """An invalid reply goes back to the model once."""
    request = DeliberateRequest()
    request.CopyFrom(original)
    for _ in range(2):
        request.deadline_ms = max(round((deadline - now()) * 1000), 1)
        reply = await cortex.deliberate(request)
        try:
            return check(reply)
        except InvalidPlan as error:
            why = str(error)
        if reply.HasField("subgoal"):
            request.history.append(Turn(proposed=Steps(steps=[reply.subgoal, *reply.remaining_steps])))
        request.history.append(Turn(rejection=why))
    raise NoAnswer(f"invalid plan: {why}")
