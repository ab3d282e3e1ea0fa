"""How well each statement of some passages answers a question, alone or as the second of two steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import log1p

import numpy as np

from ..evidence import Passage
from ..language.names import name_spans
from ..language.terms import is_unspaced, terms
from ..models.reranker import Reranker, WordOverlap
from .statements import Statement, statements_of

# In logits. They were chosen on questions that the benchmark does not report.
_WORDS = 0.15
_RANK = 1.0
_STEP = 0.0
_LINKS = 2
_LED_TO = 5
_MOST_READ, _RANK_TO_READ, _UNREAD = 48, 6, -20.0
_CONTEXT_CHARS = 200


@dataclass(frozen=True, eq=False)
class Quote:
    """`link` is the first step, which names what this statement is about."""

    passage: Passage
    statement: Statement
    score: float = 0.0
    link: "Quote | None" = None

    @property
    def read(self) -> str:
        """What the reranker reads. A row's id, after the `#`, says nothing."""
        name = "" if "#" in self.passage.document else self.passage.document
        return f"{name} {self.statement.context[-_CONTEXT_CHARS:]}: {self.statement.text}".lstrip(" :")


def scores(question: str, texts: Sequence[str], reranker: Reranker) -> list[float]:
    """Shared words keep the reranker to rare names and figures, which it reads poorly."""
    # A follow-up has its earlier turn in brackets, which must not outweigh what it asks itself.
    readings = {question, question.rpartition(" (")[0] or question} if question.endswith(")") else {question}
    judges = [(reranker, 1 - _WORDS), (WordOverlap(), _WORDS)]
    total = sum(weight * judge.score(each, texts) for each in readings for judge, weight in judges)
    return list(map(float, np.asarray(total) / len(readings)))


def ranked(question: str, passages: Sequence[Passage], reranker: Reranker) -> list[Quote]:
    """Best first. A statement counts for less the later its passage came in the search."""
    quotes = [
        Quote(each, one, -_RANK * log1p(at))
        for at, each in enumerate(passages)
        for one in statements_of(each)
    ]
    # The reranker is slow, so it reads those of the first passages and those with the question's words.
    shared = dict(zip(quotes, WordOverlap().score(question, [one.read for one in quotes]), strict=True))
    quotes.sort(key=lambda one: -shared[one] - _RANK_TO_READ * one.score)
    read = scores(question, [one.read for one in quotes[:_MOST_READ]], reranker)
    quotes = [
        replace(one, score=one.score + own) for one, own in zip_longest(quotes, read, fillvalue=_UNREAD)
    ]
    return sorted(quotes, key=lambda one: -one.score)


def second_steps(question: str, quotes: Sequence[Quote], reranker: Reranker) -> list[Quote]:
    """The statements that answer better after one that names their subject but leaves words unanswered."""
    links = [link for link in _links(quotes) if not set(terms(question)) <= set(terms(link.read))]
    pairs = [(link, one) for link in links for one in _led_to(link, quotes, question)[:_LED_TO]]
    # The others are read again, so that a word is as rare as it was before.
    texts = [f"{link.read} {one.read}" for link, one in pairs] + [one.read for one in quotes[:_MOST_READ]]
    together = zip(pairs, scores(question, texts, reranker) if pairs else [], strict=False)
    steps = [
        replace(one, score=score, link=link) for (link, one), score in together if score > link.score + _STEP
    ]
    return sorted(steps, key=lambda one: -one.score)


def _links(quotes: Sequence[Quote]) -> list[Quote]:
    """The best statements, and the best one on each edge of the graph that the search took."""
    edges = {(via.passage_id, frozenset(terms(via.entity))) for one in quotes if (via := one.passage.via)}
    taken = (
        next(
            (one for one in quotes if one.passage.passage_id == id_ and name <= one.statement.terms),
            quotes[0],
        )
        for id_, name in edges
    )
    return sorted({*quotes[:_LINKS], *taken}, key=quotes.index)


def _led_to(link: Quote, quotes: Sequence[Quote], question: str) -> list[Quote]:
    """The statements of other passages on a name that the link brings in."""
    text, asked = link.statement.text, set(terms(question))
    names = [set(terms(text[start:end])) for start, end in name_spans(text)]
    names += [{term} for term in link.statement.terms if len(term) > 1 and is_unspaced(term)]
    new = [name for name in names if not name <= asked]
    others = (one for one in quotes if one.passage is not link.passage)
    return [one for one in others if any(name <= set(terms(one.read)) for name in new)]
