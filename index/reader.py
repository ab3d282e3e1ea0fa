"""Passages and their analyses, by row, from one state of the record."""

import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..models.encoders.static import DIMENSIONS
from .arrays import Array, Ragged
from .database import Connection, Database, Row
from .keys import pair_keys
from .names import LINK
from .records import TextUnit
from .structures import Structures

_AT_ONCE = 2_000


class Analyses:
    """Each part has a row for each of some passages, and is unpacked when it is first wanted."""

    def __init__(self, stored: list[Row]) -> None:
        self._stored = stored

    @cached_property
    def terms(self) -> Ragged:
        return _ragged([each[1] for each in self._stored], "<i8")

    @cached_property
    def title_terms(self) -> Ragged:
        return _ragged([each[2] for each in self._stored], "<i8")

    @cached_property
    def links(self) -> Ragged:
        return _ragged([each[3] for each in self._stored], LINK)

    @cached_property
    def vectors(self) -> Array:
        """Unit static embeddings."""
        packed = np.frombuffer(b"".join([each[4] for each in self._stored]), np.int8)
        vectors = packed.reshape(-1, DIMENSIONS).astype(np.float32)
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-9)[:, None]
        return vectors

    def pairs(self) -> Ragged:
        """Parallel to `terms`: the key of each term with the next, or 0 for a passage's last."""
        keys = np.append(pair_keys(self.terms.values), 0)[: len(self.terms.values)]
        keys[self.terms.offsets[1:][self.terms.sizes > 0] - 1] = 0
        return Ragged(self.terms.offsets, keys)


class Reader:
    """It holds a transaction open, so that it sees what the structures do, until it is collected."""

    def __init__(self, structures: Structures, database: Database, connection: Connection) -> None:
        self.structures, self.connection = structures, connection
        self._analyses: dict[int, Row] = {}
        self._units: dict[int, Row] = {}
        weakref.finalize(self, database.release, connection)

    def select(
        self, columns: str, table: str, rows: Array, condition: str = "1 = 1", *values: Any
    ) -> list[Row]:
        """What a table has for these passages. The first value of each is the passage's row."""
        select = f"SELECT number, {columns} FROM {table} WHERE number IN ? AND {condition}"
        numbers = self.structures.numbers[np.unique(rows)]
        found = self.connection.rows(select, numbers.tolist(), *values)
        places = self.structures.rows_of(np.array([each[0] for each in found], np.int64)).tolist()
        return [(row, *each[1:]) for row, each in zip(places, found, strict=True)]

    def units(self, rows: Iterable[int] | Array) -> list[TextUnit]:
        found = self._kept(self._units, "id, document, title, location, text", "passages", rows)
        return [TextUnit(*each[1:]) for each in found]

    def scan(self, rows: Array, containing: str = "") -> Iterator[tuple[int, TextUnit]]:
        """In the order given, a few at a time. `containing` is ASCII letters and digits, in either case."""
        holds = "lower(title || ' ' || text) LIKE ?"
        for start in range(0, len(rows), _AT_ONCE):
            some = rows[start : start + _AT_ONCE]
            columns = "id, document, title, location, text"
            found = {
                row: rest
                for row, *rest in self.select(columns, "passages", some, holds, f"%{containing.lower()}%")
            }
            yield from ((row, TextUnit(*found[row])) for row in some.tolist() if row in found)

    def analyses(self, rows: Array) -> Analyses:
        return Analyses(self._kept(self._analyses, "terms, title_terms, links, meaning", "analyses", rows))

    def _kept(self, kept: dict[int, Row], columns: str, table: str, rows: Iterable[int] | Array) -> list[Row]:
        wanted = rows.tolist() if isinstance(rows, np.ndarray) else list(map(int, rows))
        if unread := [row for row in wanted if row not in kept]:
            kept.update((each[0], each) for each in self.select(columns, table, np.array(unread)))
        return [kept[row] for row in wanted]


def _ragged(blobs: list[bytes], dtype: Any) -> Ragged:
    sizes = np.fromiter(map(len, blobs), np.int64, len(blobs)) // np.dtype(dtype).itemsize
    return Ragged.of_sizes(sizes, np.frombuffer(b"".join(blobs), dtype))
