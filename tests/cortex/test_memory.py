"""Memory through the cortex, with its real process, SQLite and chromadb."""

import asyncio
import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import grpc
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from shadowhound.errors import UserError
from shadowhound.plans import Step
from shadowhound.pretrained import sentence_embedder
from shadowhound.security.authority import Authority
from shadowhound.security.identity import Role
from shadowhound.settings import load_settings
from shadowhound.step_messages import step_message
from shadowhound.trajectory.entries import Entry as LogEntry
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1 import memory_pb2 as pb
from shadowhound.v1.common_pb2 import DOMAIN_REAL, DOMAIN_SIM, MissionResult, StepOutcome
from shadowhound.v1.deliberation_pb2_grpc import DeliberationStub
from shadowhound.v1.logger_pb2 import FinishedMission
from shadowhound.v1.memory_pb2_grpc import MemoryStub
from shadowhound.v1.trajectory_pb2 import MissionStart, Record, SessionStart
from shadowhound_cortex.memory.embedders import open_embedder
from shadowhound_cortex.memory.index import Index
from shadowhound_cortex.memory.minilm import ONNX_EXPORT, MiniLM
from shadowhound_cortex.memory.missions import mission_entry
from shadowhound_cortex.memory.store import Entry, Store
from shadowhound_cortex.settings import MINILM
from shadowhound_logger.service import running
from shadowhound_logger.settings import LoggerSettings
from tests.cortex.helpers import WALK, cortex_channel, request, settings_with
from tests.model_servers import ModelServer, calls, user_text
from tests.waiting import eventually

CHARGER = "the charger is in the study"
FACTS = [CHARGER, "Biscuit the cat is afraid of robots", "the back door sticks when it rains"]
BUDGETS = b"""
memory: {recall_timeout_s: 2, cloud_recall_timeout_s: 1, catch_up_interval_s: 0.05, retry_interval_s: 0.1}
deliberation: {probe_interval_s: 0.05}
"""


