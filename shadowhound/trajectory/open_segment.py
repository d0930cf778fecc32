"""The segment that is being written.

Two things make a commit cheap. The file is grown with zeros ahead of the records, so a sync has no
metadata to write, and whole blocks go straight to the disk without passing through the page cache.
"""

import contextlib
import hashlib
import time
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Entry, Session
from shadowhound.trajectory.files import BLOCK, Files, aligned_zeros, whole_blocks
from shadowhound.trajectory.index import Indexer, Opening
from shadowhound.trajectory.manifest import Summary
from shadowhound.trajectory.segments import Segment

INDEX_BYTES = 64 << 10  # indexing costs far less for many records at once
GROWTH_BYTES = 1 << 20  # at most; a young segment doubles, so that a small log stays small


class OpenSegment:
    def __init__(
        self, path: Path, opening: Opening, clocks: Mapping[Session, int], files: Files, full_size: int
    ) -> None:
        head = opening.encode()
        files.replace(path, head)
        self._files, self._path, self._descriptor = files, path, files.open(path)
        files.bypass_cache(self._descriptor)
        self.name, self.id, self.opened = path.name, opening.id, time.monotonic()
        self.end = self._allocated = len(head)  # everything before `end` is on the disk
        self._tail = head[self.end - self.end % BLOCK :]  # its last, partly filled block
        self._buffer = aligned_zeros(GROWTH_BYTES)
        self._zeros = aligned_zeros(GROWTH_BYTES)[: whole_blocks(full_size // 4)]
        self._indexer, self._indexed_to = Indexer(clocks), self.end
        self._unindexed: list[Entry] = []
        self._checksum = hashlib.sha256(head)
        self._marked = True
        self._dirty = False  # a failed write may have left something after `end`

    def commit(self, entries: Sequence[Entry], sessions: Set[Session]) -> None:
        """`sessions` has at least those that the entries belong to."""
        data = frames.encode(frames.RECORD, [entry.data for entry in entries], self.end)
        self._store(data)
        self._marked = False
        self._unindexed += entries
        # A new session is indexed at once, since its clock may have to be guessed from the time now.
        if self.end - self._indexed_to >= INDEX_BYTES or not sessions <= self._indexer.sessions.keys():
            self._catch_up_index()

    def mark_synced(self) -> None:
        """The next commit overwrites the mark. Nothing is lost without it, so it is not synced."""
        if not self._marked and not self._dirty:
            self._marked = True
            with contextlib.suppress(OSError):
                self._write(frames.encode(frames.SYNCED, [b""], self.end))

    def seal(self) -> Summary:
        self._catch_up_index()
        index, records_end = self._indexer.index(), self.end
        self._store(index.encode(records_end), last=True)
        self.close()
        return Summary.of(self.name, self.id, self.end, self._checksum.hexdigest(), records_end, index)

    def close(self) -> None:
        self._files.close(self._descriptor)

    def view(self, directory: Path) -> Segment:
        self._catch_up_index()
        index = self._indexer.index()
        return Segment(directory, Summary.of(self.name, self.id, self.end, "", self.end, index), index)

    def _catch_up_index(self) -> None:
        self._indexer.add(self._unindexed, self._indexed_to)
        self._unindexed, self._indexed_to = [], self.end

    def _store(self, data: bytes, *, last: bool = False) -> None:
        """Put `data` on the disk at `end`, or raise OSError and leave the segment as it was."""
        if self._dirty:
            self._roll_back()
        end = self.end + len(data)
        grow = not last and end + frames.OVERHEAD > self._allocated
        if grow:
            self._files.require_room(self._path.parent)
        try:
            self._write(data)
            if grow:
                zeros = self._zeros[: whole_blocks(end)]
                self._files.write(self._descriptor, whole_blocks(end), zeros)
                self._allocated = whole_blocks(end) + len(zeros)
            if last:
                self._files.truncate(self._descriptor, end)
            self._files.sync(self._descriptor)
        except OSError:
            # A second sync could succeed without writing anything, so the bytes are thrown away instead.
            self._dirty, self._allocated = True, self.end
            with contextlib.suppress(OSError):
                self._roll_back()
            raise
        partial = end % BLOCK
        self._tail = data[len(data) - partial :] if partial <= len(data) else self._tail + data
        self._checksum.update(data)
        self.end = end

    def _write(self, data: bytes) -> None:
        start, used = len(self._tail), len(self._tail) + len(data)
        size = whole_blocks(used)
        if size > len(self._buffer):
            self._buffer = aligned_zeros(2 * size)
        buffer = self._buffer
        buffer[:start], buffer[start:used], buffer[used:size] = self._tail, data, self._zeros[: size - used]
        self._files.write(self._descriptor, self.end - start, buffer[:size])

    def _roll_back(self) -> None:
        self._files.truncate(self._descriptor, self.end)
        self._files.sync(self._descriptor)
        self._dirty = False
