"""The answer with no chat model: the sentences and rows that the reranker thinks best, with their context."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import TypeVar

from ..evidence import Cited, Passage, SearchResult
from ..language.terms import terms
from ..models.reranker import Reranker
from .layout import lay_out
from .planning import sub_questions
from .scoring import Quote, ranked, second_steps
from .statements import plain

# With the line that says no model wrote it, the answer to a simple question stays under 1,000 characters.
DEFAULT_LIMIT = 880
BROAD_LIMIT = 2400
PASSAGES_TO_QUOTE = 8

# In logits: what the best statement needs, and what it needs when no document has a name of the question.
_EVIDENCE, _EVIDENCE_FOR_UNKNOWN = -9.0, 5.0
_MARGIN = 4.0
_MOST_QUOTES, _MOST_STEPS = 6, 2
_SHORT_CHARS = 120
_PER_THEME = 3
_PRONOUN = re.compile(r"(?:He|She|They|It|Its|His|Her|Their|This|That|These|Those)\b")

T = TypeVar("T")
Group = tuple[str, list[Quote]]  # Quotations that stand or fall together, and their theme's title.


def extractive_answer(
    question: str, results: Sequence[SearchResult], reranker: Reranker, limit: int | None = None
) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the evidence scores too low.

    A result with themes is quoted theme by theme, and by default has more room.
    """
    themed = [result for result in results if result.context.themes]
    local = [result for result in results if not result.context.themes]
    limit = limit or (BROAD_LIMIT if themed else DEFAULT_LIMIT)
    # The parts of a question take turns, so that each has its best quotation before any has a second.
    facts = _in_turns([list(_facts(part, local, reranker)) for part in sub_questions(question)])
    chosen = _within([], [("", group) for group in facts], limit // 3 if themed else limit)
    if themed and not unknown_name(question, results):
        chosen = _within(chosen, _in_turns(list(_themes(question, themed[0], reranker))), limit)
    return lay_out(chosen) if chosen else None


def unknown_name(question: str, results: Sequence[SearchResult]) -> tuple[str, list[str]] | None:
    """A name of the question that no document holds, and those like it."""
    unknown = (each for result in results for each in result.context.unknown_names.items())
    return next((each for each in unknown if each[0] in question), None)


def _facts(question: str, results: Sequence[SearchResult], reranker: Reranker) -> Iterator[list[Quote]]:
    results = sorted(results, key=lambda result: result.query != question)
    found = {passage.passage_id: passage for passage in _in_turns([result.sources for result in results])}
    needed = _EVIDENCE_FOR_UNKNOWN if unknown_name(question, results) else _EVIDENCE
    meant = {typo.lower(): word for result in results for typo, word in result.context.corrections.items()}
    question = re.sub(r"\w+", lambda word: meant.get(word[0].lower(), word[0]), question)
    quotes = ranked(question, _without_twins(list(found.values())[:PASSAGES_TO_QUOTE], question), reranker)
    if not quotes or quotes[0].score < needed:
        return
    steps = second_steps(question, quotes, reranker)[:_MOST_STEPS]
    first, *others = sorted(quotes[:_MOST_QUOTES] + steps, key=lambda one: -one.score)
    # A question that compares two things needs a quotation on each.
    names = [set(terms(name)) for name in results[0].context.entities]
    about = [
        next((one for one in quotes if name <= set(terms(one.read))), first) for name in names[1:] and names
    ]
    for one in [first, *about, *(one for one in others if one.score >= first.score - _MARGIN)]:
        yield [*filter(None, [one.link]), *_with_neighbours(one, quotes), *_amendments(one, quotes)]


def _without_twins(passages: list[Passage], question: str) -> list[Passage]:
    """Of files with the same title, such as two folders' policy.md, the one that the question names."""
    named = [set(terms(question)).intersection(terms(passage.document)) for passage in passages]
    return [
        one
        for one, own in zip(passages, named, strict=True)
        if one.title != passages[0].title or not own < named[0]
    ]


def _with_neighbours(one: Quote, quotes: Sequence[Quote]) -> list[Quote]:
    """With the lines that its colon leads to, or a short sentence that a pronoun joins to it."""
    own = one.statement
    near = sorted((q for q in quotes if q.passage is one.passage), key=lambda q: q.statement.start)
    if led_to := [q for q in near if q.statement.lead.startswith(own.text.rstrip(":"))]:
        return [one, *led_to]
    if own.kind != "sentence" or one.link:
        return [one]
    before = [q for q in near if q.statement.end <= own.start and _PRONOUN.match(own.text)][-1:]
    after = [q for q in near if 0 <= q.statement.start - own.end < 2 and _PRONOUN.match(q.statement.text)]
    return [*(q for q in before if len(q.statement.text) <= _SHORT_CHARS), one, *after]


def _amendments(one: Quote, quotes: Sequence[Quote]) -> list[Quote]:
    """What a later passage says of this rule, or the rule that this amendment changes."""
    own = one.passage
    others = [q for q in quotes if own.passage_id == q.passage.amends or own.amends == q.passage.passage_id]
    return sorted(others, key=lambda q: -len(q.statement.terms.intersection(terms(one.read))))[:1]


def _themes(question: str, result: SearchResult, reranker: Reranker) -> Iterator[list[Group]]:
    """For each theme, the best statement of each of its best passages."""
    for theme in result.context.themes:
        passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
        quotes = ranked(f"{question} {theme.name}", passages[:_PER_THEME], reranker)
        firsts = [
            one for at, one in enumerate(quotes) if all(q.passage is not one.passage for q in quotes[:at])
        ]
        title = f"**{plain(theme.name)}** ({theme.documents} document{'s' * (theme.documents != 1)})"
        yield [
            (title, _with_neighbours(one, quotes))
            for one in list(dict.fromkeys(firsts + quotes))[:_PER_THEME]
        ]


def _within(chosen: list[Group], offered: Sequence[Group], limit: int) -> list[Group]:
    """Add what fits and is not said yet. The first quotation is cut to fit, if it must be."""
    for title, group in offered:
        said = {(one.statement.text, one.statement.lead) for _, quotes in chosen for one in quotes}
        new = [one for one in group if (one.statement.text, one.statement.lead) not in said]
        while new and (excess := len(lay_out([*chosen, (title, new)]).text) - limit) > 0:
            *new, last = new
            if chosen and len(new) < 3:
                new = []
            elif not new and (kept := last.statement.text[: -excess - 1].rsplit(" ", 1)[0]):
                new = [replace(last, statement=replace(last.statement, text=f"{kept}…"))]
        chosen = [*chosen, (title, new)] if new else chosen
    return chosen


def _in_turns(queues: Sequence[Sequence[T]]) -> list[T]:
    return [each for each in chain.from_iterable(zip_longest(*queues)) if each]
