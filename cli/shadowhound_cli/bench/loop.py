"""`shadowhound bench loop`: the control loop and the stop, while everything around them is in trouble."""

import asyncio
import contextlib
import gc
import itertools
import json
import random
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import click
import numpy as np
from msgspec.structs import replace

from shadowhound import pipes
from shadowhound.budgets import ControlBudgets
from shadowhound.client import Client
from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError
from shadowhound.geometry import STILL, Point, Velocity
from shadowhound.pilot.orders import Begin, GoTo
from shadowhound.pilot.pilot import Pilot
from shadowhound.plans import Step
from shadowhound.settings import load_settings
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scenes import load_scene
from shadowhound.trajectory.files import Files
from shadowhound.v1.brainstem_pb2 import LoopStatus
from shadowhound_avatar.service import build_engine, hosting
from shadowhound_avatar.settings import AvatarSettings
from shadowhound_brainstem.control import wire
from shadowhound_cli.bench.timing import report, spread, stack_on, stand_in_model
from shadowhound_cli.output import json_option
from shadowhound_cli.stack import Stack
from shadowhound_logger.service import running
from shadowhound_logger.settings import LoggerSettings

WATCHERS = 4
WORLD = {"scene": "living_room", "seed": 0, "sim_link": "wired", "sim_delay_s": 0, "sim_failure_rate": 0}
ENDS = (Point(3.8, 0.8), Point(-0.5, -0.5))  # of a walk round the living room's sofa


@click.command()
@click.option("--seconds", type=click.FloatRange(3, 3600), default=60, show_default=True, help="Of walking.")
@click.option("--rate", type=click.FloatRange(50, 200), default=200, show_default=True, help="In Hz.")
@click.option("--stops", type=click.IntRange(1), default=200, show_default=True, help="How many to time.")
@click.option(
    "--engine",
    type=click.Choice(["mock", "mujoco"]),
    default="mock",
    show_default=True,
    help="With mujoco, the configured detectors run too.",
)
@json_option
def command(seconds: float, rate: float, stops: int, engine: str, as_json: bool) -> None:
    """Time the control loop and the stop, with the model hung, the log's disk stalled and four watchers."""
    with tempfile.TemporaryDirectory() as folder:
        report(asyncio.run(_measure(Path(folder), seconds, rate, stops, engine)), as_json)


class StalledDisk(Files):
    def __init__(self) -> None:
        self._flowing = threading.Event()
        self._flowing.set()

    def sync(self, descriptor: int) -> None:
        self._flowing.wait()
        super().sync(descriptor)

    @contextlib.contextmanager
    def stalled(self) -> Iterator[None]:
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()


