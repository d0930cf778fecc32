"""Every way of losing a process ends with a still robot, as the body itself sees it."""

import asyncio
import contextlib
import os
import signal

import pytest

from shadowhound.client import Unreachable
from shadowhound.geometry import STILL
from shadowhound.settings import load_settings
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from shadowhound_avatar.service import build_engine, hosting
from shadowhound_avatar.settings import AvatarSettings
from tests.stacks import children_of, is_running, patient_stack
from tests.waiting import eventually, status_when


class Rig:
    """A brainstem in its own processes, and a body in this one."""

    def __init__(self, stack, client):
        self.stack, self.client, self.commands = stack, client, []
        self.settings = load_settings(
            AvatarSettings,
            scene="empty",
            listen=stack.address("avatar"),
            budgets_file=stack.settings.budgets_file,
        )
        self.engine = build_engine(self.settings)

    def body(self):
        return hosting(self.engine, self.settings, lambda _, velocity: self.commands.append(velocity))

    def pid(self, process):
        missions = self.stack.processes["brainstem"].pid
        return missions if process == "missions" else children_of(missions)[0]

    async def walking(self):
        await self.stack.ready()
        await status_when(self.client, lambda status: status.ready)
        mission = asyncio.create_task(self.client.do("walk forward 4 m slowly, then walk back 4 m"))
        await eventually(lambda: self.engine.velocity.vx >= 0.15 or mission.done())
        assert not mission.done(), mission.result()
        return mission

    async def comes_to_rest(self):
        await eventually(lambda: self.engine.velocity.vx <= 0.05)
        assert self.engine.pose.x < 3

    async def stays_still(self):
        self.commands.clear()
        await eventually(lambda: len(self.commands) >= 25)
        assert set(self.commands) == {STILL}


@pytest.fixture
async def rig(tmp_path):
    with patient_stack(tmp_path, cortex_addresses="none") as stack:
        stack.start("brainstem")
        async with stack.client() as client:
            yield Rig(stack, client)
            await asyncio.to_thread(stack.stop, "brainstem")


@pytest.mark.parametrize("process", ["missions", "control"])
async def test_a_paused_process_stops_the_robot_and_nothing_resumes(rig, process):
    async with rig.body():
        mission, pid = await rig.walking(), rig.pid(process)
        os.kill(pid, signal.SIGSTOP)
        try:
            await rig.comes_to_rest()
            if process == "control":
                assert (await rig.client.stop()).message.startswith("NOT STOPPED")
        finally:
            os.kill(pid, signal.SIGCONT)
        assert (await mission).reason in ("heartbeat_lost", "control_stalled", "stopped")
        await rig.stays_still()
        await status_when(rig.client, lambda status: status.ready)
        assert (await rig.client.do("turn left 5 degrees")).success


async def test_a_killed_control_process_stops_the_robot_and_is_replaced(rig):
    async with rig.body():
        mission = await rig.walking()
        os.kill(rig.pid("control"), signal.SIGKILL)
        assert (await mission).reason == "control_died"
        await rig.comes_to_rest()
        await status_when(rig.client, lambda status: status.ready)
        await rig.stays_still()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
async def test_ending_the_brainstem_stops_the_robot_and_leaves_no_process(rig, ending):
    async with rig.body():
        mission, control = await rig.walking(), rig.pid("control")
        os.kill(rig.pid("missions"), ending)
        await rig.comes_to_rest()
        with pytest.raises(Unreachable) if ending == signal.SIGKILL else contextlib.nullcontext():
            assert (await mission).reason == "shutdown"
        await eventually(lambda: not is_running(control))


async def test_a_lost_body_ends_the_mission_and_its_return_resumes_nothing(rig):
    async with rig.body():
        mission = await rig.walking()
    assert (await mission).reason == "body_lost"
    assert not (await rig.client.stop()).stopped
    async with rig.body():
        await status_when(rig.client, lambda status: status.ready)
        await rig.stays_still()


async def test_the_emergency_stop_holds_across_a_restart_until_released(rig):
    async with rig.body():
        mission = await rig.walking()
        assert (await rig.client.emergency_stop()).stopped
        assert rig.commands[-1] == STILL
        assert (await mission).reason == "emergency_stop"

        os.kill(rig.pid("missions"), signal.SIGKILL)
        await asyncio.to_thread(rig.stack.stop, "brainstem")
        rig.stack.start("brainstem")
        await rig.stack.ready()
        async with rig.stack.client() as client:
            await status_when(client, lambda status: status.body.HasField("pose"))
            assert (await client.do("walk forward 1 m")).reason == "emergency_stop"
            await client.release()
            await rig.stays_still()
            assert (await client.do("turn left 5 degrees")).success


async def test_a_real_robot_is_not_driven_unless_the_settings_ask_for_one(rig):
    described = rig.engine.describe()
    described.domain = DOMAIN_REAL
    rig.engine.describe = lambda: described
    async with rig.body():
        await rig.stack.ready()
        await status_when(
            rig.client, lambda status: any("ROBOT_TYPE" in problem for problem in status.problems)
        )
        assert rig.commands == []
