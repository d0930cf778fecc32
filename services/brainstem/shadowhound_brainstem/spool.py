"""Records that wait on the disk for the logger, in a log of their own. It blocks: one thread uses it."""

from pathlib import Path

import structlog

from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.files import Files
from shadowhound.trajectory.findings import Finding
from shadowhound.trajectory.segments import Damage, cursor_at, find_cursor
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1.trajectory_pb2 import Record

# Small, because recovery reads the newest ones while the brainstem starts.
SEGMENT_BYTES = 4 << 20

log = structlog.get_logger()


class Spool:
    """The place reached is not stored: after a restart some records go twice, and the logger ignores them."""

    def __init__(self, directory: Path, files: Files, limit_bytes: int) -> None:
        segment_bytes = min(SEGMENT_BYTES, limit_bytes // 8)
        self._writer = LogWriter(directory, files, segment_bytes=segment_bytes, whole=False)
        self._cursor = self._offered = ""
        self.waiting = 0  # records
        self.size = 0  # bytes
        for finding in self._writer.findings:
            _report(finding)
        self._count()

    def add(self, entries: list[Entry]) -> None:
        stored = self._writer.append(entries)
        self._writer.settle()
        self.waiting += len(stored)
        self.size += sum(frames.OVERHEAD + len(entry.data) for entry in stored)

    def offer(self) -> list[Record]:
        """The oldest records that are waiting, until `delivered` is called. Empty once all are gone."""
        while True:
            segments = self._writer.segments()
            first, offset = find_cursor(segments, self._cursor)
            if segments and offset < segments[first].summary.records_end:
                try:
                    chunk = next(segments[first].chunks(offset, skip_damage=False))
                except (Damage, FileNotFoundError):
                    _report(self._writer.repair(segments[first].summary.name))
                    self._cursor = ""
                    self._count()
                    continue
                self._offered = cursor_at(segments[first], chunk.frames[-1].end)
                if records := [Record.FromString(f.payload) for f in chunk.frames if f.kind == frames.RECORD]:
                    return records
                self._cursor = self._offered
            elif segments:
                if len(segments) == 1:
                    self._writer.seal()
                self._writer.free(1)
                self._count()
            else:
                return []

    def delivered(self, count: int) -> None:
        self._cursor = self._offered
        self.waiting = max(self.waiting - count, 0)

    def close(self) -> None:
        self._writer.close()

    def _count(self) -> None:
        summaries = [segment.summary for segment in self._writer.segments()]
        self.waiting = sum(summary.records for summary in summaries)
        self.size = sum(summary.size for summary in summaries)


def _report(finding: Finding | None) -> None:
    if finding:
        log.warning("recovered the spool", detail=str(finding), lost=finding.lost_count)
