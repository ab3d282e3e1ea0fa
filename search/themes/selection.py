"""The passages that speak to a broad question: many more than will fit its answer."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...index import words
from ...index.arrays import Array, find, top
from ...index.blocks import STATIC
from ...index.keys import pair_keys, term_keys
from ...index.snapshot import Index
from ...language.terms import terms
from ..similarity import Similarity
from .communities import Communities
from .long_works import LongWork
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
_MATCHES_FOR_EACH = 4
# A passage with fewer terms of its own, among longer ones, says too little to stand for a theme.
_FEWEST_TERMS = 10
_MOSTLY_COPIED = 0.4
_SUMMING_UP = "overview summary conclusion purpose mission vision priorities strategy goals values"


@dataclass(frozen=True)
class Candidates:
    """Passage rows, with their relevance from 0 to 1.

    `vectors` are unit embeddings less the collection's mean, so that what every passage has in
    common does not make any two alike. Passages of one file, or rows under one title, are one work.
    """

    rows: Array
    relevance: Array
    vectors: Array
    works: Array
    long_work: LongWork

    @cached_property
    def positions(self) -> Array:
        return self.long_work.positions(self.rows)

    @property
    def weight(self) -> Array:
        """Relevance for adding up: many weak matches must not outweigh a few strong ones."""
        return self.relevance**4


def relevant_candidates(index: Index, subject: Subject, usable: Array, size: int) -> Candidates | None:
    """The best passages by words and by meaning, best first, or None if nothing is near the subject."""
    if not subject.words:
        return None
    lexicon, centre = index.lexicon, _centre(index)
    own_terms = terms(" ".join(subject.words))
    rows = _matches(index, subject, size)
    rows = rows[usable[rows]]
    vectors = index.analyses(rows).vectors
    if (
        not any(map(lexicon.frequency, own_terms))
        and (vectors @ subject.vector).max(initial=0) < LEAST_LIKENESS
    ):
        return None

    by_words = lexicon.bm25(rows, subject.weights)
    for pair in pairwise(term_keys(own_terms).tolist()):
        by_words += PHRASES * lexicon.phrase_bm25(rows, pair)
    # Meaning stands in for the words that the documents never use.
    unknown = np.mean([not lexicon.frequency(term) for term in own_terms or [""]])
    score = _scaled(by_words) + (MEANING + unknown) * _scaled((vectors - centre) @ subject.vector)
    score += REPORT * _report_match(index, rows, subject.vector)
    # The best matches show the other words in which the documents speak of the subject.
    best = top(score, FEEDBACK_PASSAGES)
    score += FEEDBACK * _scaled((vectors - centre) @ (score[best] @ (vectors[best] - centre)))
    continues = (np.diff(rows) == 1) & (np.diff(index.structures.works[rows]) == 0)
    score = _scaled(score + SURROUNDINGS * _surroundings(score, continues))
    best = top(score, size)
    rows = rows[best]
    score = _scaled(score[best] * _substance(index, rows) / (1 + BOILERPLATE * _copied(index, rows)))
    best = top(score, size)
    best = best[score[best] > LEAST_RELEVANCE * score[best[:FEEDBACK_PASSAGES]].mean()]
    return _candidates(index, rows[best], score[best], centre, usable) if len(best) else None


def _matches(index: Index, subject: Subject, size: int) -> Array:
    """The best by words and by meaning with the passages beside them, in order; or all, if there are few."""
    if index.lexicon.passage_count <= _MATCHES_FOR_EACH * 4 * size:
        return index.in_order(np.flatnonzero(index.lexicon.inside))
    by_words = index.lexicon.best(words.by_weights(subject.weights), _MATCHES_FOR_EACH * size)
    by_meaning = Similarity(index, STATIC, subject.vector).nearest(index, size, _MATCHES_FOR_EACH)
    rows = np.unique((np.append(by_words, by_meaning)[:, None] + [-1, 0, 1]).clip(0, index.passage_count - 1))
    return index.in_order(rows[index.lexicon.inside[rows]])


def overview_candidates(index: Index, subject: Subject, usable: Array, size: int) -> Candidates:
    """An even sample of the collection. Passages that open, sum up or resemble the whole count for more."""
    rows = index.in_order(np.flatnonzero(usable))
    rows = rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(np.int64)]
    rows = rows[_substance(index, rows) == 1]
    copied = _copied(index, rows)
    if (original := copied < _MOSTLY_COPIED).mean() > 0.5:  # Else the collection is of such, as of forms.
        rows, copied = rows[original], copied[original]
    centre, documents = _centre(index), index.document_numbers[rows]
    opens = (index.catalog.starts[documents] == rows) & (index.catalog.sizes[documents] > 1)
    sums_up = _scaled(index.lexicon.bm25(rows, dict.fromkeys([*terms(_SUMMING_UP), *subject.weights], 1.0)))
    central = index.analyses(rows).vectors @ centre
    central = _scaled(central - central.min(initial=1))
    relevance = (1 + sums_up + (opens + central) / 2) / (1 + BOILERPLATE * copied)
    return _candidates(index, rows, _scaled(relevance), centre, usable)


def _substance(index: Index, rows: Array) -> Array:
    """1, or less for a passage that adds next to nothing to its headings, where others say more."""
    own = index.analyses(rows)
    added = np.array(
        [len({*own.terms[at].tolist()} - {*own.title_terms[at].tolist()}) for at in range(len(rows))]
    )
    enough = min(_FEWEST_TERMS, np.quantile(added, 0.75) / 3)
    return np.asarray(((added + 1) / (enough + 1)).clip(max=1))


def _copied(index: Index, rows: Array) -> Array:
    """The share of each passage that other works have too, such as a standing introduction or disclaimer."""
    own = index.analyses(rows).terms
    owners, keys = own.owners, own.values
    for _ in range(_BOILERPLATE_TERMS - 1):
        owners, keys = owners[:-1], pair_keys(keys)
    _, run = np.unique(keys, return_inverse=True)
    holders = np.bincount(np.unique(run << 32 | index.structures.works[rows[owners]]) >> 32)
    copied = np.bincount(owners, holders[run] >= _BOILERPLATE_WORKS, len(rows))
    return np.asarray(copied / np.maximum(own.sizes, 1))


def _candidates(index: Index, rows: Array, relevance: Array, centre: Array, usable: Array) -> Candidates:
    """With a long work's ending, which says how things turn out in words that no question has."""
    work = LongWork.among(index, rows, usable)
    ending = np.setdiff1d(work.ending, rows)
    rows, relevance = np.append(rows, ending), np.append(relevance, np.full(len(ending), relevance.min()))
    vectors = unit(index.analyses(rows).vectors - centre)
    return Candidates(rows, relevance, vectors, index.structures.works[rows], work)


def _centre(index: Index) -> Array:
    sample = index.analyses(index.lexicon.sample).vectors
    # Drawn towards zero, since the mean of a few passages is hardly more than the passages themselves.
    return np.asarray(sample.sum(axis=0) / (len(sample) + 3))


def _scaled(scores: Array) -> Array:
    return np.asarray(scores.clip(min=0) / max(scores.max(initial=0), 1e-9))


def _surroundings(score: Array, continues: Array) -> Array:
    """The mean score of the passages on either side: a discussion goes on after its subject is named."""
    padded = np.pad(score, 1)
    joined = np.pad(continues, 1)
    before = np.where(joined[:-1], padded[:-2], score / 2)
    after = np.where(joined[1:], padded[2:], score / 2)
    return np.asarray((before + after) / 2)


def _report_match(index: Index, rows: Array, asked: Array) -> Array:
    """For each passage, how well the best model-written report on one of its communities matches."""
    communities = Communities(index)
    written, vectors = communities.reported
    if not len(written):
        return np.zeros(len(rows))
    likeness = vectors @ asked
    match = np.append(_scaled(likeness - likeness.mean()), 0)
    return np.asarray(np.max([match[find(written, homes)] for homes in communities.homes(rows)], axis=0))
