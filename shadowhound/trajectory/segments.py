"""Reading segments. It takes no lock and is safe beside a writer."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import MAX_RECORD_BYTES, Session
from shadowhound.trajectory.index import Index, Opening, original_id
from shadowhound.trajectory.manifest import SEGMENTS, Summary, age_order, read_manifest, segment_names
from shadowhound.trajectory.scanning import parse, scan
from shadowhound.v1.trajectory_pb2 import Rating

_READ_BYTES = 256 << 10


class Damage(Exception):
    """Part of a segment that should hold records does not."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged: `shadowhound log verify` says what is lost")
        self.filename = path


class Chunk(NamedTuple):
    """Frames that follow one another, as they are on the disk."""

    offset: int
    data: bytes
    frames: list[frames.Frame]


class Segment:
    def __init__(
        self, directory: Path, summary: Summary, index: Index | None = None, *, damaged: bool = False
    ) -> None:
        self.directory = directory
        self.summary = summary
        self.damaged = damaged  # known before it is read, so `summary` may leave records out
        self._index = index

    @property
    def path(self) -> Path:
        return self.directory / SEGMENTS / self.summary.name

    @property
    def clocks(self) -> dict[Session, int]:
        return {span.key: span.clock_offset_ns for span in self.summary.sessions}

    def index(self) -> Index:
        if self._index:
            return self._index
        seal = frame_at(self.path, self.summary.records_end)
        index = parse(seal.payload, Index) if seal and seal.kind == frames.SEAL else None
        return index or scan(self.summary.name, self.path.read_bytes(), was_sealed=True).index(self.clocks)

    def rating_at(self, mission_id: str) -> int | None:
        """The offset of the mission's newest rating here. If the seal lists none, the bytes are searched."""
        if self.summary.rated is not None:
            index = self.index() if f" {mission_id}" in self.summary.rated else Index()
        elif Rating(mission_id=mission_id).SerializeToString() in (data := self.path.read_bytes()):
            index = scan(self.summary.name, data, was_sealed=True).index(self.clocks)
        else:
            return None
        return index.ratings.get(mission_id) if isinstance(index.ratings, dict) else None

    def chunks(self, start: int = 0, end: int | None = None, *, skip_damage: bool = True) -> Iterator[Chunk]:
        """The frames between two offsets. Damage is raised where it is met or, if skipped, at the end."""
        position = max(start, len(frames.SIGNATURE))
        end = self.summary.records_end if end is None else end
        damaged = False
        with self.path.open("rb", buffering=0) as file:
            while position < end:
                for size in (_READ_BYTES, 2 * MAX_RECORD_BYTES, end):
                    data = os.pread(file.fileno(), min(size, end - position), position)
                    if run := _first_run(data, position):
                        break
                else:
                    raise Damage(self.path)
                damaged |= run[0].offset != position
                if damaged and not skip_damage:
                    break
                yield Chunk(run[0].offset, data[run[0].offset - position : run[-1].end - position], run)
                position = run[-1].end
        if damaged:
            raise Damage(self.path)


def frame_at(path: Path, offset: int) -> frames.Frame | None:
    with path.open("rb", buffering=0) as file:
        size = frames.size_at(os.pread(file.fileno(), frames.OVERHEAD, offset), offset)
        data = os.pread(file.fileno(), min(size, os.fstat(file.fileno()).st_size), offset)
    return next(frames.decode(data, offset), None)


def read_opening(path: Path) -> Opening | None:
    frame = frame_at(path, len(frames.SIGNATURE))
    return frame and parse(frame.payload, Opening)


def _first_run(data: bytes, offset: int) -> list[frames.Frame]:
    run: list[frames.Frame] = []
    for frame in frames.decode(data, offset):
        if run and frame.offset != offset:
            break
        run.append(frame)
        offset = frame.offset + frames.OVERHEAD + len(frame.payload)
    return run


def list_segments(directory: Path) -> list[Segment]:
    """Oldest first. Those that the manifest does not list, such as the open one, are read through."""
    listed = {summary.name: summary for summary in read_manifest(directory) or ()}
    segments: list[Segment] = []
    names = sorted({*segment_names(directory), *listed}, key=age_order)
    for name in names:
        if name in listed:
            segments.append(Segment(directory, listed[name]))
            continue
        with contextlib.suppress(FileNotFoundError):  # freed since it was named
            clocks = segments[-1].clocks if segments else {}
            segments.append(_read_through(directory, name, clocks, was_sealed=name != names[-1]))
    return segments


def _read_through(directory: Path, name: str, clocks: dict[Session, int], *, was_sealed: bool) -> Segment:
    path = directory / SEGMENTS / name
    found = scan(name, data := path.read_bytes(), was_sealed=was_sealed)
    if suspects := {start for start, _ in found.holes}:
        # A writer that overtakes the read leaves what looks like a hole, but not twice in one place.
        found = scan(name, data := path.read_bytes(), was_sealed=was_sealed)
    damaged = any(start in suspects for start, _ in found.holes)
    index = found.seal or found.index(clocks)
    summary = found.summary(name, data, index)
    return Segment(directory, summary, None if found.seal else index, damaged=damaged)


class Place(NamedTuple):
    """Where a cursor points: an index into a list of segments, and an offset there."""

    segment: int
    offset: int


def cursor_at(segment: Segment, offset: int) -> str:
    return f"{segment.summary.id}:{offset}"


def find_cursor(segments: list[Segment], cursor: str) -> Place:
    """The start of its segment if that has been mended since, or of the log if the segment is gone."""
    id, _, digits = cursor.partition(":")
    if digits.isascii() and digits.isdigit() and len(digits) <= 10:
        for number, segment in enumerate(segments):
            if segment.summary.id == id and int(digits) <= segment.summary.records_end:
                return Place(number, int(digits))
            if id and original_id(segment.summary.id) == original_id(id):
                return Place(number, 0)
    return Place(0, 0)
