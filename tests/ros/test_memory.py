"""What the robot's services take of its computer's memory. `-rP` shows each process's share."""

import psutil
import pytest

from shadowhound.simulation.scenes import load_scene
from tests.ros.rig import raw_video, ready, running
from tests.ros.stand_ins import Go2Driver
from tests.waiting import eventually

pytestmark = pytest.mark.ros

BUDGET_MB = 600
SERVICES = ("brainstem", "bridge", "logger")


def memory_of(stack):
    """By the name of each service, and by the module of each child."""
    services = {name: psutil.Process(stack.processes[name].pid) for name in SERVICES}
    children = {child.cmdline()[2]: child for service in services.values() for child in service.children()}
    return {name: process.memory_full_info() for name, process in (services | children).items()}


async def test_brainstem_bridge_and_logger_stay_within_600_mb_while_the_robot_looks_and_walks(tmp_path):
    with Go2Driver(load_scene("living_room")) as go2:
        async with running(tmp_path, *SERVICES) as stack, raw_video(stack), stack.client() as client:

            async def sees_the_ball():
                return "red ball" in (await client.skill("perception.describe")).message

            await ready(client, go2)
            await eventually(sees_the_ball)
            assert (await client.do("go to (3.8, 0.8)")).success
            used = memory_of(stack)
    for name, memory in used.items():
        print(f"{name:42} RSS {memory.rss / 1e6:4.0f} MB   PSS {memory.pss / 1e6:4.0f} MB")
    assert len(used) == 6  # with the control loop, perception and the camera's reader
    assert sum(memory.rss for memory in used.values()) / 1e6 < BUDGET_MB
