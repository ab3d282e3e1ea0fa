"""A question's terms, with the other words that a passage might use for them."""

from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase

import numpy as np

from ...language.terms import guessed_terms, terms, words
from ...models.embedding import embed, related_words, word_pieces
from ..graph.phrases import text_key, text_keys
from .lexicon import Lexicon

# A longer question is searched by its rarest terms.
_MOST_TERMS = 64
_RELATED_WORDS, _LEAST_LIKENESS = 12, 0.35
_MOST_SLIPS, _SLIP_LENGTHS = 3, range(5, 21)


@dataclass(frozen=True)
class Term:
    key: int
    word: str
    place: int


def question_terms(lexicon: Lexicon, query: str) -> list[Term]:
    """In order, with repeats. A word that no passage holds stands for the one it is a slip for, if any."""
    found = [(text_key(term), word) for word in words(query) for term in terms(word)]
    keys = np.array([key for key, _ in found], np.uint64)
    frequencies = lexicon.frequencies(keys)
    slips = [place for place in np.flatnonzero(frequencies == 0) if _may_be_a_slip(found[place][1])]
    for place in slips[:_MOST_SLIPS]:
        meant = text_keys(guessed_terms(_one_edit_from(found[place][1])))
        if (counts := lexicon.frequencies(meant)).any():
            keys[place], frequencies[place] = meant[counts.argmax()], counts.max()
    rarest = np.argsort(np.where(frequencies, frequencies, np.inf), kind="stable")[:_MOST_TERMS]
    return [Term(int(keys[place]), found[place][1], place) for place in sorted(rarest.tolist())]


@lru_cache(maxsize=1 << 14)
def related_keys(word: str) -> tuple[tuple[int, float], ...]:
    """The terms of everyday words with a like meaning, and how alike they are, from 0 to 1."""
    likeness: dict[int, float] = {}
    for other, cosine in related_words(embed([word]), _RELATED_WORDS)[0]:
        if cosine > _LEAST_LIKENESS:
            for term in terms(other):
                likeness.setdefault(text_key(term), cosine)
    return tuple(likeness.items())


def _may_be_a_slip(word: str) -> bool:
    return len(word) in _SLIP_LENGTHS and word.isascii() and word.isalpha() and len(word_pieces(word)) > 1


def _one_edit_from(word: str) -> list[str]:
    """With a letter dropped, swapped, changed or added. People seldom get the first one wrong."""
    edits = []
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        edits += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        edits += [head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])]
    return edits
