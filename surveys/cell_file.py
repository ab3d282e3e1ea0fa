"""The cache of cells where the index cannot hold them: it is behind an MCP server, or read-only."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

FILE = "cells-1.sqlite"  # The number is its format. It is only a cache, so a new format starts empty.
# Only a survey finds out that a document was deleted, and there may never be another.
KEPT_SECONDS = 30 * 24 * 3600

_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS cells
        (document TEXT, key TEXT, value TEXT, at REAL, origin TEXT, PRIMARY KEY (document, key));
    CREATE INDEX IF NOT EXISTS by_age ON cells (at);
"""


class CellFile:
    """As `index.cells.Cells`. Where it cannot be read or written, its methods raise `OSError`.

    `origin` stands for an index as one set of rights sees it, since one file serves them all.
    """

    def __init__(self, folder: Path, origin: str) -> None:
        self._path, self._origin = folder / FILE, origin

    def get(self, keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        if not self._path.exists():
            return {}
        with self._connection() as connection:
            sql = "SELECT value FROM cells WHERE document = ? AND key = ?"
            return {key: json.loads(row[0]) for key in keys for row in connection.execute(sql, key)}

    def put(self, rows: Iterable[tuple[str, str, Any]]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._connection() as connection:
            values = ((name, key, json.dumps(value), time.time(), self._origin) for name, key, value in rows)
            connection.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?, ?)", values)

    def documents(self) -> set[str]:
        if not self._path.exists():
            return set()
        with self._connection() as connection:
            sql = "SELECT DISTINCT document FROM cells WHERE origin = ?"
            return {name for (name,) in connection.execute(sql, [self._origin])}

    def delete(self, documents: Iterable[str]) -> None:
        with self._connection() as connection:
            sql = "DELETE FROM cells WHERE document = ? AND origin = ?"
            connection.executemany(sql, ((name, self._origin) for name in documents))

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                connection.executescript(_SCHEMA)
                connection.execute("DELETE FROM cells WHERE at < ?", [time.time() - KEPT_SECONDS])
                yield connection
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: {error}") from None
