"""An answer with no model: a short selection of quotations from the passages found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ..evidence import Cited, Passage, SearchResult
from ..language.terms import terms
from .abstention import missing_evidence
from .draft import Draft
from .planning import plan_by_rule
from .questions import wants_list
from .relevance import Candidate, candidates, named_by
from .routing import route, without_framing
from .spelling import respelled
from .statements import plain
from .vocabulary import names_in

# With the line that says no model wrote it, the answer to a simple question stays under 1,000 characters.
DEFAULT_LIMIT = 880
BROAD_LIMIT = 2400
# Quoting costs no tokens, so it reads more of a local search than a model is shown.
PASSAGES_TO_QUOTE = 12

_MOST_PASSAGES = 24
_MOST_QUOTES = 7
_MOST_LISTED = 30
# Against the likeliest statement's chance.
_CLOSE = 0.6
_WORTH_QUOTING = 0.05
_WORTH_STRAYING = 0.3
_WORTH_LISTING = 0.05
_WHOLE_QUESTION = 0.95
_SOME_WORDS = 0.15
_QUOTES_AROUND = 4
_QUOTES_FOR_A_THEME = 4
_QUOTES_IN_A_PROFILE = 5
_NEXT_QUOTE = 0.65
_SAME_PASSAGE = 0.3
_TERSE_TERMS = 4


def quote_answer(question: str, results: Sequence[SearchResult], limit: int | None = None) -> Cited | None:
    """Quotations in at most `limit` characters, or None if the documents do not hold the answer.

    A broad question is answered theme by theme if a result has themes, and by default has more room.
    """
    if missing_evidence(question, results):
        return None
    question = respelled(question, results)
    themed = [result for result in results if result.context.themes]
    local = [result for result in results if not result.context.themes]
    kind = route(question) if themed else "entity"
    limit = limit or (DEFAULT_LIMIT if kind == "entity" else BROAD_LIMIT)
    draft = Draft(limit if kind == "entity" else limit // 3, results)
    if kind == "entity" or (kind == "both" and local):
        for candidate in _facts(question, merged(local or themed)):
            draft.quote(candidate)
    if kind != "entity":
        draft.limit = limit
        _quote_themes(draft, " ".join(_parts(question, broad=True)), themed[0])
    return None if draft.is_empty else draft.cited()


def quote_detail(question: str, results: Sequence[SearchResult], summary: Cited, limit: int) -> Cited | None:
    """A report's section: what its summary had no room for, then the answer with what stands around it."""
    if route(question) != "entity" or missing_evidence(question, results):
        return quote_answer(question, results, limit)
    question, passages = respelled(question, results), merged(results)
    facts = _facts(question, passages)
    around = (
        [one for one in candidates(question, passages) if one.passage is facts[0].passage] if facts else []
    )
    draft = Draft(limit, results)
    for candidate in (
        sorted(facts, key=lambda one: one.statement.text in summary.text) + around[:_QUOTES_AROUND]
    ):
        draft.quote(candidate)
    if draft.is_empty:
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
    if profile := _profile(question, ranked):
        return profile
    if _is_one_step(question):
        ranked = [replace(one, bridge=None) for one in ranked if one.has_a_name] or ranked
    if wants_list(question):
        return _worth_listing(ranked)
    best, *others = ranked[:_MOST_QUOTES]
    return [best, *(other for other in others if other.chance >= _threshold(other, best) * best.chance)]


def _is_one_step(question: str) -> bool:
    """A name and one word cannot ask about another thing, as "the father of X's leader" does."""
    named = set(terms(" ".join(names_in(question))))
    return bool(named) and len(set(terms(question)) - named) <= 1


def _threshold(other: Candidate, best: Candidate) -> float:
    """Beside a full answer, a statement that holds less of the question must be nearly as likely."""
    is_settled = best.share >= _WHOLE_QUESTION and best.own_share > _SOME_WORDS and not best.bridge
    if is_settled and (best.has_shape or not other.has_shape):
        is_rival = other.share >= _WHOLE_QUESTION and other.own_share > _SOME_WORDS and not other.bridge
        return _CLOSE / 3 if is_rival else _CLOSE
    return _WORTH_STRAYING if other.is_elsewhere and not best.is_elsewhere else _WORTH_QUOTING


