"""Whether quotations are likely to hold the answer. `benchmarks/answers_fit.py` fits the weights."""

import re
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from ..evidence import SearchResult
from ..language.terms import terms
from ..models.encoders.reranker import Reranker
from ..settings import DEFAULT_RERANKER, MULTILINGUAL_RERANKER
from .scoring import scores
from .statements import Statement


class Signals(NamedTuple):
    in_context: float  # The best statement's score, read after its file's name and its headings.
    alone: float  # And without them, since they make every sentence of the right section look right.
    agreement: float  # The probability that the search gave to the passages of the first quotations.
    unknown: float  # The share of the question, by its words' rarity, that no document holds.


BY_SHARED_WORDS = "none"
# For each reranker, a weight for each signal, and the least sum that counts as an answer.
CALIBRATIONS: dict[str, tuple[tuple[float, ...], float]] = {
    DEFAULT_RERANKER: ((0.086, 0.098, 0.864, -0.881), -0.493),
    MULTILINGUAL_RERANKER: ((0.062, 0.102, 2.881, 0.023), 1.017),
    BY_SHARED_WORDS: ((0.023, 0.002, 2.727, -1.577), 0.847),
}

_FIRST_QUOTATIONS = 4
_MOST_WORDS_NAMED = 4
_LONGEST_WORD = 40
_WORD = re.compile(r"[^\W_]+")


def signals(question: str, quoted: Sequence[Statement], result: SearchResult, reranker: Reranker) -> Signals:
    """`quoted` has the best statement first. `result` is the search that found it."""
    best, context = quoted[0], result.context
    own = " ".join(one.text for one in (best.link, best) if one)
    # Shared words are weighed by their rarity among the texts, so one text alone would have no weights.
    others = [] if reranker.reads(question) else [passage.text for passage in result.sources]
    first = {
        each.passage.passage_id for one in quoted[:_FIRST_QUOTATIONS] for each in (one, one.link) if each
    }
    chances = [passage.score for passage in result.sources if passage.passage_id in first]
    # Another engine's search may give no probabilities.
    is_scored = any(passage.score for passage in result.sources)
    agreement = min(sum(chances), 1) if is_scored else 1
    unknown = log(2 + 2 * context.passage_count) * len(set(context.unknown_terms) & set(terms(question)))
    return Signals(
        in_context=best.score,
        alone=scores(question, [own, *others], reranker)[0],
        agreement=agreement,
        unknown=unknown / (unknown + sum(context.term_weights.values()) or 1),
    )


def is_confident(given: Signals, question: str, reranker: Reranker) -> bool:
    """A reranker that has no calibration of its own gets the default one's."""
    # In a small folder some passage wins the search whatever is asked, so agreement alone would pass "hola".
    if given.unknown == 1 and given.in_context < 0:
        return False
    name = reranker.name if reranker.reads(question) else BY_SHARED_WORDS
    weights, least = CALIBRATIONS.get(name, CALIBRATIONS[DEFAULT_RERANKER])
    return sum(weight * signal for weight, signal in zip(weights, given, strict=True)) >= least


def unknown_name(question: str, results: Sequence[SearchResult]) -> tuple[str, list[str]] | None:
    """A name of the question that no document holds, and those like it."""
    names = (item for result in results for item in result.context.unknown_names.items())
    return next(((name, similar) for name, similar in names if name in question), None)


def absent_words(question: str, results: Sequence[SearchResult]) -> str:
    """A sentence that names the question's words that occur nowhere in scope, if there are any."""
    unknown = {term for result in results for term in result.context.unknown_terms}
    absent = [word for word in _WORD.findall(question) if (own := terms(word)) and unknown.issuperset(own)]
    named = [f'"{word[:_LONGEST_WORD]}"' for word in dict.fromkeys(absent)][:_MOST_WORDS_NAMED]
    return f"No document has the word{'s' * (len(named) > 1)} {', '.join(named)}." if named else ""
