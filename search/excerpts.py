"""Cutting long passages down to the stretch that matters, so that a budget holds more of them."""

import re
from collections.abc import Iterator
from math import fsum

import numpy as np

from ..evidence import Passage
from ..index.arrays import Array
from ..index.keys import term_key
from ..language.sentences import sentence_spans
from ..language.terms import terms
from ..language.tokens import clip_to_tokens, count_tokens

_SLACK = 1.25
_REPEATED = 0.6
_THEME_TERM = 0.1
# Speech that was transcribed without punctuation is one endless sentence, so it is taken in pieces.
_PIECE = re.compile(r"\S.{0,400}(?=\s|\Z)|\S{1,400}", re.DOTALL)
_CLAUSE = re.compile(r"\S.{0,400}[.!?;:|](?=\s|\Z)|" + _PIECE.pattern, re.DOTALL)


class Excerpter:
    """Makes the excerpts of one search. It remembers their sentences, so as not to give them again."""

    def __init__(self, term_weights: dict[str, float]) -> None:
        total = sum(term_weights.values())
        self._weights = {term: weight / total for term, weight in term_weights.items()}
        self._given: set[str] = set()

    def excerpt(
        self, passage: Passage, theme_terms: dict[int, float], tokens: int, most: int
    ) -> Passage | None:
        """A run of whole sentences of about `tokens`, or None if it would add nothing to earlier ones.

        The run is the one that holds the most of the question's terms, and then of the theme's. Only a
        sentence of more than twice `tokens`, or more than `most`, is ever cut.
        """
        text, tokens = passage.text, min(tokens, most)
        spans = list(_sentences(text, min(2 * tokens, most)))
        sentences = [text[start:end] for start, end in spans]
        fresh = np.array([sentence not in self._given for sentence in sentences], bool)
        first, last, start, end = 0, len(spans), 0, len(text)
        if spans and (size := count_tokens(text)) > min(tokens * _SLACK, most):
            worth = self._worth(sentences, theme_terms) * fresh
            first, last = best_run(worth, np.array(spans), len(text) * tokens // size)
            # From the start of its line, so that a heading, a bullet or a table row keeps its mark.
            line = text.rfind("\n", 0, spans[first][0]) + 1
            start = line if first == 0 or spans[first - 1][1] <= line else spans[first][0]
            while last > first + 1 and count_tokens(text[start : spans[last - 1][1]]) > most:
                last -= 1
            end = spans[last - 1][1]
        if self._adds_nothing(sentences[first:last]):
            return None
        self._given.update(sentences[first:last])
        return passage.excerpt([(start, start + len(clip_to_tokens(text[start:end], most)))])

    def _worth(self, sentences: list[str], theme_terms: dict[int, float]) -> Array:
        said = [set(terms(sentence)) for sentence in sentences]
        weights = {
            term: self._weights.get(term, 0) + _THEME_TERM * theme_terms.get(term_key(term), 0)
            for term in set().union(*said)
        }
        # Squared, since terms that meet in one sentence say more than the same terms apart.
        return np.array([fsum(map(weights.__getitem__, own)) ** 2 for own in said])

    def _adds_nothing(self, sentences: list[str]) -> bool:
        """Mostly repeated, and nothing new on the question: forms filled in alike differ in a line or two."""
        new = " ".join(sentence for sentence in sentences if sentence not in self._given)
        repeats = len(new) < (1 - _REPEATED) * sum(map(len, sentences))
        return repeats and self._weights.keys().isdisjoint(terms(new))


def _sentences(text: str, longest: int) -> Iterator[tuple[int, int]]:
    """One of more than `longest` tokens comes in pieces, which end at a clause or a cell where they can."""
    for start, end in sentence_spans(text):
        if end - start <= longest or count_tokens(text[start:end]) <= longest:
            yield start, end
        else:
            yield from (clause.span() for clause in _CLAUSE.finditer(text, start, end))


def piece_spans(text: str) -> list[tuple[int, int]]:
    return [piece.span() for span in sentence_spans(text) for piece in _PIECE.finditer(text, *span)]


def best_run(worth: Array, spans: Array, length: int) -> tuple[int, int]:
    """The first sentence and the one after the last, of the run that is worth the most within `length`."""
    firsts = np.arange(len(spans))
    lasts = np.maximum(np.searchsorted(spans[:, 1], spans[:, 0] + length, side="right"), firsts + 1)
    totals = np.concatenate([[0], np.cumsum(worth)])
    first = int((totals[lasts] - totals[firsts]).argmax())
    return first, int(lasts[first])
