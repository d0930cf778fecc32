"""The log behind an event loop: one thread writes, and whatever queued meanwhile shares its next sync."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

import structlog

from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.files import Files, describe_failure
from shadowhound.trajectory.findings import Finding
from shadowhound.trajectory.writer import LogWriter

Result = TypeVar("Result")

log = structlog.get_logger()


def report(finding: Finding) -> None:
    (log.error if finding.lost else log.warning)("recovered", detail=str(finding), lost=finding.lost_count)


class Store:
    def __init__(self, directory: Path, files: Files) -> None:
        self.problem = ""  # why records cannot be written
        self._directory, self._files = directory, files
        self._writer: LogWriter | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="log-writer")
        self._queue: SimpleQueue[tuple[list[Entry], Future[None]]] = SimpleQueue()

    async def append(self, entries: list[Entry]) -> None:
        """Return once they are on the disk, or raise OSError."""
        done: Future[None] = Future()
        self._queue.put((entries, done))
        self._thread.submit(self._commit)
        await asyncio.wrap_future(done)

    async def run(self, job: Callable[[LogWriter], Result]) -> Result:
        """Use the writer, between commits."""
        return await asyncio.wrap_future(self._thread.submit(self._attempt, job))

    async def close(self) -> None:
        try:
            await asyncio.wrap_future(self._thread.submit(self._close))
        except OSError as error:
            log.error("cannot seal the log; the next start will", problem=str(error))
        self._thread.shutdown()

    def _close(self) -> None:
        if self._writer:
            self._writer.close()

    def _commit(self) -> None:
        waiting = [self._queue.get() for _ in range(self._queue.qsize())]
        waiting = [(entries, done) for entries, done in waiting if done.set_running_or_notify_cancel()]
        if not waiting:
            return
        try:
            stored = self._attempt(lambda writer: writer.append(e for entries, _ in waiting for e in entries))
        except Exception as error:
            for _, done in waiting:
                done.set_exception(error)
            return
        if stored and self.problem:
            log.info("writing again")
            self.problem = ""
        for _, done in waiting:
            done.set_result(None)
        if self._writer and self._queue.empty():
            self._writer.settle()

    def _attempt(self, job: Callable[[LogWriter], Result]) -> Result:
        try:
            if self._writer is None:  # a disk too full to recover on is tried again each time
                self._writer = LogWriter(self._directory, self._files)
                self.problem = ""
                for finding in self._writer.findings:
                    report(finding)
            return job(self._writer)
        except OSError as error:
            problem = describe_failure(error, self._directory)
            if problem != self.problem:
                log.error("disk failed", problem=problem)
            self.problem = problem
            raise
