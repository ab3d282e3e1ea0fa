"""The parts of a question (terms, pairs of terms and names), and how far each passage covers each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..index.arrays import Array, best_of_each
from ..index.phrases import lead_keys, pair_keys, text_key
from ..index.snapshot import Index
from ..models.encoders.static import embed
from .expansion import Term, question_terms, related_keys
from .question import Named
from .weights import NAMES, PLACES, features

# Rarity is a share of the highest that the corpus allows, but a small corpus cannot show a word to be rare.
_LEAST_UNIT = 6.5
_MOST_NAMES = 24
_SURELY_A_NAME, _LIKELY_A_NAME = 0.5, 0.3


class _Part(NamedTuple):
    rows: Array
    values: Any
    features: dict[str, float]


class Cover:
    """A path covers a part as well as its best passage does, so a passage earns only what it adds.

    `features` has a row for each part: what covering it counts as.
    """

    def __init__(self, index: Index, query: str, named: Sequence[Named]) -> None:
        self._index, self._lexicon = index, index.lexicon
        self._unit = max(float(index.lexicon.rarity(1)), _LEAST_UNIT)
        named = sorted(named, key=lambda name: -name.certainty)[:_MOST_NAMES]
        asked = question_terms(index, query)
        self._in_names = {
            text_key(term) for name in named if name.certainty > _SURELY_A_NAME for term in name.terms
        }
        self._related = self._related_terms(asked)
        parts = [*self._term_parts(asked), *self._pair_parts(asked), *self._name_parts(named)]
        parts = [part for part in parts if len(part.rows)] or [_Part(np.zeros(0, int), 0, {})]
        self._rows = np.concatenate([part.rows for part in parts])
        self._values = np.concatenate([np.full(len(part.rows), part.values, np.float32) for part in parts])
        self._parts = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        self._slots = np.full(index.passage_count, -1, np.int32)

        self.start_features = np.concatenate([features(1, **part.features) for part in parts])
        self.features = self.start_features * ~np.char.startswith(NAMES, "start_")
        self.bm25 = self.total(self.start_features[:, PLACES["start_bm25"]])
        self.meaning = index.vectors @ embed([query])[0]
        self.meaning -= self.meaning[index.lexicon.inside].max()
        held = self.total(self.features[:, PLACES["term"]])
        every = sum(part.values for part in parts if "term" in part.features)
        self.wholeness = np.square(np.square(held / max(every, 1e-9)))
        self.term_count = len(asked)
        self.named_nodes = np.array([name.node for name in named if name.certainty > _LIKELY_A_NAME], int)
        # What the question asks of the things that it names, in its own words and in others.
        self.cues = np.array([key for related in self._related.values() for key in related], np.uint64)

    def rarity(self, frequency: Any) -> Any:
        """From 0 to 1, for whatever is in this many passages."""
        return self._lexicon.rarity(frequency) / self._unit

    def term_weights(self) -> dict[int, float]:
        """By key, the worth of the question's terms and of those related to them."""
        likeness = dict.fromkeys(self._in_names, 1.0)
        for related in self._related.values():
            likeness |= {key: max(x**2, likeness.get(key, 0)) for key, x in related.items()}
        rarity = self.rarity(self._lexicon.frequencies(np.array(list(likeness), np.uint64)))
        return dict(zip(likeness, (rarity * list(likeness.values())).tolist(), strict=True))

    def total(self, weights: Array) -> Array:
        """For every passage, the sum of what it covers, given a weight for each part."""
        return np.bincount(self._rows, self._values * weights[self._parts], self._index.passage_count)

    def by(self, rows: Array) -> Array:
        """A row for each of these passages, and a column for each part."""
        self._slots[rows] = np.arange(len(rows))
        slots, own = self._slots[self._rows], self._slots[rows]
        self._slots[rows] = -1
        held = np.flatnonzero(slots >= 0)
        table = np.zeros((len(rows), len(self.features)), np.float32)
        table[slots[held], self._parts[held]] = self._values[held]
        return np.asarray(table[own])

    def _related_terms(self, asked: list[Term]) -> dict[int, dict[int, float]]:
        """For each term outside the names: itself, and related terms that the question does not have."""
        own = {term.key for term in asked}
        return {
            term.key: {term.key: 1.0} | {key: x for key, x in related_keys(term.word) if key not in own}
            for term in asked
            if term.key not in self._in_names
        }

    def _term_parts(self, asked: list[Term]) -> Iterator[_Part]:
        for key in dict.fromkeys(term.key for term in asked):
            rows, bm25 = self._lexicon.postings_of_key(np.uint64(key))
            rarity = self.rarity(len(rows)) if len(rows) else 1.0
            yield _Part(rows, rarity, {"term": 1})
            yield _Part(rows, bm25 / self._unit, {"start_bm25": 1, "name_term": key in self._in_names})
            yield _Part(self._lexicon.holders(lead_keys(np.array([key], np.uint64))[0]), rarity, {"lead": 1})
            if key in self._related:
                yield self._related_part(self._related[key], rarity)

    def _related_part(self, likeness: dict[int, float], rarity: float) -> _Part:
        keys = np.array(list(likeness), np.uint64)
        worth = np.minimum(self.rarity(self._lexicon.frequencies(keys)), rarity) * list(likeness.values())
        owners, rows = self._lexicon.holders_of_each(keys)
        best = best_of_each(rows, worth[owners])
        return _Part(rows[best], worth[owners[best]], {"related": 1})

    def _pair_parts(self, asked: list[Term]) -> Iterator[_Part]:
        pairs = ((one.key, other.key) for one, other in pairwise(asked) if other.place == one.place + 1)
        for pair in dict.fromkeys(pairs):
            rows, bm25 = self._lexicon.postings_of_key(pair_keys(np.array(pair, np.uint64))[0])
            yield _Part(rows, bm25 / self._unit, {"name_pair" if self._in_names >= set(pair) else "pair": 1})

    def _name_parts(self, named: Sequence[Named]) -> Iterator[_Part]:
        for name in named:
            links = self._index.graph.node_links[name.node]
            telling = self.rarity(len(links)) * name.certainty**0.5
            about = links[links["about"] > 0]
            how_far = about["about"] * self.rarity(len(about))
            if name.nested:
                yield _Part(about["passage"], how_far, {"inner_subject": telling})
            else:
                yield _Part(links["passage"], telling, {"mention": 1})
                counts_as = {
                    "subject": 1,
                    "start_subject": telling,
                    "shared_subject": np.log(len(about) or 1),
                }
                yield _Part(about["passage"], how_far, counts_as)
