"""Getting each record to the logger once and in order, without ever making the brainstem wait.

Records go straight from memory while the logger keeps up. Otherwise they go to the spool, and
memory is used again only once the spool is empty.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import grpc
import structlog
import tenacity

from shadowhound.rpc.channels import open_channel, reconnecting
from shadowhound.settings import Settings
from shadowhound.trajectory.entries import Entry, Screen
from shadowhound.trajectory.files import DISK, Files, describe_failure
from shadowhound.v1 import brainstem_pb2, logger_pb2, logger_pb2_grpc
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_brainstem.backlog import Backlog
from shadowhound_brainstem.spool import Spool

SPOOL_LIMIT_BYTES = 1 << 30
MEMORY_LIMIT_BYTES = 32 << 20
NAVIGATION_SHARE = 0.9  # of either limit; the rest is kept for the records that tell a mission's story

Result = TypeVar("Result")

log = structlog.get_logger()


class Delivery:
    def __init__(
        self,
        settings: Settings,
        *,
        files: Files = DISK,
        spool_limit_bytes: int = SPOOL_LIMIT_BYTES,
        memory_limit_bytes: int = MEMORY_LIMIT_BYTES,
    ) -> None:
        self._settings, self._files = settings, files
        self._spool_limit, self._memory_limit = spool_limit_bytes, memory_limit_bytes
        self._screen = Screen(settings.robot_id)
        self._backlog = Backlog()
        self._dropped = 0
        self._spool: Spool | None = None
        self._spool_bytes = 0  # as of its last finished job, so that a batch on its way there counts once
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="spool")
        self._connected = False
        self._logger_problem = self._spool_problem = ""
        self._to_send, self._to_spool, self._drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def __aenter__(self) -> "Delivery":
        with contextlib.suppress(OSError):  # a bad disk is reported, and does not stop the robot
            await self._on_spool(lambda _: None)
        self._channel = open_channel(self._settings.logger_address, self._settings)
        self._tasks = [asyncio.create_task(self._keep_sending()), asyncio.create_task(self._keep_spooling())]
        return self

    async def __aexit__(self, *_: object) -> None:
        grace_s = self._settings.budgets.rpc.shutdown_grace_s
        if self.status().pending and not self._logger_problem:
            self._drained.clear()
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._drained.wait(), grace_s / 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self._channel.close()
        with contextlib.suppress(OSError, asyncio.TimeoutError):
            await asyncio.wait_for(self._close_spool(), grace_s)
        if self._backlog:
            log.error("records are lost", count=len(self._backlog), problem=self.status().problem)
        self._thread.shutdown(wait=False)

    def submit(self, record: Record) -> None:
        entry, problem = self._screen.admit(record)
        if problem:
            log.error("refused a record", seq=record.seq_id, reason=problem)
            self._dropped += 1
            self._backlog.add(entry, time.monotonic())  # the gap that stands in for it
        elif limit := self._limit_reached(entry):
            self._dropped += 1
            self._backlog.add_gap(entry, limit, time.monotonic())
        else:
            self._backlog.add(entry, time.monotonic())
        self._to_send.set()
        self._to_spool.set()

    def status(self) -> brainstem_pb2.LogStatus:
        return brainstem_pb2.LogStatus(
            connected=self._connected,
            pending=len(self._backlog) + self._spooled,
            dropped=self._dropped,
            problem="; ".join(filter(None, (self._logger_problem, self._spool_problem))),
        )

    @property
    def _spooled(self) -> int:
        return self._spool.waiting if self._spool else 0

    def _limit_reached(self, entry: Entry) -> str:
        share = NAVIGATION_SHARE if entry.kind == "navigation" else 1
        size = self._backlog.size + len(entry.data)
        if self._spooled and self._spool_bytes + size > share * self._spool_limit:
            return f"the spool reached its limit of {self._spool_limit} bytes"
        if size > share * self._memory_limit:
            return (
                f"neither the logger nor the spool took records, and {self._memory_limit} bytes were waiting"
            )
        return ""

    async def _keep_sending(self) -> None:
        stub = logger_pb2_grpc.LoggerStub(self._channel)
        async for attempt in tenacity.AsyncRetrying(**reconnecting(self._settings)):
            with attempt:
                call = stub.Append()
                try:
                    await self._send(call, [])  # so that status knows of the logger before any record
                    while True:
                        await self._send_next(call)
                except grpc.aio.AioRpcError as error:
                    self._note_logger(_describe(error, self._settings.logger_address))
                    raise
                finally:
                    call.cancel()

    async def _send_next(self, call: "_Call") -> None:
        self._to_send.clear()
        if self._spooled or (self._spool and self._spool.size) or (self._spool_problem and not self._backlog):
            try:
                if records := await self._on_spool(Spool.offer):
                    await self._send(call, records)
                    await self._on_spool(lambda spool: spool.delivered(len(records)))
                return
            except OSError:
                if self._spooled:  # newer records must not overtake these
                    await asyncio.sleep(self._settings.budgets.rpc.reconnect_s)
                    return
        if batch := self._backlog.oldest():
            await self._send(call, [entry.record() for entry in batch])
            self._backlog.release(batch)
            return
        self._drained.set()
        await self._idle()
        if not self._backlog:  # an empty request finds out whether the logger has gone
            await self._send(call, [])

    async def _idle(self) -> None:
        # Not wait_for, which can swallow a cancellation before Python 3.12.
        alarm = asyncio.get_running_loop().call_later(
            self._settings.budgets.log.ack_timeout_s, self._to_send.set
        )
        try:
            await self._to_send.wait()
        finally:
            alarm.cancel()

    async def _send(self, call: "_Call", records: list[Record]) -> None:
        timeout_s = self._settings.budgets.log.ack_timeout_s
        late = f"the logger has not answered for {timeout_s:g} s"
        watch = asyncio.get_running_loop().call_later(timeout_s, self._note_logger, late)
        try:
            with contextlib.suppress(asyncio.InvalidStateError, grpc.RpcError):  # the read says why it ended
                await call.write(logger_pb2.AppendRequest(records=records))
            reply = await call.read()
        finally:
            watch.cancel()
        if not isinstance(reply, logger_pb2.AppendReply):
            empty = grpc.aio.Metadata()
            raise grpc.aio.AioRpcError(grpc.StatusCode.ABORTED, empty, empty, "it ended the stream")
        self._dropped += len(reply.refused)
        if records or not self.status().pending:
            self._note_logger("")

    def _note_logger(self, problem: str) -> None:
        if problem and problem != self._logger_problem:
            log.warning("spooling records", problem=problem)
        elif self._logger_problem and not problem:
            log.info("the logger is back")
        self._logger_problem, self._connected = problem, not problem

    async def _keep_spooling(self) -> None:
        budgets = self._settings.budgets.log
        while True:
            await self._to_spool.wait()
            await asyncio.sleep(budgets.spool_flush_s)
            if not self._backlog:
                self._to_spool.clear()
            elif (
                self._logger_problem
                or self._spooled
                or self._backlog.longest_wait(time.monotonic()) > budgets.ack_timeout_s
            ):
                with contextlib.suppress(OSError):
                    await self._spool_backlog()

    async def _spool_backlog(self, *, closing: bool = False) -> None:
        # A gap that is still growing would fill the spool with its pieces.
        while batch := self._backlog.oldest(growing_gap=closing):
            await self._on_spool(functools.partial(Spool.add, entries=batch))
            self._backlog.release(batch)
            self._to_send.set()

    async def _close_spool(self) -> None:
        try:
            await self._spool_backlog(closing=True)
        finally:
            if self._spool:
                await self._on_spool(Spool.close)

    async def _on_spool(self, job: Callable[[Spool], Result]) -> Result:
        directory = self._settings.data_dir / "spool"

        def work() -> Result:
            self._spool = self._spool or Spool(directory, self._files, self._spool_limit)
            return job(self._spool)

        try:
            result = await asyncio.wrap_future(self._thread.submit(work))
        except OSError as error:
            problem = describe_failure(error, directory)
            if problem != self._spool_problem:
                log.error("the spool failed", problem=problem)
            self._spool_problem = problem
            raise
        self._spool_problem, self._spool_bytes = "", self._spool.size if self._spool else 0
        return result


_Call = grpc.aio.StreamStreamCall[logger_pb2.AppendRequest, logger_pb2.AppendReply]


def _describe(error: grpc.aio.AioRpcError, address: str) -> str:
    if error.code() == grpc.StatusCode.UNAVAILABLE:
        return f"the logger at {address} cannot be reached"
    return f"the logger failed: {error.details()}"
