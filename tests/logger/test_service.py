import asyncio
import math
import os
import sys

import grpc
import pytest

from shadowhound.rpc.channels import open_channel
from shadowhound.settings import Settings
from shadowhound.step_messages import struct_message
from shadowhound.trajectory.manifest import read_manifest
from shadowhound.trajectory.recovery import verify
from shadowhound.v1 import logger_pb2, logger_pb2_grpc
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_cli.stack import free_address
from tests.logger.serving import append, logger
from tests.trajectory.records import NOON_NS, Faulty, Session, stored, write_log
from tests.waiting import eventually


async def test_records_are_stored_once_however_often_they_are_sent(tmp_path):
    session = Session()
    session.notes(9)
    async with logger(tmp_path) as stub:
        replies = await append(stub, session.records[:4], session.records[2:6])
        assert [reply.acknowledged for reply in replies] == [4, 4]
    async with logger(tmp_path) as stub:
        await asyncio.gather(append(stub, session.records), append(stub, session.records))
    assert stored(tmp_path) == session.records


async def test_nothing_is_acknowledged_before_its_sync_and_waiting_streams_share_the_next(tmp_path):
    disk, sessions = Faulty(), [Session(f"s{n}") for n in range(6)]
    async with logger(tmp_path, disk) as stub:
        await append(stub, sessions[0].records)
        disk.flowing.clear()
        calls = [asyncio.create_task(append(stub, session.records)) for session in sessions[1:]]
        done, _ = await asyncio.wait(calls, timeout=0.3)
        disk.flowing.set()
        await asyncio.gather(*calls)
    assert not done
    assert len(stored(tmp_path)) == 6


def nested(depth):
    return struct_message({"a": nested(depth - 1) if depth else 1})


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({}, "kind"),
        ({"note": {}, "outcome_score": math.nan}, "outcome_score"),
        ({"note": {}, "task_id": "../x"}, "task_id"),
        ({"mission": {"text": "go"}}, "task_id"),
        ({"skill": {}}, "action.skill"),
        ({"skill": {}, "action": {"skill": "nav.walk"}}, "result.status"),
        ({"navigation": {"pose": {"x": math.inf}}}, "navigation.pose"),
        ({"note": {}, "image_jpeg": bytes(2 << 20)}, "image_jpeg"),
        ({"note": {}, "action": {"args": nested(20)}}, "action.args"),
        ({"gap": {"count": 0}}, "gap.count"),
    ],
)
async def test_an_invalid_record_is_refused_by_field_and_leaves_a_gap(tmp_path, fields, name):
    session = Session()
    session.add(**fields), session.notes(1)
    async with logger(tmp_path) as stub:
        (reply,) = await append(stub, session.records)
    (refusal,) = reply.refused
    first, gap, last = stored(tmp_path)
    assert (refusal.index, refusal.reason.partition(":")[0]) == (1, name)
    assert (gap.seq_id, gap.gap.count, gap.gap.reason) == (2, 1, refusal.reason)
    assert [first, last] == session.records[::2]


async def test_a_record_that_does_not_say_whose_it_is_leaves_a_gap_apart(tmp_path):
    strays = [Record(robot_id="../..", note={}), Record(robot_id="go2", session_id="s1", note={})]
    async with logger(tmp_path) as stub:
        await append(stub, [*strays, *Session().records])
    assert [r.gap.reason.partition(":")[0] for r in stored(tmp_path)] == ["robot_id", "seq_id", ""]


async def test_records_that_never_came_leave_a_gap(tmp_path):
    session = Session()
    session.notes(5)
    async with logger(tmp_path) as stub:
        await append(stub, session.records[:2] + session.records[5:])
    assert [(r.seq_id, r.gap.count) for r in stored(tmp_path)] == [(1, 0), (2, 0), (3, 3), (6, 0)]


