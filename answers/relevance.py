"""How likely each statement of the passages found is to answer a question."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..evidence import Passage
from ..language.terms import terms
from ..models.embedding import embed
from .questions import answer_shape
from .statements import Statement, statements_of

WEIGHTS = {
    "rank": -1.5,
    "own_words": 4.0,
    "context_words": 3.0,
    "meaning": 4.0,
    "shape": 1.5,
    "opening": 0.5,
}


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    passage: Passage
    statement: Statement
    chance: float


def candidates(question: str, passages: Sequence[Passage], idf: Mapping[str, float]) -> list[Candidate]:
    """Every statement, likeliest first. The chances add up to 1. `passages` come best first."""
    found = [
        (rank, statement) for rank, passage in enumerate(passages) for statement in statements_of(passage)
    ]
    if not found:
        return []
    signals = _signals(question, found, idf)
    scores = np.sum([weight * signals[name] for name, weight in WEIGHTS.items()], axis=0)
    odds = np.exp(scores - scores.max())
    ranked = [
        Candidate(passages[rank], statement, float(chance))
        for (rank, statement), chance in zip(found, odds / odds.sum(), strict=True)
    ]
    return sorted(ranked, key=lambda candidate: -candidate.chance)


def _signals(
    question: str, found: list[tuple[int, Statement]], idf: Mapping[str, float]
) -> dict[str, NDArray[np.float64]]:
    statements = [statement for _, statement in found]
    asked = set(terms(question))
    spread = Counter(term for one in statements for term in asked & (one.terms | one.context_terms))
    weights = {term: math.log(1 + len(found) / count) for term, count in spread.items()}
    total = sum(weights.values()) or 1.0
    shape = answer_shape(question)
    vectors = embed([question, *(f"{one.lead} {one.text}" for one in statements)])
    signals = {
        "rank": [math.log1p(rank) for rank, _ in found],
        "own_words": [sum(weights[t] for t in asked & one.terms) / total for one in statements],
        "context_words": [
            sum(weights[t] for t in asked & one.context_terms - one.terms) / total for one in statements
        ],
        "meaning": list(vectors[1:] @ vectors[0]),
        "shape": [bool(shape and shape.search(one.text)) for one in statements],
        "opening": [place == 0 or found[place - 1][0] != rank for place, (rank, _) in enumerate(found)],
    }
    return {name: np.array(values, dtype=np.float64) for name, values in signals.items()}
