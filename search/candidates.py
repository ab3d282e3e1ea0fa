"""The first stage: the passages that words, vectors or graph paths put forward, and what speaks for each.

It works on a working set: the best passages by each measure, and then their neighbours in the graph.
"""

from dataclasses import dataclass

import numpy as np
from tantivy import Query

from ..index.arrays import Array, best_of_each, find, top
from ..index.snapshot import Index
from .boosts import Boosts
from .copies import originals
from .coverage import Coverage
from .paths import Paths, best_paths, start_scores
from .similarity import Similarity, Vectors
from .weights import WEIGHTS

_FROM_EACH_SOURCE = 30
# The working set starts with so many passages from each query by words, and from each kind of vector.
_BY_WORDS, _BY_MEANING = 200, 60
_ALL_AT_HAND = 600
# Before there are paths, a passage's log odds are taken to be these times its score by words and by meaning.
_ROUGHLY_WORDS, _ROUGHLY_MEANING = 0.35, 1.0
# What an identifier adds to its passages' log odds, when at most so many hold it.
_EXACT = {3: 20.0, 25: 8.0, np.inf: 2.0}
# Of passages on the same paths, the one that is reached first stands first.
_EACH_STEP_LESS = 0.01


@dataclass(frozen=True)
class Candidates:
    """The arrays run parallel to `rows`. A passage that no entity led to has a source of -1."""

    rows: Array
    words: Array  # Its score as a path by itself, less the best one's.
    meaning: Array  # Its vector's likeness to the question, in standard deviations above the mean.
    embedded: float  # The share of all passages that have a vector. For the rest, `meaning` is static.
    share: Array  # Of the softmax over paths, the share of those that pass through it.
    sources: Array  # The place in `rows` of the passage that led to it.
    nodes: Array
    boost: Array  # Log odds, from the documents and identifiers that the question names.
    term_weights: dict[int, float]
    runners_up: Array  # The rest of the working set, best first.
    trust_in_words: float = 1.0  # What `words` and `share` count for.


def find_candidates(boosts: Boosts, identifiers: dict[str, Array], vectors: Vectors | None) -> Candidates:
    index, coverage = boosts.question.index, Coverage(boosts.question)
    embedded = (
        vectors.similarity(index, boosts.question.text, boosts.question.multilingual) if vectors else None
    )
    share, boost = embedded.share if embedded else 0.0, boosts.log_odds
    for holders in identifiers.values():
        boost[holders] += next(bonus for most, bonus in _EXACT.items() if len(holders) <= most)

    def meaning_of(rows: Array) -> Array:
        """The static embedding stands in for a vector that is not made yet."""
        static = coverage.static.standardised(rows)
        return np.where(np.isnan(own := embedded.standardised(rows)), static, own) if embedded else static

    at_hand = working_set(index, coverage, embedded, boost)
    words = start_scores(coverage, at_hand)
    by_words = _ROUGHLY_WORDS * (words - words.max())
    by_meaning = _ROUGHLY_MEANING * (0.5 + share / 2) * meaning_of(at_hand)
    every, stands = at_hand, originals(index, at_hand, by_words + by_meaning + boost[at_hand], boosts.chosen)
    kept = stands == np.arange(len(every))
    at_hand, by_words, by_meaning = every[kept], by_words[kept], by_meaning[kept]
    own = boost[at_hand]

    on_paths, shares, sources, nodes = _shares(best_paths(index, coverage, at_hand, by_words + own), boost)
    best = [
        at_hand[top(scores + own, _FROM_EACH_SOURCE)]
        for scores in (by_words + by_meaning, by_words, by_meaning)
    ]
    leading = np.lexsort((index.structures.keys[on_paths], -shares))[:_FROM_EACH_SOURCE]
    rows = np.unique(np.concatenate([*best, on_paths[leading], sources[leading]]))
    rows = index.in_order(np.setdiff1d(rows[rows >= 0], every[~kept]))
    # Paths may lead to further copies. One that is at hand stands for them.
    is_at_hand = np.isin(rows, at_hand).astype(float)
    rows = rows[
        (originals(index, rows, is_at_hand, boosts.chosen) == np.arange(len(rows))) | (is_at_hand > 0)
    ]
    place, order = find(on_paths, rows), np.argsort(rows)
    source = np.where(place >= 0, np.append(order, -1)[find(rows[order], sources[place])], -1)
    rest = at_hand[top(by_words + by_meaning + own, len(at_hand))]
    return Candidates(
        rows=rows,
        words=start_scores(coverage, rows) - words.max(),
        meaning=meaning_of(rows),
        embedded=share,
        share=np.where(place >= 0, shares[place], 0),
        sources=source,
        nodes=np.where(source >= 0, nodes[place], 0),
        boost=boost[rows].astype(float),
        term_weights=coverage.term_weights(),
        runners_up=rest[~np.isin(rest, rows)],
        trust_in_words=1 - share * (1 - boosts.question.trust_in_words),
    )


def working_set(index: Index, coverage: Coverage, embedded: Similarity | None, boost: Array) -> Array:
    found = [_best_in(index, coverage, embedded, coverage.queries())]
    # Boosted passages may be far from the best by words, so each tier of them is searched by itself.
    boosted = np.flatnonzero(boost > 0)
    for least in (
        np.unique(np.ceil(boost[boosted]))[::-1][:3] if len(found[0]) < index.lexicon.passage_count else ()
    ):
        found.append(_best_in(index.narrowed(boost > least - 1), coverage, embedded, [coverage.by_terms]))
    rows = index.in_order(np.unique(np.concatenate(found)))
    coverage.best_meaning = float(coverage.static.cosines(rows).max())
    return rows


def _best_in(index: Index, coverage: Coverage, embedded: Similarity | None, queries: list[Query]) -> Array:
    if index.lexicon.passage_count <= _ALL_AT_HAND:
        return np.flatnonzero(index.lexicon.inside)
    found = [index.lexicon.best(query, _BY_WORDS) for query in queries]
    if embedded:
        found.append(embedded.nearest(index, _BY_MEANING))
    if not embedded or embedded.share < 1:
        found.append(coverage.static.nearest(index, _BY_MEANING))
    return np.unique(np.concatenate(found))


def _shares(levels: list[Paths], boost: Array) -> tuple[Array, Array, Array, Array]:
    """Each passage on a path, its share of the softmax over paths, and its source and node on the best."""
    scores = [level.features @ WEIGHTS + boost[level.rows].max(axis=1).astype(float) for level in levels]
    total = np.logaddexp.reduce(np.concatenate(scores))
    parts = [
        np.exp(score - total)[:, None] * (1 - _EACH_STEP_LESS * np.arange(level.rows.shape[1]))
        for level, score in zip(levels, scores, strict=True)
    ]
    part = np.concatenate(parts, axis=None)
    rows = np.concatenate([level.rows for level in levels], axis=None)
    sources = np.concatenate([level.sources for level in levels], axis=None)
    nodes = np.concatenate([level.nodes for level in levels], axis=None)
    best = best_of_each(rows, part)
    return rows[best], np.bincount(np.searchsorted(rows[best], rows), part), sources[best], nodes[best]
