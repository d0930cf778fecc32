"""Perception in its own process, fed by the mujoco avatar's camera."""

import os
import signal
from pathlib import Path

from tests.perception.pictures import legged_stack
from tests.stacks import children_of, is_running
from tests.waiting import eventually


def perception_of(stack):
    children = children_of(stack.processes["brainstem"].pid)
    return [pid for pid in children if b"perception_process" in Path(f"/proc/{pid}/cmdline").read_bytes()]


async def test_it_sees_from_a_process_that_is_restarted_and_ends_with_the_brainstem(tmp_path):
    with legged_stack(tmp_path) as stack:
        stack.start("avatar", "brainstem")
        await stack.ready()
        async with stack.client() as client:
            result = await client.skill("perception.snapshot")
            assert result.success, result.message
            (ball,) = result.steps[0].result.data["objects"]
            assert (ball["label"], round(ball["x"], 1), round(ball["y"], 1)) == ("red ball", 2.2, 0.3)

            (first,) = perception_of(stack)
            assert os.getpriority(os.PRIO_PROCESS, first) >= 10
            os.kill(first, signal.SIGKILL)
            await eventually(lambda: not Path(f"/proc/{first}").exists())
            assert (await client.skill("perception.snapshot")).success
            (second,) = perception_of(stack)
    assert not is_running(second)
