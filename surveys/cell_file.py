"""The cache of cells where the index cannot hold them: it is behind an MCP server, or read-only."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

FILE = "cells-1.sqlite"  # The number is its format. It is only a cache, so a new format starts empty.
# Nothing here is told that a document was deleted, so its cells are kept for a time only.
KEPT_SECONDS = 30 * 24 * 3600

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS cells
        (document TEXT, key TEXT, value TEXT, at REAL, PRIMARY KEY (document, key));
    CREATE INDEX IF NOT EXISTS by_age ON cells (at);
"""


class CellFile:
    """As `index.cells.Cells`. Where it cannot be read or written, its methods raise `OSError`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def get(self, keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        if not self._path.exists():
            return {}
        with self._connection() as connection:
            sql = "SELECT value FROM cells WHERE document = ? AND key = ?"
            return {key: json.loads(row[0]) for key in keys for row in connection.execute(sql, key)}

    def put(self, rows: Iterable[tuple[str, str, Any]]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._connection() as connection:
            values = ((document, key, json.dumps(value), time.time()) for document, key, value in rows)
            connection.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?)", values)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                connection.executescript(_SCHEMA)
                connection.execute("DELETE FROM cells WHERE at < ?", [time.time() - KEPT_SECONDS])
                yield connection
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: {error}") from None