class Arrivals:
    """Commands as the body sees them."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.moving = asyncio.Event()
        self.stopped_at = 0.0

    def __call__(self, at: float, velocity: Velocity) -> None:
        self.times.append(at)
        if velocity != STILL:
            self.moving.set()
        elif self.moving.is_set():
            self.moving.clear()
            self.stopped_at = at


async def _measure(folder: Path, seconds: float, rate: float, stops: int, engine: str) -> dict[str, Any]:
    arrivals, disk = Arrivals(), StalledDisk()
    async with contextlib.AsyncExitStack() as parts:
        model = await parts.enter_async_context(stand_in_model(hung=True))
        stack = stack_on(model, folder, {"control": {"rate_hz": rate}})
        shared: dict[str, Any] = {
            "data_dir": folder,
            "budgets_file": stack.settings.budgets_file,
            "log_level": "error",
        }
        shared |= {"robot_type_given": engine, "mock_robot": True}
        body = load_settings(AvatarSettings, ".env", listen=stack.address("avatar"), **WORLD | shared)
        configure_diagnostics("bench", body)
        await parts.enter_async_context(hosting(build_engine(body), body, arrivals))
        logger = load_settings(LoggerSettings, ".env", listen=stack.address("logger"), **shared)
        await parts.enter_async_context(running(logger, files=disk))

        parts.push_async_callback(asyncio.to_thread, stack.close)
        stack.start("brainstem", "cortex")
        await stack.ready()
        client = await parts.enter_async_context(stack.client())
        while not ((status := await client.status()).ready and status.loop.ticks):
            await asyncio.sleep(0.1)
        await _check_sight(client)
        parts.enter_context(disk.stalled())
        gc.freeze()

        seconds_seen: dict[int, LoopStatus] = {}
        load = [asyncio.create_task(_watch(stack, seconds_seen)) for _ in range(WATCHERS)]
        load.append(asyncio.create_task(_keep_asking(client)))
        parts.callback(lambda: [task.cancel() for task in load])
        figures = await _time_loop(client, arrivals, seconds_seen, seconds, rate)
        await _check_sight(client)
        figures |= spread("stop", await _time_stops(client, arrivals, stops))
        for task in load:
            if task.done():
                task.result()
        figures["records_waiting"] = (await client.status()).log.pending
    return figures | {"logging_cpu_percent": round(100 * _logging_share(stack, rate), 2)}


async def _check_sight(client: Client) -> None:
    """It also waits for the detectors to load."""
    if not (result := await client.skill("perception.describe")).success:
        raise UserError(f"perception is not running beside the loop: {result.message}")


async def _watch(stack: Stack, seconds_seen: dict[int, LoopStatus]) -> None:
    async with stack.client() as client:
        async for status in client.watch():
            seconds_seen[status.loop.ticks] = status.loop


async def _keep_asking(client: Client) -> NoReturn:
    while True:
        await client.plan("walk forward one metre")


async def _keep_walking(client: Client) -> None:
    for goal in itertools.cycle(ENDS):
        result = await client.skill("nav.goto", x=goal.x, y=goal.y)
        if not result.success:
            raise UserError(f"the walk failed, so there is nothing to time: {result.message}")


async def _time_loop(
    client: Client, arrivals: Arrivals, seconds_seen: dict[int, LoopStatus], seconds: float, rate: float
) -> dict[str, Any]:
    walking = asyncio.create_task(_keep_walking(client))
    bare = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "shadowhound_cli.bench.bare_loop", str(rate), str(seconds)),
        stdout=asyncio.subprocess.PIPE,
    )
    seconds_seen.clear()
    arrivals.times.clear()
    bare_lateness = json.loads((await bare.communicate())[0])
    times, (first, *rest) = np.array(arrivals.times), (seconds_seen[ticks] for ticks in sorted(seconds_seen))
    if not walking.cancel():
        walking.result()
    await client.stop()

    lasted = sum(len(second.lateness_ms) / second.rate_hz for second in rest)
    lateness = [late for second in rest for late in second.lateness_ms]
    return {
        "rate_hz": rate,
        "real_time_priority": first.real_time,
        "ticks": len(lateness),
        "mean_rate_hz": round(len(lateness) / lasted, 3),
        **spread("lateness", lateness),
        **spread("bare_lateness", bare_lateness),
        **spread("command_gap", (np.diff(times) * 1000).tolist()),
        "control_cpu_ms_per_second": round(1000 * (rest[-1].cpu_seconds - first.cpu_seconds) / lasted, 1),
    }


async def _time_stops(client: Client, arrivals: Arrivals, count: int) -> list[float]:
    """From just before the Stop call to the zero command's arrival at the body."""
    delays, chance = [], random.Random(0)
    for turn in itertools.islice(itertools.cycle((0.5, -0.5)), count):
        mission = client.mission([Step("nav.move", {"yaw": turn, "duration": 5})])
        async for event in mission:
            if event.HasField("progress") and arrivals.moving.is_set():
                await asyncio.sleep(chance.uniform(0, 0.02))  # so that stops fall anywhere in a tick
                asked_at = time.monotonic()
                if not (await client.stop()).stopped:
                    raise UserError("a stop was not acknowledged")
                delays.append((arrivals.stopped_at - asked_at) * 1000)
            elif event.HasField("result") and event.result.reason != "stopped":
                raise UserError(f"a turn ended before its stop: {event.result.message}")
    return delays


def _logging_share(stack: Stack, rate: float, seconds: float = 8.0) -> float:
    """What building navigation steps and passing them on adds to the pilot's own time.

    The difference is below a live process's noise, so one walk is stepped here with and without them.
    The control process also spends time on gRPC, so its true share is smaller.
    """
    logged = stack.settings.budgets.control
    unlogged = replace(logged, navigation_log_hz=1 / seconds)
    costs = np.array(
        [[_tick_costs(budgets, rate, seconds) for budgets in (logged, unlogged)] for _ in range(5)]
    )
    with_log, without = costs.min(axis=0).sum(axis=1)  # each tick at its quickest
    return float(with_log / without - 1)


def _tick_costs(budgets: ControlBudgets, rate: float, seconds: float) -> list[float]:
    """The seconds that each tick of a walk takes, the sending of its events included."""
    engine, pilot = PlanarEngine(load_scene("living_room")), Pilot(budgets)
    pilot.request(Begin(1, GoTo(ENDS[0])))
    velocity, costs = STILL, []
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for _ in range(round(seconds * rate)):
            senses, began = engine.step(velocity, 1 / rate), time.perf_counter()
            velocity, events = pilot.tick(engine.now, senses)
            sent = ours.send(pipes.encode(wire.Ticked(senses, events, velocity))) if events else 0
            costs.append(time.perf_counter() - began)
            if sent:
                theirs.recv(sent)
    return costs
