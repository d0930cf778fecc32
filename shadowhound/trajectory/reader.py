"""Reading a log, with no service running or beside a live one."""

import contextlib
import dataclasses
import heapq
import itertools
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from shadowhound.errors import UserError
from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Session
from shadowhound.trajectory.manifest import Summary, log_directories, read_manifest
from shadowhound.trajectory.mission import Mission, assemble, begins, domain_name, parts_of
from shadowhound.trajectory.progress import Progress, unwatched
from shadowhound.trajectory.segments import Damage, Segment, frame_at, list_segments
from shadowhound.v1.trajectory_pb2 import Record

DOMAINS = ("real", "sim", "synthetic")
OUTCOMES = ("succeeded", "failed", "unfinished")
KINDS = tuple(field.name for field in Record.DESCRIPTOR.oneofs_by_name["kind"].fields)


class Logged(NamedTuple):
    record: Record
    wall_time_ns: int  # Unix time


def logged_in(frame: frames.Frame, clocks: Mapping[Session, int]) -> Logged:
    record = Record.FromString(frame.payload)
    return Logged(record, record.timestamp_ns + clocks.get((record.robot_id, record.session_id), 0))


@dataclass(frozen=True)
class Filter:
    """Every condition that is given must hold. A session or mission may be the start of its id.

    `outcome` is how a mission ended. `skill` chooses the missions that called it, and of records, the calls.
    """

    robot: str | None = None
    session: str | None = None
    mission: str | None = None
    domain: str | None = None
    skill: str | None = None
    outcome: str | None = None
    kind: str | None = None
    since_ns: int | None = None
    until_ns: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("domain", DOMAINS), ("outcome", OUTCOMES), ("kind", KINDS)):
            if getattr(self, name) not in (None, *choices):
                raise UserError(f"{name} must be one of {', '.join(choices)}")

    def admits(self, robot: str, session: str, earliest_ns: int, latest_ns: int) -> bool:
        return (
            self.robot in (None, robot)
            and session.startswith(self.session or "")
            and (self.since_ns is None or latest_ns >= self.since_ns)
            and (self.until_ns is None or earliest_ns < self.until_ns)
        )

    def may_match(self, summary: Summary) -> bool:
        return (self.mission is None or f" {self.mission}" in summary.missions) and any(
            self.admits(span.robot, span.session, span.earliest_ns, span.latest_ns)
            for span in summary.sessions
        )


EVERYTHING = Filter()


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


