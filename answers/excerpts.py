"""Passages cut down to what bears on a question, for a prompt that has no room for all of them whole."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import log

from ..evidence import Passage
from ..language.terms import terms
from .context import fit, prompt_cost
from .statements import Statement, statements_of

_FIRST = 2  # Shown whole before the others get any room.
_SMALL_BUDGET = 600  # In tokens.
_LEAST_SHARE_OF_THE_BEST = 0.5
_MOST_STATEMENTS = 3


def condensed(
    passages: Sequence[Passage], queries: Sequence[str], tokens: int, whole: Collection[str] = ()
) -> list[Passage]:
    """As many passages as fit, in their order: the first ones whole, and the others' likeliest statements.

    Dropping the last passages instead would lose a second hop, or what an earlier search had found.
    The passages whose ids are in `whole` get their room first.
    """
    if sum(map(prompt_cost, passages)) <= tokens:
        return list(passages)
    if tokens < _SMALL_BUDGET:
        passages = list(map(_with_short_origin, passages))
    kept: dict[str, Passage] = {}
    spent = 0

    def keep(passage: Passage, budget: float) -> None:
        nonlocal spent
        earlier = kept.get(passage.passage_id)
        cost = prompt_cost(passage) - (prompt_cost(earlier) if earlier else 0)
        if spent + cost <= budget:
            kept[passage.passage_id] = passage
            spent += cost

    for passage in fit([each for each in passages if each.passage_id in whole], tokens * 2 // 3):
        keep(passage, tokens)
    excerpts = _excerpts([each for each in passages if each.passage_id not in kept], queries)
    for excerpt in excerpts[:_FIRST]:
        keep(excerpt, tokens)
    for passage in passages[:_FIRST]:
        keep(passage, tokens)
    for excerpt in excerpts:
        if excerpt.passage_id not in kept:
            keep(excerpt, tokens)
    for passage in passages:
        keep(passage, tokens)
    return [kept[each.passage_id] for each in passages if each.passage_id in kept] or fit(passages, tokens)


def _with_short_origin(passage: Passage) -> Passage:
    """A file's name and place can cost as much as a sentence. The citation has them all the same."""
    return passage.model_copy(update={"document": "" if passage.title else passage.document, "location": ""})


def _excerpts(passages: Sequence[Passage], queries: Sequence[str]) -> list[Passage]:
    """By shared words, the rarer counting for more. The sentence that names the next hop stays too."""
    statements = [statements_of(passage) for passage in passages]
    holders = Counter(term for own in statements for one in own for term in one.terms)
    total = sum(map(len, statements))
    asked = set(terms(" ".join(queries)))
    weights = {term: log(1 + total / holders[term]) for term in asked if term in holders}
    hops = [passage.via for passage in passages if passage.via]
    excerpts = []
    for passage, own in zip(passages, statements, strict=True):
        chosen = _likeliest(own, weights)
        # A question is often put in other words than those that introduce its subject.
        subject = set(terms(passage.title))
        if subject and (subject <= asked or (passage.via and subject.issuperset(terms(passage.via.entity)))):
            chosen += own[:1]
        for name in {hop.entity for hop in hops if hop.passage_id == passage.passage_id}:
            chosen += [one for one in own if one.terms.issuperset(terms(name))][:1]
        spans = [span for one in chosen for span in one.spans]
        excerpts.append(passage.excerpt(spans) if spans else passage)
    return excerpts


def _likeliest(statements: Sequence[Statement], weights: dict[str, float]) -> list[Statement]:
    """The first, where none has a word of the question."""
    worth = {one: sum(weights.get(term, 0) for term in sorted(one.terms)) for one in statements}
    best = sorted(statements, key=lambda one: -worth[one])[:_MOST_STATEMENTS]
    return best[:1] + [one for one in best[1:] if worth[one] > _LEAST_SHARE_OF_THE_BEST * worth[best[0]]]
