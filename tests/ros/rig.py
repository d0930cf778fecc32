"""Real bridge and brainstem processes, for a stand-in to talk to."""

import asyncio
import contextlib
import sys
from pathlib import Path

from shadowhound.messages import velocity_message
from shadowhound.rpc.channels import open_channel
from shadowhound.v1 import body_pb2, body_pb2_grpc
from shadowhound_bridge.dds import FAST_DDS_FOR_DRIVER
from tests.ros.peer import DOMAIN
from tests.stacks import patient_stack
from tests.waiting import eventually, status_when

# The first start under each Python compiles the navigator.
COMPILING = {"rpc": {"start_timeout_s": 600}}
# What docs/robot.md has a user export for the driver.
ON_LOOPBACK = {
    "FASTRTPS_DEFAULT_PROFILES_FILE": FAST_DDS_FOR_DRIVER,
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
}


@contextlib.asynccontextmanager
async def running(folder, *services, robot="real", budgets=None, **settings):
    settings |= {"robot_type_given": robot, "mock_robot": robot != "real", "ROS_DOMAIN_ID": DOMAIN}
    with patient_stack(folder, COMPILING | (budgets or {}), **settings) as stack:
        try:
            stack.start(*services)
            await stack.ready()
            yield stack
        finally:
            for name in services:
                print(stack.log_file(name).read_text())


@contextlib.asynccontextmanager
async def raw_video(stack):
    program = Path(__file__).with_name("fast_dds_camera.py")
    camera = await asyncio.create_subprocess_exec(
        sys.executable, program, env=stack.environment | ON_LOOPBACK
    )
    try:
        yield
    finally:
        camera.terminate()
        await camera.wait()


async def ready(client, robot):
    """Until senses flow one way, and commands could flow the other."""
    await eventually(robot.velocity_reader.get_matched_publications)
    return await status_when(
        client, lambda s: s.ready and not any("listens" in p for p in s.body.state.problems)
    )


class Holder:
    """Holds the body as a brainstem would, answering each Senses with `velocity`."""

    def __init__(self, stub):
        self.stub, self.velocity, self.answering = stub, None, True
        self.newest = body_pb2.Senses()  # the newest of each field
        self._behaviours = []

    def perform(self, name, *values):
        self._behaviours.append(body_pb2.Behaviour(name=name, values=values))

    async def run(self):
        stream = self.stub.Drive()
        async for senses in stream:
            for field, _ in senses.ListFields():
                self.newest.ClearField(field.name)
            self.newest.MergeFrom(senses)
            if self.answering:
                command = body_pb2.Command(
                    senses_stamp_ns=senses.stamp_ns,
                    velocity=self.velocity and velocity_message(self.velocity),
                    behaviour=self._behaviours.pop(0) if self._behaviours else None,
                )
                await stream.write(command)


@contextlib.asynccontextmanager
async def holding(stack, robot, wait=True):
    async with open_channel(stack.address("bridge"), stack.settings) as channel:
        holder = Holder(body_pb2_grpc.BodyStub(channel))
        task = asyncio.create_task(holder.run())
        try:
            if wait:
                await eventually(robot.velocity_reader.get_matched_publications)
                await eventually(lambda: holder.newest.HasField("scan"))
                await eventually(
                    lambda: not any("listens" in problem for problem in holder.newest.state.problems)
                )
            yield holder
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
