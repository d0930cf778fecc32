"""How soon the robot is told to stop when its brainstem is lost mid-stride. `-rP` shows the times."""

import asyncio
import contextlib
import signal
import time

import psutil
import pytest

from shadowhound.budgets import load_budgets
from shadowhound.geometry import STILL
from shadowhound.simulation.scene import Scene, Wall
from tests.ros.rig import ready, running
from tests.ros.stand_ins import Go2Driver
from tests.waiting import eventually

pytestmark = pytest.mark.ros

CORRIDOR = Scene(walls=[Wall(points=[(-2, -2), (7.5, -2), (7.5, 2), (-2, 2)], closed=True)])
SHIPPED = load_budgets()
PROMISED_S = 0.3


@contextlib.asynccontextmanager
async def walking(folder, command_expiry_s):
    """The driver, and the brainstem's processes."""
    budgets = {"body": {"command_expiry_s": command_expiry_s}}
    with Go2Driver(CORRIDOR) as go2:
        async with running(folder, "brainstem", "bridge", budgets=budgets) as stack, stack.client() as client:
            await ready(client, go2)
            brainstem = psutil.Process(stack.processes["brainstem"].pid)
            processes = [*brainstem.children(), brainstem]

            async def keep_walking():
                while True:  # a busy machine can itself make the robot stop
                    await client.do("walk forward 2 m")
                    await asyncio.sleep(0.1)

            walk = asyncio.create_task(keep_walking())
            try:
                await eventually(lambda: go2.engine.velocity.vx > 0.3 and go2.moves[-1][1].vx > 0.3)
                yield go2, processes
            finally:
                walk.cancel()
                await asyncio.gather(walk, return_exceptions=True)
                strike(processes, signal.SIGKILL)


def strike(processes, blow):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(blow)
    return time.monotonic()


async def stopped(go2, struck_at):
    await eventually(lambda: go2.engine.velocity.vx < 0.05 and go2.moves[-1][1] == STILL)
    last_step = max(index for index, (_, move) in enumerate(go2.moves) if move != STILL)
    print(f"stop on the wire after {(go2.moves[last_step + 1][0] - struck_at) * 1000:.0f} ms")


@pytest.mark.timeout(600)
async def test_the_robot_stops_when_the_brainstem_is_killed_though_its_last_command_has_not_expired(tmp_path):
    async with walking(tmp_path, command_expiry_s=3600) as (go2, processes):
        await stopped(go2, strike(processes, signal.SIGKILL))


async def test_a_frozen_brainstems_last_command_goes_out_for_at_most_300_ms_before_the_stop(tmp_path):
    async with walking(tmp_path, SHIPPED.body.command_expiry_s) as (go2, processes):
        struck_at = strike(processes, signal.SIGSTOP)
        while any(process.status() != psutil.STATUS_STOPPED for process in processes):
            await asyncio.sleep(0.001)
        frozen_at = time.monotonic()
        await stopped(go2, struck_at)
    # The bridge's beats are the clock, since a busy machine can drop some but can add none.
    beats = [move for sent_at, move in go2.moves if sent_at > frozen_at and move != STILL]
    assert len(beats) <= PROMISED_S * SHIPPED.bridge.command_hz
