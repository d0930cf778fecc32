"""Which segments a log should have."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import msgspec

from shadowhound.trajectory.files import read_uncached
from shadowhound.trajectory.index import Index, is_mended
from shadowhound.trajectory.manifest import (
    SEGMENTS,
    Summary,
    age_order,
    read_manifest,
    segment_names,
    successor,
)
from shadowhound.trajectory.scanning import scan
from shadowhound.trajectory.segments import read_opening


def inventory(directory: Path) -> tuple[list[Summary] | None, dict[str, Summary | None]]:
    """The manifest, and each segment that it or the directory knows of, oldest first."""
    manifest, names = read_manifest(directory), segment_names(directory)
    known = _vanished(directory / SEGMENTS, names) if manifest is None else manifest
    listed = {summary.name: summary for summary in known}
    if not listed.keys() <= set(names):
        names = sorted({*names, *listed}, key=age_order)
    return manifest, {name: listed.get(name) for name in names}


def _vanished(folder: Path, names: list[str]) -> Iterator[Summary]:
    """With no manifest, a lost segment shows where the next one opens further on than the last one closed."""
    for earlier, later in itertools.pairwise(names):
        if (name := successor(earlier)) == later:
            continue
        before, after = scan(earlier, read_uncached(folder / earlier)), read_opening(folder / later)
        if not (before.opening and before.seal and after) or is_mended(before.opening.id):
            continue  # damaged or mended, so it cannot say where every session had got to
        reached = {span.key: span.last for span in (*before.opening.carried, *before.seal.sessions)}
        spans = [
            msgspec.structs.replace(span, first=reached.get(span.key, 0) + 1)
            for span in after.carried
            if span.last > reached.get(span.key, 0)
        ]
        if spans:
            yield Summary.of(name, "", 0, "", 0, Index(sessions=spans))
