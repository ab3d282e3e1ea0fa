"""The answer with no chat model: the sentences and rows that the reranker thinks best."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ..evidence import Cited, SearchResult, Theme
from ..language.identifiers import without_lookalikes
from ..language.terms import terms
from ..models.encoders.reranker import Reranker
from .layout import lay_out
from .planning import sub_questions
from .scoring import ranked, second_steps
from .statements import Statement, plain

# With the line that says no model wrote it, the answer to a simple question stays under 1,000 characters.
DEFAULT_LIMIT, BROAD_LIMIT, PASSAGES_TO_QUOTE = 880, 2400, 8

# In logits: what the best statement needs, also where no document has a name asked, and the others' margin.
_EVIDENCE, _EVIDENCE_FOR_UNKNOWN, _MARGIN, _SURE = -10.0, 5.0, 4.0, 7.0
_MOST_QUOTES, _MOST_STEPS, _PER_THEME, _SHORT_CHARS = 12, 2, 3, 120
_PRONOUN = re.compile(r"(?:He|She|They|It|Its|His|Her|Their|This|That|These|Those)\b")
_TERSE = re.compile(r"[^:|.。]{1,40}")

_Group = dict[Statement, str]  # Statements that are quoted together, each with its theme's title.


def extractive_answer(
    question: str, results: Sequence[SearchResult], reranker: Reranker, limit: int | None = None
) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the evidence scores too low."""
    local = [result for result in results if not result.context.themes]
    broad = next((result for result in results if result.context.themes), None)
    limit = limit or (BROAD_LIMIT if broad else DEFAULT_LIMIT)
    facts = [_facts(part, local, reranker) for part in sub_questions(question)]
    chosen = _within({}, facts, limit // 3 if broad else limit)
    if broad and not any(name.istitle() for name in broad.context.unknown_names):
        chosen = _within(chosen, [_theme(question, t, broad, reranker) for t in broad.context.themes], limit)
    return lay_out(chosen) if chosen else None


def unknown_name(question: str, results: Sequence[SearchResult]) -> tuple[str, list[str]] | None:
    """A name of the question that no document holds, and those like it."""
    return next((n for r in results for n in r.context.unknown_names.items() if n[0] in question), None)


def _facts(question: str, results: Sequence[SearchResult], reranker: Reranker) -> Iterator[_Group]:
    results = sorted(results, key=lambda result: result.query != question)
    needed = _EVIDENCE_FOR_UNKNOWN if unknown_name(question, results) else _EVIDENCE
    meant = {typo.lower(): word for result in results for typo, word in result.context.corrections.items()}
    question = re.sub(r"\w+", lambda word: meant.get(word[0].lower(), word[0]), question)
    in_turns = filter(None, chain(*zip_longest(*(result.sources for result in results))))
    found = list({passage.passage_id: passage for passage in in_turns}.values())[:PASSAGES_TO_QUOTE]
    # Of files with one title, such as two folders' policy.md, only the one that the question names.
    named = [set(terms(question)).intersection(terms(passage.document)) for passage in found]
    found = [p for at, p in enumerate(found) if p.title != found[0].title or not named[at] < named[0]]
    if not (best := ranked(question, found, reranker)) or best[0].score < needed:
        return
    steps = second_steps(question, best, reranker)[:_MOST_STEPS]
    best = without_lookalikes(question, best, lambda one: one.in_context)
    first, *others = sorted(best + steps, key=lambda one: -one.score)[:_MOST_QUOTES]
    # The less sure the best statement is, the more others are worth showing.
    least = first.score - (_MARGIN / 2 if first.link else _MARGIN + max(_SURE - first.score, 0))
    # A question that compares two things needs a quotation on each, and so does the subject of a second hop.
    names = [set(terms(name)) for name in results[0].context.entities]
    about = [next((one for one in best if name.issubset(terms(one.in_context))), first) for name in names]
    near = [(one, one.passage.via) for one in steps + best if one.passage in found[:3]]
    about += [one for one, via in near if via and via.entity in {*one.headings} - {*first.headings}][:3]
    for one in [first, *about, *(one for one in others if one.score >= least)]:
        yield dict.fromkeys([one.link, one] if one.link else _with_neighbours(one, best), "")


def _theme(question: str, theme: Theme, result: SearchResult, reranker: Reranker) -> Iterator[_Group]:
    title = f"**{plain(theme.name)}** ({theme.documents} document{'s' * (theme.documents != 1)})"
    passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
    best = ranked(f"{question} {theme.name}", passages[:_PER_THEME], reranker)
    return (dict.fromkeys(_with_neighbours(one, best), title) for one in best[:_PER_THEME])


def _with_neighbours(one: Statement, best: Sequence[Statement]) -> list[Statement]:
    """With the list that it leads to, a sentence that a pronoun joins to it, and an amendment or its rule."""
    own, near = one.passage, [other for other in best if other.passage is one.passage]
    before = [b for b in near if 0 <= one.start - b.end < 2 and len(b.text) <= _SHORT_CHARS]
    after = [a for a in near if 0 <= a.start - one.end < 2 and _PRONOUN.match(a.text)]
    led_to = list(filter(one.leads_to, near))
    if all(_TERSE.fullmatch(a.text) for a in near if a.lead == one.lead):  # Half of such a list misleads.
        led_to += [a for a in near if a.lead == one.lead]
    changes = [a for a in best if own.passage_id == a.passage.amends or own.amends == a.passage.passage_id]
    changes.sort(key=lambda other: -len(other.terms.intersection(terms(one.in_context))))
    return [*(before if _PRONOUN.match(one.text) else []), one, *changes[:1], *after, *led_to]


def _within(chosen: _Group, queues: Sequence[Iterator[_Group]], limit: int) -> _Group:
    """The queues take turns to add what fits and is not said yet. The first quotation is cut to fit."""
    for group in filter(None, chain(*zip_longest(*queues))):
        said = {(one.text, one.lead) for one in chosen}
        new = {one: theme for one, theme in group.items() if (one.text, one.lead) not in said}
        while new and (excess := len(lay_out(chosen | new).text) - limit) > 0:
            last, theme = new.popitem()
            if chosen and len(new) < 2:
                new = {}
            elif not new and (kept := last.text[: -excess - 1].rsplit(" ", 1)[0]):
                new = {replace(last, text=f"{kept}…"): theme}
        chosen = chosen | new
    return chosen
