"""The Logger service."""

import asyncio
import contextlib
import errno
import functools
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import grpc
import structlog

from shadowhound.errors import UserError
from shadowhound.rpc.server import listening
from shadowhound.termination import termination
from shadowhound.trajectory.entries import Screen
from shadowhound.trajectory.files import DISK, Files
from shadowhound.trajectory.segments import Damage, find_cursor
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1 import logger_pb2, logger_pb2_grpc
from shadowhound_logger import catalogue
from shadowhound_logger.settings import LoggerSettings
from shadowhound_logger.store import Store, report

SERVICE = logger_pb2.DESCRIPTOR.services_by_name["Logger"].full_name
ARCHIVED = "ARCHIVED"  # holds the cursor that a sync last confirmed
UPKEEPS_PER_SEGMENT = 60
MIN_FREE_BYTES = 200 << 20  # on a fuller disk, archived segments go whatever the setting

Context = grpc.aio.ServicerContext[Any, Any]

log = structlog.get_logger()


class Logger(logger_pb2_grpc.LoggerServicer):
    def __init__(self, settings: LoggerSettings, store: Store, files: Files) -> None:
        self._settings, self._store, self._files = settings, store, files
        self._closing: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._screen = Screen(settings.robot_id)
        self._archived = settings.data_dir / "replay" / ARCHIVED
        self._confirmed = self._archived.read_text("ascii", "replace") if self._archived.exists() else ""

    async def Append(
        self, request_iterator: AsyncIterator[logger_pb2.AppendRequest], context: Context
    ) -> AsyncIterator[logger_pb2.AppendReply]:
        while request := await self._next_request(context):
            reply = logger_pb2.AppendReply(acknowledged=len(request.records))
            entries = []
            for index, record in enumerate(request.records):
                entry, problem = self._screen.admit(record)
                entries.append(entry)
                if problem:
                    reply.refused.add(index=index, reason=problem)
            if reply.refused:
                log.warning("refused records", count=len(reply.refused), reason=reply.refused[0].reason)
            async with self._disk_errors(context):
                await self._store.append(entries)
            yield reply

    async def ListFinishedMissions(
        self, request: logger_pb2.ListFinishedMissionsRequest, context: Context
    ) -> logger_pb2.ListFinishedMissionsReply:
        async with self._disk_errors(context):
            segments = await self._store.run(LogWriter.segments)
            return await asyncio.to_thread(
                catalogue.finished_missions, segments, request.cursor, request.limit
            )

    async def ListGlimpses(
        self, request: logger_pb2.ListGlimpsesRequest, context: Context
    ) -> logger_pb2.ListGlimpsesReply:
        async with self._disk_errors(context):
            segments = await self._store.run(LogWriter.segments)
            return await asyncio.to_thread(catalogue.glimpses_after, segments, request.cursor)

    async def DescribeLog(
        self, request: logger_pb2.DescribeLogRequest, context: Context
    ) -> logger_pb2.DescribeLogReply:
        reply = logger_pb2.DescribeLogReply(robot_id=self._settings.robot_id)
        with contextlib.suppress(OSError):
            segments = await self._store.run(LogWriter.segments)
            first, offset = find_cursor(segments, self._confirmed)
            reply.size_bytes = sum(segment.summary.size for segment in segments)
            reply.unarchived_bytes = sum(segment.summary.records_end for segment in segments[first:]) - offset
        reply.problem = self._store.problem
        return reply

    async def Pull(
        self, request: logger_pb2.PullRequest, context: Context
    ) -> AsyncIterator[logger_pb2.PullReply]:
        cursor, repaired = request.cursor, set()
        async with self._disk_errors(context):
            while True:
                replies = catalogue.frames_after(await self._store.run(LogWriter.segments), cursor)
                try:
                    while reply := await asyncio.to_thread(next, replies, None):
                        cursor = reply.cursor
                        yield reply
                    return
                except (Damage, FileNotFoundError) as error:
                    name = Path(error.filename).name
                    if name in repaired:  # the segment is sound, so the cursor was between frames
                        await context.abort(grpc.StatusCode.DATA_LOSS, f"cannot read {name} from that cursor")
                    repaired.add(name)
                    if finding := await self._store.run(functools.partial(LogWriter.repair, name=name)):
                        report(finding)

    async def ConfirmArchived(
        self, request: logger_pb2.ConfirmArchivedRequest, context: Context
    ) -> logger_pb2.ConfirmArchivedReply:
        def confirm(writer: LogWriter) -> int:
            segments = writer.segments()
            if find_cursor(segments, request.cursor) <= find_cursor(segments, self._confirmed):
                return self._retain(writer)
            self._confirmed = request.cursor
            freed = self._retain(writer)  # first, since the disk may be full
            self._files.replace(self._archived, request.cursor.encode())
            return freed

        async with self._disk_errors(context):
            return logger_pb2.ConfirmArchivedReply(freed_bytes=await self._store.run(confirm))

    def end_streams(self) -> None:
        """A brainstem never ends its stream, and the server would wait for it."""
        self._closing.set_result(None)

    async def _next_request(self, context: Context) -> logger_pb2.AppendRequest | None:
        reading = asyncio.ensure_future(context.read())
        try:
            await asyncio.wait((reading, self._closing), return_when=asyncio.FIRST_COMPLETED)
            if self._closing.done():
                await context.abort(grpc.StatusCode.UNAVAILABLE, "the logger is shutting down")
            request = reading.result()
        finally:
            reading.cancel()
        return request if isinstance(request, logger_pb2.AppendRequest) else None

    async def keep_up(self) -> None:
        """Seal the open segment when it is old, and free what retention allows."""
        age_s = self._settings.budgets.log.segment_age_s
        while True:
            await asyncio.sleep(age_s / UPKEEPS_PER_SEGMENT)
            with contextlib.suppress(OSError):  # the store has reported it
                await self._store.run(self._retain)
                await self._store.run(lambda writer: writer.seal(older_than_s=age_s))

    def _retain(self, writer: LogWriter) -> int:
        segments = writer.segments()
        excess = max(
            sum(segment.summary.size for segment in segments) - self._settings.log_keep_gb * 1e9,
            MIN_FREE_BYTES - shutil.disk_usage(writer.directory).free,
        )
        count = catalogue.surplus_count(segments, self._confirmed, excess)
        writer.free(count)
        if count:
            log.info("freed archived segments", count=count, through=segments[count - 1].summary.name)
        return sum(segment.summary.size for segment in segments[:count])

    @contextlib.asynccontextmanager
    async def _disk_errors(self, context: Context) -> AsyncIterator[None]:
        try:
            yield
        except (OSError, UserError) as error:
            await context.abort(grpc.StatusCode.ABORTED, self._store.problem or str(error))


@contextlib.asynccontextmanager
async def running(settings: LoggerSettings, files: Files = DISK) -> AsyncIterator[str]:
    """Recover the log, serve it for the length of the block, and yield the address."""
    store = Store(settings.data_dir / "replay", files)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(store.close)
        try:
            await store.run(LogWriter.segments)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EIO):  # these may pass
                raise UserError(store.problem) from None
        logger = Logger(settings, store, files)
        stack.callback(asyncio.create_task(logger.keep_up()).cancel)
        services = {SERVICE: functools.partial(logger_pb2_grpc.add_LoggerServicer_to_server, logger)}
        address = settings.listen or settings.logger_address
        bound = await stack.enter_async_context(listening(address, settings, services))
        stack.callback(logger.end_streams)
        yield bound


async def serve(settings: LoggerSettings) -> None:
    stop = termination()
    async with running(settings):
        await stop.wait()
