"""What a segment says about itself, in its first and last frames."""

import itertools
import operator
import secrets
import time
from collections.abc import Iterable, Mapping

import msgspec

from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Entry, Session, is_name
from shadowhound.v1.trajectory_pb2 import Record

MAX_TEXT = 2000  # characters of a mission's words in the index; its first record has them all

_session_and_task = operator.attrgetter("session", "task")


class SessionSpan(msgspec.Struct):
    """The records of one session in one segment."""

    robot: str
    session: str
    first: int  # seq_id
    last: int
    clock_offset_ns: int  # added to timestamp_ns, it gives Unix time
    earliest_ns: int  # Unix time
    latest_ns: int
    domain: int
    missing: int = 0  # records that gaps stand in for

    @property
    def key(self) -> Session:
        return self.robot, self.session


class MissionSpan(msgspec.Struct, omit_defaults=True):
    """The records of one mission in one segment, which lie between two offsets, perhaps among others."""

    id: str
    robot: str
    session: str
    domain: int
    started_ns: int  # Unix time of the first of them
    start: int
    end: int
    text: str | None = None  # if the mission began here
    result_at: int | None = None  # the offset of its result, if it ended here
    missing: int = 0  # records that gaps stand in for
    deliberations: int = 0
    fallbacks: int = 0  # deliberations in which no cortex's plan was used
    calls: dict[str, int] = {}  # by skill
    unavailable: dict[str, int] = {}  # those of them that the robot could not do

    def note(self, record: Record, offset: int) -> None:
        kind = record.WhichOneof("kind")
        if kind == "mission":
            self.text = record.mission.text[:MAX_TEXT]
        elif kind == "mission_result":
            self.result_at = offset
        elif kind == "gap":
            self.missing += record.gap.count
        elif kind == "deliberation":
            self.deliberations += 1
            self.fallbacks += bool(record.deliberation.fallback_reason)
        elif kind == "skill":
            # New dicts, since copies of this span share the old ones.
            skill = record.action.skill[:MAX_TEXT]
            self.calls = {**self.calls, skill: self.calls.get(skill, 0) + 1}
            if record.HasField("skill_available") and not record.skill_available:
                self.unavailable = {**self.unavailable, skill: self.unavailable.get(skill, 0) + 1}


def mended_id(id: str) -> str:
    """For a segment that has been rewritten, and whose offsets have changed."""
    return f"{original_id(id)}-{secrets.token_hex(4)}"


def is_mended(id: str) -> bool:
    return id != original_id(id)


def original_id(id: str) -> str:
    return id.partition("-")[0]


class Opening(msgspec.Struct):
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    # Where recent sessions had got to, so that freeing older segments cannot let a duplicate in.
    carried: list[SessionSpan] = []
    content: str = "shadowhound.v1.Record"

    def encode(self) -> bytes:
        """The first bytes of a segment."""
        frame = frames.encode(frames.OPENING, [msgspec.json.encode(self)], len(frames.SIGNATURE))
        return frames.SIGNATURE + frame


class Index(msgspec.Struct):
    """The payload of a seal."""

    records: int = 0
    sessions: list[SessionSpan] = []
    missions: list[MissionSpan] = []
    # By the id of the mission rated, the offset of its newest rating. The first release's seals do not say.
    ratings: dict[str, int] | msgspec.UnsetType = msgspec.UNSET

    def encode(self, offset: int) -> bytes:
        """The last bytes of a segment."""
        return frames.encode(frames.SEAL, [msgspec.json.encode(self)], offset)


class Indexer:
    """Builds a segment's index as its records go by. `clocks` has the offsets that are known already."""

    def __init__(self, clocks: Mapping[Session, int]) -> None:
        self.sessions: dict[Session, SessionSpan] = {}
        self._missions: dict[tuple[Session, str], MissionSpan] = {}
        self._ratings: dict[str, int] = {}
        self._clocks = clocks
        self._records = 0

    def add(self, entries: Iterable[Entry], offset: int) -> None:
        """Take in entries whose frames follow one another from `offset`."""
        for (session, task), group in itertools.groupby(entries, _session_and_task):
            run = list(group)
            _, _, _, timestamps, _, kinds, payloads = zip(*run, strict=True)
            span = self.sessions.get(session) or self._begin_session(run[0])
            span.last = run[-1].last
            span.earliest_ns = min(span.earliest_ns, min(timestamps) + span.clock_offset_ns)
            span.latest_ns = max(span.latest_ns, max(timestamps) + span.clock_offset_ns)
            end = offset + frames.OVERHEAD * len(run) + sum(map(len, payloads))
            mission = self._missions.get((session, task))
            if mission is None and task:
                started_ns = timestamps[0] + span.clock_offset_ns
                mission = MissionSpan(
                    task, span.robot, span.session, run[0].record().domain, started_ns, offset, end
                )
                self._missions[session, task] = mission
            if mission:
                mission.end = end
            if kinds.count("navigation") < len(run):  # steps are most of a log, and add nothing more
                self._note_events(run, offset, span, mission)
            self._records += len(run)
            offset = end

    def index(self) -> Index:
        """A copy, which later records leave alone."""
        sessions = [msgspec.structs.replace(span) for span in self.sessions.values()]
        missions = [msgspec.structs.replace(span) for span in self._missions.values()]
        return Index(self._records, sessions, missions, dict(self._ratings))

    def _begin_session(self, entry: Entry) -> SessionSpan:
        record = entry.record()
        if entry.kind == "session":
            offset = record.session.wall_time_ns - entry.timestamp_ns
        else:  # failing all else, the record is taken to be fresh
            offset = self._clocks.get(entry.session, time.time_ns() - entry.timestamp_ns)
        wall_ns = entry.timestamp_ns + offset
        span = SessionSpan(*entry.session, entry.first, entry.last, offset, wall_ns, wall_ns, record.domain)
        self.sessions[entry.session] = span
        return span

    def _note_events(
        self, run: list[Entry], offset: int, span: SessionSpan, mission: MissionSpan | None
    ) -> None:
        for entry in run:
            if entry.kind == "gap":
                span.missing += entry.last - entry.first + 1
            elif entry.kind == "rating" and is_name(rated := entry.record().rating.mission_id):
                self._ratings[rated] = offset
            if mission and entry.kind != "navigation":
                mission.note(entry.record(), offset)
            offset += frames.OVERHEAD + len(entry.data)
