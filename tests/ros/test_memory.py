"""What the robot's services take of its computer's memory. `-rP` shows each process's share."""

import asyncio

import numpy as np
import psutil
import pytest

from shadowhound.simulation.scenes import load_scene
from tests.ros.rig import raw_video, ready, running
from tests.ros.stand_ins import Go2Driver
from tests.waiting import eventually

pytestmark = pytest.mark.ros

BUDGET_MB = 600
SERVICES = ("brainstem", "bridge", "logger")


def processes_of(stack):
    """By the name of each service, and by the module of each child."""
    services = {name: psutil.Process(stack.processes[name].pid) for name in SERVICES}
    return services | {child.cmdline()[2]: child for each in services.values() for child in each.children()}


def rss_and_pss_mb(process):
    memory = process.memory_full_info()
    return memory.rss / 1e6, memory.pss / 1e6


async def test_brainstem_bridge_and_logger_stay_under_600_mb_while_the_robot_looks_and_walks(tmp_path):
    with Go2Driver(load_scene("living_room")) as go2:
        async with running(tmp_path, *SERVICES) as stack, raw_video(stack), stack.client() as client:

            async def sees_the_ball():
                return "red ball" in (await client.skill("perception.describe")).message

            await ready(client, go2)
            await eventually(sees_the_ball)
            processes, samples = processes_of(stack), []
            walk = asyncio.create_task(client.do("go to (3.8, 0.8)"))
            while not (await asyncio.wait([walk], timeout=0.13))[0]:  # out of step with the frames
                samples.append([rss_and_pss_mb(process) for process in processes.values()])
            assert walk.result().success
    totals = np.sum(samples, axis=1)
    means = dict(zip(processes, np.mean(samples, axis=0), strict=True))
    for name, (rss, pss) in (
        means | {"all": totals.mean(axis=0), "all, at most": totals.max(axis=0)}
    ).items():
        print(f"{name:42} RSS {rss:4.0f} MB   PSS {pss:4.0f} MB")
    assert len(processes) == 6  # with the control loop, perception and the camera's reader
    # A sum of RSS counts each shared library up to six times, and varies with how the kernel maps them.
    assert max(pss for _, pss in totals) < BUDGET_MB
