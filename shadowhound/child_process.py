"""Running a part of a service in a process of its own, with a pipe to it. Its end is in pipes.py."""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

import msgspec

BACKGROUND_NICENESS = 10


class Child(NamedTuple):
    process: asyncio.subprocess.Process
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


@contextlib.asynccontextmanager
async def child_process(
    module: str, setup: msgspec.Struct, *, background: bool = False, environment: Mapping[str, str] = {}
) -> AsyncIterator[Child]:
    """Run `module` for the length of the block. It has ended, if need be by SIGKILL, when the block has.

    `setup` is plain data, which spares the child the time and memory that settings take to import.
    A `background` child yields the processor to its parent, and must ignore Ctrl-C itself.
    """
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)
    with contextlib.closing(writer):
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", module, str(theirs.fileno()), msgspec.json.encode(setup)),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", **environment},
                # A session of its own keeps Ctrl-C from it. But Linux may share the processor out by
                # session, and niceness then counts only within one.
                start_new_session=not background,
            )
        try:
            if background:
                with contextlib.suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PROCESS, process.pid, max(BACKGROUND_NICENESS, os.nice(0)))
            yield Child(process, reader, writer)
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()
