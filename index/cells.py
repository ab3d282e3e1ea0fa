"""The cells that surveys have paid for. Each is kept under its document's name, and goes when that does."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from ..errors import GraphcrewError
from .database import Database


class Cells:
    """Any thread or process may use it. Where it cannot be read or written, its methods raise `OSError`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        """The JSON under each (document, key) that has any."""
        wanted = set(keys)
        select = "SELECT document, key, value FROM cells WHERE document IN ?"
        with _as_os_error(), self._database.reading() as connection:
            rows = connection.rows(select, sorted({document for document, _ in wanted}))
        return {
            (document, key): json.loads(value) for document, key, value in rows if (document, key) in wanted
        }

    def put(self, rows: Iterable[tuple[str, str, Any]]) -> None:
        """Each (document, key, JSON) replaces what was under that document and key."""
        # A document may have been deleted while it was read.
        upsert = (
            "INSERT INTO cells SELECT name, ?, ? FROM documents WHERE name = ? "
            "ON CONFLICT (document, key) DO UPDATE SET value = excluded.value"
        )
        with _as_os_error(), closing(self._database.connect()) as connection, connection.transaction():
            connection.many(upsert, [(key, json.dumps(value), document) for document, key, value in rows])


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except GraphcrewError as error:
        raise OSError(str(error)) from None
