"""One state of the search structures, which every search of that state shares."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, find, top
from .blocks import Block, signs
from .catalog import Catalog
from .store import Meta
from .words import Words


class Structures:
    """A passage's row is its place among those that there are now. The record knows it by its `number`."""

    def __init__(self, meta: Meta, blocks: Mapping[int, Block], words: Words) -> None:
        self.meta, self.blocks, self.words = meta, blocks, words
        self._filled = [block for block in blocks.values() if len(block["numbers"])]
        self._offsets = np.cumsum([0, *(len(block["numbers"]) for block in self._filled)])
        self.passage_count = int(self._offsets[-1])
        self.numbers = self._joined("numbers")
        firsts = self._joined("firsts")
        self.document_numbers: Array = np.cumsum(firsts, dtype=np.int32) - 1
        self.catalog = Catalog(self._filled, np.append(np.flatnonzero(firsts), self.passage_count))
        # Whatever searches work out from this state alone, and would share.
        self.memo: dict[Any, Any] = {}

    @cached_property
    def keys(self) -> Array:
        """For each passage, a random number that depends on its content alone."""
        return self._joined("keys")

    @cached_property
    def sections(self) -> Array:
        """Equal for passages with the same title and headings, and for a document's passages with none."""
        return self._joined("sections")

    @cached_property
    def wordings(self) -> Array:
        """Equal for passages that are copies of one another."""
        return self._joined("wordings")

    @cached_property
    def asides(self) -> Array:
        """For each passage: `BIBLIOGRAPHY`, `LICENCE`, or 0 for a document's own matter."""
        return self._joined("asides")

    @cached_property
    def continues(self) -> Array:
        """For each passage but the last: whether the next one goes on with the same text."""
        works = self._joined("works")
        return np.asarray(works[1:] == works[:-1])

    @cached_property
    def works(self) -> Array:
        """The number of each passage's text: its document, or the run of a file's rows under its title."""
        return np.concatenate([[0], np.cumsum(~self.continues, dtype=np.int32)], dtype=np.int32)

    def rows_of(self, numbers: Array) -> Array:
        return find(self.numbers, numbers)

    def embedded(self, embedder: str) -> Array:
        """The rows that have a vector from this embedder."""
        if (key := ("embedded", embedder)) not in self.memo:
            places = (offset + block[f"embedded/{embedder}"] for offset, block in self._with(embedder))
            self.memo[key] = np.concatenate([np.zeros(0, np.int32), *places], dtype=np.int32)
        return np.asarray(self.memo[key])

    def nearest(self, embedder: str, vector: Array, inside: Array, count: int) -> Array:
        """The rows in scope whose vectors share the most signs with this one."""
        rows, asked = self.embedded(embedder), signs(vector[None])
        distances = [
            np.bitwise_count(block[f"signs/{embedder}"] ^ asked).sum(axis=0, dtype=np.int16)
            for _, block in self._with(embedder)
        ]
        kept = np.flatnonzero(inside if len(rows) == len(inside) else inside[rows])
        likeness = -np.concatenate([np.zeros(0, np.int16), *distances])
        return np.asarray(rows[kept[top(likeness if len(kept) == len(rows) else likeness[kept], count)]])

    def _with(self, embedder: str) -> list[tuple[int, Block]]:
        placed = zip(self._offsets.tolist(), self._filled, strict=False)
        return [(offset, block) for offset, block in placed if f"signs/{embedder}" in block.arrays]

    def _joined(self, name: str) -> Array:
        return np.concatenate([block[name] for block in self._filled] or [np.zeros(0, np.int64)])
