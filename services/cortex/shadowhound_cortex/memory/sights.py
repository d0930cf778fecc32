"""What the robot saw, where and when: objects by their labels, and whole views by their embeddings.

They are kept apart from other memories and out of plans, because a position holds only as long as the
odometry that it is in. The brainstem itself tells a model of the objects that it still has places for.
"""

import hashlib
import math
import re
import threading
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shadowhound.awareness.objects import mentions
from shadowhound.perception.siglip import MAX_BYTES, Siglip
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from shadowhound.v1.logger_pb2 import LoggedGlimpse
from shadowhound.v1.memory_pb2 import Recollection
from shadowhound_cortex.memory.database import Database

FORMAT_VERSION = 1
MAX_KEPT = 20_000  # of each kind; this many of SigLIP's views are 60 MB
MAX_LABEL_CHARACTERS = 80

# A forgotten sight keeps its row, emptied, so that reading the log again cannot bring it back.
_SCHEMA = """
CREATE TABLE sights (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, wall_time_ns INTEGER NOT NULL,
    name TEXT, text TEXT, x REAL, y REAL, vector BLOB
);
CREATE INDEX by_time ON sights (kind, wall_time_ns);
"""
_TRIM = """
DELETE FROM sights WHERE kind = :kind AND wall_time_ns <
(SELECT wall_time_ns FROM sights WHERE kind = :kind ORDER BY wall_time_ns DESC LIMIT 1 OFFSET :kept - 1)
"""
_UNLESS_KNOWN = """
REPLACE INTO sights SELECT :id, :kind, :wall_time_ns, :name, :text, :x, :y, :vector
WHERE NOT EXISTS (SELECT 1 FROM sights WHERE id = :id AND wall_time_ns >= :wall_time_ns)
"""
_FORGET = """
UPDATE sights SET name = NULL, text = NULL, x = NULL, y = NULL, vector = NULL WHERE id = ?
"""


class _Sight(NamedTuple):
    id: str
    kind: str  # object or view
    wall_time_ns: int
    name: str  # an object's label, or the model that embedded a view
    text: str
    x: float
    y: float
    vector: bytes | None


def _sights_in(logged: LoggedGlimpse) -> Iterator[_Sight]:
    """Within a session, a later sight of the same thing in the same square metre replaces the earlier."""
    glimpse, pose = logged.glimpse, logged.glimpse.pose
    where = "" if logged.domain == DOMAIN_REAL else " in simulation"

    def sight(
        kind: str, name: str, text: str, spot: tuple[float, ...], vector: bytes | None
    ) -> Iterator[_Sight]:
        if all(map(math.isfinite, spot)):
            subject = f"{kind} {logged.robot_id} {logged.session_id} {name} {[round(n) for n in spot]}"
            id_, (x, y, *_) = hashlib.sha256(subject.encode()).hexdigest()[:12], spot
            yield _Sight(id_, kind, logged.wall_time_ns, name, f"{text}{where}.", x, y, vector)

    for seen in glimpse.detections:
        label, x, y = seen.label[:MAX_LABEL_CHARACTERS], seen.position.x, seen.position.y
        yield from sight("object", label, f"Saw the {label} at ({x:.1f}, {y:.1f})", (x, y), None)
    if 0 < len(vector := glimpse.camera_embedding) <= MAX_BYTES:
        text = f"The view from ({pose.x:.1f}, {pose.y:.1f}), facing {math.degrees(pose.yaw):.0f}°"
        yield from sight("view", glimpse.embedding_model, text, (pose.x, pose.y, 2 * pose.yaw), vector)


class Sights(Database):
    """`model` is loaded at the first search that has views of its making."""

    def __init__(self, folder: Path, model: str) -> None:
        super().__init__(folder / "sights.sqlite", _SCHEMA, FORMAT_VERSION)
        self._embedding = threading.Lock()
        self._model = model
        self._siglip: Siglip | None = None

    def add(self, glimpses: Iterable[LoggedGlimpse]) -> None:
        sights = [sight for logged in glimpses for sight in _sights_in(logged)]
        with self._lock, self._db:
            self._db.executemany(_UNLESS_KNOWN, (sight._asdict() for sight in sights))
            for kind in {sight.kind for sight in sights}:
                self._db.execute(_TRIM, {"kind": kind, "kept": MAX_KEPT})

    def ids(self) -> set[str]:
        with self._lock:
            return {id_ for (id_,) in self._db.execute("SELECT id FROM sights WHERE text IS NOT NULL")}

    def forget(self, ids: Collection[str]) -> None:
        with self._lock, self._db:
            self._db.executemany(_FORGET, ((id_,) for id_ in ids))

    def objects(self, query: str, limit: int) -> list[Recollection]:
        """Those that the query names, newest first."""
        sights = self._select("object")
        named = {label for label in {sight.name for sight in sights} if mentions(query, label)}
        return [_recollection(sight) for sight in sights if sight.name in named][:limit]

    def views(self, query: str, limit: int, threshold: float) -> list[Recollection]:
        """Those most like the query, best first. Raises UserError if the model cannot be loaded."""
        if not (sights := [sight for sight in self._select("view") if sight.name == self._model]):
            return []
        with self._embedding:
            self._siglip = self._siglip or Siglip(self._model)
            wanted = self._siglip.embed_text(_caption(query))
        sights = [sight for sight in sights if len(sight.vector or b"") == len(wanted)]
        vectors = np.frombuffer(b"".join(sight.vector or b"" for sight in sights), "<f4")
        scores = vectors.reshape(-1, len(wanted) // 4) @ np.frombuffer(wanted, "<f4")
        best = (row for row in np.argsort(-scores)[:limit] if scores[row] >= threshold)
        return [_recollection(sights[row], float(scores[row])) for row in best]

    def _select(self, kind: str) -> list[_Sight]:
        query = "SELECT * FROM sights WHERE kind = ? AND text IS NOT NULL ORDER BY wall_time_ns DESC"
        with self._lock:
            return [_Sight(*row) for row in self._db.execute(query, (kind,))]


def _caption(query: str) -> str:
    """SigLIP learnt from captions, in lower case."""
    return "a photo of a " + re.sub(r"^(an?|the) ", "", query.strip().lower())


def _recollection(sight: _Sight, similarity: float | None = None) -> Recollection:
    found = Recollection(
        id=sight.id, kind=sight.kind, text=sight.text, wall_time_ns=sight.wall_time_ns, similarity=similarity
    )
    found.position.x, found.position.y = sight.x, sight.y
    return found
