"""The passages that speak to a broad question: many more than will fit its answer."""

from dataclasses import dataclass

import numpy as np

from ...models.embedding import embed
from ..arrays import Array, find, top
from ..index import Index
from .subject import Subject

MEANING = 0.5
FEEDBACK = 0.5
FEEDBACK_PASSAGES = 8
SURROUNDINGS = 0.5
REPORT = 0.3
LEAST_RELEVANCE = 0.3
LEAST_LIKENESS = 0.25
_SAMPLE = 2000


@dataclass(frozen=True)
class Pool:
    """Passage rows, with their relevance from 0 to 1.

    `vectors` are unit embeddings less `centre`, the collection's mean, so that what every passage has in
    common does not make any two alike.
    """

    rows: Array
    relevance: Array
    vectors: Array
    centre: Array


def relevant_pool(index: Index, subject: Subject, size: int) -> Pool:
    """The best passages by words and by meaning, best first. Empty if nothing is near the subject."""
    centre = _centre(index)
    asked = embed([subject.text])[0]
    likeness = index.vectors @ asked
    if not subject.weights and likeness.max(initial=0) < LEAST_LIKENESS:
        return _pool(index, np.zeros(0, np.int64), np.zeros(0), centre)

    by_words = _scaled(index.lexicon.scores(subject.weights))
    by_meaning = _scaled(likeness - likeness.mean())
    score = by_words + MEANING * by_meaning + REPORT * _report_match(index, asked)
    # The best matches show the other words in which the documents speak of the subject.
    best = top(score, FEEDBACK_PASSAGES)
    like_best = index.vectors @ (score[best] @ (index.vectors[best] - centre)).astype(np.float32)
    score += FEEDBACK * _scaled(like_best - like_best.mean())
    score = _scaled(score + SURROUNDINGS * _surroundings(score, index.themes.works))
    rows = top(score, size)
    rows = rows[score[rows] >= LEAST_RELEVANCE]
    return _pool(index, rows, score[rows], centre)


def overview_pool(index: Index, size: int) -> Pool:
    """An even sample of the whole collection, all equally relevant."""
    rows = np.linspace(0, index.passage_count - 1, min(size, index.passage_count)).round().astype(np.int64)
    return _pool(index, rows, np.ones(len(rows)), _centre(index))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _pool(index: Index, rows: Array, relevance: Array, centre: Array) -> Pool:
    return Pool(rows, relevance, unit(index.vectors[rows] - centre), centre)


def _centre(index: Index) -> Array:
    sample = index.vectors[:: index.passage_count // _SAMPLE + 1]
    # Drawn towards zero, since the mean of a few passages is hardly more than the passages themselves.
    return np.asarray(sample.sum(axis=0) / (len(sample) + 3))


def _scaled(scores: Array) -> Array:
    return np.asarray(scores.clip(min=0) / max(scores.max(initial=0), 1e-9))


def _surroundings(score: Array, works: Array) -> Array:
    """The mean score of the passages on either side: a discussion goes on after its subject is named."""
    padded = np.pad(score, 1)
    joined = np.pad(works[1:] == works[:-1], 1)
    before = np.where(joined[:-1], padded[:-2], score / 2)
    after = np.where(joined[1:], padded[2:], score / 2)
    return np.asarray((before + after) / 2)


def _report_match(index: Index, asked: Array) -> Array:
    """For each passage, how well the best model-written report on one of its communities matches."""
    themes = index.themes
    if not len(themes.written):
        return np.zeros(index.passage_count)
    likeness = themes.report_vectors @ asked
    match = np.append(_scaled(likeness - likeness.mean()), 0)
    return np.asarray(np.max([match[find(themes.written, homes)] for homes in themes.homes], axis=0))
