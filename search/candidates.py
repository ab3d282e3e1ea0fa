"""The first stage: the passages that words, vectors or graph paths put forward, and what speaks for each."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..index.arrays import Array, best_of_each, find, top
from ..index.snapshot import Index
from .boosts import Focus, newest
from .coverage import Cover
from .paths import Paths, best_paths, start_scores
from .question import named_nodes
from .weights import WEIGHTS

_FROM_EACH_SOURCE = 30
# Before there are paths, a passage's log odds are taken to be these times its score by words and by meaning.
_ROUGHLY_WORDS, _ROUGHLY_MEANING = 0.35, 1.0
# What an identifier adds to its passages' log odds, when at most so many hold it.
_EXACT = {3: 20.0, 25: 8.0, np.inf: 2.0}
# Of passages on the same paths, the one that is reached first stands first.
_EACH_STEP_LESS = 0.01


class Vectors(Protocol):
    def similarities(self, index: Index, query: str) -> Array | None:
        """Each passage's cosine with the query, NaN where it has no vector. None when none has."""


@dataclass(frozen=True)
class Candidates:
    """The arrays run parallel to `rows`. A passage that no entity led to has a source and a node of -1."""

    rows: Array
    words: Array  # Its score as a path by itself, less the best one's.
    meaning: Array  # Its vector's likeness to the question, in standard deviations above the mean.
    embedded: float  # The share of all passages that have a vector. For the rest, `meaning` is static.
    share: Array  # Of the softmax over paths, the share of those that pass through it.
    sources: Array  # The place in `rows` of the passage that led to it.
    nodes: Array
    favour: Array  # Log odds, from the documents and identifiers that the question names.
    term_weights: dict[int, float]
    rough: Array  # For every passage of the index, a score to order those that are no candidates.


def find_candidates(
    index: Index, focus: Focus, identifiers: dict[str, Array], vectors: Vectors | None
) -> Candidates:
    inside = index.lexicon.inside
    cover = Cover(index, focus.question, named_nodes(index, focus.question))
    words = start_scores(cover)
    words -= words[inside].max()
    meaning, embedded = _meaning(
        vectors.similarities(index, focus.question) if vectors else None, cover.meaning
    )
    favour = np.where(inside, focus.favour, -np.inf)
    for holders in identifiers.values():
        favour[holders] += next(bonus for most, bonus in _EXACT.items() if len(holders) <= most)
    by_words = _ROUGHLY_WORDS * words
    by_meaning = _ROUGHLY_MEANING * (0.5 + embedded / 2) * meaning
    if focus.newest:
        favour += focus.newest * newest(index, by_words + by_meaning + favour)
    rough = by_words + by_meaning + favour

    levels = best_paths(index, cover, by_words + favour)
    on_paths, shares, sources, nodes = _shares(levels, np.where(inside, favour, 0))
    best = [top(scores, _FROM_EACH_SOURCE) for scores in (rough, by_words + favour, by_meaning + favour)]
    leading = top(shares, _FROM_EACH_SOURCE)
    rows = np.unique(np.concatenate([*best, on_paths[leading], sources[leading]]))
    rows = rows[(rows >= 0) & inside[rows]]
    place = find(on_paths, rows)
    source = np.where(place >= 0, find(rows, sources[place]), -1)
    return Candidates(
        rows=rows,
        words=words[rows],
        meaning=meaning[rows],
        embedded=embedded,
        share=np.where(place >= 0, shares[place], 0),
        sources=source,
        nodes=np.where(source >= 0, nodes[place], -1),
        favour=favour[rows],
        term_weights=cover.term_weights(),
        rough=rough,
    )


def _meaning(cosines: Array | None, static: Array) -> tuple[Array, float]:
    """On one scale for any embedder. The static embedding stands in for a vector that is not made yet."""
    meaning = _standardised(static)
    if cosines is None or not (known := ~np.isnan(cosines)).any():
        return meaning, 0.0
    meaning[known] = _standardised(cosines[known])
    return meaning, float(known.mean())


def _standardised(scores: Array) -> Array:
    return np.asarray((scores - scores.mean()) / max(scores.std(), 1e-6), float)


def _shares(levels: list[Paths], favour: Array) -> tuple[Array, Array, Array, Array]:
    """Each passage on a path, its share of the softmax over paths, and its source and node on the best."""
    scores = [level.features @ WEIGHTS + favour[level.rows].max(axis=1) for level in levels]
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