def _profile(question: str, ranked: list[Candidate]) -> list[Candidate]:
    """For a question that is only a name: the start of the passage under it, then what mentions it."""
    names = names_in(question)
    if len(names) != 1 or not (name := set(terms(names[0]))) >= set(terms(without_framing(question))):
        return []
    depths = {
        one: min(depths)
        for one in ranked
        if (
            depths := [
                depth
                for depth, heading in enumerate(reversed(one.statement.headings))
                if name and named_by(heading) >= name
            ]
        )
    }
    scores = {one: one.passage.score for one in depths}
    under = sorted(depths, key=lambda one: (depths[one], not _introduces(one, name), -scores[one]))
    own = sorted(
        (one for one in under if one.passage is under[0].passage), key=lambda one: one.statement.start
    )
    mentions = [one for one in _spread(ranked) if name <= one.statement.terms and one not in own]
    return [*own[:_QUOTES_IN_A_PROFILE], *mentions[:2]] if own else []


def _introduces(one: Candidate, name: set[str]) -> bool:
    return one.statement.kind == "sentence" and name.issuperset(terms(one.statement.text)[:1])


def _worth_listing(ranked: list[Candidate]) -> list[Candidate]:
    fitting = [one for one in ranked if one.has_shape] if ranked[0].has_shape else ranked
    items = sorted(
        (one for one in fitting if one.statement.kind != "sentence"), key=lambda one: one.statement.start
    )
    likely = [one for one in fitting[:_MOST_LISTED] if one.chance >= _WORTH_LISTING * ranked[0].chance]
    # Half a list is a wrong answer, so an item brings the rest of its own. But the things asked for may
    # each have a passage, so only the best list comes before the other passages' first words.
    lists = [[one, *(item for item in items if _in_one_list(item, one))] for one in likely]
    firsts = _spread(likely)[: min(len({one.passage.passage_id for one in likely}), _QUOTES_AROUND)]
    return list(dict.fromkeys(chain(*lists[:1], firsts, *lists[1:])))[:_MOST_LISTED]


def _in_one_list(item: Candidate, other: Candidate) -> bool:
    is_sibling = _hang_alike(item, other) and other.statement.kind != "sentence"
    return is_sibling or (item.passage is other.passage and item.share >= other.share)


def _hang_alike(one: Candidate, other: Candidate) -> bool:
    return one.passage is other.passage and one.statement.lead == other.statement.lead


def _quote_themes(draft: Draft, question: str, result: SearchResult) -> None:
    """Themes stand in the search's order. Each one's next quotation is worth less, so all get their turn."""
    offers = []
    for theme in result.context.themes:
        passages = [passage for passage in result.sources if passage.passage_id in theme.passage_ids]
        title = f"**{plain(theme.name)}** ({theme.documents} document{'' if theme.documents == 1 else 's'})"
        draft.sections.setdefault(title, [])
        ranked = candidates(question, passages[:_MOST_PASSAGES], theme=theme.name)
        worth = max((passage.score for passage in passages), default=0.0) or 1.0
        for turn, one in enumerate(_varied(ranked)[:_QUOTES_FOR_A_THEME]):
            offers.append((worth * _NEXT_QUOTE**turn, title, _with_its_list(one, ranked)))
    for _, title, group in sorted(offers, key=lambda offer: -offer[0]):
        for candidate in group:
            draft.quote(candidate, title)


def _spread(ranked: list[Candidate]) -> list[Candidate]:
    """Each passage's best statement comes before any passage's second, and so on."""
    return sorted(ranked, key=_turns(ranked).__getitem__)


def _varied(ranked: list[Candidate]) -> list[Candidate]:
    """A statement counts for less with each better one from its passage, unless it is just what was asked."""
    turns = _turns(ranked)
    return sorted(ranked, key=lambda one: -one.chance * _SAME_PASSAGE ** (turns[one] * (1 - one.share)))


def _turns(ranked: list[Candidate]) -> dict[Candidate, int]:
    seen: Counter[str] = Counter()
    turns = {}
    for one in ranked:
        turns[one] = seen[one.passage.passage_id]
        seen[one.passage.passage_id] += 1
    return turns


def _with_its_list(one: Candidate, ranked: list[Candidate]) -> list[Candidate]:
    """An item of a few words says little without the others of its list."""
    items = [other for other in ranked if other.statement.kind == "item" and _hang_alike(other, one)]
    is_terse = all(len(item.statement.terms) <= _TERSE_TERMS for item in items)
    return items if one in items and one.statement.lead and is_terse and len(items) <= _MOST_QUOTES else [one]


def merged(results: Sequence[SearchResult]) -> list[Passage]:
    """Each passage once, scored against the best of the search that thought most of it."""
    best: dict[str, Passage] = {}
    for result in results:
        top = max((passage.score for passage in result.sources), default=0.0)
        for rank, passage in enumerate(result.sources, 1):
            score = passage.score / top if top > 0 else 1 / rank
            if passage.passage_id not in best or score > best[passage.passage_id].score:
                best[passage.passage_id] = passage.model_copy(update={"score": score})
    return sorted(best.values(), key=lambda passage: -passage.score)[:_MOST_PASSAGES]