@pytest.mark.parametrize(("fault", "cause"), [("full", "No space left"), ("failing", "Input/output error")])
async def test_a_failing_disk_is_reported_acknowledges_nothing_and_is_outlived(tmp_path, fault, cause):
    disk, session = Faulty(), Session()
    async with logger(tmp_path, disk) as stub:
        await append(stub, session.records)
        setattr(disk, fault, True)
        with pytest.raises(grpc.aio.AioRpcError, match=cause):
            await append(stub, session.notes(2), session.notes(2))
        assert cause in (await stub.DescribeLog(logger_pb2.DescribeLogRequest())).problem
        assert len(stored(tmp_path)) == 1
        setattr(disk, fault, False)
        await append(stub, session.records)
        assert not (await stub.DescribeLog(logger_pb2.DescribeLogRequest())).problem
    assert stored(tmp_path) == session.records


async def test_a_logger_that_starts_on_a_full_disk_works_once_there_is_room(tmp_path):
    disk = Faulty()
    disk.full = True
    async with logger(tmp_path, disk) as stub:
        with pytest.raises(grpc.aio.AioRpcError, match="No space left"):
            await append(stub, Session().records)
        disk.full = False
        await append(stub, Session().records)
    assert stored(tmp_path) == Session().records


async def test_an_idle_segment_is_sealed_when_it_is_old(tmp_path):
    (budgets := tmp_path / "budgets.yaml").write_text("log: {segment_age_s: 0.1}")
    async with logger(tmp_path, SHADOWHOUND_BUDGETS=budgets) as stub:
        await append(stub, Session().records)
        await eventually(lambda: read_manifest(tmp_path / "replay"))
        assert read_manifest(tmp_path / "replay")[0].records == 1


async def test_finished_missions_are_handed_out_once_from_a_cursor(tmp_path):
    session = Session()
    for number in range(5):
        session.mission(f"m{number}", f"order {number}", steps=8, success=number != 1)
    ending = session.mission("m5", "order 5")[-1]
    write_log(tmp_path / "replay", session.records[:-1], segment_bytes=5000)

    async def catch_up(cursor):
        missions, more = [], True
        while more:
            reply = await stub.ListFinishedMissions(
                logger_pb2.ListFinishedMissionsRequest(cursor=cursor, limit=2)
            )
            missions, cursor, more = [*missions, *reply.missions], reply.cursor, reply.more
        return missions, cursor

    async with logger(tmp_path) as stub:
        missions, cursor = await catch_up("")
        assert [(m.text, m.result.success) for m in missions] == [(f"order {n}", n != 1) for n in range(5)]
        assert missions[0].wall_time_ns == NOON_NS + 10**8
        assert await catch_up(cursor) == ([], cursor)
        await append(stub, [ending])
        (last,), cursor = await catch_up(cursor)
        assert (last.mission_id, last.text) == ("m5", "order 5")
    async with logger(tmp_path) as stub:
        assert (await catch_up(cursor))[0] == []
        assert len((await catch_up("of another log"))[0]) == 6


async def test_a_killed_logger_process_keeps_what_it_acknowledged(tmp_path):
    address, session = free_address(), Session()
    environment = os.environ | {"SHADOWHOUND_DATA_DIR": str(tmp_path), "SHADOWHOUND_LISTEN": address}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "shadowhound_cli", "serve", "logger", env=environment
    )
    session.notes(4999, 600)
    requests = (logger_pb2.AppendRequest(records=session.records[n : n + 10]) for n in range(0, 5000, 10))
    acknowledged = 0
    try:
        async with open_channel(address, Settings()) as channel:
            await asyncio.wait_for(channel.channel_ready(), 60)
            async for reply in logger_pb2_grpc.LoggerStub(channel).Append(requests):
                if (acknowledged := acknowledged + reply.acknowledged) == 1000:
                    break
            process.kill()
    finally:
        process.kill()
        await process.wait()
    async with logger(tmp_path) as stub:
        assert stored(tmp_path)[:1000] == session.records[:1000]
        await append(stub, session.records[1000:])
    assert (stored(tmp_path), verify(tmp_path / "replay")) == (session.records, [])