class Log:
    """The log as it is when this is made. `root` is a data directory, or one log such as archive/go2.

    A record that is both in replay/ and in an archive is given once. Damage is skipped and told
    to `on_damage`.
    """

    def __init__(self, root: str | os.PathLike[str], on_damage: Callable[[str], None] = _warn) -> None:
        self.root = Path(root)
        self.logs = [list_segments(directory) for directory in log_directories(self.root)]
        self._on_damage = on_damage
        for segment in itertools.chain(*self.logs):
            if segment.damaged:
                on_damage(str(Damage(segment.path)))

    def sessions(self) -> dict[Session, int]:
        """The Unix time in ns of each session's first record."""
        started: dict[Session, int] = {}
        for segment in itertools.chain(*self.logs):
            for span in segment.summary.sessions:
                started.setdefault(span.key, span.earliest_ns)
        return started

    def missing(self) -> int:
        """How many records gaps stand in for."""
        most: Counter[Session] = Counter()
        for segments in self.logs:
            here: Counter[Session] = Counter()
            for span in (span for segment in segments for span in segment.summary.sessions):
                here[span.key] += span.missing
            most |= here
        return most.total()

    def mission_count(self) -> int:
        """At most this many, for a progress bar."""
        return sum(segment.summary.missions.count(" ") for segment in itertools.chain(*self.logs))

    def missions(self, wanted: Filter = EVERYTHING) -> Iterator[Mission]:
        """Newest first."""
        found = [self._missions_in(segments, wanted) for segments in self.logs]
        seen: set[tuple[str, str, str]] = set()
        for mission in heapq.merge(*found, key=_recency, reverse=True):
            if len(found) > 1:
                key = (mission.robot, mission.session, mission.id)
                if key in seen or self._is_remnant(mission):
                    continue
                seen.add(key)
            if self._chosen(mission, wanted):
                yield mission

    def mission(self, id: str | None = None) -> Mission:
        """The mission whose id is or begins with `id`, or the latest."""
        matches = list(itertools.islice(self.missions(Filter(mission=id)), 4 if id else 1))
        matches = [mission for mission in matches if mission.id == id] or matches
        if not matches:
            raise UserError(
                f"there is no mission {id!r} in {self.root}" if id else f"{self.root} has no missions yet"
            )
        if len({mission.id for mission in matches}) > 1:
            raise UserError(f"{id!r} could be {' or '.join(m.id for m in matches)}: give more of the id")
        return matches[0]

    def mission_records(self, mission: Mission) -> Iterator[Logged]:
        wanted = mission.robot, mission.session, mission.id
        for segment, span in mission.parts:
            for logged in self._read(segment, span.start, span.end):
                record = logged.record
                if (record.robot_id, record.session_id, record.task_id) == wanted:
                    yield logged

    def rating(self, mission: Mission) -> Logged | None:
        """The newest, which is the one that counts. It may have come sessions after the mission."""
        ratings = (self._newest_rating(segments, mission) for segments in self.logs)
        return max(filter(None, ratings), key=lambda logged: logged.wall_time_ns, default=None)

    def records(self, wanted: Filter = EVERYTHING, progress: Progress = unwatched) -> Iterator[Logged]:
        """Oldest first, a robot at a time."""
        by_mission = wanted.mission or wanted.outcome
        extents = self._mission_extents(wanted) if by_mission else self._segment_extents(wanted)
        done, total = 0, sum(end - start for _, start, end, _ in extents)
        given: dict[tuple[str, str, str], int] = {}
        for segment, start, end, only in extents:
            for logged in self._read(segment, start, end):
                record, wall_ns = logged
                key = (record.robot_id, record.session_id, record.task_id if only else "")
                if (
                    only in (None, key)
                    and record.seq_id > given.get(key, 0)
                    and wanted.admits(key[0], key[1], wall_ns, wall_ns)
                    and (wanted.kind is None or record.WhichOneof("kind") == wanted.kind)
                    and (wanted.skill is None or record.action.skill == wanted.skill)
                    and (wanted.domain is None or domain_name(record.domain) == wanted.domain)
                ):
                    given[key] = record.seq_id
                    yield logged
            done += end - start
            progress(done, total)

    def _newest_rating(self, segments: list[Segment], mission: Mission) -> Logged | None:
        since = Filter(robot=mission.robot, since_ns=mission.started_ns)
        for segment in reversed(segments):
            # A search is slow, so it is kept to what may have come after the mission.
            if segment.summary.rated is not None or since.may_match(segment.summary):
                with self._reading(segment):
                    if offset := segment.rating_at(mission.id):
                        if (frame := frame_at(segment.path, offset)) is None:
                            raise Damage(segment.path)
                        return logged_in(frame, segment.clocks)
        return None

    def _segment_extents(self, wanted: Filter) -> list["_Extent"]:
        segments = (segment for segments in self.logs for segment in segments)
        return [_Extent(s, 0, s.summary.records_end, None) for s in segments if wanted.may_match(s.summary)]

    def _mission_extents(self, wanted: Filter) -> list["_Extent"]:
        missions = list(self.missions(dataclasses.replace(wanted, since_ns=None)))
        return [
            _Extent(segment, span.start, span.end, (span.robot, span.session, span.id))
            for mission in reversed(missions)
            for segment, span in mission.parts
        ]

    def _is_remnant(self, mission: Mission) -> bool:
        """Retention has freed its beginning from this log, and another log still has that."""
        first = mission.parts[0].span
        copies = parts_of(itertools.chain(*self.logs), first)
        return first.text is None and any(span.text is not None for _, span in copies)

    def _chosen(self, mission: Mission, wanted: Filter) -> bool:
        return (
            wanted.admits(mission.robot, mission.session, mission.started_ns, mission.started_ns)
            and wanted.domain in (None, mission.domain)
            and wanted.outcome in (None, mission.outcome)
            and (wanted.skill is None or wanted.skill in mission.calls)
        )

    def _missions_in(self, segments: list[Segment], wanted: Filter) -> Iterator[Mission]:
        for number in reversed(range(len(segments))):
            if wanted.may_match(segments[number].summary):
                with self._reading(segments[number]):
                    for span in reversed(segments[number].index().missions):
                        if span.id.startswith(wanted.mission or "") and begins(segments, number, span):
                            mission = assemble(segments, number, span)
                            holder, last = mission.parts[-1]
                            if last.result_at is not None and mission.result is None:
                                self._on_damage(str(Damage(holder.path)))
                            yield mission

    def _read(self, segment: Segment, start: int, end: int) -> Iterator[Logged]:
        clocks = segment.clocks
        with self._reading(segment):
            for chunk in segment.chunks(start, end):
                for frame in chunk.frames:
                    if frame.kind == frames.RECORD:
                        yield logged_in(frame, clocks)

    @contextlib.contextmanager
    def _reading(self, segment: Segment) -> Iterator[None]:
        try:
            yield
        except (Damage, DecodeError):
            self._on_damage(str(Damage(segment.path)))
        except FileNotFoundError:
            # Retention unlists a segment before it frees it.
            if any(listed.name == segment.summary.name for listed in read_manifest(segment.directory) or ()):
                self._on_damage(f"{segment.path} is missing: `shadowhound log verify` says what is lost")


class _Extent(NamedTuple):
    segment: Segment
    start: int
    end: int
    only: tuple[str, str, str] | None  # robot, session and mission


def _recency(mission: Mission) -> tuple[int, int]:
    """Of two copies of a mission, the longer comes first."""
    return mission.started_ns, sum(span.end - span.start for _, span in mission.parts)