def written(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def on_disk():
    return b"".join(file.read_bytes() for file in Path("data").rglob("*") if file.is_file())


@pytest.fixture
def chat():
    with ModelServer([calls(WALK)]) as server:
        yield server


@pytest.fixture
def embeddings():
    with ModelServer() as server:
        yield server


@contextlib.asynccontextmanager
async def remembering(chat, embeddings=None, **fields):
    """Yields the memory's stub, and a function that gives the prompt for an order."""
    budgets = written("budgets.yaml", BUDGETS)
    if embeddings:
        fields |= {"use_local_embeddings": False, "embeddings_base_url": embeddings.url}
    async with cortex_channel(
        memory=True, budgets_file=budgets, openai_base_url=chat.url, **fields
    ) as channel:

        async def prompt(order):
            assert (await DeliberationStub(channel).Deliberate(request(order))).valid
            return user_text(chat.requests[-1])

        yield MemoryStub(channel), prompt


async def recalls(prompt, order, words):
    """The first prompt for the order that holds the words."""

    async def holding_them():
        text = await prompt(order)
        return text if words in text else None

    return await eventually(holding_them)


async def found(memory, query, **fields):
    return [m.text for m in (await memory.Search(pb.SearchMemoriesRequest(query=query, **fields))).memories]


def served(server, model):
    fields = {"use_local_embeddings": False, "embeddings_base_url": server.url, "embeddings_model": model}
    return open_embedder(settings_with(**fields))


def mission(order, *, success=True, at=1, domain=DOMAIN_REAL):
    step = StepOutcome(call=step_message(Step("nav.find", {"target": "red ball"})))
    result = MissionResult(success=success, message="It is under the table.", steps=[step])
    return FinishedMission(robot_id="go2", text=order, wall_time_ns=at, result=result, domain=domain)


@pytest.mark.long
async def test_facts_are_recalled_by_meaning_with_the_real_model(chat):
    async with remembering(chat) as (memory, prompt):
        assert "Memory:" not in await prompt("go to your charger")  # still loading, and not waited for
        await memory.Add(pb.AddMemoriesRequest(texts=FACTS))
        assert await found(memory, "where can the robot charge?", limit=1, min_similarity=0) == [CHARGER]
        assert await found(memory, "turn left 90 degrees") == []
        assert (await recalls(prompt, "go to your charger", CHARGER)).count("Memory:") == 1


@pytest.mark.long
def test_the_onnx_export_gives_the_original_models_vectors():
    texts = [*FACTS, "Où est le café?", "a long order " * 200]
    assert MiniLM().embed(texts) == pytest.approx(sentence_embedder(MINILM)(texts), abs=1e-4)


@pytest.mark.long
@pytest.mark.parametrize(
    ("model", "download"),
    [(ONNX_EXPORT, MiniLM), (MINILM, lambda: sentence_embedder(MINILM))],
    ids=["export", "original"],
)
async def test_once_either_form_of_the_model_is_cached_the_hub_is_not_asked(
    chat, monkeypatch, tmp_path, model, download
):
    download()
    cached = Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub" / cached.name).symlink_to(cached)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    with ModelServer() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.root)
        async with remembering(chat) as (memory, _):
            await memory.Add(pb.AddMemoriesRequest(texts=FACTS))
            assert await found(memory, "the charger") == [CHARGER]
    assert hub.headers == []


async def test_memories_outlive_a_restart_and_a_change_of_model_and_keys_stay_apart(chat, embeddings):
    keys = {"openai_api_key": "chat-key", "embeddings_api_key": "embeddings-key"}
    async with remembering(chat, embeddings, embeddings_model="old", **keys) as (memory, _):
        ids = (await memory.Add(pb.AddMemoriesRequest(texts=FACTS))).ids
        assert await found(memory, CHARGER) == [CHARGER]
        await memory.Forget(pb.ForgetMemoriesRequest(ids=ids[1:2]))
    assert (b"charger" in on_disk(), b"Biscuit" in on_disk()) == (True, False)

    restarted = remembering(chat, embeddings, embeddings_model="newer", recall_count=1, **keys)
    async with restarted as (memory, prompt):
        assert await found(memory, CHARGER, min_similarity=0.99) == [CHARGER]
        assert await found(memory, CHARGER, min_similarity=-1, limit=9) == [CHARGER, FACTS[2]]
        await recalls(prompt, "is the charger in the hall", CHARGER)
    for server, own, other in (
        (chat, "chat-key", "embeddings-key"),
        (embeddings, "embeddings-key", "chat-key"),
    ):
        assert own in str(server.headers)
        assert other not in str(server.headers)


async def test_memory_that_hangs_is_waited_for_once_and_comes_back(chat, embeddings):
    async with remembering(chat, embeddings) as (memory, prompt):
        await memory.Add(pb.AddMemoriesRequest(texts=FACTS))
        await recalls(prompt, CHARGER, "Memory:")
        released, asked, answer = threading.Event(), [], embeddings.embeddings
        embeddings.embeddings = lambda body: (asked.extend(body["input"]), released.wait(), answer(body))[-1]
        assert "Memory:" not in await prompt(f"{CHARGER} now")
        assert "Memory:" not in await prompt(f"{CHARGER} later")
        assert f"{CHARGER} later" not in asked
        released.set()
        await recalls(prompt, f"{CHARGER} later", "Memory:")


@pytest.mark.long
async def test_a_memory_process_that_dies_is_restarted_with_nothing_lost(chat, embeddings, monkeypatch):
    started, spawn = [], asyncio.create_subprocess_exec

    async def noting(*command, **options):
        started.append(await spawn(*command, **options))
        return started[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noting)
    async with remembering(chat, embeddings) as (memory, prompt):
        await memory.Add(pb.AddMemoriesRequest(texts=FACTS))
        await recalls(prompt, CHARGER, "Memory:")
        os.kill(started[0].pid, signal.SIGKILL)
        await started[0].wait()
        await recalls(prompt, CHARGER, "Memory:")
    assert [process.returncode for process in started] == [-signal.SIGKILL, 0]


async def test_without_the_extra_one_line_says_how_to_get_memory(chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    async with remembering(chat) as (memory, prompt):
        with pytest.raises(grpc.aio.AioRpcError, match="memory needs the cortex extra"):
            await memory.List(pb.ListMemoriesRequest())
        assert "Memory:" not in await prompt(CHARGER)


async def test_a_broken_store_is_reported_and_left_alone_while_planning_goes_on(chat, embeddings):
    written("data/memory/memories.sqlite", b"not a database" * 100)
    async with remembering(chat, embeddings) as (memory, prompt):
        with pytest.raises(grpc.aio.AioRpcError, match="restore it or move it away"):
            await memory.List(pb.ListMemoriesRequest())
        assert "Memory:" not in await prompt(CHARGER)
    assert on_disk() == b"not a database" * 100


@pytest.mark.parametrize("tls", [False, True])
async def test_missions_run_while_the_cortex_was_away_are_remembered(chat, embeddings, tls):
    certs = Authority(Path("certs")).issue("spark", [Role.SERVICE]).folder if tls else None
    kinds = [{"session": SessionStart(wall_time_ns=1_800_000_000 * 10**9)}]
    for number in range(120):  # more than one page
        kinds.append({"task_id": f"m{number}", "mission": MissionStart(text=f"find ball {number}")})
        kinds.append({"task_id": f"m{number}", "mission_result": mission("").result})
    about = {"domain": DOMAIN_REAL, "robot_id": "go2", "session_id": "s1"}
    with LogWriter(Path("data/replay")) as writer:
        writer.append(
            [LogEntry.of(Record(**about, seq_id=n, timestamp_ns=n, **k)) for n, k in enumerate(kinds, 1)]
        )

    async with (
        running(load_settings(LoggerSettings, None, listen="127.0.0.1:0", certs_dir=certs)) as logger,
        remembering(chat, embeddings, logger_address=logger, certs_dir=certs) as (memory, prompt),
    ):
        await recalls(prompt, "find ball 119: is the red ball under the table", "ball 119', succeeded")
        assert (await memory.List(pb.ListMemoriesRequest(limit=1))).total == 120


def test_an_order_keeps_its_newest_success_and_failure_and_simulation_is_kept_apart(tmp_path):
    store = Store(tmp_path)
    missions = [mission("Find the ball", at=5), mission("find the  ball", at=2)]
    missions += [mission("find the ball", success=False, at=3), mission("find the ball", domain=DOMAIN_SIM)]
    store.add(map(mission_entry, missions))
    ending = "It is under the table. Steps: nav.find(target='red ball')"
    assert [memory.text for memory in store.newest(9, 0)] == [
        f"An earlier order, 'Find the ball', succeeded. {ending}",
        f"An earlier order, 'find the ball', failed. {ending}",
        f"An earlier order, 'find the ball', succeeded in simulation. {ending}",
    ]


def test_reading_the_log_again_does_not_bring_back_what_was_forgotten(tmp_path):
    store, entry = Store(tmp_path), mission_entry(mission("find the ball"))
    store.add([entry])
    store.forget([entry.id])
    store.add([entry])
    assert store.count() == 0
    store.add([mission_entry(mission("find the ball", at=2))])
    assert store.count() == 1


def test_a_store_has_one_owner(tmp_path):
    first = Store(tmp_path)
    first.add([Entry("fact", "a", "a", "a", 1)])
    with pytest.raises(UserError, match="other cortex"):
        Store(tmp_path)
    first.close()
    assert Store(tmp_path).count() == 1


def test_a_store_from_a_newer_version_is_refused(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "memories.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="format 2"):
        Store(tmp_path)


def test_the_index_knows_what_it_lacks_and_another_model_empties_it(tmp_path, embeddings):
    texts = {"a": "one", "b": "two", "c": "three"}
    index = Index(tmp_path, served(embeddings, "old"))
    index.put(texts, index.embed(list(texts.values())))
    reopened = Index(tmp_path, served(embeddings, "old"))
    assert reopened.differences({"a": "one", "b": "2", "d": "4"}) == set("bcd")
    assert Index(tmp_path, served(embeddings, "newer")).differences(texts) == set("abc")


def test_onnx_runtime_is_kept_from_reporting_to_its_maker(monkeypatch):
    """Its Privacy.md names the variable, which must be set before it is imported."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    check = "import os, shadowhound; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", check]) == b"1\n"


def test_a_damaged_index_is_rebuilt(tmp_path, embeddings):
    written("index/chroma.sqlite3", b"not a database" * 100)
    assert Index(tmp_path / "index", served(embeddings, "m")).differences({"a": "one"}) == {"a"}


def test_a_chat_server_that_reports_its_error_with_status_200_gives_no_vectors(embeddings):
    embeddings.embeddings = lambda _: {"error": {"message": "The model does not support Embeddings API"}}
    with pytest.raises(UserError, match="sent no embeddings"):
        served(embeddings, "m")(["text"])
