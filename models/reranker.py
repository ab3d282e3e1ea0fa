"""How well each of some texts answers a question: by a cross-encoder or, with none, by shared words."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..language.terms import terms
from ..settings import Settings


class Reranker(Protocol):
    neural: bool

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """A logit for each text: about -11 for an unrelated one, and above 0 for one that answers."""


class WordOverlap:
    """The share of the question's terms that a text holds, the rarer among the texts counting for more."""

    neural = False

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        asked = sorted(set(terms(query)))
        held = np.array([[term in each for term in asked] for each in (set(terms(t)) for t in texts)], float)
        if not held.size:
            return np.full(len(texts), -11, np.float32)
        weights = np.log(1 + (len(texts) + 1) / (held.sum(axis=0) + 1))
        return np.asarray(22 * held @ weights / weights.sum() - 11, np.float32)


def load_reranker(settings: Settings) -> Reranker:
    return WordOverlap()
