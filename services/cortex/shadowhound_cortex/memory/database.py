"""An SQLite file that is kept up with a robot's log."""

import sqlite3
import threading
from pathlib import Path

from shadowhound.errors import UserError

_CURSORS = "CREATE TABLE cursors (logger TEXT PRIMARY KEY, cursor TEXT NOT NULL);"


class Database:
    """Made if it is new. Threads may share it, and no other process can open it until it is closed."""

    def __init__(self, path: Path, schema: str, format_version: int) -> None:
        self._lock = threading.Lock()
        self._db = _open(path, schema + _CURSORS, format_version)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def cursor(self, logger: str) -> str:
        """How far that logger has been read."""
        with self._lock:
            row = self._db.execute("SELECT cursor FROM cursors WHERE logger = ?", (logger,)).fetchone()
        return str(row[0]) if row else ""

    def move_cursor(self, logger: str, cursor: str) -> None:
        with self._lock, self._db:
            self._db.execute("REPLACE INTO cursors VALUES (?, ?)", (logger, cursor))


def _open(path: Path, schema: str, format_version: int) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = sqlite3.connect(path, timeout=1, check_same_thread=False)
        db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = ON;"
            "BEGIN EXCLUSIVE; COMMIT;"
        )
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            db.executescript(f"BEGIN; {schema} PRAGMA user_version = {format_version}; COMMIT;")
    except sqlite3.Error as error:
        fix = "stop the other cortex that uses it" if "locked" in str(error) else "restore it or move it away"
        raise UserError(f"{path}: {error}: {fix}") from None
    if version > format_version:
        db.close()
        raise UserError(f"{path} has format {version}, from a newer ShadowHound: upgrade this one")
    return db
