"""How likely each statement of the passages found is to answer a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from ..evidence import Passage
from ..language.terms import terms, words
from ..models.embedding import embed
from .coverage import Coverage, Floats
from .questions import PERSON, answer_shape
from .statements import Statement, statements_of
from .vocabulary import names_in, rare_words
from .weights import log_odds

# Set by eye: no set says which sentence stands best for a theme.
_FOR_A_THEME = {"search_score": 1.5, "share": 4.0, "meaning": 4.0, "opening": 1.5, "stands_alone": 2.5}
_ASKED_OF_A_THEME = 2.5
_LITTLE_ASKED = 0.25

_AS_MUCH = 0.02
_BRIDGES_TRIED = 20
_MANY_NAMES = 4
_BRIDGE_WORTH_SHOWING = 0.15
_COUNTED = re.compile(r"\d\+? ((?:[a-z-]+ ?){1,2})")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ABOUT_THE_PAST = re.compile(r"\b(?:when|did|was|were|had|\w+[^e]ed|\d{4})\b", re.IGNORECASE)
_QUALIFIER = re.compile(r" \(| [-–—] |,")
_LEANS_BACK = re.compile(r"(?:So|But|And|Yeah|Yes|No|Well|Thank|The (?:second|third|other|latter))\b")


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A statement that may be quoted.

    `bridge` leads from the question to its subject: the first step of a two-step answer. `share` is how much
    of the question it holds with its headings, and `own_share` without them. `is_elsewhere`
    if neither it nor a bridge has any of the question's names.
    """

    passage: Passage
    statement: Statement
    chance: float = 0.0
    bridge: "Candidate | None" = None
    share: float = 0.0
    own_share: float = 0.0
    has_shape: bool = False
    has_a_name: bool = False
    is_elsewhere: bool = False


def statements_in(passages: Sequence[Passage]) -> list[Candidate]:
    return [Candidate(passage, statement) for passage in passages for statement in statements_of(passage)]


def candidates(question: str, passages: Sequence[Passage], *, theme: str = "") -> list[Candidate]:
    """Every statement, likeliest first to answer the question or stand for a theme. Chances sum to 1."""
    found = statements_in(passages)
    if not found:
        return []
    signals, bridges = measure(f"{question} {theme}".strip(), found)
    if theme:
        scores = np.sum([weight * signals[name] for name, weight in _FOR_A_THEME.items()], axis=0)
        asked = Coverage(question, [one.statement for one in found]).share
        signals["one_step_share"] = asked / max(asked.max(), _LITTLE_ASKED)
        scores += _ASKED_OF_A_THEME * signals["one_step_share"]
    else:
        scores = log_odds("fact", signals)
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
            has_a_name=bool(signals["names"][row]),
            is_elsewhere=bool(signals["elsewhere"][row]),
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
    # A second step counts as far as its first step is about the question's names, and in a good passage.
    has_first = firsts >= 0
    second_step = has_first * named[firsts] * np.sqrt(scores[firsts])
    fits = np.array([shape is not None and _gives(shape, one, coverage.terms) for one in statements])
    places = np.concatenate(
        [np.arange(len(list(own))) for _, own in groupby(found, lambda one: id(one.passage))]
    )
    opens = (places == 0) & [one.kind in ("sentence", "heading") for one in statements]
    asked_names = [frozenset(terms(name)) for name in names_in(question)]
    own_share = np.maximum(coverage.written, coverage.reworded)
    common = coverage.weights * coverage.is_common
    signals = {
        "search_score": np.log(scores.clip(min=0.01)),
        "linked_score": scores * [one.passage.via is not None for one in found],
        "share": np.maximum(coverage.share, together),
        "one_step_share": coverage.share,
        "phrases": [
            len(phrases.intersection(pairwise(words(one.text)))) / max(len(phrases), 1) for one in statements
        ],
        "own_share": own_share @ coverage.weights,
        "common_share": own_share @ common / max(common.sum(), 1e-9),
        "label_share": [_label_share(one, coverage.terms) for one in statements],
        "holds_most": coverage.share >= coverage.share.max() - _AS_MUCH,
        "reworded": (coverage.reworded * (1 - coverage.written)) @ coverage.weights,
        "meaning": vectors[1:] @ vectors[0],
        "shape": fits,
        "counts_it": [_counts(one, coverage.terms) and shape is not None for one in statements],
        "opening": opens,
        "place": np.log1p(places),
        "length": [np.log1p(len(one.terms)) for one in statements],
        "new_names": [
            min(len(one.capitalised - coverage.terms), _MANY_NAMES) / _MANY_NAMES for one in statements
        ],
        "nothing_new": [len(one.terms - coverage.terms) < 1 for one in statements],
        "under_a_name": [any(_is_under(one, name) for name in asked_names) for one in statements],
        "elsewhere": (named == 0) * (second_step == 0) * bool(asked_names),
        "second_step": second_step,
        "second_step_opening": second_step * opens,
        "second_step_shape": second_step * fits,
        "second_step_adds": has_first * (together - coverage.share[firsts]),
        "second_step_unneeded": has_first * coverage.share[firsts] ** 4,
        "dated": [_is_dated(one) for one in statements] * np.array(not _ABOUT_THE_PAST.search(question)),
        "stands_alone": [_stands_alone(one) for one in statements],
        "names": named,
        "names_by_bridge": has_first * (named[firsts] - named).clip(min=0),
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


def _label_share(statement: Statement, asked: frozenset[str]) -> float:
    """How much of a field's name, as in "Start date: May", the question uses."""
    label, colon, _ = statement.text.partition(": ")
    own = set(terms(label)) if colon else set()
    return len(own & asked) / len(own) if own else 0.0


def _counts(statement: Statement, asked: frozenset[str]) -> bool:
    """Whether a figure stands before a word of the question, as in "46 people"."""
    return any(not asked.isdisjoint(terms(noun)) for noun in _COUNTED.findall(statement.text))


def _is_dated(statement: Statement) -> bool:
    """What stands under a year, as in a timeline or minutes, may no longer be so."""
    return any(map(_YEAR.search, [statement.lead, *statement.headings[1:]]))


def _is_under(statement: Statement, name: frozenset[str]) -> bool:
    return any(name and name.issubset(terms(heading)) for heading in statement.headings[-2:])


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
    subject = named_by(headings[-1]) if headings else frozenset()
    if via and not rare_words("".join(headings[-1:])) and (linked := frozenset(terms(via.entity))):
        said = (
            candidate.statement.antecedent or candidate.statement
        ).terms | candidate.statement.context_terms
        subject = linked if linked <= said else subject
    return frozenset() if subject <= asked else subject


@lru_cache(maxsize=256)
def named_by(heading: str) -> frozenset[str]:
    return frozenset(terms(" ".join(names_in(_QUALIFIER.split(heading)[0]))))
