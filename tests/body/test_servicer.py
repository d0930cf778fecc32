"""Over real gRPC, with a clock that the test moves."""

import asyncio
import contextlib

import grpc
import numpy as np
import pytest
from msgspec.structs import replace

from shadowhound.body.servicer import SERVICE_NAME, BodyServicer
from shadowhound.geometry import STILL, Pose, Velocity
from shadowhound.messages import to_ns, velocity_message
from shadowhound.rpc.channels import open_channel
from shadowhound.rpc.server import listening
from shadowhound.senses import Odometry, Scan, Senses
from shadowhound.settings import Settings
from shadowhound.v1 import body_pb2, body_pb2_grpc

pytestmark = pytest.mark.timeout(60)
WALK = Velocity(0.5, 0.0, 0.25)


class Rig:
    def __init__(self, budgets):
        self.now = 100.0
        self.actuated = asyncio.Queue()
        self.body = BodyServicer(
            body_pb2.BodyDescription, self.actuated.put_nowait, budgets, lambda: self.now
        )

    async def hold(self):
        stream = self.stub.Drive()
        assert (await stream.read()).stamp_ns == to_ns(self.now)
        return stream

    async def send(self, stream, seq, velocity, age=0.0):
        stamp = to_ns(self.now - age)
        await stream.write(
            body_pb2.Command(seq=seq, senses_stamp_ns=stamp, velocity=velocity_message(velocity))
        )

    async def walking(self):
        stream = await self.hold()
        await self.send(stream, 1, WALK)
        assert await self.actuated.get() == WALK
        return stream


@contextlib.asynccontextmanager
async def serving(**changes):
    settings = Settings()
    rig = Rig(replace(settings.budgets.body, **changes))
    async with (
        listening("127.0.0.1:0", settings, {SERVICE_NAME: rig.body.add_to}) as address,
        open_channel(address, settings) as channel,
    ):
        rig.stub = body_pb2_grpc.BodyStub(channel)
        yield rig


@pytest.fixture
async def rig():
    async with serving() as rig:
        yield rig


async def read_until(stream, wanted):
    while not wanted(senses := await stream.read()):
        pass
    return senses


async def test_senses_keep_coming_with_no_new_sample(rig):
    stream = await rig.hold()
    rig.now += 1
    senses = await read_until(stream, lambda senses: senses.stamp_ns == to_ns(rig.now))
    assert not senses.HasField("odometry")


async def test_a_stop_is_confirmed_without_waiting_for_the_next_senses():
    async with serving(senses_hz=0.001) as rig:
        stream = await rig.walking()
        await rig.send(stream, 2, STILL)
        assert (await stream.read()).heard_seq == 2
        assert rig.actuated.get_nowait() == STILL


async def test_a_silent_client_stops_the_robot_and_its_backlog_cannot_restart_it(rig):
    stream = await rig.walking()
    rig.now += 1
    assert await rig.actuated.get() == STILL
    for seq in range(2, 101):
        await rig.send(stream, seq, WALK, age=1 - seq / 100)
    assert (await read_until(stream, lambda senses: senses.heard_seq == 100)).expired
    assert rig.actuated.empty()

    await rig.send(stream, 101, STILL)
    await rig.send(stream, 102, WALK)
    assert not (await read_until(stream, lambda senses: senses.heard_seq == 102)).expired
    assert rig.actuated.get_nowait() == WALK


@pytest.mark.parametrize("cancelled", [True, False])
async def test_the_end_of_the_stream_stops_the_robot_and_frees_it(rig, cancelled):
    stream = await rig.walking()
    if cancelled:
        stream.cancel()
    else:
        await stream.done_writing()
    assert await rig.actuated.get() == STILL
    await rig.walking()


async def test_a_second_client_is_refused_and_the_first_walks_on(rig):
    first = await rig.walking()
    assert await rig.stub.Drive().code() == grpc.StatusCode.FAILED_PRECONDITION
    await rig.send(first, 2, WALK)
    await read_until(first, lambda senses: senses.heard_seq == 2)
    assert rig.actuated.empty()


async def test_a_silent_holder_is_displaced_and_its_end_does_not_disturb_the_new_one(rig):
    first = await rig.walking()
    rig.now += 1
    second = await rig.hold()
    assert await rig.actuated.get() == STILL
    await rig.send(second, 1, WALK)
    assert await rig.actuated.get() == WALK
    with pytest.raises(grpc.aio.AioRpcError, match="another client took the body"):
        await read_until(first, lambda _: False)
    await rig.send(second, 2, WALK)
    await read_until(second, lambda senses: senses.heard_seq == 2)
    assert rig.actuated.empty()


async def flood(rig, count):
    """Publish far more than the transport will buffer."""
    ranges = np.ones(50_000, np.float32)
    for stamp in range(1, count + 1):
        rig.body.publish(Senses(scan=Scan(stamp, ranges, 0.0, 0.1)))
        await asyncio.sleep(0.001)


async def test_a_stalled_reader_gets_the_newest_of_each_sense_and_misses_no_contact(rig):
    stream = await rig.hold()
    await flood(rig, 300)
    rig.body.publish(Senses(odometry=Odometry(1.0, Pose(1, 0, 0)), contact=True))
    rig.body.publish(Senses(odometry=Odometry(2.0, Pose(2, 0, 0))))
    backlog = []
    senses = await read_until(stream, lambda senses: backlog.append(senses) or senses.HasField("odometry"))
    assert len(backlog) < 150
    assert (senses.odometry.pose.x, senses.scan.stamp_ns, senses.contact) == (2, to_ns(300), True)


async def test_a_stalled_reader_neither_delays_the_expiry_nor_keeps_the_body(rig):
    stalled = await rig.walking()
    await flood(rig, 300)
    rig.now += 1
    assert await rig.actuated.get() == STILL
    await rig.walking()
    stalled.cancel()


async def test_closing_stops_the_robot_and_refuses_new_clients(rig):
    stream = await rig.walking()
    rig.body.close()
    assert rig.actuated.get_nowait() == STILL
    with pytest.raises(grpc.aio.AioRpcError, match="shutting down"):
        await read_until(stream, lambda _: False)
    assert await rig.stub.Drive().code() == grpc.StatusCode.UNAVAILABLE
