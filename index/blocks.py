"""What a search holds in memory of one block of passage numbers: a catalog, keys and the vectors' signs."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..language.editions import edition_of, without_marks
from ..language.sections import is_bibliography
from .arrays import Array, Ragged, load_arrays, save_arrays, strings
from .database import Connection
from .keys import text_key
from .licences import appended_licences
from .schema import BLOCK

TEXTS = ("name", "file", "title", "kind", "date", "date_source", "language")
STATIC = "static"  # Among the embedders, the embedding that every passage has.
# The parts of `language.editions.Edition`, with its texts as keys. All are 0 for a file's row.
EDITION = ("name", "title", "folder", "version", "stage")
BIBLIOGRAPHY, LICENCE = 1, 2

_LICENCE_FILE = re.compile(
    r"(?:^|/)(?:(?:un)?licen[cs]e|copying|notice)(?:[-._](?:mit|apache|bsd|l?gpl|lesser)[-.\d]*)?"
    r"(?:\.(?:md|txt|rst))?$",
    re.IGNORECASE,
)
# A text shorter than this, such as "Founded: 1990", says another thing under another title.
_STANDS_ALONE = 300
_LONGEST_BOOK = 4096  # Passages.


@dataclass(frozen=True, eq=False)
class Block:
    """A document is in the block of its first passage. `arrays` has, by name:

    for each passage   numbers, keys, sections, works, firsts, wordings, asides
    for each document  the `TEXTS`, field_values, and edition/PART for each of `EDITION`
    for each field     field_keys, field_is_list
    for each embedder  signs/NAME, for the passages at the places in embedded/NAME
    """

    mark: str
    arrays: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    @classmethod
    def load(cls, path: Path, mark: str) -> "Block":
        return cls(mark, load_arrays(path))

    def save(self, path: Path) -> None:
        save_arrays(path, self.arrays)


def signs(vectors: Array) -> Array:
    """One bit for each dimension, in 64-bit words, with each word of all the vectors side by side."""
    bits = np.packbits(vectors > 0, axis=1)
    return np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64).T)


def read_block(connection: Connection, block: int, mark: str) -> Block:
    def rows(columns: str, table: str) -> list[tuple[Any, ...]]:
        select = f"SELECT {columns} FROM {table} WHERE number >= ? AND number < ? ORDER BY number"
        return connection.rows(select, block * BLOCK, (block + 1) * BLOCK)

    passages = rows("number, key, section, work, meaning", "analyses")
    documents = rows(f"number, fields, {', '.join(TEXTS)}", "documents")
    columns = np.array([row[:4] for row in passages], np.int64).reshape(-1, 4).T
    arrays: dict[str, Any] = dict(zip(("numbers", "keys", "sections", "works"), columns, strict=True))
    arrays["firsts"] = np.isin(arrays["numbers"], [row[0] for row in documents])
    arrays |= {name: strings(row[place] for row in documents) for place, name in enumerate(TEXTS, 2)}
    arrays |= _fields([json.loads(row[1]) for row in documents])
    arrays |= _editions([row[2:5] for row in documents])
    arrays |= _of_texts(rows("document, title, text", "passages"))
    if passages:
        arrays["asides"][_licences(connection, [(row[0], row[4]) for row in passages])] = LICENCE

    vectors = defaultdict(list, {STATIC: [(row[0], row[4]) for row in passages]} if passages else {})
    for number, embedder, vector in rows("number, embedder, vector", "vectors"):
        vectors[embedder].append((number, vector))
    for embedder, own in vectors.items():
        numbers, blobs = zip(*own, strict=True)
        matrix = np.frombuffer(b"".join(blobs), np.int8 if embedder == STATIC else "<f2")
        arrays[f"signs/{embedder}"] = signs(matrix.reshape(len(own), -1))
        arrays[f"embedded/{embedder}"] = np.searchsorted(arrays["numbers"], numbers).astype(np.int32)
    return Block(mark, arrays)


def _editions(documents: list[tuple[str, ...]]) -> dict[str, Array]:
    table = np.zeros((len(EDITION), len(documents)), np.int64)
    for place, (name, file, title) in enumerate(documents):
        if file in ("", name):
            *texts, version, stage = edition_of(name, title)
            table[:, place] = [*(text_key(str(text)) if text else 0 for text in texts), version, stage]
    return {f"edition/{part}": column for part, column in zip(EDITION, table, strict=True)}


def _of_texts(passages: list[tuple[str, ...]]) -> dict[str, Array]:
    wordings, asides = [], []
    for document, title, text in passages:
        own, _, headings = title.partition(" > ")
        subject = without_marks(own) if len(text) < _STANDS_ALONE else ""
        wordings.append(text_key(f"{subject}\n{headings}\n{text}"))
        is_cited = bool(headings) and is_bibliography(headings.rpartition(" > ")[2])
        asides.append(BIBLIOGRAPHY if is_cited else LICENCE * bool(_LICENCE_FILE.search(document)))
    return {"wordings": np.array(wordings, np.int64), "asides": np.array(asides, np.int8)}


def _licences(connection: Connection, meanings: list[tuple[int, bytes]]) -> Array:
    """A document is judged whole, wherever the block's bounds cut it, so that edits end as a build does."""
    first, last = meanings[0][0], meanings[-1][0]
    select = "SELECT number, size FROM documents WHERE number > ? AND number <= ? AND number + size > ?"
    sizes: dict[int, int] = dict(connection.rows(select, first - _LONGEST_BOOK, last, first))
    books = sorted(number for number, size in sizes.items() if 1 < size <= _LONGEST_BOOK)
    if not books:
        return np.zeros(len(meanings), bool)
    select = "SELECT number, meaning FROM analyses WHERE number >= ? AND number < ?"
    beyond = [(books[0], first), (last + 1, books[-1] + sizes[books[-1]])]
    known = dict(meanings) | {
        number: own for span in beyond for number, own in connection.rows(select, *span)
    }
    numbers = np.concatenate([np.arange(book, book + sizes[book]) for book in books])
    numbers = numbers[np.isin(numbers, list(known))]
    vectors = np.frombuffer(b"".join(map(known.__getitem__, numbers.tolist())), np.int8)
    found = appended_licences(vectors.reshape(len(numbers), -1), np.isin(numbers, books))
    return np.isin([number for number, _ in meanings], numbers[found])


def _fields(of_each: list[dict[str, str | list[str]]]) -> dict[str, Any]:
    entries = [
        [
            (key, item, isinstance(value, list))
            for key, value in fields.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        for fields in of_each
    ]
    return {
        "field_keys": strings(entry[0] for own in entries for entry in own),
        "field_values": Ragged.of_rows([[entry[1] for entry in own] for own in entries], str),
        "field_is_list": np.array([entry[2] for own in entries for entry in own], bool),
    }
