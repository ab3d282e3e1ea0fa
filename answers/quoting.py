"""An answer with no model: a short selection of quotations from the passages found."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ..evidence import Cited, Passage, SearchResult
from .abstention import missing_evidence
from .layout import Section, lay_out
from .planning import plan_by_rule
from .questions import answer_shape, clauses, wants_list
from .relevance import FOR_A_THEME, Candidate, candidates
from .routing import route
from .statements import plain

# With the line that says no model wrote it, an answer stays under 1,000 characters.
DEFAULT_LIMIT = 880

_MOST_PASSAGES = 24
_MOST_TRIED = 30
_WORTH_QUOTING = 0.08
_WORTH_LISTING = 0.02
_QUOTES_FOR_A_THEME = 3
_REPEAT = 0.8


def quote_answer(question: str, results: Sequence[SearchResult], limit: int = DEFAULT_LIMIT) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the documents do not hold the answer.

    A broad question is answered theme by theme, when a result has themes.
    """
    if missing_evidence(question, results):
        return None
    themed = [result for result in results if result.context.themes]
    local = [result for result in results if not result.context.themes]
    kind = route(question) if themed else "entity"
    draft = _Draft(limit)
    if kind == "entity" or (kind == "both" and local):
        draft.limit = limit if kind == "entity" else limit // 2
        _quote_facts(draft, question, _merged(local or themed))
        draft.limit = limit
    if kind != "entity":
        _quote_themes(draft, question, themed[0])
    answer = lay_out(list(draft.sections.items()))
    return answer if answer.citations else None


class _Draft:
    """Quotations under their section titles, which never outgrow the limit or repeat themselves."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.sections: dict[str, list[Candidate]] = {}

    def add(self, offered: Sequence[Candidate], title: str = "") -> bool:
        """Take all that are new, or none if they do not fit. The very first quotation is cut to fit."""
        new = [candidate for candidate in offered if not self._says(candidate)]
        sections = {**self.sections, title: [*self.sections.get(title, []), *new]}
        excess = len(lay_out(list(sections.items())).text) - self.limit
        if excess > 0 and len(new) == 1 and not self.sections and (shorter := _cut(new[0], excess)):
            return self.add([shorter], title)
        if new and excess <= 0:
            self.sections = sections
        return excess <= 0

    def _says(self, candidate: Candidate) -> bool:
        own = candidate.statement
        for other in (one.statement for one in chain.from_iterable(self.sections.values())):
            same_place = (own.headings[-1:], own.lead) == (other.headings[-1:], other.lead)
            mine = own.terms if same_place or len(own.terms) > 4 else own.terms | own.context_terms
            if own == other or (mine and len(mine - other.terms - other.context_terms) <= (len(mine) > 8)):
                return True
        return False


def _quote_facts(draft: _Draft, question: str, passages: Sequence[Passage]) -> None:
    """The parts of a question take turns, so that each gets its best quotation before any gets a second."""
    parts = plan_by_rule(question).sub_questions if clauses(question)[1:] else [question]
    parts = [part for part in parts if route(part) == "entity"] or [question]
    for turn in zip_longest(*(_worth_quoting(part, passages) for part in parts)):
        for candidate in filter(None, turn):
            if not (candidate.bridge and draft.add([candidate.bridge, candidate])):
                draft.add([candidate])


def _worth_quoting(question: str, passages: Sequence[Passage]) -> list[Candidate]:
    ranked = candidates(question, passages)
    if not ranked:
        return []
    if not wants_list(question):
        return [one for one in ranked[:_MOST_TRIED] if one.chance >= _WORTH_QUOTING * ranked[0].chance]
    likely = [one for one in ranked[:_MOST_TRIED] if one.chance >= _WORTH_LISTING * ranked[0].chance]
    shape = answer_shape(question)
    items = [
        one
        for one in ranked
        if one.statement.kind != "sentence" and (not shape or shape.search(one.statement.text))
    ]
    return list(dict.fromkeys(chain.from_iterable([one, *_siblings(one, items)] for one in likely)))[
        : 2 * _MOST_TRIED
    ]


def _siblings(candidate: Candidate, items: Iterable[Candidate]) -> list[Candidate]:
    """The items of the same list, in their order: half a list is a wrong answer."""
    own = candidate.statement
    if own.kind == "sentence":
        return []
    same = [one for one in items if one.passage is candidate.passage and one.statement.lead == own.lead]
    return sorted(same, key=lambda one: one.statement.start)


def _quote_themes(draft: _Draft, question: str, result: SearchResult) -> None:
    queues = {}
    for theme in result.context.themes:
        passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
        title = f"**{plain(theme.name)}** ({theme.documents} document{'' if theme.documents == 1 else 's'})"
        queues[title] = candidates(f"{question} {theme.name}", passages[:_MOST_PASSAGES], FOR_A_THEME)
    for turn in range(_QUOTES_FOR_A_THEME):
        for title, ranked in queues.items():
            draft.add(ranked[turn : turn + 1], title)


def _merged(results: Sequence[SearchResult]) -> list[Passage]:
    """Each passage once, scored against the best of the search that thought most of it."""
    best: dict[str, Passage] = {}
    for result in results:
        top = max((passage.score for passage in result.sources), default=0.0)
        for rank, passage in enumerate(result.sources, 1):
            score = passage.score / top if top > 0 else 1 / rank
            if passage.passage_id not in best or score > best[passage.passage_id].score:
                best[passage.passage_id] = passage.model_copy(update={"score": score})
    return sorted(best.values(), key=lambda passage: -passage.score)[:_MOST_PASSAGES]


def _cut(candidate: Candidate, excess: int) -> Candidate | None:
    kept = candidate.statement.text[: -excess - 1]
    if not kept:
        return None
    return replace(candidate, statement=replace(candidate.statement, text=f"{kept.rsplit(' ', 1)[0]}…"))
