"""How likely each statement of the passages found is to answer a question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..evidence import Passage
from ..language.terms import terms, words
from ..models.embedding import embed
from .coverage import Coverage, Floats
from .questions import PERSON, answer_shape
from .statements import Statement, statements_of
from .vocabulary import names_in, rare_words

# Log odds for each signal of `measure`. The first set was fitted on the benchmark's tuning half.
FOR_A_FACT = {
    "search_score": 1.5,
    "linked_score": 1.0,
    "share": 3.0,
    "holds_most": 1.0,
    "phrases": 2.0,
    "reworded": 3.5,
    "meaning": 3.0,
    "shape": 3.5,
    "opening": 1.0,
    "names": 1.2,
    "names_by_bridge": 2.3,
    "gain_by_bridge": 2.0,
}
FOR_A_THEME = {"search_score": 2.0, "share": 4.0, "meaning": 4.0, "opening": 1.0, "stands_alone": 2.5}

_AS_MUCH = 0.02
_BRIDGES_TRIED = 20
_BRIDGE_WORTH_SHOWING = 0.15
_QUALIFIER = re.compile(r" \(| [-–—] |,")
_LEANS_BACK = re.compile(r"(?:So|But|And|Yeah|Yes|No|Well|Thank|The (?:second|third|other|latter))\b")


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A statement that may be quoted.

    `bridge` leads from the question to its subject: the first step of a two-step answer. `share` is how much
    of the question it holds with its headings, and `own_share` without them.
    """

    passage: Passage
    statement: Statement
    chance: float = 0.0
    bridge: "Candidate | None" = None
    share: float = 0.0
    own_share: float = 0.0
    has_shape: bool = False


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
        replace(
            found[row],
            chance=float(chances[row]),
            bridge=bridges[row],
            share=float(signals["one_step_share"][row]),
            own_share=float(signals["own_share"][row]),
            has_shape=bool(signals["shape"][row]),
        )
        for row in np.argsort(-chances, kind="stable")
    ]


def measure(question: str, found: Sequence[Candidate]) -> tuple[dict[str, Floats], list[Candidate | None]]:
    """Each signal's value for each statement, and each statement's bridge."""
    statements = [one.statement for one in found]
    coverage = Coverage(question, statements)
    named = _names_held(question, statements)
    firsts, together = _two_steps(found, coverage)
    vectors = embed([coverage.common_words, *(f"{one.lead} {one.text}" for one in statements)])
    scores = np.array([one.passage.score for one in found], float).clip(min=1e-9)
    scores /= scores.max()
    shape, phrases = answer_shape(question), set(pairwise(words(question)))
    signals = {
        "search_score": np.log(scores.clip(min=0.01)),
        "linked_score": scores * [one.passage.via is not None for one in found],
        "share": np.maximum(coverage.share, together),
        "one_step_share": coverage.share,
        "phrases": [
            len(phrases.intersection(pairwise(words(one.text)))) / max(len(phrases), 1) for one in statements
        ],
        "own_share": np.maximum(coverage.written, coverage.reworded) @ coverage.weights,
        "holds_most": coverage.share >= coverage.share.max() - _AS_MUCH,
        "reworded": (coverage.reworded * (1 - coverage.written)) @ coverage.weights,
        "meaning": vectors[1:] @ vectors[0],
        "shape": [shape is not None and _gives(shape, one, coverage.terms) for one in statements],
        "opening": [
            one.statement.kind in ("sentence", "heading")
            and (row == 0 or found[row - 1].passage is not one.passage)
            for row, one in enumerate(found)
        ],
        "stands_alone": [_stands_alone(one) for one in statements],
        "names": named,
        "names_by_bridge": (firsts >= 0) * (named[firsts] - named).clip(min=0),
        "gain_by_bridge": (together - coverage.share.max()).clip(min=0),
    }
    worth_showing = together - coverage.share >= _BRIDGE_WORTH_SHOWING
    bridges = [found[first] if shown else None for first, shown in zip(firsts, worth_showing, strict=True)]
    return {name: np.array(values, float) for name, values in signals.items()}, bridges


def _names_held(question: str, statements: Sequence[Statement]) -> Floats:
    """The share of the question's names that stand whole in each statement or above it."""
    asked = [set(words(name)) for name in names_in(question)]
    around = [set(words(" ".join([*one.headings, one.lead, one.text]))) for one in statements]
    return np.array([sum(name <= own for name in asked) / max(len(asked), 1) for own in around])


def _gives(shape: re.Pattern[str], statement: Statement, asked: frozenset[str]) -> bool:
    """Whether it has something of the kind asked for, other than what the question itself says."""
    for match in shape.finditer(f"{statement.lead}: {statement.text}"):
        own = terms(match.group())
        if not (own and asked.issuperset(own)) and (shape is not PERSON or rare_words(match.group())):
            return True
    return False


def _stands_alone(statement: Statement) -> bool:
    leans_back = (
        statement.starts_with_pronoun or _LEANS_BACK.match(statement.text) or statement.kind == "heading"
    )
    return 6 <= len(statement.terms) <= 28 and not leans_back and not statement.text.endswith(("?", ":"))


def _two_steps(found: Sequence[Candidate], coverage: Coverage) -> tuple[NDArray[np.int64], Floats]:
    """For each statement, the row of the best one that names its subject (or -1), and their joint share."""
    subjects = [_subject(one, coverage.terms) for one in found]
    firsts, best = np.full(len(found), -1), np.zeros(len(found))
    for first in np.argsort(-coverage.share, kind="stable")[:_BRIDGES_TRIED]:
        together = coverage.with_statement(first)
        names = [set(terms(name)) for name in names_in(found[first].statement.text)]
        full_names = [name for name in names if len(name) > 1 and not name <= coverage.terms]
        for row, subject in enumerate(subjects):
            if not subject or found[row].passage is found[first].passage or together[row] <= best[row]:
                continue
            if subject <= found[first].statement.terms or any(name <= subject for name in full_names):
                firsts[row], best[row] = first, together[row]
    return firsts, best


def _subject(candidate: Candidate, asked: frozenset[str]) -> frozenset[str]:
    """The name in the nearest heading, or the one that led the search here; empty if it was asked."""
    headings, via = candidate.statement.headings, candidate.passage.via
    subject = frozenset(terms(" ".join(names_in(_QUALIFIER.split(headings[-1])[0] if headings else ""))))
    if via and not rare_words("".join(headings[-1:])) and (linked := frozenset(terms(via.entity))):
        said = (
            candidate.statement.antecedent or candidate.statement
        ).terms | candidate.statement.context_terms
        subject = linked if linked <= said else subject
    return frozenset() if subject <= asked else subject
