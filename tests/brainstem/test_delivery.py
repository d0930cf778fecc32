import asyncio
import contextlib
import shutil
from random import Random

import pytest

from shadowhound.errors import UserError
from shadowhound.settings import Settings
from shadowhound_brainstem.delivery import Delivery
from shadowhound_cli.stack import free_address
from tests.logger.serving import logger, quick_budgets
from tests.trajectory.records import Faulty, Session, Unsynced, covered, flip, segment_paths, stored
from tests.waiting import eventually


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, logger_address=free_address(), **quick_budgets(tmp_path))


def serving(settings, files=None):
    return logger(settings.data_dir, files, settings.logger_address)


def submit(delivery, records):
    for record in records:
        delivery.submit(record)


async def drained(delivery):
    await eventually(lambda: delivery.status().connected and not delivery.status().pending)


async def spooled(settings, records):
    await eventually(lambda: stored(settings.data_dir / "spool")[-1:] == records[-1:])


async def test_records_reach_the_logger_by_the_time_the_block_ends(settings):
    session = Session()
    async with serving(settings), Delivery(settings) as delivery:
        await drained(delivery)
        session.mission("m1")
        submit(delivery, session.records)
    assert stored(settings.data_dir) + stored(settings.data_dir / "spool") == session.records


async def test_records_wait_on_the_disk_while_the_logger_is_away(settings):
    session = Session()
    session.notes(2000, 400)
    async with Delivery(settings, files=Unsynced()) as delivery:
        submit(delivery, session.records)
        await spooled(settings, session.records)
        await eventually(lambda: delivery.status().pending == 2001)
        assert not delivery.status().connected
        assert "cannot be reached" in delivery.status().problem
        async with serving(settings):
            submit(delivery, session.notes(10))
            await drained(delivery)
            await eventually(lambda: not segment_paths(settings.data_dir / "spool"))
            assert delivery.status().problem == ""
        await eventually(lambda: not delivery.status().connected)
    assert stored(settings.data_dir) == session.records


async def test_a_stalled_logger_holds_nothing_up(settings):
    disk, session = Faulty(), Session()
    async with serving(settings, disk), Delivery(settings) as delivery:
        await drained(delivery)
        disk.flowing.clear()
        try:
            session.notes(20)
            submit(delivery, session.records)
            await spooled(settings, session.records)
            await eventually(lambda: "has not answered" in delivery.status().problem)
        finally:
            disk.flowing.set()
        await drained(delivery)
    assert stored(settings.data_dir) == session.records


async def test_the_loggers_full_disk_shows_in_the_status(settings):
    disk, session = Faulty(), Session()
    async with serving(settings, disk), Delivery(settings) as delivery:
        disk.full = True
        submit(delivery, session.records)
        await eventually(lambda: "No space left" in delivery.status().problem)
        disk.full = False
        await drained(delivery)
    assert stored(settings.data_dir) == session.records


async def test_an_earlier_sessions_spool_goes_first_even_if_some_of_it_went_before(settings):
    earlier, later = Session("earlier"), Session("later")
    earlier.notes(5)
    async with Delivery(settings) as delivery:
        submit(delivery, earlier.records)
    spool = settings.data_dir / "spool"
    shutil.copytree(spool, settings.data_dir / "copy")
    for _ in range(2):
        async with serving(settings), Delivery(settings) as delivery:
            submit(delivery, later.records)
            await drained(delivery)
        shutil.copytree(settings.data_dir / "copy", spool, dirs_exist_ok=True)
    assert stored(settings.data_dir) == earlier.records + later.records


@pytest.mark.parametrize("seed", range(3))
async def test_each_record_arrives_once_and_in_order_across_restarts_of_either(settings, seed):
    random, sent = Random(seed), []
    async with contextlib.AsyncExitStack() as logger_up:
        for start in range(3):
            session = Session(f"s{start}")
            async with Delivery(settings, files=Unsynced()) as delivery:
                submit(delivery, session.records)
                for _ in range(15):
                    submit(delivery, session.notes(random.randrange(200), 500))
                    if random.random() < 0.3:
                        await logger_up.aclose()
                        if random.random() < 0.7:
                            await logger_up.enter_async_context(serving(settings))
                    await asyncio.sleep(random.choice([0, 0.002, 0.03]))
            sent += session.records
    async with serving(settings), Delivery(settings) as delivery:
        await drained(delivery)
    assert stored(settings.data_dir) == sent


