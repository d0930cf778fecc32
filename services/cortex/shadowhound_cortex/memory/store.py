"""The memories' words, in SQLite. Vectors are made from these, and can always be made again."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from shadowhound.v1.memory_pb2 import Recollection
from shadowhound_cortex.memory.database import Database

FORMAT_VERSION = 1
MAX_TEXT_CHARACTERS = 400

# A forgotten memory keeps its row, without the words, so that reading the log again cannot bring it back.
_SCHEMA = """
CREATE TABLE memories (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, text TEXT, gist TEXT, wall_time_ns INTEGER NOT NULL
);
CREATE INDEX by_time ON memories (wall_time_ns);
"""
_UPSERT = """
INSERT INTO memories VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
SET text = excluded.text, gist = excluded.gist, wall_time_ns = excluded.wall_time_ns
WHERE excluded.wall_time_ns > wall_time_ns OR kind = 'fact'
"""
_REMEMBERED = "SELECT id, kind, text, wall_time_ns FROM memories WHERE text IS NOT NULL"


@dataclass(frozen=True)
class Entry:
    kind: str
    subject: str  # a newer memory of the same subject replaces the older
    text: str
    gist: str  # what is embedded
    wall_time_ns: int

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.kind} {self.subject}".encode()).hexdigest()[:12]


class Store(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "memories.sqlite", _SCHEMA, FORMAT_VERSION)

    def add(self, entries: Iterable[Entry]) -> None:
        with self._lock, self._db:
            self._db.executemany(_UPSERT, ((e.id, e.kind, e.text, e.gist, e.wall_time_ns) for e in entries))

    def forget(self, ids: Iterable[str]) -> None:
        with self._lock, self._db:
            self._db.executemany(
                "UPDATE memories SET text = NULL, gist = NULL WHERE id = ?", ((id_,) for id_ in ids)
            )

    def get(self, ids: Collection[str]) -> dict[str, Recollection]:
        """Those of `ids` that are remembered."""
        rows = (row for id_ in ids for row in self._select(f"{_REMEMBERED} AND id = ?", id_))
        return {memory.id: memory for memory in rows}

    def newest(self, limit: int, offset: int) -> list[Recollection]:
        order = "ORDER BY wall_time_ns DESC, rowid DESC"
        return self._select(f"{_REMEMBERED} {order} LIMIT ? OFFSET ?", limit, offset)

    def gists(self, ids: Iterable[str] | None = None) -> dict[str, str]:
        """Of those of `ids` that are remembered, or of every memory."""
        query = "SELECT id, gist FROM memories WHERE gist IS NOT NULL"
        with self._lock:
            if ids is None:
                return dict(self._db.execute(query))
            return dict(row for id_ in ids for row in self._db.execute(f"{query} AND id = ?", (id_,)))

    def count(self) -> int:
        with self._lock:
            return int(self._db.execute("SELECT count(text) FROM memories").fetchone()[0])

    def _select(self, query: str, *values: str | int) -> list[Recollection]:
        with self._lock:
            rows = self._db.execute(query, values).fetchall()
        return [Recollection(id=id_, kind=kind, text=text, wall_time_ns=ns) for id_, kind, text, ns in rows]
