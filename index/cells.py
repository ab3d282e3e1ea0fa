"""The cells that surveys have paid for, each kept under its document's name."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

FILE = "cells-1.sqlite"  # The number is its format. It is only a cache, so a new format starts empty.

_TABLE = "CREATE TABLE IF NOT EXISTS cells (document TEXT, key TEXT, value TEXT, PRIMARY KEY (document, key))"


class Cells:
    """Any thread or process may use it. Where it cannot be read or written, its methods raise `OSError`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def get(self, keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        """The JSON under each (document, key) that has any."""
        if not self._path.exists():
            return {}
        with self._connection() as connection:
            sql = "SELECT value FROM cells WHERE document = ? AND key = ?"
            return {key: json.loads(row[0]) for key in keys for row in connection.execute(sql, key)}

    def put(self, rows: Iterable[tuple[str, str, Any]]) -> None:
        """Each (document, key, JSON) replaces what was under that document and key."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._connection() as connection:
            values = ((document, key, json.dumps(value)) for document, key, value in rows)
            connection.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?)", values)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                connection.execute(_TABLE)
                yield connection
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: {error}") from None
