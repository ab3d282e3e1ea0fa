"""The passages that speak to a broad question: many more than will fit its answer."""

from dataclasses import dataclass

import numpy as np

from ...index.arrays import Array, find, top
from ...index.phrases import pair_keys, text_keys
from ...index.snapshot import Index
from ...language.terms import terms
from .subject import Subject, unit

PHRASES = 0.5
MEANING = 0.3
FEEDBACK = 0.3
FEEDBACK_PASSAGES = 8
SURROUNDINGS = 1.0
REPORT = 0.3
LEAST_RELEVANCE = 0.3
LEAST_LIKENESS = 0.2
BOILERPLATE = 5.0
# Wording is boilerplate when this many works have the same run of this many terms.
_BOILERPLATE_WORKS, _BOILERPLATE_TERMS = 3, 6
_SAMPLE = 2000
_SUMMING_UP = "overview summary conclusion purpose mission vision priorities strategy goals values"


@dataclass(frozen=True)
class Pool:
    """Passage rows, with their relevance from 0 to 1.

    `vectors` are unit embeddings less `centre`, the collection's mean, so that what every passage has in
    common does not make any two alike. Passages of one file, or rows under one title, are one work.
    """

    rows: Array
    relevance: Array
    vectors: Array
    centre: Array
    works: Array

    @property
    def weight(self) -> Array:
        """Relevance for adding up: many weak matches must not outweigh a few strong ones."""
        return self.relevance**4


def relevant_pool(index: Index, subject: Subject, size: int) -> Pool | None:
    """The best passages by words and by meaning, best first, or None if nothing is near the subject."""
    if not subject.words:
        return None
    centre = _centre(index)
    inside = index.lexicon.inside
    likeness = index.vectors @ subject.vector
    own_terms = terms(" ".join(subject.words))
    if not any(map(index.lexicon.frequency, own_terms)) and likeness[inside].max(initial=0) < LEAST_LIKENESS:
        return None

    by_words = index.lexicon.scores(subject.weights)
    for pair in pair_keys(text_keys(own_terms)):
        rows, scores = index.lexicon.postings_of_key(pair)
        by_words[rows] += PHRASES * scores
    by_meaning = _above_usual(likeness, inside)
    score = _scaled(by_words) + MEANING * by_meaning + REPORT * _report_match(index, subject.vector)
    # The best matches show the other words in which the documents speak of the subject.
    best = top(score, FEEDBACK_PASSAGES)
    like_best = index.vectors @ (score[best] @ (index.vectors[best] - centre)).astype(np.float32)
    score += FEEDBACK * _above_usual(like_best, inside)
    score = _scaled((score + SURROUNDINGS * _surroundings(score, index.continues)) * inside)
    rows = top(score, size)
    rows = rows[inside[rows]]
    score[rows] *= _originality(index, rows)
    score, rows = score / max(score[rows].max(initial=0), 1e-9), rows[top(score[rows], size)]
    rows = rows[score[rows] > LEAST_RELEVANCE * score[rows[:FEEDBACK_PASSAGES]].mean()]
    return _pool(index, rows, score[rows], centre) if len(rows) else None


def overview_pool(index: Index, subject: Subject, size: int) -> Pool:
    """An even sample of the collection. Passages that open, sum up or resemble the whole count for more."""
    rows = np.flatnonzero(index.lexicon.inside)
    rows = rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(np.int64)]
    centre = _centre(index)
    goes_on = np.diff(index.document_numbers) == 0
    opens = np.append(True, ~goes_on) & np.append(goes_on, False)
    sums_up = _scaled(index.lexicon.scores(dict.fromkeys([*terms(_SUMMING_UP), *subject.weights], 1.0)))
    central = index.vectors[rows] @ centre
    central = _scaled(central - central.min(initial=1))
    relevance = (1 + sums_up[rows] + (opens[rows] + central) / 2) * _originality(index, rows)
    return _pool(index, rows, _scaled(relevance), centre)


def _originality(index: Index, rows: Array) -> Array:
    """1 for a passage in its own words, and less for one with a standing introduction or disclaimer."""
    owners, keys = index.term_keys.take(rows)
    for _ in range(_BOILERPLATE_TERMS - 1):
        owners, keys = owners[:-1], pair_keys(keys)
    _, run = np.unique(keys, return_inverse=True)
    holders = np.bincount(np.unique(run << 32 | index.works[rows[owners]]) >> 32)
    copied = np.bincount(owners, holders[run] >= _BOILERPLATE_WORKS, len(rows))
    return np.asarray(1 / (1 + BOILERPLATE * copied / np.maximum(index.term_keys.sizes[rows], 1)))


def _pool(index: Index, rows: Array, relevance: Array, centre: Array) -> Pool:
    return Pool(rows, relevance, unit(index.vectors[rows] - centre), centre, index.works[rows])


def _centre(index: Index) -> Array:
    sample = index.vectors[
        np.flatnonzero(index.lexicon.inside)[:: index.lexicon.passage_count // _SAMPLE + 1]
    ]
    # Drawn towards zero, since the mean of a few passages is hardly more than the passages themselves.
    return np.asarray(sample.sum(axis=0) / (len(sample) + 3))


def _scaled(scores: Array) -> Array:
    return np.asarray(scores.clip(min=0) / max(scores.max(initial=0), 1e-9))


def _above_usual(scores: Array, inside: Array) -> Array:
    return _scaled((scores - scores[inside].mean()) * inside)


def _surroundings(score: Array, continues: Array) -> Array:
    """The mean score of the passages on either side: a discussion goes on after its subject is named."""
    padded = np.pad(score, 1)
    joined = np.pad(continues, 1)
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
