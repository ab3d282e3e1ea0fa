"""The answer with no chat model: the sentences and rows that the reranker thinks best."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TypeVar

from ..evidence import Cited, Passage, SearchResult, Theme
from ..language.identifiers import without_lookalikes
from ..language.sections import is_bibliography
from ..language.terms import terms
from ..models.encoders.reranker import Reranker
from .confidence import Signals, absent_words, is_confident, signals, unknown_name
from .layout import lay_out
from .planning import sub_questions
from .recency import newest_first
from .rows import beside_the_point
from .scoring import ranked, second_hops, second_steps
from .statements import Statement, plain

T = TypeVar("T")

# With the line that says no model wrote it, the answer to a simple question stays under 1,000 characters.
DEFAULT_LIMIT = 880
BROAD_LIMIT = 2400
PASSAGES_TO_QUOTE = 8

_UNSURE = "No passage clearly answers this."

# In logits. Below the first nothing is quoted, or below the second where no document has a name asked for.
_UNRELATED = -10.0
_DESPITE_AN_UNKNOWN_NAME = 5.0
_MARGIN = 4.0  # How far behind the best statement another may be, when the best is _SURE.
_SURE = 7.0
_MOST_QUOTES = 12
_MOST_STEPS = 2
_PER_THEME = 3
_REPLY_STATEMENTS = 2
_SHORT_CHARS = 120
_PRONOUN = re.compile(r"(?:He|She|They|It|Its|His|Her|Their|This|That|These|Those)\b")
_TERSE = re.compile(r"[^:|.。]{1,40}")

_Group = dict[Statement, str]  # Statements that are quoted together, each with its theme's title.


@dataclass(frozen=True)
class Quotations:
    """`doubt` is a line to go above them, if they are only the closest there is."""

    cited: Cited
    doubt: str = ""


@dataclass(frozen=True)
class Evidence:
    """For one question: the groups to quote, the best first, and the signs that they answer it."""

    groups: list[_Group]
    signals: Signals

    def answers(self, question: str, reranker: Reranker) -> bool:
        """A word that is only said back, as a greeting is by a mail's, answers nothing, however it scores."""
        said = {term for one in self.groups[0] for term in one.terms}
        is_echo = len(said) < 2 and said == set(terms(question))
        return not is_echo and is_confident(self.signals, question, reranker)


