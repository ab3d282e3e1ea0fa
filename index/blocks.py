"""What a search holds in memory of one block of passage numbers: a catalog, keys and the vectors' signs."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array, Ragged, load_arrays, save_arrays, strings
from .database import Connection
from .schema import BLOCK

TEXTS = ("name", "file", "title", "kind", "date", "date_source", "language")
STATIC = "static"  # Among the embedders, the embedding that every passage has.


@dataclass(frozen=True, eq=False)
class Block:
    """A document is in the block of its first passage. `arrays` has, by name:

    for each passage   numbers, keys, sections, works, firsts
    for each document  the `TEXTS` and field_values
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

    vectors = defaultdict(list, {STATIC: [(row[0], row[4]) for row in passages]} if passages else {})
    for number, embedder, vector in rows("number, embedder, vector", "vectors"):
        vectors[embedder].append((number, vector))
    for embedder, own in vectors.items():
        numbers, blobs = zip(*own, strict=True)
        matrix = np.frombuffer(b"".join(blobs), np.int8 if embedder == STATIC else "<f2")
        arrays[f"signs/{embedder}"] = signs(matrix.reshape(len(own), -1))
        arrays[f"embedded/{embedder}"] = np.searchsorted(arrays["numbers"], numbers).astype(np.int32)
    return Block(mark, arrays)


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
