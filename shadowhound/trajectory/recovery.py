"""Checking a log, and putting it right after a power cut or damage."""

import hashlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shadowhound.durable import UNFINISHED
from shadowhound.trajectory import frames
from shadowhound.trajectory.entries import Entry, Session, gap
from shadowhound.trajectory.files import Files, read_uncached
from shadowhound.trajectory.findings import Finding, Loss
from shadowhound.trajectory.index import Indexer, Opening, SessionSpan, mended_id, original_id
from shadowhound.trajectory.inventory import inventory
from shadowhound.trajectory.manifest import (
    DAMAGED,
    MANIFEST,
    SEGMENTS,
    Summary,
    age_order,
    segment_names,
    write_manifest,
)
from shadowhound.trajectory.progress import Progress, unwatched
from shadowhound.trajectory.scanning import Scan, scan
from shadowhound.trajectory.segments import read_opening
from shadowhound.v1.trajectory_pb2 import Record

CHECKED_AT_START = 2  # the newest segments; older ones are trusted if their size is right
SECOND_LOOK_S = 0.1  # a write that was under way at the first look has landed by the second


@dataclass
class _Examined:
    """A segment as it is on the disk."""

    name: str
    data: bytes | None
    listed: Summary | None
    scan: Scan
    earlier: dict[Session, SessionSpan]  # each session's last span before this segment
    spans: list[SessionSpan] | None  # what it held, if that was ever written down

    @property
    def clocks(self) -> dict[Session, int]:
        return {span.key: span.clock_offset_ns for span in (*self.earlier.values(), *(self.spans or ()))}

    def finding(self) -> Finding | None:
        if self.data is None or self.scan.holes:
            lost = [Loss(*entry.session, entry.first, entry.last) for entry, new in self.mended() if new]
            kind: Literal["missing", "damaged"] = "damaged" if self.data else "missing"
            return Finding(
                self.name, kind, self.scan.holes if self.data else [], lost, self.spans is not None
            )
        return Finding(self.name, "torn", [self.scan.torn]) if self.scan.torn else None

    def mended(self) -> Iterator[tuple[Entry, bool]]:
        """The surviving entries, with a gap for each run of lost ones. Those are marked True."""
        reason = f"lost to damage in {self.name}"
        carried = self.scan.opening.carried if self.scan.opening else []
        reached = {span.key: span.last for span in (*self.earlier.values(), *carried)}
        reached |= {span.key: span.first - 1 for span in self.spans or ()}
        running: dict[Session, Entry] = {}  # the latest entry of a mission that has not ended
        for entry in self.scan.entries.values():
            expected = reached.get(entry.session, 0) + 1
            if entry.first > expected:
                near = running.get(entry.session, entry).record()
                yield gap(entry.session, expected, entry.first - 1, reason, near), True
            yield entry, False
            reached[entry.session] = entry.last
            if entry.kind == "mission_result":
                running.pop(entry.session, None)
            elif entry.task:
                running[entry.session] = entry
        for span in self.spans or ():
            if span.last > reached[span.key]:
                near = Record(domain=span.domain, timestamp_ns=span.latest_ns - span.clock_offset_ns)  # type: ignore[arg-type]
                near.task_id = running[span.key].task if span.key in running else ""
                yield gap(span.key, reached[span.key] + 1, span.last, reason, near), True

    def summary(self) -> Summary:
        return self.scan.summary(self.name, self.data or b"", self.scan.seal or self.scan.index(self.clocks))


def _examine(directory: Path, name: str, listed: Summary | None, before: list[Summary]) -> _Examined | None:
    """None if the segment is exactly as listed."""
    following = None if listed else _next_opening(directory, name)  # first, in case a writer moves on
    try:
        data = read_uncached(directory / SEGMENTS / name)
    except FileNotFoundError:
        data = None
    if listed and data and hashlib.sha256(data).hexdigest() == listed.sha256:
        return None
    found = scan(name, data or b"", was_sealed=listed is not None)
    if listed and listed.id and found.opening and original_id(found.opening.id) != original_id(listed.id):
        found = Scan(holes=[(0, len(data or b""))])  # another segment has been copied over it
    source = found.seal or listed
    spans = source.sessions if source else None
    if not source and found.opening and following:
        # It was sealed before the next one began, whose opening says how far it got.
        reached = {span.key: span.last for span in found.opening.carried}
        spans = [span for span in following.carried if span.last > reached.get(span.key, 0)]
        found = scan(name, data or b"", was_sealed=bool(spans))
    earlier = {span.key: span for summary in before for span in summary.sessions}
    return _Examined(name, data, listed, found, earlier, spans)


def _next_opening(directory: Path, name: str) -> Opening | None:
    later = [other for other in segment_names(directory) if age_order(other) > age_order(name)]
    return read_opening(directory / SEGMENTS / later[0]) if later else None


