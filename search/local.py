"""Local search: candidates from words, vectors and graph paths, in an order that a reranker helps to set."""

import numpy as np

from ..evidence import Link, Passage, SearchResult
from ..filters import Filters
from ..index.arrays import Array, top
from ..index.snapshot import Index
from ..models.encoders.reranker import Reranker
from .amendments import amendments_of
from .boosts import boosts_of
from .candidates import Candidates, find_candidates
from .diversity import varied
from .fusion import log_odds
from .identifiers import identifier_holders
from .question import Question, check_question
from .similarity import Vectors
from .windows import windows

RERANKED = 20
# The reranker does not read a passage whose log odds are this far below the best one's,
_OUT_OF_REACH = 12.0
# nor any, when the first stage gives one passage this probability.
_SURE = 0.98
_LEAST_SHARE_OF_A_LINK = 0.002
_CHECKED_FOR_AMENDMENTS = 3


def local_search(
    index: Index,
    query: str,
    k: int = 8,
    *,
    filters: Filters | None = None,
    vectors: Vectors | None = None,
    reranker: Reranker | None = None,
) -> SearchResult:
    """The best `k` passages in scope. A larger `k` only adds to the list."""
    check_question(query)
    index = index.within(filters)
    result = SearchResult(query=query, search_type="local")
    if not index.lexicon.passage_count:
        result.context.notices = index.catalog.notices(filters)
        return result
    question = Question(index, query)
    boosts, identifiers = boosts_of(question), identifier_holders(index, query)
    missing = [identifier for identifier, rows in identifiers.items() if not len(rows)]
    held = [identifier for identifier in identifiers if identifier not in missing]
    result.context = question.context(boosts.labels + held, missing)
    found = find_candidates(boosts, identifiers, vectors)
    relevance = None
    if reranker and reranker.reads(boosts.question.text):
        relevance = reranked(index, found, boosts.question.text, reranker)
    passages = _ranked(index, found, relevance, k)
    result.sources = _with_amendments(index, passages)[:k]
    result.context.complete = len(result.sources) == index.lexicon.passage_count
    return result


def reranked(index: Index, found: Candidates, question: str, reranker: Reranker) -> Array | None:
    """The reranker's logit for the likeliest candidates, and NaN for the rest. None if there is no need."""
    odds = varied(index, found.rows, log_odds(found))
    if _softmax(odds).max() >= _SURE:
        return None
    read = top(odds, RERANKED)
    read = read[odds[read] >= odds.max() - _OUT_OF_REACH]
    relevance = np.full(len(odds), np.nan)
    relevance[read] = reranker.score(question, windows(index, found.rows[read], found.term_weights))
    return relevance


def _ranked(index: Index, found: Candidates, relevance: Array | None, count: int) -> list[Passage]:
    odds = varied(index, found.rows, log_odds(found, relevance))
    chances = _softmax(odds)
    best = top(odds, count)
    passages = list(index.passages(found.rows[best]))
    for at, passage in zip(best, passages, strict=True):
        passage.score, passage.via = round(float(chances[at]), 6), _link(index, found, at)
        if relevance is not None and not np.isnan(relevance[at]):
            passage.relevance = round(float(relevance[at]), 3)
    passages += index.passages(found.runners_up[: count - len(passages)])
    if len(passages) < count:
        others = np.setdiff1d(np.flatnonzero(index.lexicon.inside), np.append(found.rows, found.runners_up))
        passages += index.passages(index.in_order(others)[: count - len(passages)])
    return passages


def _link(index: Index, found: Candidates, at: int) -> Link | None:
    """None for a link that did nothing for the passage, or that is only a heading of its own document."""
    if found.sources[at] < 0 or found.share[at] < _LEAST_SHARE_OF_A_LINK:
        return None
    source, node = found.rows[found.sources[at]], int(found.nodes[at])
    is_near = index.document_numbers[source] == index.document_numbers[found.rows[at]]
    if is_near and not index.graph.names([node])[node].listed:
        return None
    return Link(passage_id=index.passage_id(source), entity=index.graph.name(node))


def _with_amendments(index: Index, passages: list[Passage]) -> list[Passage]:
    """Each amendment of one of the best passages stands with it: right after it, unless it came first."""
    by_id = {passage.passage_id: passage for passage in passages}
    ordered: dict[str, Passage] = {}
    for place, passage in enumerate(passages):
        ordered.setdefault(passage.passage_id, passage)
        row = index.passage_row(passage.passage_id) if place < _CHECKED_FOR_AMENDMENTS else None
        for later in [] if row is None else amendments_of(index, row):
            amendment = by_id.get(index.passage_id(later)) or index.passage(later)
            amendment.amends = amendment.amends or passage.passage_id
            amendment.score = max(amendment.score, passage.score)
            ordered.setdefault(amendment.passage_id, amendment)
    return list(ordered.values())


def _softmax(odds: Array) -> Array:
    return np.asarray(np.exp(odds - np.logaddexp.reduce(odds)))
