"""A log directory's layout, and MANIFEST.json: the list of sealed segments, which they can rebuild."""

import os
import re
from datetime import datetime, timezone
from pathlib import Path

import msgspec
from zlib_ng.zlib_ng import crc32

from shadowhound.trajectory.files import Files
from shadowhound.trajectory.frames import VERSION
from shadowhound.trajectory.index import Index, SessionSpan

MANIFEST = "MANIFEST.json"
SEGMENTS = "segments"
DAMAGED = "damaged"

_SEGMENT_NAME = re.compile(r"seg_[0-9]{8}_[0-9]{3,9}\.wal")


class Summary(msgspec.Struct):
    """One segment."""

    name: str
    id: str  # changes if the segment is repaired
    size: int
    sha256: str  # of the file; empty while it is open
    records_end: int  # the offset of its seal
    records: int
    sessions: list[SessionSpan]
    missions: str  # their ids, each after a space: one string loads and is searched far faster than a list
    rated: str | None = None  # likewise, the missions that it holds a rating of, if its seal says

    @classmethod
    def of(cls, name: str, id: str, size: int, sha256: str, records_end: int, index: Index) -> "Summary":
        missions = "".join(f" {span.id}" for span in index.missions)
        rated = None if index.ratings is msgspec.UNSET else "".join(f" {id}" for id in index.ratings)
        return cls(name, id, size, sha256, records_end, index.records, index.sessions, missions, rated)


class _Manifest(msgspec.Struct):
    format: int
    crc32: int  # of the text of `segments`
    segments: msgspec.Raw


_summaries = msgspec.json.Decoder(list[Summary])


def read_manifest(directory: Path) -> list[Summary] | None:
    """Oldest first, or None if the manifest is missing or damaged."""
    try:
        manifest = msgspec.json.decode((directory / MANIFEST).read_bytes(), type=_Manifest)
        if crc32(manifest.segments) != manifest.crc32 or manifest.format != VERSION:
            return None
        summaries = _summaries.decode(manifest.segments)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return summaries if all(_SEGMENT_NAME.fullmatch(summary.name) for summary in summaries) else None


def write_manifest(directory: Path, summaries: list[Summary], files: Files) -> None:
    listed = b"[\n" + b",\n".join(map(msgspec.json.encode, summaries)) + b"\n]"
    manifest = _Manifest(VERSION, crc32(listed), msgspec.Raw(listed))
    files.replace(directory / MANIFEST, msgspec.json.encode(manifest) + b"\n")


def age_order(name: str) -> tuple[str, int, str]:
    return name[:12], len(name), name


def segment_names(directory: Path) -> list[str]:
    """Oldest first."""
    return sorted(filter(_SEGMENT_NAME.fullmatch, os.listdir(directory / SEGMENTS)), key=age_order)  # noqa: PTH208


def next_name(previous: str | None) -> str:
    """Names only ever rise, even on a robot that wakes up in 1970."""
    today = f"seg_{datetime.now(timezone.utc):%Y%m%d}"
    if previous is None or previous[:12] < today:
        return f"{today}_001.wal"
    return successor(previous)


def successor(name: str) -> str:
    """The next name on the same day."""
    return f"{name[:12]}_{int(name[13:-4]) + 1:03}.wal"


def log_directories(root: Path) -> list[Path]:
    """The logs that `root` stands for: it is one, or a folder of archives, or a data directory."""
    if (root / SEGMENTS).is_dir():
        return [root]
    found = [*sorted(root.glob(f"archive/*/{SEGMENTS}")), *root.glob(f"replay/{SEGMENTS}")]
    return [
        path.parent for path in found or sorted(root.glob(f"*/{SEGMENTS}")) if path.parent.name != "spool"
    ]
