"""How commands.py and console.py time things. Every figure is a median of wall-clock times."""

import asyncio
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from shadowhound_cli.stack import free_address

BARE_SERVERS = str(Path(__file__).with_name("bare_servers.py"))
PAUSE_S = 0.025  # between calls, to stay under the rate limits


def in_ms(seconds):
    return round(1000 * statistics.median(seconds), 1)


async def call_ms(call, count=20):
    seconds = []
    for _ in range(count):
        await asyncio.sleep(PAUSE_S)
        began = time.perf_counter()
        await call()
        seconds.append(time.perf_counter() - began)
    return in_ms(seconds)


def process_ms(command, environment=None, count=3):
    seconds = []
    for _ in range(count):
        began = time.perf_counter()
        subprocess.run(
            command, env=environment, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL, check=True
        )
        seconds.append(time.perf_counter() - began)
    return round(in_ms(seconds))


@contextlib.contextmanager
def until_ready(command, environment=None):
    """Runs a program that prints "ready". Yields its process, and the seconds that that took."""
    began = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            if process.stdout.readline() != b"ready\n":
                raise RuntimeError(f"{command} did not start")
            yield psutil.Process(process.pid), time.perf_counter() - began
        finally:
            process.terminate()


@contextlib.contextmanager
def bare_server(kind):
    """Yields its address, and the seconds that it took to start."""
    address = free_address()
    with until_ready([sys.executable, BARE_SERVERS, kind, address]) as (_, seconds):
        yield address, seconds


def megabytes(service):
    """With its children. RSS counts a shared library once for each process, and PSS divides it among them."""
    family = [process.memory_full_info() for process in (service, *service.children(recursive=True))]
    return {kind: sum(getattr(memory, kind) for memory in family) // 10**6 for kind in ("rss", "pss")}


def report(measure):
    """Prints what `measure` returns when it is given a scratch folder."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' commands do not compile their source each time
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        figures = asyncio.run(measure(Path(scratch)))
    run = {"took_s": round(time.perf_counter() - began), "load_average": round(psutil.getloadavg()[0], 1)}
    print(json.dumps(figures | run, indent=1))
