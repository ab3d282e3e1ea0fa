"""An answer with no model: a short selection of quotations from the passages found."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from ..evidence import Cited, Passage, SearchResult
from .abstention import missing_evidence
from .draft import Draft
from .planning import plan_by_rule
from .questions import wants_list
from .relevance import FOR_A_THEME, Candidate, candidates
from .routing import route
from .statements import plain

# With the line that says no model wrote it, the answer to a simple question stays under 1,000 characters.
DEFAULT_LIMIT = 880
BROAD_LIMIT = 1800

_MOST_PASSAGES = 24
_MOST_QUOTES = 7
_MOST_LISTED = 30
# Against the likeliest statement's chance.
_CLOSE = 0.6
_WORTH_QUOTING = 0.08
_WORTH_LISTING = 0.05
_WHOLE_QUESTION = 0.95
_SOME_WORDS = 0.15
_QUOTES_AROUND = 4
_QUOTES_FOR_A_THEME = 4
_NEXT_QUOTE = 0.65


def quote_answer(question: str, results: Sequence[SearchResult], limit: int | None = None) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the documents do not hold the answer.

    A broad question is answered theme by theme if a result has themes, and by default has more room.
    """
    if missing_evidence(question, results):
        return None
    themed = [result for result in results if result.context.themes]
    local = [result for result in results if not result.context.themes]
    kind = route(question) if themed else "entity"
    limit = limit or (DEFAULT_LIMIT if kind == "entity" else BROAD_LIMIT)
    draft = Draft(limit if kind == "entity" else limit // 3)
    if kind == "entity" or (kind == "both" and local):
        for candidate in _facts(question, _merged(local or themed)):
            draft.quote(candidate)
    if kind != "entity":
        draft.limit = limit
        _quote_themes(draft, " ".join(_parts(question, broad=True)), themed[0])
    return draft.cited() if draft.sections else None


def quote_detail(question: str, results: Sequence[SearchResult], summary: Cited, limit: int) -> Cited | None:
    """A report's section: what its summary had no room for, then the answer with what stands around it."""
    if route(question) != "entity" or missing_evidence(question, results):
        return quote_answer(question, results, limit)
    passages = _merged(results)
    facts = _facts(question, passages)
    around = (
        [one for one in candidates(question, passages) if one.passage is facts[0].passage] if facts else []
    )
    draft = Draft(limit)
    for candidate in (
        sorted(facts, key=lambda one: one.statement.text in summary.text) + around[:_QUOTES_AROUND]
    ):
        draft.quote(candidate)
    if not draft.sections:
        return None
    # The passages that the summary cites come first again, so the section opens with the answer.
    order = {citation.passage_id: citation.number for citation in summary.citations}
    draft.sections[""].sort(key=lambda one: order.get(one.passage.passage_id, len(order) + 1))
    return draft.cited()


def _parts(question: str, *, broad: bool) -> list[str]:
    parts = plan_by_rule(question).sub_questions
    return [part for part in parts if (route(part) != "entity") == broad] or [question]


def _facts(question: str, passages: Sequence[Passage]) -> list[Candidate]:
    """The parts of a question take turns, so that each has its best quotation before any has a second."""
    queues = [_worth_quoting(part, passages) for part in _parts(question, broad=False)]
    return [candidate for candidate in chain.from_iterable(zip_longest(*queues)) if candidate]


def _worth_quoting(question: str, passages: Sequence[Passage]) -> list[Candidate]:
    ranked = candidates(question, passages)
    if not ranked:
        return []
    if wants_list(question):
        return _worth_listing(ranked)
    best, *others = ranked[:_MOST_QUOTES]
    return [best, *(other for other in others if other.chance >= _threshold(other, best) * best.chance)]


def _threshold(other: Candidate, best: Candidate) -> float:
    """Beside a full answer, a statement that holds less of the question must be nearly as likely."""
    is_settled = best.share >= _WHOLE_QUESTION and best.own_share > _SOME_WORDS and not best.bridge
    if is_settled:
        return _CLOSE if other.share < _WHOLE_QUESTION or other.own_share <= _SOME_WORDS else _CLOSE / 3
    return _WORTH_QUOTING


def _worth_listing(ranked: list[Candidate]) -> list[Candidate]:
    fitting = [one for one in ranked if one.has_shape] if ranked[0].has_shape else ranked
    items = sorted(
        (one for one in fitting if one.statement.kind != "sentence"), key=lambda one: one.statement.start
    )
    listed: list[Candidate] = []
    for one in fitting[:_MOST_LISTED]:
        if one.chance >= _WORTH_LISTING * ranked[0].chance:
            # Half a list is a wrong answer, so an item brings the rest of its own.
            listed += [one, *(item for item in items if _in_one_list(item, one))]
    return list(dict.fromkeys(listed))[:_MOST_LISTED]


def _in_one_list(item: Candidate, other: Candidate) -> bool:
    hangs_alike = item.statement.lead == other.statement.lead and other.statement.kind != "sentence"
    return item.passage is other.passage and (hangs_alike or item.share >= other.share)


def _quote_themes(draft: Draft, question: str, result: SearchResult) -> None:
    """A theme's next quotation is worth less than its last, so weaker themes get their turn."""
    offers = []
    for theme in result.context.themes:
        passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
        title = f"**{plain(theme.name)}** ({theme.documents} document{'' if theme.documents == 1 else 's'})"
        ranked = candidates(f"{question} {theme.name}", passages[:_MOST_PASSAGES], FOR_A_THEME)
        worth = max((passage.score for passage in passages), default=0.0) or 1.0
        offers += [
            (worth * _NEXT_QUOTE**turn, title, one) for turn, one in enumerate(ranked[:_QUOTES_FOR_A_THEME])
        ]
    for _, title, candidate in sorted(offers, key=lambda offer: -offer[0]):
        draft.quote(candidate, title)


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
