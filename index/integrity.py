"""Damage that leaves the database well-formed: values that are not what the writer could have stored."""

import json
import re
from collections.abc import Iterator

import numpy as np

from ..models.encoders.static import DIMENSIONS
from .arrays import Array, find
from .database import Connection
from .names import LINK
from .schema import OF_PASSAGES, TABLES
from .store import Meta
from .writer import analysis_key

_COLUMN = re.compile(r"(\w+) (TEXT|INTEGER|REAL|BLOB)")
_SKIPPED = "SELECT value FROM meta WHERE key = 'skipped'"
_AT_ONCE = 10_000
_LENGTH_TOLERANCE = 0.01  # Of a unit vector in half precision.


def faults(connection: Connection, meta: Meta) -> Iterator[str]:
    """Take only the first, since each test relies on those before it."""
    for table in (*OF_PASSAGES, "files", "changes", "communities"):
        wrong = " OR ".join(connection.is_not_of_type(*each) for each in _COLUMN.findall(TABLES[table]))
        if connection.rows(f"SELECT 1 FROM {table} WHERE {wrong} LIMIT 1"):
            yield f"a value in its table of {table} is lost"
    for select in ("SELECT problems FROM files WHERE problems != '[]'", _SKIPPED):
        if not all(isinstance(_decoded(text), list | dict) for (text,) in connection.rows(select)):
            yield "its list of skipped files cannot be read"
    names = []
    for page in connection.pages("key, entity, counts", "names"):
        names.append(np.array([row[:2] for row in page], np.int64))
        if not all(isinstance(_decoded(counts), dict) for *_, counts in page):
            yield "a name's counts cannot be read"
    keys, entities = np.concatenate([np.zeros((0, 2), np.int64), *names]).T
    if not _are_among(entities, keys):
        yield "names are missing"
    if connection.rows("SELECT 1 FROM communities WHERE length(path) != 4 * (length(path) / 4) LIMIT 1"):
        yield "a community cannot be read"
    for start in range(0, meta.next_number, _AT_ONCE):
        yield from _in_analyses(connection, (start, start + _AT_ONCE), keys)
        yield from _in_vectors(connection, (start, start + _AT_ONCE), meta)


def is_sound_vector(vector: object, dimensions: int | None) -> bool:
    if not isinstance(vector, bytes) or len(vector) != 2 * (dimensions or -1):
        return False
    with np.errstate(invalid="ignore"):
        length = float(np.linalg.norm(np.frombuffer(vector, "<f2").astype(np.float32)))
    # An embedder may give zeros for a text that it cannot read.
    return length == 0 or abs(length - 1) < _LENGTH_TOLERANCE


def _in_analyses(connection: Connection, numbers: tuple[int, int], names: Array) -> Iterator[str]:
    between = "WHERE number >= ? AND number < ?"
    ids = dict[int, str](connection.rows(f"SELECT number, id FROM passages {between}", *numbers))
    # Their links were changed after their keys were made.
    revised = {
        n for (n,) in connection.rows(f"SELECT number FROM mentions {between} AND basis != 0", *numbers)
    }
    select = f"SELECT number, key, terms, title_terms, links, length(meaning) FROM analyses {between}"
    rows = connection.rows(select, *numbers)
    for number, key, terms, title_terms, links, dimensions in rows:
        is_formed = dimensions == DIMENSIONS and not (len(terms) % 8 or len(links) % LINK.itemsize)
        is_same = number in revised or key == analysis_key(ids.get(number, ""), terms, title_terms, links)
        if not (is_formed and is_same):
            yield "a passage's analysis is not as it was written"
    related = connection.rows(f"SELECT source, target FROM relationships {between}", *numbers)
    linked = np.frombuffer(b"".join(row[4] for row in rows), LINK)["key"]
    if not _are_among(np.append(linked, np.array(related, np.int64)), names):
        yield "names are missing"


def _in_vectors(connection: Connection, numbers: tuple[int, int], meta: Meta) -> Iterator[str]:
    select = "SELECT embedder, vector FROM vectors WHERE number >= ? AND number < ?"
    for embedder, vector in connection.rows(select, *numbers):
        if not is_sound_vector(vector, meta.embedders.get(embedder)):
            yield "a vector is not as it was written"


def _are_among(keys: Array, known: Array) -> bool:
    """`known` is sorted."""
    return bool((find(known, keys) >= 0).all())


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None
