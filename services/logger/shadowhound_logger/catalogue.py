"""Answers that other machines need from the log: what is new after a cursor, and what may be freed."""

import contextlib
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from shadowhound.trajectory import frames
from shadowhound.trajectory.mission import assemble
from shadowhound.trajectory.reader import logged_in
from shadowhound.trajectory.segments import Chunk, Damage, Segment, cursor_at, find_cursor
from shadowhound.v1.logger_pb2 import (
    FinishedMission,
    ListFinishedMissionsReply,
    ListGlimpsesReply,
    LoggedGlimpse,
    PullReply,
)

MAX_MISSIONS = 100
MAX_REPLY_BYTES = 2 << 20


def finished_missions(segments: list[Segment], cursor: str, limit: int) -> ListFinishedMissionsReply:
    reply = ListFinishedMissionsReply()
    limit, size = min(limit or MAX_MISSIONS, MAX_MISSIONS), 0
    first, offset = find_cursor(segments, cursor)
    for number in range(first, len(segments)):
        segment = segments[number]
        start = offset if number == first else 0
        spans = segment.index().missions if start < segment.summary.records_end else []
        ended = {span.result_at: span for span in spans if span.result_at and span.result_at >= start}
        for result_at, span in sorted(ended.items()):
            if len(reply.missions) == limit or size > MAX_REPLY_BYTES:
                reply.cursor, reply.more = cursor_at(segment, result_at), True
                return reply
            mission = assemble(segments, number, span)
            if mission.result is not None:
                size += mission.result.ByteSize()
                reply.missions.append(
                    FinishedMission(
                        robot_id=mission.robot,
                        session_id=mission.session,
                        mission_id=mission.id,
                        text=mission.text,
                        wall_time_ns=_in_range(mission.started_ns),
                        result=mission.result,
                        domain=span.domain,  # type: ignore[arg-type]
                    )
                )
        reply.cursor = cursor_at(segment, segment.summary.records_end)
    return reply


def glimpses_after(segments: list[Segment], cursor: str) -> ListGlimpsesReply:
    """No index lists them, so a call reads only a stretch of the log. What is damaged is passed over."""
    reply, read = ListGlimpsesReply(cursor=cursor), 0
    first, offset = find_cursor(segments, cursor)
    for segment in segments[first:]:
        with contextlib.suppress(Damage, DecodeError, FileNotFoundError):
            for chunk in segment.chunks(offset):
                reply.glimpses.extend(_glimpses_in(chunk, segment))
                if (read := read + len(chunk.data)) > MAX_REPLY_BYTES:
                    reply.cursor, reply.more = cursor_at(segment, chunk.offset + len(chunk.data)), True
                    return reply
        reply.cursor, offset = cursor_at(segment, segment.summary.records_end), 0
    return reply


def _glimpses_in(chunk: Chunk, segment: Segment) -> Iterator[LoggedGlimpse]:
    clocks = segment.clocks
    for record, wall_time_ns in (logged_in(f, clocks) for f in chunk.frames if f.kind == frames.RECORD):
        if record.HasField("glimpse"):
            yield LoggedGlimpse(
                robot_id=record.robot_id,
                session_id=record.session_id,
                domain=record.domain,
                wall_time_ns=_in_range(wall_time_ns),
                glimpse=record.glimpse,
            )


def _in_range(unix_ns: int) -> int:
    """A wild clock must not overflow a reply's field."""
    return min(max(unix_ns, 0), 2**63 - 1)


def frames_after(segments: list[Segment], cursor: str) -> Iterator[PullReply]:
    """Raises Damage rather than skip anything."""
    first, offset = find_cursor(segments, cursor)
    remaining = sum(segment.summary.records_end for segment in segments[first:])
    for segment in segments[first:]:
        clocks = [
            PullReply.Clock(robot_id=robot, session_id=session, offset_ns=offset_ns)
            for (robot, session), offset_ns in segment.clocks.items()
        ]
        for chunk in segment.chunks(offset, skip_damage=False):
            end = chunk.offset + len(chunk.data)
            yield PullReply(
                frames=chunk.data,
                offset=chunk.offset,
                cursor=cursor_at(segment, end),
                clocks=clocks,
                remaining_bytes=remaining - end,
            )
        remaining -= segment.summary.records_end
        offset = 0


def archived_count(segments: list[Segment], cursor: str) -> int:
    """How many of the oldest segments are sealed and lie wholly before the cursor."""
    number, offset = find_cursor(segments, cursor)
    whole = offset and offset == segments[number].summary.records_end and segments[number].summary.sha256
    return number + 1 if whole else number


def surplus_count(segments: list[Segment], cursor: str, excess_bytes: float) -> int:
    """How many of the oldest segments to free. The newest stays: it knows where sessions had got to."""
    count, freeable = 0, min(archived_count(segments, cursor), len(segments) - 1)
    while count < freeable and excess_bytes > 0:
        excess_bytes -= segments[count].summary.size
        count += 1
    return count