async def test_an_invalid_record_is_counted_and_blocks_nothing(settings):
    session = Session()
    session.add(note={}, outcome_score=7), session.add(note={}, image_jpeg=bytes(9 << 20)), session.notes(1)
    async with serving(settings), Delivery(settings) as delivery:
        submit(delivery, session.records)
        await drained(delivery)
        assert delivery.status().dropped == 2
    assert [r.gap.reason.partition(":")[0] for r in stored(settings.data_dir)] == [
        "",
        "outcome_score",
        "image_jpeg",
        "",
    ]


async def test_a_full_spool_drops_navigation_first_and_accounts_for_all_it_drops(settings):
    session, limit = Session(), 200_000
    async with Delivery(settings, files=Unsynced(), spool_limit_bytes=limit) as delivery:
        submit(delivery, session.records)
        await spooled(settings, session.records)
        for number in range(10):
            submit(delivery, session.mission(f"m{number}", steps=50))
            await spooled(settings, session.records)
        dropped = delivery.status().dropped
    assert sum(path.stat().st_size for path in segment_paths(settings.data_dir / "spool")) < 1.05 * limit
    async with serving(settings), Delivery(settings) as delivery:
        await drained(delivery)
    found = stored(settings.data_dir)
    assert covered(found) == covered(session.records)
    assert sum(r.gap.count for r in found) == dropped > 200
    assert all("spool reached its limit" in r.gap.reason for r in found if r.HasField("gap"))
    assert all(record in found for record in session.records if not record.HasField("navigation"))


async def test_with_no_logger_and_no_disk_memory_is_bounded_and_the_loss_is_recorded(settings):
    disk, session = Faulty(), Session()
    disk.full = True
    async with Delivery(settings, files=disk, memory_limit_bytes=50_000) as delivery:
        session.notes(3000)
        submit(delivery, session.records)
        await eventually(lambda: "No space left" in delivery.status().problem)
        assert delivery.status().pending < 500
        async with serving(settings):
            await drained(delivery)
    assert covered(stored(settings.data_dir)) == covered(session.records)
    assert stored(settings.data_dir)[-1].gap.count == delivery.status().dropped


async def test_damage_in_the_spool_costs_one_record(settings):
    session = Session()
    session.notes(200)  # enough to put the damage outside the last block, which each write renews
    async with Delivery(settings) as delivery:
        submit(delivery, session.records)
        await spooled(settings, session.records)
        (path,) = segment_paths(settings.data_dir / "spool")
        flip(path, path.read_bytes().index(session.records[7].SerializeToString()) + 30)
        async with serving(settings):
            await drained(delivery)
    assert [r.seq_id for r in stored(settings.data_dir) if r not in session.records] == [8]
    assert covered(stored(settings.data_dir)) == covered(session.records)


async def test_two_brainstems_cannot_share_a_spool(settings):
    async with Delivery(settings):
        with pytest.raises(UserError, match="another process is writing"):
            await Delivery(settings).__aenter__()


async def test_records_on_their_way_into_the_spool_count_once_against_its_limit(settings):
    disk, session = Faulty(), Session()
    async with Delivery(settings, files=disk, spool_limit_bytes=100_000) as delivery:
        disk.flowing.clear()
        session.notes(1, 60_000)
        submit(delivery, session.records)
        await eventually(lambda: list((settings.data_dir / "spool/segments").iterdir()))
        disk.flowing.set()
        delivery._thread.submit(int).result()  # the spool has them, and the loop has yet to hear of it
        submit(delivery, session.notes(1))
        assert delivery.status().dropped == 0
