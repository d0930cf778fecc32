"""The one writer of a log directory. It blocks, and one thread at a time may use it."""

import itertools
import operator
import os
import time
from collections.abc import Iterable
from pathlib import Path

from shadowhound.trajectory.entries import Entry, Session, gap
from shadowhound.trajectory.files import DISK, Files, lock
from shadowhound.trajectory.findings import Finding
from shadowhound.trajectory.index import Opening, SessionSpan
from shadowhound.trajectory.manifest import DAMAGED, MANIFEST, SEGMENTS, next_name, write_manifest
from shadowhound.trajectory.open_segment import OpenSegment
from shadowhound.trajectory.recovery import mend, recover
from shadowhound.trajectory.segments import Segment, read_opening

SEGMENT_BYTES = 16 << 20
CARRIED_SESSIONS = 64

_session_of = operator.attrgetter("session")


class LogWriter:
    """Locks and recovers `directory`. After an OSError from any method it is still usable.

    With `whole`, each session is stored from its first record on, with a gap for any that are skipped.
    """

    def __init__(
        self,
        directory: Path,
        files: Files = DISK,
        *,
        segment_bytes: int = SEGMENT_BYTES,
        whole: bool = True,
    ) -> None:
        self.directory = directory
        self.clocks: dict[Session, int] = {}  # for sessions whose first record will not be seen
        self._files, self._segment_bytes, self._whole = files, segment_bytes, whole
        self._open: OpenSegment | None = None
        self._manifest_is_stale = False
        files.ensure_directory(directory)
        self._lock = lock(directory)
        try:
            self._sealed, self.findings = recover(directory, files)
            self._last_name = self._sealed[-1].name if self._sealed else None
            self._take_stock()
        except BaseException:
            os.close(self._lock)
            raise

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def unsealed_bytes(self) -> int:
        return self._open.end if self._open else 0

    def append(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return once all are on the disk, with those that were not there already."""
        fresh, reached = self._in_order(entries)
        if not fresh:
            return fresh
        if self.unsealed_bytes >= self._segment_bytes:
            self.seal()
        self._open = self._open or self._begin_segment()
        self._open.commit(fresh, reached.keys())
        self._reached.update(reached)
        return fresh

    def settle(self) -> None:
        """For when no record is waiting: lets recovery tell damage to the last commit from a torn write."""
        if self._open:
            self._open.mark_synced()

    def seal(self, older_than_s: float = 0) -> None:
        """Close the open segment, if there is one. The next record begins another."""
        if self._open and time.monotonic() - self._open.opened >= older_than_s:
            self._sealed.append(self._open.seal())
            self._open, self._manifest_is_stale = None, True
            self._remember(self._sealed[-1].sessions)
        self._update_manifest()

    def segments(self) -> list[Segment]:
        """What is on the disk now, oldest first, for any thread to read."""
        sealed = [Segment(self.directory, summary) for summary in self._sealed]
        return [*sealed, self._open.view(self.directory)] if self._open else sealed

    def free(self, count: int) -> None:
        """Delete the oldest sealed segments."""
        freed, kept = self._sealed[:count], self._sealed[count:]
        if not freed:
            return
        try:
            write_manifest(self.directory, kept, self._files)
        except OSError:
            # A full disk has no room for a new manifest until they are gone. The segments can rebuild it.
            self._files.remove(self.directory / MANIFEST)
            self._files.sync_directory(self.directory)
            self._manifest_is_stale = True
        self._sealed = kept
        for summary in freed:
            self._files.remove(self.directory / SEGMENTS / summary.name)
        self._files.sync_directory(self.directory / SEGMENTS)
        self._update_manifest()

    def set_aside(self, count: int) -> None:
        """Move the newest sealed segments to damaged/, so that their records can be stored afresh."""
        self.seal()
        self._files.ensure_directory(self.directory / DAMAGED)
        for _ in range(count):
            write_manifest(self.directory, self._sealed[:-1], self._files)
            last = self._sealed[-1]
            aside = self.directory / DAMAGED / f"{last.name}.{last.id}.withdrawn"
            self._files.rename(self.directory / SEGMENTS / last.name, aside)
            self._sealed.pop()
            self._take_stock()
            self._files.sync_directory(self.directory / SEGMENTS)

    def repair(self, name: str) -> Finding | None:
        """Mend a segment in which a reader found damage."""
        if self._open and self._open.name == name:
            self.seal()
        for number, listed in enumerate(self._sealed):
            if listed.name == name:
                self._sealed[number], finding = mend(
                    self.directory, name, listed, self._sealed[:number], self._files
                )
                self._manifest_is_stale = True
                self._update_manifest()
                return finding
        return None

    def close(self) -> None:
        try:
            self.seal()
        finally:
            if self._open:
                self._open.close()
                self._open = None
            os.close(self._lock)

    def _in_order(self, entries: Iterable[Entry]) -> tuple[list[Entry], dict[Session, int]]:
        """The entries that are news, and how far they take each session."""
        fresh: list[Entry] = []
        reached: dict[Session, int] = {}
        for session, run in itertools.groupby(entries, _session_of):
            last = reached.get(session) or self._reached.get(session) or self._look_up(session)
            for entry in run:
                if entry.first == last + 1:
                    fresh.append(entry)
                elif entry.last <= last:
                    continue
                elif entry.first <= last:  # a gap for records of which some arrived after all
                    record = entry.record()
                    fresh.append(gap(session, last + 1, entry.last, record.gap.reason, record))
                else:
                    if self._whole:
                        fresh.append(gap(session, last + 1, entry.first - 1, "never arrived", entry.record()))
                    fresh.append(entry)
                last = entry.last
            reached[session] = last
        return fresh, reached

    def _take_stock(self) -> None:
        """Learn from the newest segment where the recent sessions have got to."""
        self._reached: dict[Session, int] = {}  # the last seq_id stored, for the sessions met since
        self._recent: dict[Session, SessionSpan] = {}
        if self._sealed:
            opening = read_opening(self.directory / SEGMENTS / self._sealed[-1].name)
            self._remember([*(opening.carried if opening else ()), *self._sealed[-1].sessions])

    def _look_up(self, session: Session) -> int:
        """The last seq_id that an earlier writer stored."""
        spans = (span for summary in reversed(self._sealed) for span in summary.sessions)
        span = self._recent.get(session) or next((span for span in spans if span.key == session), None)
        if span is None:
            return 0
        self.clocks[session], self._reached[session] = span.clock_offset_ns, span.last
        return span.last

    def _remember(self, spans: list[SessionSpan]) -> None:
        for span in spans:
            self._recent.pop(span.key, None)
            self._recent[span.key] = span
            self.clocks[span.key] = span.clock_offset_ns
        self._recent = dict(list(self._recent.items())[-CARRIED_SESSIONS:])

    def _update_manifest(self) -> None:
        if self._manifest_is_stale:
            write_manifest(self.directory, self._sealed, self._files)
            self._manifest_is_stale = False

    def _begin_segment(self) -> OpenSegment:
        name = next_name(self._last_name)
        opening = Opening(carried=list(self._recent.values()))
        segment = OpenSegment(
            self.directory / SEGMENTS / name, opening, self.clocks, self._files, self._segment_bytes
        )
        self._last_name = name
        return segment
