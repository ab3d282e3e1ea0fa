"""The parts of a question (terms, pairs of terms and names), and how far a passage covers each."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from tantivy import Query

from ..index import words
from ..index.arrays import Array
from ..index.blocks import STATIC
from ..index.keys import pair_keys, term_key, term_keys
from ..index.snapshot import Index
from ..models.encoders.static import embed
from .expansion import related_keys
from .question import Named, Question
from .similarity import Similarity
from .weights import NAMES, PLACES, features

# Rarity is a share of the highest that the corpus allows, but a small corpus cannot show a word to be rare.
_LEAST_UNIT = 6.5
_MOST_NAMES = 24
_SURELY_A_NAME, _LIKELY_A_NAME = 0.5, 0.3


class _Held:
    """What some passages hold of a question's terms and pairs. Each table has a column for each key."""

    def __init__(self, index: Index, rows: Array, keys: Array, pairs: Array) -> None:
        own, lexicon = index.analyses(rows), index.lexicon
        self.links = own.links
        repeats = lexicon.repeats(rows, keys)
        self.term, self.bm25 = repeats > 0, lexicon.saturated(rows, repeats)
        self.lead = own.title_terms.counts(keys) + own.terms.heads(words.LEAD_TERMS).counts(keys) > 0
        repeats = own.pairs().counts(pairs)
        self.pair, self.pair_bm25 = repeats > 0, lexicon.saturated(rows, repeats)

    def about(self, keys: list[int]) -> Array:
        """How surely each passage is about the entity with these names; NaN where it does not name it."""
        places = np.flatnonzero(np.isin(self.links.values["key"], keys))
        about = np.full(len(self.links), np.nan)
        np.fmax.at(
            about, self.links.offsets.searchsorted(places, "right") - 1, self.links.values["about"][places]
        )
        return about


class _Part(NamedTuple):
    """`values` must not refer to the `Coverage`: that cycle would keep the index's transaction open."""

    values: Callable[[_Held], Any]
    features: dict[str, float]