def extractive_answer(
    question: str, results: Sequence[SearchResult], reranker: Reranker, limit: int | None = None
) -> Quotations | None:
    """At most `limit` characters with any doubt, or None if nothing is close."""
    local = [result for result in results if not result.context.themes]
    broad = next((result for result in results if result.context.themes), None)
    if broad and any(name.istitle() for name in broad.context.unknown_names):
        broad = None
    limit = limit or (BROAD_LIMIT if broad else DEFAULT_LIMIT)
    found = {part: each for part in sub_questions(question) if (each := evidence(part, local, reranker))}
    doubt = ""
    if not (broad or any(each.answers(part, reranker) for part, each in found.items())):
        doubt = f"{_UNSURE} {absent_words(question, results)}".strip()
        limit = max(limit - len(f"{doubt}\n\n"), limit // 2)
    chosen = _within({}, [each.groups for each in found.values()], limit // 3 if broad else limit)
    if broad:
        themes = [_theme(question, theme, broad, reranker) for theme in broad.context.themes]
        chosen = _within(chosen, themes, limit)
    return Quotations(lay_out(chosen), doubt) if chosen else None


def evidence(question: str, results: Sequence[SearchResult], reranker: Reranker) -> Evidence | None:
    results = sorted(results, key=lambda result: result.query != question)
    needed = _DESPITE_AN_UNKNOWN_NAME if unknown_name(question, results) else _UNRELATED
    meant = {typo.lower(): word for result in results for typo, word in result.context.corrections.items()}
    question = re.sub(r"\w+", lambda word: meant.get(word[0].lower(), word[0]), question)
    passages = _passages(question, results) if any(map(str.isalnum, question)) else []
    best = ranked(question, passages, reranker)
    if not best or best[0].score < needed:
        return None
    steps = second_steps(question, best, reranker)[:_MOST_STEPS]
    best = without_lookalikes(question, best, lambda one: one.in_context)
    first, *others = sorted(best + steps, key=lambda one: -one.score)[:_MOST_QUOTES]
    # The less sure the best statement is, the more others are worth showing.
    least = first.score - (_MARGIN / 2 if first.link else _MARGIN + max(_SURE - first.score, 0))
    quoted = [
        first,
        *_on_each_name(results[0].context.entities, best),
        *second_hops(question, first, steps + best, passages),
        *(one for one in others if one.score >= least),
    ]
    spare = beside_the_point(question, first, best) | _echoes(question, quoted, best)
    groups = [
        dict.fromkeys([one.link, one] if one.link else _with_neighbours(one, best), "")
        for one in newest_first([one for one in quoted if one not in spare], best)
    ]
    return Evidence(groups, signals(question, list(dict.fromkeys(quoted)), results[0], reranker))


def _passages(question: str, results: Sequence[SearchResult]) -> list[Passage]:
    """Of files with one title, such as two folders' policy.md, only the one that the question names."""
    by_id = {passage.passage_id: passage for passage in _in_turns(result.sources for result in results)}
    found = list(by_id.values())[:PASSAGES_TO_QUOTE]
    # The search puts a bibliography first only if it is asked for. Its titles would outscore any finding.
    is_cited = [is_bibliography(passage.title.partition(" > ")[2].rpartition(" > ")[2]) for passage in found]
    found = [passage for passage, own in zip(found, is_cited, strict=True) if is_cited[0] or not own]
    named = [set(terms(question)).intersection(terms(passage.document)) for passage in found]
    return [
        passage
        for passage, own in zip(found, named, strict=True)
        if passage.title != found[0].title or not own < named[0]
    ]


def _on_each_name(names: Sequence[str], best: Sequence[Statement]) -> Iterator[Statement]:
    """A question that compares two things needs a quotation on each."""
    for name in names:
        yield from [one for one in best if set(terms(name)).issubset(terms(one.in_context))][:1]


def _echoes(question: str, quoted: Sequence[Statement], best: Sequence[Statement]) -> set[Statement]:
    """Later ones that only repeat a few words, as a subheading does that the file does not mark as one."""
    terse = {
        one
        for one in quoted[1:]
        if _TERSE.fullmatch(one.text.rstrip("."))
        and not (one is quoted[0] or one.lead.text or one.link or any(map(one.leads_to, best)))
    }
    said = set(terms(question)).union(*(one.terms for one in quoted if one not in terse))
    return {one for one in terse if one.terms and one.terms <= said}


def _theme(question: str, theme: Theme, result: SearchResult, reranker: Reranker) -> Iterator[_Group]:
    title = f"**{plain(theme.name)}** ({theme.documents} document{'s' * (theme.documents != 1)})"
    passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
    best = ranked(f"{question} {theme.name}", passages[:_PER_THEME], reranker)
    return (dict.fromkeys(_with_neighbours(one, best), title) for one in best[:_PER_THEME])


def _with_neighbours(one: Statement, best: Sequence[Statement]) -> list[Statement]:
    """With what it cannot be read without.

    That is the list that it opens, a question's reply, a sentence that a pronoun joins to it, and an
    amendment or its rule.
    """
    own = one.passage
    near = [other for other in best if other.passage is own]
    before = [other for other in near if _adjoins(other, one) and len(other.text) <= _SHORT_CHARS]
    after = [other for other in near if _adjoins(one, other) and _PRONOUN.match(other.text)]
    led_to = list(filter(one.leads_to, near))
    if one.text.endswith(("?", "？")) and not led_to:
        later = sorted((other for other in near if other.start >= one.end), key=lambda other: other.start)
        after = later[:_REPLY_STATEMENTS]
    siblings = [other for other in near if other.lead.text == one.lead.text]
    if all(_TERSE.fullmatch(other.text) for other in siblings):  # Half of such a list misleads.
        led_to += siblings
    changes = [
        other
        for other in best
        if own.passage_id == other.passage.amends or own.amends == other.passage.passage_id
    ]
    changes.sort(key=lambda other: -len(other.terms.intersection(terms(one.in_context))))
    return [*(before if _PRONOUN.match(one.text) else []), one, *changes[:1], *after, *led_to]


def _adjoins(first: Statement, second: Statement) -> bool:
    return 0 <= second.start - first.end < 2


def _in_turns(queues: Iterable[Iterable[T]]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _within(chosen: _Group, queues: Sequence[Iterable[_Group]], limit: int) -> _Group:
    """The queues take turns to add what fits and is not said yet. The first quotation is cut to fit."""
    for group in _in_turns(queues):
        said = {(one.text, one.lead.text) for one in chosen}
        new = {one: theme for one, theme in group.items() if (one.text, one.lead.text) not in said}
        while new and (excess := len(lay_out(chosen | new).text) - limit) > 0:
            last, theme = new.popitem()
            if chosen and len(new) < 2:
                new = {}
            elif not new and (kept := _shortened(last, excess)):
                new = {replace(last, text=kept): theme}
        chosen = chosen | new
    return chosen


def _shortened(one: Statement, excess: int) -> str:
    """A long sentence keeps its end too, where a contract gives the amount or the exception."""
    room = len(one.text) - excess - len(" … ")
    if room < _SHORT_CHARS or one.is_row or "\n" in one.text:
        kept = one.text[: -excess - 1].rsplit(" ", 1)[0]
        return kept and f"{kept}…"
    head, tail = one.text[: room - room // 3], one.text[-(room // 3) :]
    return f"{head.rsplit(' ', 1)[0]} … {tail.split(' ', 1)[-1]}"
