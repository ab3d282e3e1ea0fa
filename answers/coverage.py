"""Which of a question's words each statement holds, as written or in other words."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..language.terms import terms, words
from ..models.embedding import embed, word_pieces
from .statements import Statement
from .vocabulary import names_in

Floats = NDArray[np.float64]

# Cosines between two words: below the first they are unrelated, above the second as good as the same.
_UNRELATED, _SAME = 0.25, 0.8
_SHORTEST_ROOT = 4
MOST_TERMS = 64


class Coverage:
    """Matrices with a row for each statement and a column for each term of the question, from 0 to 1.

    `written` is the term itself, `reworded` a word like it, and `held` either, there or in the headings.
    A term's weight falls with the number of statements that hold it, and the weights add up to 1.
    """

    def __init__(self, question: str, statements: Sequence[Statement]) -> None:
        spellings = {term: word for word in words(question) for term in terms(word)}
        asked = dict(islice(spellings.items(), MOST_TERMS))
        named = set(terms(" ".join(names_in(question))))
        self.terms = frozenset(asked)
        self.is_common = np.array([term not in named for term in asked], bool)
        self.common_words = " ".join(dict.fromkeys(word for term, word in asked.items() if term not in named))
        self.written = np.array([[term in one.terms for term in asked] for one in statements], float)
        in_context = np.array([[term in one.context_terms for term in asked] for one in statements], float)
        texts = [f"{one.lead} {one.text}" for one in statements] + [
            " ".join(one.headings[-2:]) for one in statements
        ]
        self.reworded, in_headings = np.split(likeness(list(asked.values()), texts) * self.is_common, 2)
        self.held: Floats = np.maximum.reduce([self.written, in_context, self.reworded, in_headings])
        rarity = np.log1p(len(statements) / np.maximum(self.held.sum(axis=0), 1))
        self.weights: Floats = rarity / max(rarity.sum(), 1e-9)
        self.share: Floats = self.held @ self.weights

    def with_statement(self, row: int) -> Floats:
        """The share of the question that each statement holds together with this one."""
        return np.asarray(np.maximum(self.held, self.held[row]) @ self.weights)


def likeness(asked: Sequence[str], texts: Sequence[str]) -> Floats:
    """For each text and each word asked, how near in meaning the text's nearest word is, from 0 to 1."""
    own = {text: [word for word in words(text) if terms(word)] for text in dict.fromkeys(texts)}
    rows = {
        word: row for row, word in enumerate(dict.fromkeys(word for each in own.values() for word in each))
    }
    said = list(rows)
    cosines = embed(said) @ embed(asked).T
    for row, column in np.argwhere(cosines > _UNRELATED):
        if _only_look_alike(said[row], asked[column]):
            cosines[row, column] = 0
    nearest = {
        text: cosines[[rows[word] for word in each]].max(axis=0, initial=0) for text, each in own.items()
    }
    best = np.array([nearest[text] for text in texts], np.float64)
    return np.asarray((best - _UNRELATED) / (_SAME - _UNRELATED)).clip(0, 1)


@lru_cache(maxsize=1 << 14)
def _only_look_alike(word: str, other: str) -> bool:
    """A word's vector is the sum of its pieces', so "war" is near "warehouse" for no good reason."""
    shared = set(word_pieces(word)) & set(word_pieces(other))
    is_one_root = word[:_SHORTEST_ROOT] == other[:_SHORTEST_ROOT] or terms(word) == terms(other)
    return (
        bool(shared) and not is_one_root and all(len(piece.lstrip("▁")) <= _SHORTEST_ROOT for piece in shared)
    )