class Coverage:
    """A path covers a part as well as its best passage does, so a passage earns only what it adds.

    `features` has a row for each part: what covering it counts as.
    """

    def __init__(self, question: Question) -> None:
        self._index = index = question.index
        self._lexicon, self._asked = index.lexicon, question.terms
        self._unit = max(float(index.lexicon.rarity(1)), _LEAST_UNIT)
        self._named = named = sorted(question.named, key=lambda name: -name.certainty)[:_MOST_NAMES]
        self._in_names = {
            term_key(term) for name in named if name.certainty > _SURELY_A_NAME for term in name.terms
        }
        self._related = self._related_terms()
        # What the question asks of the things that it names, in its own words and in others.
        self.cues = np.array([key for related in self._related.values() for key in related], np.int64)
        keys = list(dict.fromkeys([*(term.key for term in self._asked), *self.cues.tolist()]))
        self._frequencies = dict(zip(keys, self._lexicon.frequencies(keys).tolist(), strict=True))
        self._columns = {key: place for place, key in enumerate(keys)}
        self._pairs: dict[int, int] = {}  # The column of each.
        self._every_term = 0.0
        self._parts = [*self._term_parts(), *self._pair_parts(), *self._name_parts()] or [
            _Part(lambda held: 0, {})
        ]
        self._known: dict[int, Array] = {}

        self.start_features = np.concatenate([features(1, **part.features) for part in self._parts])
        self.features = self.start_features * ~np.char.startswith(NAMES, "start_")
        self.static = Similarity(index, STATIC, embed([question.text])[0])
        self.best_meaning = 0.0  # Of the passages that a search starts from.
        self.term_count = len(self._asked)
        self.named_entities = np.array(
            [name.entity for name in named if name.certainty > _LIKELY_A_NAME], np.int64
        )

    @cached_property
    def by_terms(self) -> Query:
        return words.any_of(
            words.term("terms", key) for key in dict.fromkeys(term.key for term in self._asked)
        )

    def queries(self) -> list[Query]:
        """Between them, their best passages hold those that cover the question best."""
        keys = [
            key for own in self._index.graph.keys(name.entity for name in self._named).values() for key in own
        ]
        asked = dict.fromkeys(term.key for term in self._asked)
        by_names = [words.term(field, key, 2) for key in keys for field in ("names", "subjects")]
        by_lead = [words.term("lead", key, 0.5) for key in asked]
        likeness = {
            key: x for related in self._related.values() for key, x in related.items()
        } | dict.fromkeys(asked, 1.0)
        by_related = words.any_of(
            words.term("terms", key, x) for key, x in likeness.items() if self._frequencies[key]
        )
        return [
            self.by_terms,
            words.any_of([*(words.term("terms", key) for key in asked), *by_names, *by_lead]),
            by_related,
        ]

    def rarity(self, frequency: Any) -> Any:
        """From 0 to 1, for whatever is in this many passages."""
        return self._lexicon.rarity(frequency) / self._unit

    def term_weights(self) -> dict[int, float]:
        """By key, the worth of the question's terms and of those related to them."""
        likeness = dict.fromkeys(self._in_names, 1.0)
        for related in self._related.values():
            likeness |= {key: max(x**2, likeness.get(key, 0)) for key, x in related.items()}
        rarity = self.rarity(self._lexicon.frequencies(likeness))
        weights = dict(zip(likeness, (rarity * list(likeness.values())).tolist(), strict=True))
        return {term.as_written: weights[term.key] for term in self._asked if term.key in weights} | weights

    def by(self, rows: Array) -> Array:
        """A row for each of these passages, and a column for each part."""
        distinct, places = np.unique(rows, return_inverse=True)
        if len(new := np.array([row for row in distinct.tolist() if row not in self._known], np.int64)):
            held = _Held(
                self._index, new, np.fromiter(self._columns, np.int64), np.fromiter(self._pairs, np.int64)
            )
            table = np.zeros((len(new), len(self._parts)), np.float32)
            for column, part in enumerate(self._parts):
                table[:, column] = part.values(held)
            self._known.update(zip(new.tolist(), table, strict=True))
        known = np.array([self._known[row] for row in distinct.tolist()], np.float32)
        return np.asarray(known.reshape(len(distinct), len(self._parts))[places])

    def bm25(self, covered: Array) -> Array:
        return np.asarray(covered @ self.start_features[:, PLACES["start_bm25"]])

    def wholeness(self, covered: Array) -> Array:
        """Near 1 for a passage that holds every term, or nearly."""
        return np.asarray((covered @ self.features[:, PLACES["term"]] / max(self._every_term, 1e-9)) ** 4)

    def meaning(self, rows: Array) -> Array:
        distinct, places = np.unique(rows, return_inverse=True)
        return np.asarray(self.static.cosines(distinct)[places] - self.best_meaning)

    def _related_terms(self) -> dict[int, dict[int, float]]:
        """For each term outside the names: itself, and related terms that the question does not have."""
        own = {term.key for term in self._asked}
        return {
            term.key: {term.key: 1.0} | {key: x for key, x in related_keys(term.word) if key not in own}
            for term in self._asked
            if term.key not in self._in_names
        }

    def _term_parts(self) -> Iterator[_Part]:
        for key in dict.fromkeys(term.key for term in self._asked):
            yield from self._parts_of_term(key)

    def _parts_of_term(self, key: int) -> Iterator[_Part]:
        at, frequency = self._columns[key], self._frequencies[key]
        rarity = self.rarity(frequency) if frequency else 1.0
        if frequency:
            self._every_term += rarity
            yield _Part(lambda held: rarity * held.term[:, at], {"term": 1})
            yield _Part(
                lambda held: rarity * held.bm25[:, at], {"start_bm25": 1, "name_term": key in self._in_names}
            )
            yield _Part(lambda held: rarity * held.lead[:, at], {"lead": 1})
        if likeness := self._related.get(key):
            columns = [self._columns[other] for other in likeness]
            frequencies = np.array([self._frequencies[other] for other in likeness])
            worth = np.minimum(self.rarity(frequencies), rarity) * list(likeness.values())
            yield _Part(lambda held: (held.term[:, columns] * worth).max(axis=1), {"related": 1})

    def _pair_parts(self) -> Iterator[_Part]:
        pairs = (
            (one.as_written, other.as_written)
            for one, other in pairwise(self._asked)
            if other.place == one.place + 1
        )
        for pair in dict.fromkeys(pairs):
            if frequency := self._lexicon.phrase_frequency(pair):
                yield self._pair_part(pair, self.rarity(frequency))

    def _pair_part(self, pair: tuple[int, int], rarity: float) -> _Part:
        (at,) = self._pair_columns(np.array(pair))
        return _Part(
            lambda held: rarity * held.pair_bm25[:, at],
            {"name_pair" if self._in_names >= set(pair) else "pair": 1},
        )

    def _pair_columns(self, keys: Array) -> list[int]:
        return [self._pairs.setdefault(key, len(self._pairs)) for key in pair_keys(keys).tolist()]

    def _name_parts(self) -> Iterator[_Part]:
        for name in self._named:
            yield from self._parts_of_name(name)

    def _parts_of_name(self, name: Named) -> Iterator[_Part]:
        keys = self._index.graph.keys([name.entity])[name.entity]
        subjects = sum(self._lexicon.holding("subjects", key) for key in keys)
        telling, rarity = self.rarity(name.passages) * name.certainty**0.5, self.rarity(subjects)
        columns = self._pair_columns(term_keys(name.terms))

        def how_far(held: _Held) -> Array:
            return np.asarray(np.nan_to_num(held.about(keys)) * rarity)

        def mentions(held: _Held) -> Array:
            about = held.about(keys)
            if not name.listed:
                return np.asarray(telling * (about > 0))
            # A name of several words may be spelt with no run of capitals, or inside a longer one.
            return np.asarray(
                telling * (~np.isnan(about) | (held.pair[:, columns].all(axis=1) & bool(columns)))
            )

        if name.nested:
            yield _Part(how_far, {"inner_subject": telling})
        else:
            yield _Part(mentions, {"mention": 1})
            yield _Part(
                how_far, {"subject": 1, "start_subject": telling, "shared_subject": np.log(subjects or 1)}
            )
