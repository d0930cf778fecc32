"""Copying a robot's log into archive/<robot>/.

The archive is a log like any other, so it takes each record once however often it is sent. That
makes every step safe to repeat: the cursor only saves work.
"""

import errno
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import grpc
import msgspec
import tenacity

from shadowhound.errors import UserError
from shadowhound.rpc.channels import open_blocking_channel, reconnecting
from shadowhound.settings import Settings
from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Entry, is_name, read_entry
from shadowhound.trajectory.files import DISK, DirectoryInUse, Files, read_uncached
from shadowhound.trajectory.index import is_mended
from shadowhound.trajectory.manifest import age_order
from shadowhound.trajectory.progress import Progress, unwatched
from shadowhound.trajectory.reader import Logged
from shadowhound.trajectory.segments import Segment
from shadowhound.trajectory.writer import SEGMENT_BYTES, LogWriter
from shadowhound.v1 import logger_pb2, logger_pb2_grpc

STATE = "SYNC.json"
ATTEMPTS_WITHOUT_PROGRESS = 5
PULL_TIMEOUTS = 6  # one call of Pull may last this many times as long as a short call


class _State(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1  # any other is ignored, which costs only a longer sync
    cursor: str = ""  # in the robot's log: everything before it is in the archive, and has been read back
    through: str = ""  # the archive's newest segment when that was so


@dataclass
class Synced:
    robot: str
    records: int = 0  # new to the archive
    missing: int = 0  # records that the gaps among them stand in for
    received_bytes: int = 0
    freed_bytes: int = 0  # on the robot
    recovered: list[str] = field(default_factory=list)  # what was wrong with the archive


class Corrupted(Exception):
    """What arrived cannot be trusted."""


def sync(address: str, settings: Settings, progress: Progress = unwatched, files: Files = DISK) -> Synced:
    """Bring one robot's archive up to date, and then let its logger free what has been verified."""
    with open_blocking_channel(address, settings) as channel:
        try:
            return _sync(logger_pb2_grpc.LoggerStub(channel), settings, progress, files)
        except grpc.RpcError as error:
            away = error.code() == grpc.StatusCode.UNAVAILABLE
            why = "cannot be reached" if away else f"failed: {error.details()!r}"
            raise UserError(f"the logger at {address} {why}") from None
        except Corrupted as error:
            raise UserError(f"the logger at {address} {error}") from None


def _sync(stub: logger_pb2_grpc.LoggerStub, settings: Settings, progress: Progress, files: Files) -> Synced:
    timeout_s = settings.budgets.rpc.call_timeout_s
    robot = _retrying(settings)(stub.DescribeLog, logger_pb2.DescribeLogRequest(), timeout_s).robot_id
    if not is_name(robot):
        raise Corrupted("gives a robot id that is not a plain name")
    with _writer(settings.data_dir / "archive" / robot, files, settings) as writer:
        archive = _Archive(writer, files, synced := Synced(robot))
        try:
            for attempt in _retrying(settings, lambda: synced.received_bytes):
                # The deadline catches a stalled logger. A long transfer just carries on in the next call.
                request = logger_pb2.PullRequest(cursor=archive.cursor)
                with attempt:
                    for reply in stub.Pull(request, PULL_TIMEOUTS * timeout_s):
                        archive.store(reply)
                        progress(synced.received_bytes, synced.received_bytes + reply.remaining_bytes)
        finally:
            archive.checkpoint()
    confirmation = logger_pb2.ConfirmArchivedRequest(cursor=archive.cursor)
    synced.freed_bytes = _retrying(settings)(stub.ConfirmArchived, confirmation, timeout_s).freed_bytes
    return synced


class _Archive:
    def __init__(self, writer: LogWriter, files: Files, synced: Synced) -> None:
        self._writer, self._files, self._synced = writer, files, synced
        synced.recovered = [str(finding) for finding in writer.findings if finding.lost]
        self._state_file = writer.directory / STATE
        try:
            self._state = msgspec.json.decode(self._state_file.read_bytes(), type=_State)
            belongs = self._state.through in ("", *(segment.summary.name for segment in writer.segments()))
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            belongs = False
        if not belongs:
            self._save("")
        self._withdraw_unsound()  # whatever an interrupted sync left
        self.cursor = self._state.cursor

    def store(self, reply: logger_pb2.PullReply) -> None:
        entries = _entries(reply)
        for clock in reply.clocks:
            self._writer.clocks[clock.robot_id, clock.session_id] = clock.offset_ns
        stored = self._writer.append(entries)
        self.cursor = reply.cursor
        self._synced.records += len(stored)
        self._synced.missing += sum(entry.last - entry.first + 1 for entry in stored if entry.kind == "gap")
        self._synced.received_bytes += len(reply.frames)
        if self._writer.unsealed_bytes >= SEGMENT_BYTES:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Read back what has been written since the last one, and remember the place."""
        if self.cursor != self._state.cursor:
            self._writer.seal()
            if self._withdraw_unsound():
                self.cursor = self._state.cursor
                raise OSError(errno.EIO, "does not read back as it was written", self._writer.directory)
            self._save(self.cursor)

    def _withdraw_unsound(self) -> bool:
        """The robot still has what is not yet confirmed, so a gap in that part must not stand."""
        verified = age_order(self._state.through)
        recent = [s for s in self._writer.segments() if age_order(s.summary.name) > verified]
        if unsound := list(itertools.dropwhile(_is_sound, recent)):
            self._writer.set_aside(len(unsound))
        return bool(unsound)

    def _save(self, cursor: str) -> None:
        segments = self._writer.segments()
        state = _State(cursor=cursor, through=segments[-1].summary.name if segments else "")
        self._files.replace(self._state_file, msgspec.json.encode(state))
        self._state = state


def _is_sound(segment: Segment) -> bool:
    id, checksum = segment.summary.id, segment.summary.sha256
    return not is_mended(id) and hashlib.sha256(read_uncached(segment.path)).hexdigest() == checksum


def pulled_records(reply: logger_pb2.PullReply) -> list[Logged]:
    """What a reply to Pull holds, or `Corrupted`."""
    clocks = {(clock.robot_id, clock.session_id): clock.offset_ns for clock in reply.clocks}
    return [
        Logged(entry.record(), entry.timestamp_ns + clocks.get(entry.session, 0)) for entry in _entries(reply)
    ]


def _entries(reply: logger_pb2.PullReply) -> list[Entry]:
    received = list(frames.decode(reply.frames, reply.offset))
    if sum(frames.OVERHEAD + len(frame.payload) for frame in received) != len(reply.frames):
        raise Corrupted("sent frames that fail their checksums")
    entries = [read_entry(frame.payload) for frame in received if frame.kind == frames.RECORD]
    if None in entries:
        raise Corrupted("sent something that is not a record")
    return list(filter(None, entries))


def _retrying(settings: Settings, received: Callable[[], int] = lambda: 0) -> tenacity.Retrying:
    """Goes on for as long as the attempts get somewhere."""
    fruitless: Counter[int] = Counter()

    def stuck(_: tenacity.RetryCallState) -> bool:
        fruitless[received()] += 1
        return fruitless[received()] >= ATTEMPTS_WITHOUT_PROGRESS

    retry = tenacity.retry_if_exception_type((grpc.RpcError, Corrupted))
    return tenacity.Retrying(retry=retry, wait=reconnecting(settings)["wait"], stop=stuck, reraise=True)


def _writer(directory: Path, files: Files, settings: Settings) -> LogWriter:
    """Waits its turn behind another sync of the same robot."""
    waiting = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(DirectoryInUse), wait=reconnecting(settings)["wait"]
    )
    return waiting(LogWriter, directory, files)
