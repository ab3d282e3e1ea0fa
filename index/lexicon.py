"""BM25 over the passages."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import reduce
from typing import Any

import numpy as np

from .arrays import Array, Ragged, find
from .phrases import pair_keys, text_keys


class Lexicon:
    """It knows the `passage_count` passages that are `inside` its scope, and counts no others."""

    def __init__(self, arrays: Mapping[str, Any], passages: int) -> None:
        self._vocabulary: Array = arrays["vocabulary"]
        self._rows: Ragged = arrays["postings"]
        self._saturation = Ragged(self._rows.offsets, arrays["saturation"])
        self.inside: Array = np.ones(passages, bool)
        self.passage_count = passages

    def within(self, inside: Array) -> "Lexicon":
        part = copy(self)
        part.inside, part.passage_count = inside, int(inside.sum())
        return part

    def frequency(self, term: str) -> int:
        """How many passages hold the term."""
        return len(self.holders(text_keys([term])[0]))

    def frequencies(self, keys: Array) -> Array:
        if self.passage_count < len(self.inside):
            return np.bincount(self.holders_of_each(keys)[0], minlength=len(keys))
        places = find(self._vocabulary, keys)
        return np.where(places >= 0, self._rows.offsets[places + 1] - self._rows.offsets[places], 0)

    def idf(self, term: str) -> float:
        """Inverse document frequency, or 0 for a term that no passage holds."""
        frequency = self.frequency(term)
        return float(self.rarity(frequency)) if frequency else 0.0

    def rarity(self, frequency: Any) -> Any:
        """The inverse document frequency of whatever is in this many passages."""
        return np.log1p((self.passage_count - frequency + 0.5) / (frequency + 0.5))

    def postings(self, term: str) -> tuple[Array, Array]:
        """The rows of the passages that hold the term, and its BM25 score in each."""
        return self.postings_of_key(text_keys([term])[0])

    def postings_of_key(self, key: np.uint64) -> tuple[Array, Array]:
        place = self._place(key)
        if place is None:
            return np.zeros(0, np.int32), np.zeros(0, np.float32)
        kept = self._kept(self._rows[place])
        rows = self._rows[place][kept]
        return rows, self._saturation[place][kept] * np.float32(self.rarity(len(rows)))

    def holders(self, key: np.uint64) -> Array:
        """The rows of `postings_of_key`, without the work of scoring them."""
        place = self._place(key)
        rows: Array = np.zeros(0, np.int32) if place is None else self._rows[place]
        return rows[self._kept(rows)]

    def holders_of_each(self, keys: Array) -> tuple[Array, Array]:
        """The rows that hold any of the keys, in the keys' order: each one's place in `keys`, and the row."""
        places = find(self._vocabulary, keys)
        known = np.flatnonzero(places >= 0)
        owners, rows = self._rows.take(places[known])
        kept = self._kept(rows)
        return known[owners[kept]], rows[kept]

    def holders_of_all(self, keys: Array) -> Array:
        rows = sorted(map(self.holders, keys), key=len) or [np.zeros(0, np.int32)]
        return reduce(lambda few, many: few[find(many, few) >= 0], rows)

    def holders_of_phrase(self, phrase: Sequence[str]) -> Array:
        """The rows whose text has each two of these terms in a row."""
        keys = text_keys(phrase)
        return self.holders_of_all(pair_keys(keys) if len(keys) > 1 else keys)

    def scores(self, weights: Mapping[str, float]) -> Array:
        """Every passage's BM25 score, with each term's part multiplied by its weight."""
        scores = np.zeros(len(self.inside), np.float32)
        for term, weight in weights.items():
            rows, parts = self.postings(term)
            scores[rows] += weight * parts
        return scores

    def _kept(self, rows: Array) -> Array | slice:
        return self.inside[rows] if self.passage_count < len(self.inside) else slice(None)

    def _place(self, key: np.uint64) -> int | None:
        place = int(self._vocabulary.searchsorted(key))
        return place if place < len(self._vocabulary) and self._vocabulary[place] == key else None
