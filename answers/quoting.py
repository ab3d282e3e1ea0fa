"""An answer with no model: a short selection of quotations from the passages found."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ..evidence import Cited, Passage, SearchResult
from .abstention import missing_evidence
from .layout import Section, lay_out
from .questions import wants_list
from .relevance import Candidate, candidates
from .routing import route
from .statements import plain

# With the line that says no model wrote it, an answer stays under 1,000 characters.
DEFAULT_LIMIT = 880

_ENOUGH_CHANCE = 0.9
_REPEAT = 0.8


def quote_answer(question: str, results: Sequence[SearchResult], limit: int = DEFAULT_LIMIT) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the documents do not hold the answer.

    A broad question is answered theme by theme when a result has themes.
    """
    if missing_evidence(question, results):
        return None
    idf = {term: weight for result in results for term, weight in result.context.term_weights.items()}
    themed = [result for result in results if result.context.themes]
    others = [result for result in results if not result.context.themes]
    if themed and route(question) != "entity":
        sections = _by_theme(question, themed[0], idf, limit)
    else:
        ranked = candidates(question, _merged(others or themed), idf)
        sections = [("", _closest(ranked, limit, fill=wants_list(question)))]
    answer = lay_out(sections)
    return answer if answer.citations else None


def _merged(results: Sequence[SearchResult]) -> list[Passage]:
    """Each result's best passage, then each one's second, and so on."""
    in_turn = chain.from_iterable(zip_longest(*(result.sources for result in results)))
    return list({passage.passage_id: passage for passage in in_turn if passage}.values())


def _closest(ranked: list[Candidate], limit: int, *, fill: bool) -> list[Candidate]:
    chosen: list[Candidate] = []
    covered = 0.0
    for candidate in ranked[:60]:
        if not chosen:
            chosen.append(_cut_to_fit(candidate, limit))
        elif not _repeats(candidate, chosen) and _fits([("", [*chosen, candidate])], limit):
            chosen.append(candidate)
        covered += candidate.chance
        if covered >= _ENOUGH_CHANCE and not fill:
            break
    return chosen


def _by_theme(question: str, result: SearchResult, idf: dict[str, float], limit: int) -> list[Section]:
    ranked = candidates(question, result.sources, idf)
    sections: list[tuple[str, list[Candidate]]] = []
    queues = []
    for theme in result.context.themes:
        count = f"{theme.documents} document{'' if theme.documents == 1 else 's'}"
        sections.append((f"**{plain(theme.name)}** ({count})", []))
        queues.append([one for one in ranked if one.passage.passage_id in theme.passage_ids][:5])
    for turn in zip_longest(*queues):
        for (_, chosen), candidate in zip(sections, turn, strict=True):
            if candidate and not _repeats(candidate, [one for _, all_ in sections for one in all_]):
                chosen.append(candidate)
                if not _fits(sections, limit):
                    chosen.pop()
    return list(sections)


def _fits(sections: Sequence[Section], limit: int) -> bool:
    return len(lay_out(sections).text) <= limit


def _repeats(candidate: Candidate, chosen: Sequence[Candidate]) -> bool:
    own = candidate.statement.terms
    return any(len(own & other.statement.terms) >= _REPEAT * len(own) for other in chosen)


def _cut_to_fit(candidate: Candidate, limit: int) -> Candidate:
    excess = len(lay_out([("", [candidate])]).text) - limit
    if excess <= 0:
        return candidate
    text = candidate.statement.text[: -excess - 1].rsplit(" ", 1)[0] + "…"
    return replace(candidate, statement=replace(candidate.statement, text=text))
