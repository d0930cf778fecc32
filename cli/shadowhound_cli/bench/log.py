"""`shadowhound bench log`: the log beside SQLite, through gRPC, and as it grows."""

import asyncio
import itertools
import math
import os
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np

from shadowhound.rpc.channels import open_channel
from shadowhound.settings import Settings, load_settings
from shadowhound.trajectory import Log
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.files import BLOCK, DISK, aligned_zeros, whole_blocks
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1 import logger_pb2, logger_pb2_grpc
from shadowhound.v1.common_pb2 import DOMAIN_SYNTHETIC
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_cli.output import json_option, print_json
from shadowhound_cli.progress import progress_bar
from shadowhound_cli.stack import Stack

RECORD_BYTES = 700
MISSION_RECORDS = 600  # a minute of walking
SESSION_RECORDS = 60 * MISSION_RECORDS
# Commits at each batch size. The two larger ones fill several segments, and several of SQLite's checkpoints.
COMMITS = {1: 6000, 10: 5000, 100: 1000}
TURNS = 20
GRPC_RECORDS = 100_000
GRPC_BATCH = 100
SIZES = (100_000, 2_000_000)
REPEATS = 15

Commit = Callable[[list[Entry]], object]


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on the disk to measure. The default is the data directory.",
)
@click.option("--quick", is_flag=True, help="A twentieth of the records, to see that it runs.")
@json_option
def command(directory: Path | None, quick: bool, as_json: bool) -> None:
    """Time the trajectory log. It uses 1.6 GB in a temporary folder, and leaves the real log alone."""
    directory = directory or load_settings(Settings).data_dir
    directory.mkdir(parents=True, exist_ok=True)
    scale = 20 if quick else 1
    with (
        tempfile.TemporaryDirectory(prefix="bench-log-", dir=directory) as scratch,
        progress_bar("Measuring") as progress,
    ):
        folder, batches = Path(scratch), []
        for done, (size, commits) in enumerate(COMMITS.items()):
            progress(done, 10)
            batches.append(_side_by_side(folder / f"batch{size}", size, commits // scale))
        progress(3, 10)
        through_grpc = asyncio.run(_through_grpc(folder, GRPC_RECORDS // scale))
        progress(5, 10)
        small, large = _as_it_grows(folder, [size // scale for size in SIZES])
    report = {
        "filesystem": _filesystem(directory),
        "sqlite_version": sqlite3.sqlite_version,
        "record_bytes": RECORD_BYTES,
        "ratio_to_sqlite": statistics.geometric_mean(batch["ratio_to_sqlite"] for batch in batches),
        "batches": batches,
        "grpc": through_grpc,
        "growth": [small, large],
        "startup_ratio": large["startup_ms"] / small["startup_ms"],
        "find_mission_ratio": large["find_mission_ms"] / small["find_mission_ms"],
    }
    print_json(report) if as_json else _print(report)


def _records() -> Iterator[Record]:
    """Sessions of missions of navigation steps, each step RECORD_BYTES long. One message is reused."""
    step = Record(domain=DOMAIN_SYNTHETIC, robot_id="bench", seq_id=2**14, timestamp_ns=10**15)
    step.session_id = step.task_id = _id(0)
    step.navigation.pose.x = step.navigation.action.vx = 0.5
    step.navigation.vfh_state.histogram.extend(np.random.default_rng(0).random(144).tolist())
    step.navigation.decision.reason = "."
    for number in itertools.count():
        step.seq_id, step.timestamp_ns = number % SESSION_RECORDS + 1, 10**15 + number * 10**8
        position = number % MISSION_RECORDS
        if position == 0:
            step.session_id, step.task_id = _id(number // SESSION_RECORDS), _id(number // MISSION_RECORDS)
        if short := RECORD_BYTES - step.ByteSize():
            step.navigation.decision.reason = "." * (len(step.navigation.decision.reason) + short)
        if 0 < position < MISSION_RECORDS - 1:
            yield step
            continue
        edge = Record.FromString(step.SerializeToString())
        if position == 0:
            edge.mission.text = "." * 630
        else:
            edge.mission_result.message = "." * 630
        yield edge


def _id(number: int) -> str:
    return f"{number * 0x9E3779B97F4B % 2**48:012x}"


def _batches(size: int, count: int) -> Iterator[list[Entry]]:
    entries = map(Entry.of, _records())
    return (list(itertools.islice(entries, size)) for _ in range(count))


def _side_by_side(folder: Path, size: int, commits: int) -> dict[str, Any]:
    """The contenders take short turns with the same records, so that all meet the same disk."""
    folder.mkdir()
    batches = list(_batches(size, commits))
    with ExitStack() as stack:
        contenders: dict[str, Commit] = {
            "log": stack.enter_context(LogWriter(folder / "log")).append,
            "sqlite": stack.enter_context(_sqlite(folder / "sqlite.db")),
            "floor": stack.enter_context(_bare_file(folder / "bare", size, commits)),
        }
        seconds = dict.fromkeys(contenders, 0.0)
        turn = math.ceil(commits / TURNS)
        for start in range(0, commits, turn):
            for name, commit in contenders.items():
                began = time.perf_counter()
                for batch in batches[start : start + turn]:
                    commit(batch)
                seconds[name] += time.perf_counter() - began
    rates = {f"{name}_records_per_s": size * commits / spent for name, spent in seconds.items()}
    return {"batch": size, **rates, "ratio_to_sqlite": seconds["sqlite"] / seconds["log"]}


@contextmanager
def _sqlite(path: Path) -> Iterator[Commit]:
    """At its quickest: one column and no index, though the log also indexes and drops duplicates."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE records (data BLOB)"
        )

        def commit(batch: list[Entry]) -> None:
            with database:
                database.executemany("INSERT INTO records VALUES (?)", [(entry.data,) for entry in batch])

        yield commit


@contextmanager
def _bare_file(path: Path, size: int, commits: int) -> Iterator[Commit]:
    """One write and one sync, into a file that was filled with zeros before the clock started."""
    length = size * RECORD_BYTES
    offsets = itertools.count(0, length)
    blocks = aligned_zeros(length + BLOCK)
    blocks[:] = os.urandom(len(blocks))
    descriptor = DISK.open(path)
    DISK.bypass_cache(descriptor)
    zeros = aligned_zeros(1 << 20)
    for offset in range(0, commits * length + BLOCK, len(zeros)):
        DISK.write(descriptor, offset, zeros)
    DISK.sync(descriptor)

    def commit(_: list[Entry]) -> None:
        block, within = divmod(next(offsets), BLOCK)
        DISK.write(descriptor, block * BLOCK, blocks[: whole_blocks(within + length)])
        DISK.sync(descriptor)

    try:
        yield commit
    finally:
        DISK.close(descriptor)


async def _through_grpc(folder: Path, count: int) -> dict[str, Any]:
    """To a logger in its own process, waiting for each acknowledgement as the brainstem does."""
    sizes = [GRPC_BATCH] * (count // GRPC_BATCH) + [1] * (count // 100)
    entries = map(Entry.of, _records())
    requests = [
        logger_pb2.AppendRequest(records=[e.record() for e in itertools.islice(entries, n)]) for n in sizes
    ]
    waits: dict[int, list[float]] = {GRPC_BATCH: [], 1: []}
    with Stack.private(folder) as stack:
        stack.start("logger")
        await stack.ready()
        async with open_channel(stack.address("logger"), stack.settings) as channel:
            call = logger_pb2_grpc.LoggerStub(channel).Append()
            for request in requests:
                began = time.perf_counter()
                await call.write(request)
                await call.read()
                waits[len(request.records)].append(time.perf_counter() - began)
    stored = sum(not record.HasField("gap") for record, _ in Log(folder).records())
    if stored != sum(sizes):
        raise RuntimeError(f"the logger stored {stored} of {sum(sizes)} records")
    return {
        "records_per_s": count / sum(waits[GRPC_BATCH]),
        "batch": GRPC_BATCH,
        "ack_p50_ms": 1000 * float(np.percentile(waits[1], 50)),
        "ack_p99_ms": 1000 * float(np.percentile(waits[1], 99)),
        "ack_max_ms": 1000 * max(waits[1] + waits[GRPC_BATCH]),
    }


def _as_it_grows(folder: Path, sizes: list[int]) -> list[dict[str, Any]]:
    for size in sizes:
        with LogWriter(folder / str(size)) as writer:
            for batch in _batches(1000, size // 1000):
                writer.append(batch)
    startups: dict[int, list[float]] = {size: [] for size in sizes}
    finds: dict[int, list[float]] = {size: [] for size in sizes}
    for repeat, size in itertools.product(range(REPEATS), sizes):
        began = time.perf_counter()
        LogWriter(folder / str(size)).close()
        started = time.perf_counter()
        log = Log(folder / str(size))
        mission = log.mission(_id(size // MISSION_RECORDS * repeat // REPEATS))
        if sum(1 for _ in log.mission_records(mission)) != MISSION_RECORDS:
            raise RuntimeError(f"mission {mission.id} is incomplete")
        startups[size].append(1000 * (started - began))
        finds[size].append(1000 * (time.perf_counter() - started))
    return [
        {
            "records": size,
            "startup_ms": statistics.median(startups[size]),
            "find_mission_ms": statistics.median(finds[size]),
        }
        for size in sizes
    ]


def _filesystem(directory: Path) -> str:
    if not shutil.which("findmnt"):
        return "unknown"
    asked = ["findmnt", "--noheadings", "--output=FSTYPE", "--target", str(directory)]
    return (subprocess.run(asked, capture_output=True, text=True, check=False).stdout.split() or ["unknown"])[
        -1
    ]


def _print(report: dict[str, Any]) -> None:
    click.echo(f"Records of {RECORD_BYTES} bytes a second, on {report['filesystem']}")
    click.echo(f"{'batch':>5}{'log':>10}{'SQLite':>10}{'floor':>10}{'to SQLite':>11}")
    for batch in report["batches"]:
        rates = "".join(f"{batch[f'{name}_records_per_s']:>10,.0f}" for name in ("log", "sqlite", "floor"))
        click.echo(f"{batch['batch']:>5}{rates}{batch['ratio_to_sqlite']:>11.2f}")
    click.echo(f"{'geometric mean':>35}{report['ratio_to_sqlite']:>11.2f}\n")
    click.echo(
        "Through gRPC: {records_per_s:,.0f} records/s; one record is acknowledged in {ack_p50_ms:.1f} ms "
        "(p99 {ack_p99_ms:.1f}); the longest wait was {ack_max_ms:.1f} ms".format(**report["grpc"])
    )
    for size in report["growth"]:
        line = "With {records:,} records: start-up {startup_ms:.1f} ms, one mission {find_mission_ms:.1f} ms"
        click.echo(line.format(**size))
