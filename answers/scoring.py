"""How well each statement of some passages answers a question, alone or as the second of two steps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import inf, log1p

from ..evidence import Passage
from ..language.identifiers import identifiers_in, part_number, provisions_of
from ..language.names import HONORIFICS, name_spans
from ..language.terms import is_unspaced, terms, words
from ..models.encoders.reranker import Reranker, WordOverlap
from .statements import Statement, statements_of, table_heads
from .support import names_in

_SHARED = WordOverlap()
_WORDS = 0.15  # A little of shared words keeps the reranker to rare names and figures.
_MOST_READ = 48
_FIRST_PASSAGES = 6
_UNREAD = -20.0
_LONG_CHARS = 250
_CHARS_PER_LOGIT = 50
_MOST_FOR_LENGTH = 8
_CLAUSE_ASKED = 15  # Clause 4.2 is the one that starts with that number, not one that mentions it.
_IN_THE_CLAUSE = 3  # How far behind its best sentence the others are, at most.
_LINKS = 2
_LED_TO = 5
_GAIN_OFF_THE_GRAPH = 2.0
_HOPS = 3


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
    parts = {part_number(*each) for each in identifiers_in(question)} - {None}
    for one in late:
        for_length = min(max(len(one.text) - _LONG_CHARS, 0) / _CHARS_PER_LOGIT, _MOST_FOR_LENGTH)
        one.score = read.get(one, _UNREAD) - late[one] - for_length
    # A clause that is asked for is quoted whole, though its sentences may have no word of the question.
    asked = [one for one in late if parts and one.passage in passages[:_HOPS] and parts & _numbers_of(one)]
    most = max((one.score for one in asked), default=0)
    for one in asked:
        one.score = _CLAUSE_ASKED + max(one.score, most - _IN_THE_CLAUSE)
    return sorted(late, key=lambda one: -one.score)


def _numbers_of(one: Statement) -> set[str]:
    return provisions_of(" > ".join(one.headings), f"{one.lead.text}\n{one.line}")


def second_steps(question: str, best: Sequence[Statement], reranker: Reranker) -> list[Statement]:
    """The statements that answer better after a link: one that names their subject, and leaves words open."""
    asked, heads = set(terms(question)), table_heads(best)  # The names of columns are no step.
    pairs = [
        (link, one)
        for link in _links(best)
        if not asked.issubset(terms(link.in_context))
        for one in _led_to(link, asked, best)
        if heads.isdisjoint((link, one))
    ]
    # All are scored together, so that a word is as rare in a pair as it is alone.
    read, steps = best[:_MOST_READ], []
    texts = [one.in_context for one in read] + [f"{a.in_context} {b.in_context}" for a, b in pairs]
    logits = dict(zip([*read, *pairs], scores(question, texts, reranker), strict=True))
    for link, one in pairs:
        gain = logits[link, one] - max(logits.get(link, inf), logits.get(one, _UNREAD))
        if gain > (0 if one.passage.via else _GAIN_OFF_THE_GRAPH):
            steps.append(replace(one, score=link.score + logits[link, one] - logits[link], link=link))
    return sorted(steps, key=lambda one: -one.score)


def second_hops(
    question: str, first: Statement, best: Sequence[Statement], passages: Sequence[Passage]
) -> list[Statement]:
    """What a reranker that reads one statement at a time takes for unrelated.

    That is a first passage which the search reached through its own subject. It is also a statement on a
    name that the best one brings up, if it has half the words of the question that the best one lacks.
    """
    subjects = [
        one
        for one in best
        if one.passage in passages[:_HOPS]
        and (via := one.passage.via)
        and via.entity in {*one.headings} - {*first.headings}
    ]
    asked = set(terms(question))
    lacking = asked.difference(terms(first.in_context))
    names = [name for name in map(_name_terms, names_in(first.text)) if name and name.isdisjoint(asked)]
    on_a_name = (
        one
        for one in best
        if one.passage is not first.passage
        and 2 * len(lacking & one.terms) >= max(len(lacking), 1)
        and any(2 * len(name & one.terms) > len(name) for name in names)
    )
    return [*subjects[:_HOPS], *islice(on_a_name, 1)]


def _name_terms(name: str) -> set[str]:
    """Without the title and initials that one document writes and the next does not."""
    return {term for word in words(name) if len(word) > 1 and word not in HONORIFICS for term in terms(word)}


def _links(best: Sequence[Statement]) -> list[Statement]:
    """The best statements, and those that name an entity through which the search reached another passage."""
    links = list(best[:_LINKS])
    for id_, name in dict.fromkeys((via.passage_id, via.entity) for one in best if (via := one.passage.via)):
        own = (one for one in best if one.passage.passage_id == id_ and one.terms.issuperset(terms(name)))
        links.append(next(own, best[0]))
    return list(dict.fromkeys(links))


def _led_to(link: Statement, asked: set[str], best: Sequence[Statement]) -> list[Statement]:
    """The best statements of other passages that have a name which the link adds to the question."""
    names = [_name_terms(link.text[start:end]) for start, end in name_spans(link.text)]
    names += [{term} for term in link.terms if len(term) > 1 and is_unspaced(term)]
    names = [name for name in names if name.difference(asked, *map(terms, link.headings))]
    others = ((one, set(terms(one.in_context))) for one in best if one.passage is not link.passage)
    return [one for one, held in others if any(name <= held for name in names)][:_LED_TO]