def verify(directory: Path, progress: Progress = unwatched) -> list[Finding]:
    """Read everything and change nothing. It is safe beside a writer."""
    manifest, segments = inventory(directory)
    findings: list[Finding] = []
    summaries: list[Summary] = []
    at_odds = manifest is None and bool(segments)
    for name, first_listed in segments.items():
        listed = first_listed
        examined = _examine(directory, name, listed, summaries)
        if examined and examined.finding():
            time.sleep(SECOND_LOOK_S)
            current = inventory(directory)[1]
            if name not in current:  # retention freed it meanwhile
                continue
            listed = current[name]
            first_look, examined = examined, _examine(directory, name, listed, summaries)
            findings += _lasting(first_look, examined)
        elif examined and listed:
            at_odds = True
        summary = examined.summary() if examined else listed
        assert summary
        summaries.append(summary)
        progress(len(summaries), len(segments))
    return findings + [Finding(MANIFEST, "manifest")] * at_odds


def _lasting(first_look: _Examined, second_look: _Examined | None) -> list[Finding]:
    """What is still wrong. A torn tail that has moved on belongs to a live writer."""
    if second_look is None or (finding := second_look.finding()) is None:
        return []
    return [] if finding.kind == "torn" and second_look.scan.torn != first_look.scan.torn else [finding]


def recover(
    directory: Path, files: Files, *, thorough: bool = False, progress: Progress = unwatched
) -> tuple[list[Summary], list[Finding]]:
    """Leave every segment sealed, sound and listed. The caller holds the lock.

    It can be cut short at any point and run again.
    """
    folder = directory / SEGMENTS
    files.ensure_directory(folder)
    # What a killed writer left only in the page cache must not be built upon.
    files.sync_directory(folder)
    for draft in folder.glob(f"*{UNFINISHED}"):
        files.remove(draft)

    manifest, segments = inventory(directory)
    findings = [Finding(MANIFEST, "manifest")] if manifest is None and segments else []
    summaries: list[Summary] = []
    for age, (name, listed) in zip(range(len(segments), 0, -1), segments.items(), strict=True):
        skimmed = not thorough and age > CHECKED_AT_START
        if skimmed and listed and _size(f"{folder}/{name}") == listed.size:
            summary, finding = listed, None
        else:
            summary, finding = mend(directory, name, listed, summaries, files)
        summaries.append(summary)
        findings += [finding] if finding else []
        progress(len(summaries), len(segments))
    if summaries != manifest:
        write_manifest(directory, summaries, files)
    return summaries, findings


def mend(
    directory: Path, name: str, listed: Summary | None, before: list[Summary], files: Files
) -> tuple[Summary, Finding | None]:
    """Leave one segment sealed and sound. The caller writes the manifest."""
    examined = _examine(directory, name, listed, before)
    if examined is None:
        assert listed
        return listed, None
    finding = examined.finding()
    if finding and examined.data:
        start, end = finding.extents[0] if finding.kind == "torn" else (0, len(examined.data))
        evidence = examined.data[start:end]
        finding.kept = f"{DAMAGED}/{name}.{hashlib.sha256(evidence).hexdigest()[:8]}.{finding.kind}"
        files.ensure_directory(directory / DAMAGED)
        files.replace(directory / finding.kept, evidence)
    restore = _rewrite if finding and finding.kind != "torn" else _seal
    return restore(directory / SEGMENTS / name, examined, files), finding


def _size(path: str) -> int | None:
    try:
        return os.stat(path).st_size  # noqa: PTH116 - a Path for each segment would double the start-up
    except FileNotFoundError:
        return None


def _seal(path: Path, examined: _Examined, files: Files) -> Summary:
    found, data = examined.scan, examined.data or b""
    assert found.opening
    index = found.seal or found.index(examined.clocks)
    seal = index.encode(found.records_end)
    sealed = data[: found.records_end] + seal
    # Written afresh: after a failed sync, Linux shows pages that it will never put on the disk.
    files.replace(path, sealed)
    checksum = hashlib.sha256(sealed).hexdigest()
    return Summary.of(path.name, found.opening.id, len(sealed), checksum, found.records_end, index)


def _rewrite(path: Path, examined: _Examined, files: Files) -> Summary:
    old = examined.scan.opening
    known = old or examined.listed
    opening = Opening(mended_id(known.id if known and known.id else Opening().id), old.carried if old else [])
    clocks = {span.key: span.clock_offset_ns for span in opening.carried} | examined.clocks
    entries = [entry for entry, _ in examined.mended()]
    data = opening.encode()
    indexer = Indexer(clocks)
    indexer.add(entries, len(data))
    data += frames.encode(frames.RECORD, [entry.data for entry in entries], len(data))
    records_end, index = len(data), indexer.index()
    data += index.encode(records_end)
    files.replace(path, data)
    return Summary.of(path.name, opening.id, len(data), hashlib.sha256(data).hexdigest(), records_end, index)
