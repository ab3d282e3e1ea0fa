"""What a model-built index has paid for, kept so that nothing is paid for twice."""

import hashlib
import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from ..errors import GraphcrewError

# The number is the format's version.
_FILE = "paid-1.sqlite"


def cache_key(*parts: Any) -> str:
    """A digest, so that the cache holds no prompt and thus no document text."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class PaidCache:
    """Values by key, each on disk as soon as it is stored. Threads may share it.

    Unless it is `writable`, it creates and changes nothing on disk.
    """

    def __init__(self, folder: Path, *, writable: bool) -> None:
        self._path = folder / _FILE
        self._writable = writable
        self._lock = threading.Lock()
        self._used: set[str] = set()
        if writable:
            folder.mkdir(parents=True, exist_ok=True)
        place = self._path if writable or self._path.exists() else ":memory:"
        self._database = sqlite3.connect(place, check_same_thread=False, isolation_level=None)
        # Otherwise what a model wrote about a deleted document would linger in free pages.
        self._run("PRAGMA secure_delete = ON")
        self._run("CREATE TABLE IF NOT EXISTS paid (key TEXT PRIMARY KEY, value BLOB NOT NULL)")

    def get(self, key: str) -> bytes | None:
        self._used.add(key)
        rows = self._run("SELECT value FROM paid WHERE key = ?", key)
        return rows[0][0] if rows else None

    def put(self, key: str, value: bytes) -> None:
        self._used.add(key)
        if self._writable:
            self._run("INSERT OR REPLACE INTO paid VALUES (?, ?)", key, value)

    def drop_unused(self) -> None:
        """Erase every entry that has not been asked for or stored since the cache was opened."""
        used = json.dumps(list(self._used))
        self._run("DELETE FROM paid WHERE key NOT IN (SELECT value FROM json_each(?))", used)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: str | bytes) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise GraphcrewError(
                f"Cannot use the stored model replies in {self._path}: {error}. "
                "Free some disk space or, if the file is damaged, delete it."
            ) from None
