"""The cache of cells where the index cannot hold them: it is behind an MCP server, or read-only.

Nothing tells this file when a document is deleted. So each entry is encrypted with a key that comes from its
document's whole text, and cannot be read once that text is gone.
"""

import base64
import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from .reading import Listed

FILE = "cells-1.sqlite"  # The number is its format. It is only a cache, so a new format starts empty.
KEPT_SECONDS = 30 * 24 * 3600

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS sealed (key BLOB PRIMARY KEY, value BLOB, at REAL);
    CREATE INDEX IF NOT EXISTS sealed_by_age ON sealed (at);
"""


class CellFile:
    """As `index.cells.Cells`. Where it cannot be read or written, its methods raise `OSError`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def get(self, keys: Iterable[tuple[Listed, str]]) -> dict[tuple[str, str], Any]:
        """By the document's name and the key."""
        found: dict[tuple[str, str], Any] = {}
        if not self._path.exists():
            return found
        with self._connection() as connection:
            for document, key in keys:
                place, seal = _place_and_seal(document, key)
                for (value,) in connection.execute("SELECT value FROM sealed WHERE key = ?", [place]):
                    with suppress(InvalidToken):
                        found[document.name, key] = json.loads(seal.decrypt(value))
        return found

    def put(self, rows: Iterable[tuple[Listed, str, Any]]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._connection() as connection:
            for document, key, value in rows:
                place, seal = _place_and_seal(document, key)
                row = place, seal.encrypt(json.dumps(value).encode()), time.time()
                connection.execute("INSERT OR REPLACE INTO sealed VALUES (?, ?, ?)", row)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                connection.executescript(_SCHEMA)
                connection.execute("DELETE FROM sealed WHERE at < ?", [time.time() - KEPT_SECONDS])
                yield connection
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: {error}") from None


def _place_and_seal(document: Listed, key: str) -> tuple[bytes, Fernet]:
    both = hashlib.sha512(json.dumps([document.name, document.digest, key]).encode()).digest()
    return both[:32], Fernet(base64.urlsafe_b64encode(both[32:]))
