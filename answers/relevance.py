"""How likely each statement of the passages found is to answer a question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..evidence import Passage
from ..language.terms import terms
from ..models.embedding import embed
from .coverage import Coverage, Floats
from .questions import answer_shape
from .statements import Statement, statements_of
from .vocabulary import names_in

# Log odds for each signal of `measure`, fitted on the benchmark's tuning half and rounded.
FOR_A_FACT = {
    "search_score": 1.5,
    "share": 3.0,
    "own_share": 1.5,
    "reworded": 2.5,
    "meaning": 2.0,
    "shape": 3.0,
    "new_names": 1.0,
    "opening": 1.0,
    "length": -1.0,
    "two_step_share": 3.5,
}
FOR_A_THEME = {"search_score": 2.0, "share": 4.0, "meaning": 4.0, "opening": 1.0, "stands_alone": 1.5}

_BRIDGES_TRIED = 20
_BRIDGE_WORTH_SHOWING = 0.15
_QUALIFIER = re.compile(r" \(| [-–—] |,")
_LEANS_BACK = re.compile(
    r"(?:He|She|They|It|Its|His|Her|Their|This|That|These|Those|So|But|And|Yeah|Yes|No)\b"
)


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """`bridge` leads from the question to this statement's subject: the first step of a two-step answer."""

    passage: Passage
    statement: Statement
    chance: float = 0.0
    bridge: "Candidate | None" = None


def candidates(
    question: str, passages: Sequence[Passage], weights: Mapping[str, float] = FOR_A_FACT
) -> list[Candidate]:
    """Every statement, likeliest first. The chances add up to 1."""
    found = [Candidate(passage, statement) for passage in passages for statement in statements_of(passage)]
    if not found:
        return []
    signals, bridges = measure(question, found)
    scores = np.sum([weight * signals[name] for name, weight in weights.items()], axis=0)
    odds = np.exp(scores - scores.max())
    chances = odds / odds.sum()
    return [
        replace(found[row], chance=float(chances[row]), bridge=bridges[row])
        for row in np.argsort(-chances, kind="stable")
    ]


def measure(question: str, found: Sequence[Candidate]) -> tuple[dict[str, Floats], list[Candidate | None]]:
    """Each signal's value for each statement, and each statement's bridge."""
    statements = [one.statement for one in found]
    coverage = Coverage(question, statements)
    names = [_new_names(one, coverage.terms) for one in statements]
    two_step_share, bridges = _two_steps(found, names, coverage)
    vectors = embed([coverage.common_words, *(f"{one.lead} {one.text}" for one in statements)])
    scores = np.array([one.passage.score for one in found], float).clip(min=1e-9)
    shape = answer_shape(question)
    signals = {
        "search_score": np.log((scores / scores.max()).clip(min=0.01)),
        "share": coverage.share,
        "own_share": (np.maximum(coverage.written, coverage.reworded) * coverage.is_common)
        @ coverage.weights,
        "reworded": (coverage.reworded * (1 - coverage.written)) @ coverage.weights,
        "meaning": vectors[1:] @ vectors[0],
        "shape": [shape is not None and _gives(shape, one, coverage.terms) for one in statements],
        "new_names": [min(len(own), 2) / 2 for own in names],
        "opening": [
            one.statement.kind == "sentence" and (row == 0 or found[row - 1].passage is not one.passage)
            for row, one in enumerate(found)
        ],
        "length": np.log1p([len(one.terms) for one in statements]),
        "stands_alone": [_stands_alone(one) for one in statements],
        "two_step_share": two_step_share,
    }
    return {name: np.array(values, float) for name, values in signals.items()}, bridges


def _new_names(statement: Statement, asked: frozenset[str]) -> set[frozenset[str]]:
    return {own for name in names_in(statement.text) if not (own := frozenset(terms(name))) <= asked}


def _gives(shape: re.Pattern[str], statement: Statement, asked: frozenset[str]) -> bool:
    """Whether it has something of the kind asked for, other than what the question itself says."""
    matches = (terms(match.group()) for match in shape.finditer(f"{statement.lead} {statement.text}"))
    return any(not own or not asked.issuperset(own) for own in matches)


def _stands_alone(statement: Statement) -> bool:
    text = statement.text
    return 6 <= len(statement.terms) <= 28 and not _LEANS_BACK.match(text) and not text.endswith("?")


def _two_steps(
    found: Sequence[Candidate], names: list[set[frozenset[str]]], coverage: Coverage
) -> tuple[Floats, list[Candidate | None]]:
    """How much of the question each statement holds together with one that names its subject, and that one."""
    subjects = [_subject(one.statement, coverage.terms) for one in found]
    best = np.zeros(len(found))
    bridges: list[Candidate | None] = [None] * len(found)
    for first in np.argsort(-coverage.share, kind="stable")[:_BRIDGES_TRIED]:
        together = coverage.with_statement(first)
        full_names = [name for name in names[first] if len(name) > 1]
        for row, subject in enumerate(subjects):
            if not subject or found[row].passage is found[first].passage or together[row] <= best[row]:
                continue
            if subject <= found[first].statement.terms or any(name <= subject for name in full_names):
                best[row] = together[row]
                bridges[row] = (
                    found[first] if best[row] - coverage.share[row] >= _BRIDGE_WORTH_SHOWING else None
                )
    return best, bridges


def _subject(statement: Statement, asked: frozenset[str]) -> frozenset[str]:
    """What the nearest heading is about. A subject that the question names needs no bridge."""
    heading = _QUALIFIER.split(statement.headings[-1])[0] if statement.headings else ""
    subject = frozenset(terms(" ".join(names_in(heading))))
    return frozenset() if subject <= asked else subject
