"""`shadowhound bench deliberation`: what ShadowHound adds to a model's own time."""

import asyncio
import contextlib
import itertools
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import click

from shadowhound.client import Client
from shadowhound.errors import UserError
from shadowhound.grammar import MAX_CHARACTERS, understand
from shadowhound.rpc.channels import open_channel
from shadowhound.v1.memory_pb2 import AddMemoriesRequest, SearchMemoriesRequest
from shadowhound.v1.memory_pb2_grpc import MemoryStub
from shadowhound_cli.bench.timing import StandInModel, report, spread, stack_on, stand_in_model
from shadowhound_cli.output import json_option
from shadowhound_cli.stack import SIMULATED, Stack

THINGS = [
    "charger",
    "red ball",
    "umbrella",
    "keys",
    "kettle",
    "guitar",
    "printer",
    "torch",
    "ladder",
    "basket",
]
ROOMS = ["study", "hall", "kitchen", "garage", "attic", "porch", "cellar", "bedroom", "pantry", "lounge"]
# Each is new, so that no embedding is found in a cache.
QUESTIONS = [
    f"is {thing} number {n} still in the {room}?"
    for n, thing, room in itertools.product(range(3), THINGS, ROOMS)
]
SENTENCES = (
    "walk forward {n} cm",
    "could you please turn left {n} degrees, then find the {thing}",
    "um, go to the {room} and wait {n} seconds",
    "before looking for the {thing}, back up {n} inches",
    "bring me the {thing} from the {room} in {n} minutes",
)


@click.command()
@click.option("--trials", type=click.IntRange(1), default=25, show_default=True, help="With the model hung.")
@click.option(
    "--memories", type=click.IntRange(0, 10_000), default=10_000, show_default=True, help="0 skips it."
)
@json_option
def command(trials: int, memories: int, as_json: bool) -> None:
    """Time the fallback from a hung model, the path through an instant one, and the grammar."""
    report(asyncio.run(_measure(trials, memories)) | _time_grammar(), as_json)


@contextlib.asynccontextmanager
async def _running(model: StandInModel, *, memory: bool) -> AsyncIterator[tuple[Stack, Client]]:
    with tempfile.TemporaryDirectory() as folder, stack_on(model, Path(folder), {}, memory=memory) as stack:
        stack.start(*SIMULATED)
        await stack.ready()
        async with stack.client() as client:
            while (await client.plan("do as you please")).reasoner != "cortex":
                await asyncio.sleep(0.1)
            yield stack, client


async def _measure(trials: int, memories: int) -> dict[str, Any]:
    from shadowhound_cortex.memory.process import why_no_memory
    from shadowhound_cortex.settings import CortexSettings

    async with stand_in_model(hung=False) as model:
        async with _running(model, memory=False) as (stack, client):
            times = [await _time_to_plan(client, question, "cortex") for question in QUESTIONS]
            figures: dict[str, Any] = spread("overhead", times)
            model.hung = True
            deadline = stack.settings.budgets.deliberation.deadline_s
            waits = [await _time_to_plan(client, "wait 0.01 seconds", "local") for _ in range(trials)]
            figures |= {"deadline_s": deadline, **spread("overrun", [ms - 1000 * deadline for ms in waits])}
        model.hung = False
        if not memories:
            return figures
        if why := why_no_memory(CortexSettings.model_construct(memory=True, use_local_embeddings=True)):
            return figures | {"memories": f"not measured: {why}"}
        async with _running(model, memory=True) as (stack, client):
            await _fill_memory(stack, memories)
            with_memory, missed = await _time_recall(client, model)
        figures |= {"memories": memories, "recalls_dropped_as_late": missed}
        return figures | spread("overhead_with_memories", with_memory)


async def _time_to_plan(client: Client, text: str, reasoner: str) -> float:
    """From the client's request to its hearing that the plan's first step has started."""
    began, milliseconds = time.monotonic(), 0.0
    async for event in client.mission(text):
        if event.HasField("step_started") and not milliseconds:
            milliseconds = (time.monotonic() - began) * 1000
        elif event.HasField("result") and not (event.result.success and event.result.reasoner == reasoner):
            raise UserError(f"expected a plan by the {reasoner} reasoner, but: {event.result.message}")
    return milliseconds


async def _time_recall(client: Client, model: StandInModel) -> tuple[list[float], int]:
    """The times, and how many of those plans gave up waiting for their memories."""
    times, missed = [], 0
    for question in QUESTIONS:
        # Memory that is loading or was late is not asked, and such a plan would be unfairly quick.
        while b"Memory:" not in model.last_request:
            await asyncio.sleep(0.1)
            await client.plan(f"{THINGS[0]} number 0 is in the {ROOMS[0]}")
        times.append(await _time_to_plan(client, question, "cortex"))
        missed += b"Memory:" not in model.last_request
    return times, missed


async def _fill_memory(stack: Stack, count: int) -> None:
    places = itertools.islice(itertools.product(range(100), THINGS, ROOMS), count)
    facts = [f"{thing} number {n} is in the {room}" for n, thing, room in places]
    async with open_channel(stack.address("cortex"), stack.settings) as channel:
        memory = MemoryStub(channel)
        await memory.Add(AddMemoriesRequest(texts=facts))
        await memory.Search(SearchMemoriesRequest(query="charger"))  # returns once all are embedded


def _time_grammar() -> dict[str, Any]:
    understand("sit")  # loads the grammar, as the brainstem does before it is ready
    times = []
    for n, (sentence, thing, room) in enumerate(itertools.product(SENTENCES, THINGS, ROOMS), 1):
        text, began = sentence.format(n=n, thing=thing, room=room), time.perf_counter()
        understand(text)
        times.append((time.perf_counter() - began) * 1000)
    too_long = "turn left, " * (MAX_CHARACTERS // 10)
    return spread("grammar", times) | {"grammar_refuses_long_text": not understand(too_long).steps}
