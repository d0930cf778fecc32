"""From glimpses in the log to `Memory/Search`. tests/perception searches views with the real SigLIP."""

import math
from pathlib import Path

import pytest

from shadowhound.v1 import memory_pb2 as pb
from shadowhound.v1.logger_pb2 import ListGlimpsesRequest, LoggedGlimpse
from shadowhound.v1.memory_pb2_grpc import MemoryStub
from shadowhound_cortex.memory import sights
from shadowhound_logger import catalogue
from tests.cortex.helpers import cortex_channel
from tests.logger.serving import append, logger
from tests.model_servers import ModelServer
from tests.trajectory.records import NOON_NS, Session
from tests.waiting import eventually


def glimpse(label, x, y=0.0):
    return {"detections": [{"label": label, "position": {"x": x, "y": y}}]}


def logged(label, x, at=1):
    return LoggedGlimpse(robot_id="go2", session_id="s", wall_time_ns=at, glimpse=glimpse(label, x))


@pytest.fixture
def seen():
    yield (opened := sights.Sights(Path("memory"), "siglip"))
    opened.close()


def places(seen, query):
    return [round(found.position.x, 1) for found in seen.objects(query, 10)]


async def test_a_search_says_where_and_when_a_thing_was_seen_until_it_is_forgotten(tmp_path):
    session = Session()
    session.add(glimpse=glimpse("red ball", 3.9, -0.5))
    session.add(glimpse=glimpse("blue ball", 1))
    (tmp_path / "budgets.yaml").write_text("memory: {catch_up_interval_s: 0.05}")
    with ModelServer() as embeddings:
        async with (
            logger(tmp_path / "robot") as log,
            cortex_channel(
                memory=True,
                logger_address=log.address,
                budgets_file=tmp_path / "budgets.yaml",
                use_local_embeddings=False,
                embeddings_base_url=embeddings.url,
            ) as channel,
        ):
            memory = MemoryStub(channel)
            await append(log, session.records)

            async def search(**fields):
                return await memory.Search(pb.SearchMemoriesRequest(query="red ball", **fields))

            async def sights_found():
                return (await search(sights=True)).sights

            (found,) = await eventually(sights_found)
            assert found.text == "Saw the red ball at (3.9, -0.5) in simulation."
            assert found.wall_time_ns == NOON_NS + 10**8
            assert await search(min_similarity=-1) == pb.SearchMemoriesReply()  # as a plan asks
            assert (await memory.Forget(pb.ForgetMemoriesRequest(ids=[found.id]))).forgotten == 1
            assert not await sights_found()
            assert (await memory.Forget(pb.ForgetMemoriesRequest(everything=True))).forgotten == 1


async def test_the_logger_gives_each_glimpse_once_a_stretch_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_REPLY_BYTES", 1)
    session = Session()
    for x in range(5):
        session.add(glimpse=glimpse("ball", x))
        session.notes(2, size=100_000)
    async with logger(tmp_path) as log:
        await append(log, session.records)
        replies = [await log.ListGlimpses(ListGlimpsesRequest())]
        while replies[-1].more:
            replies.append(await log.ListGlimpses(ListGlimpsesRequest(cursor=replies[-1].cursor)))
        assert not (await log.ListGlimpses(ListGlimpsesRequest(cursor=replies[-1].cursor))).glimpses
    assert len(replies) > 2
    glimpses = [logged.glimpse for reply in replies for logged in reply.glimpses]
    assert [glimpse.detections[0].position.x for glimpse in glimpses] == list(range(5))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Red Balls", [1]),
        ("ball", [2, 1]),
        ("where did you see my ball?", [2, 1]),
        ("red ball in the kitchen", [1]),
        ("green ball", []),
        ("red", []),
        ("' OR 1 --", []),
    ],
)
def test_objects_are_found_by_name_newest_first(seen, query, expected):
    seen.add([logged("red ball", 1, at=1), logged("blue ball", 2, at=2), logged("red box", 3)])
    assert places(seen, query) == expected


def test_a_thing_that_stays_put_is_kept_once_and_one_at_no_place_not_at_all(seen):
    seen.add([logged("ball", 1.0, at=1), logged("ball", 1.2, at=2), logged("ball", math.nan)])
    assert places(seen, "ball") == [1.2]


def test_reading_the_log_again_does_not_bring_back_what_was_forgotten(seen):
    seen.add([logged("teddy", 1)])
    seen.forget(seen.ids())
    seen.add([logged("teddy", 1)])
    assert places(seen, "teddy") == []
    assert b"teddy" not in Path("memory/sights.sqlite").read_bytes()


def test_only_the_newest_are_kept(seen, monkeypatch):
    monkeypatch.setattr(sights, "MAX_KEPT", 3)
    seen.add([logged("ball", x, at=x) for x in range(6)])
    assert places(seen, "ball") == [5, 4, 3]


def test_another_models_views_are_not_searched_and_that_model_is_not_loaded(seen):
    view = LoggedGlimpse(glimpse={"camera_embedding": bytes(16), "embedding_model": "someone/else"})
    seen.add([view])
    assert len(seen.ids()) == 1
    assert seen.views("ball", 4, -1) == []
