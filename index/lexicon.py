"""Terms and names, as the passages in one scope hold them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from tantivy import Query

from . import words
from .arrays import Array, find, top
from .keys import pair_keys, term_key, term_keys
from .reader import Reader
from .structures import Structures

# More passages than this tell nothing apart, so no more are listed unless they are asked for.
MOST_HOLDERS = 2_000
SAMPLE = 1_500
# Below this, the passages that were deleted and not yet merged away could change a term's rarity.
_COUNTED_EXACTLY = 20_000
_LISTED_TO_COUNT = 200

Counted = Literal["terms", "names"]


class Scope:
    """Some of the passages of one state, and what searches have learnt of them.

    `readable` has all the passages that its user may read, if their rights leave any out.
    """

    def __init__(
        self, structures: Structures, inside: Array | None = None, readable: "Scope | None" = None
    ) -> None:
        self._numbers, self.readable = structures.numbers, readable
        self.inside: Array = np.ones(structures.passage_count, bool) if inside is None else inside
        self.passage_count = int(np.count_nonzero(self.inside))
        self.is_whole = self.passage_count == structures.passage_count
        self.memo: dict[Any, Any] = {}

    @cached_property
    def query(self) -> tuple[Query, bool]:
        return words.scope_query(self._numbers, self.inside)


class Lexicon:
    """It knows the `passage_count` passages that are `inside` its scope, and counts no others."""

    def __init__(self, reader: Reader, scope: Scope) -> None:
        self._reader, self._structures, self.scope = reader, reader.structures, scope
        self.inside, self.passage_count = scope.inside, scope.passage_count
        self._counts: dict[tuple[Any, ...], int] = {}

    def best(self, query: Query, limit: int = MOST_HOLDERS) -> Array:
        """The rows in scope that match, best first."""
        if not self.passage_count:
            return np.zeros(0, np.int64)
        # Where many passages are in scope, it costs less to ask for more and drop the others.
        is_wide = 4 * self.passage_count > len(self.inside)
        scoped = query if is_wide else words.limited_to(query, self.scope.query[0])
        asked = (
            limit
            if self.scope.is_whole or not is_wide
            else 2 * limit * len(self.inside) // self.passage_count
        )
        while True:
            found = self._structures.rows_of(self._structures.words.best(scoped, asked))
            rows = found[self.inside[found]]
            if len(rows) >= limit or len(found) < asked:
                return rows[:limit]
            asked *= 8

    def count(self, query: Query) -> int:
        if self.scope.is_whole:
            return self._structures.words.count(query)
        if self.passage_count and self.scope.query[1]:
            return self._structures.words.count(words.limited_to(query, self.scope.query[0]))
        return len(self.best(query, self.passage_count))

    def holding(self, field: words.Field, key: int) -> int:
        """How many passages hold the key."""
        if (field, key) not in self._counts:
            if not (most := self._structures.words.most_holders(field, key)):
                return 0
            is_known = self.scope.is_whole and (most > _COUNTED_EXACTLY or self._is_fresh)
            self._counts[field, key] = most if is_known else self._counted(words.term(field, key), most)
        return self._counts[field, key]

    def _counted(self, query: Query, most: int) -> int:
        """To list a few passages costs less than to apply a scope's query."""
        if self.scope.is_whole or most > _LISTED_TO_COUNT:
            return self.count(query)
        return int(self.inside[self._structures.rows_of(self._structures.words.best(query, most))].sum())

    def frequency(self, term: str) -> int:
        """How many passages hold the term."""
        return self.holding("terms", term_key(term))

    def phrase_frequency(self, keys: Sequence[int] | Array) -> int:
        if len(keys) == 1:
            return self.holding("terms", int(keys[0]))
        if (phrase := tuple(map(int, keys))) not in self._counts:
            self._counts[phrase] = self.count(words.phrase(phrase))
        return self._counts[phrase]

    def frequencies(self, keys: Iterable[int] | Array, field: Counted = "terms") -> Array:
        """For ranking by many keys. In a large scope they are reckoned from a sample of it."""
        keys = np.fromiter(keys, np.int64)
        if self.scope.is_whole:
            return np.array([self.holding(field, key) for key in keys.tolist()], np.int64)
        known, counts = self._sampled(field)
        scale = self.passage_count / max(len(self.sample), 1)
        frequencies = np.rint(np.append(counts, 0)[find(known, keys)] * scale).astype(np.int64)
        for place in np.flatnonzero(frequencies == 0) if scale > 1 else ():
            frequencies[place] = min(self._structures.words.most_holders(field, keys[place]), round(scale))
        return np.asarray(frequencies)

    def idf(self, term: str) -> float:
        """Inverse document frequency, or 0 for a term that no passage holds."""
        frequency = self.frequency(term)
        return float(self.rarity(frequency)) if frequency else 0.0

    def rarity(self, frequency: Any) -> Any:
        """The inverse document frequency of whatever is in this many passages."""
        return np.log1p(np.maximum(self.passage_count - frequency + 0.5, 0.5) / (frequency + 0.5))

    def holds_all(self, terms: Sequence[str]) -> bool:
        """Whether one passage has every term."""
        return len(self.holders_of_all(terms, 1)) > 0

    def holders_of_all(self, terms: Sequence[str], limit: int = MOST_HOLDERS) -> Array:
        return np.sort(self.best(words.all_of(words.term("terms", key) for key in term_keys(terms)), limit))

    def holders_of_phrase(self, terms: Sequence[str], limit: int = MOST_HOLDERS) -> Array:
        return np.sort(self.best(words.phrase(term_keys(terms)), limit))

    def bm25(self, rows: Array, weights: Mapping[str, float]) -> Array:
        """The score of each of these passages, with each term's part multiplied by its weight."""
        worth = np.array([weight * self.idf(term) for term, weight in weights.items()])
        return np.asarray(self.saturated(rows, self.repeats(rows, term_keys(weights))) @ worth)

    def phrase_bm25(self, rows: Array, pair: tuple[int, int]) -> Array:
        repeats = self._reader.analyses(rows).pairs().counts(pair_keys(np.array(pair)))
        return np.asarray(self.saturated(rows, repeats)[:, 0] * self.rarity(self.phrase_frequency(pair)))

    def repeats(self, rows: Array, keys: Array) -> Array:
        """How often each of these passages, with its title, holds each of these distinct keys."""
        own = self._reader.analyses(rows)
        return own.terms.counts(keys) + own.title_terms.counts(keys)

    def saturated(self, rows: Array, repeats: Array) -> Array:
        """BM25's worth of so many repeats in each of these passages, with its usual constants."""
        k1, b, own = 1.2, 0.75, self._reader.analyses(rows)
        damping = k1 * (1 - b + b * (own.terms.sizes + own.title_terms.sizes) / self.usual_length)
        return np.asarray(repeats * (k1 + 1) / (repeats + damping[:, None]))

    @property
    def usual_length(self) -> float:
        meta = self._structures.meta
        return max(meta.terms, 1) / max(meta.passages, 1)

    @property
    def sample(self) -> Array:
        """Random rows of the scope, or all of a small one. It is the same however the index was built up."""
        if "sample" not in self.scope.memo:
            rows = np.flatnonzero(self.inside)
            self.scope.memo["sample"] = rows[top(self._structures.keys[rows], SAMPLE)]
        return np.asarray(self.scope.memo["sample"])

    @property
    def _is_fresh(self) -> bool:
        """Whether no passage was ever deleted."""
        return self._structures.meta.next_number == self._structures.passage_count

    def _sampled(self, field: Counted) -> tuple[Array, Array]:
        if field not in self.scope.memo:
            own = self._reader.analyses(self.sample)
            if field == "names":
                keys = own.links.values["key"]
            else:
                keys = np.concatenate([own.terms.values, own.title_terms.values])
                owners = np.concatenate([own.terms.owners, own.title_terms.owners])
                keys = keys[np.unique(keys + owners, return_index=True)[1]]
            self.scope.memo[field] = np.unique(keys, return_counts=True)
        return self.scope.memo[field]  # type: ignore[no-any-return]
