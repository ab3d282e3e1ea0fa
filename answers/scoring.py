"""How well each statement of some passages answers a question, alone or as the second of two steps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import inf, log1p

from ..evidence import Passage
from ..language.names import name_spans
from ..language.terms import is_unspaced, terms
from ..models.encoders.reranker import Reranker, WordOverlap
from .statements import Statement, statements_of

_SHARED, _WORDS = WordOverlap(), 0.15  # A little of shared words keeps it to rare names and figures.
_MOST_READ, _FIRST_PASSAGES, _UNREAD, _LONG_CHARS = 48, 6, -20.0, 250
_LINKS, _LED_TO, _GAIN_OFF_THE_GRAPH = 2, 5, 2.0
_CLAUSE_ASKED = 15  # Clause 4.2 is the one that starts with that number, not one that mentions it.


def scores(question: str, texts: Sequence[str], reranker: Reranker) -> list[float]:
    """Logits. A follow-up is read with and without the earlier turn that it has in brackets."""
    readings = {question, question.rpartition(" (")[0] or question} if question.endswith(")") else {question}
    each = [(1 - _WORDS) * reranker.score(q, texts) + _WORDS * _SHARED.score(q, texts) for q in readings]
    return [float(sum(own)) / len(own) for own in zip(*each, strict=True)]


def ranked(question: str, passages: Sequence[Passage], reranker: Reranker) -> list[Statement]:
    """Best first. A statement counts for less if it is long, and the later its passage came in the search."""
    late = {one: log1p(at) for at, passage in enumerate(passages) for one in statements_of(passage)}
    # The reranker is slow, so it reads those of the first passages and those with the question's words.
    shared = dict(zip(late, _SHARED.score(question, [one.in_context for one in late]), strict=True))
    likely = sorted(late, key=lambda one: _FIRST_PASSAGES * late[one] - shared[one])[:_MOST_READ]
    read = dict(zip(likely, scores(question, [one.in_context for one in likely], reranker), strict=True))
    clauses = tuple(f"{number} " for number in re.findall(r"\d+(?:\.\d+)+", question))
    for one in late:
        one.score = read.get(one, _UNREAD) - late[one] - min(max(len(one.text) - _LONG_CHARS, 0) / 50, 8)
        one.score += _CLAUSE_ASKED * one.text.startswith(clauses)
    return sorted(late, key=lambda one: -one.score)


def second_steps(question: str, best: Sequence[Statement], reranker: Reranker) -> list[Statement]:
    """The statements that answer better after a link: one that names their subject, and leaves words open."""
    asked, links = set(terms(question)), dict.fromkeys(best[:_LINKS])
    for id_, name in dict.fromkeys((via.passage_id, via.entity) for one in best if (via := one.passage.via)):
        own = (one for one in best if one.passage.passage_id == id_ and one.terms.issuperset(terms(name)))
        links[next(own, best[0])] = None
    pairs = []
    for link in (link for link in links if not asked.issubset(terms(link.in_context))):
        names = [set(terms(link.text[start:end])) for start, end in name_spans(link.text)]
        names += [{term} for term in link.terms if len(term) > 1 and is_unspaced(term)]
        names = [name for name in names if name.difference(asked, *map(terms, link.headings))]
        others = ((one, set(terms(one.in_context))) for one in best if one.passage is not link.passage)
        led_to = [one for one, held in others if any(name <= held for name in names)]
        pairs += [(link, one) for one in led_to[:_LED_TO]]
    # All are scored together, so that a word is as rare in a pair as it is alone.
    read, steps = best[:_MOST_READ], []
    texts = [one.in_context for one in read] + [f"{a.in_context} {b.in_context}" for a, b in pairs]
    logits = dict(zip([*read, *pairs], scores(question, texts, reranker), strict=True))
    for link, one in pairs:
        gain = logits[link, one] - max(logits.get(link, inf), logits.get(one, _UNREAD))
        if gain > (0 if one.passage.via else _GAIN_OFF_THE_GRAPH):
            steps.append(replace(one, score=link.score + logits[link, one] - logits[link], link=link))
    return sorted(steps, key=lambda one: -one.score)
