"""Local search: candidates from words, vectors and graph paths, in an order that a reranker helps to set."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from ..evidence import Link, Passage, SearchResult
from ..filters import Filters
from ..index.arrays import Array, top
from ..index.snapshot import Index
from ..models.encoders.reranker import Reranker
from .boosts import Boosts, boosts_of
from .candidates import Candidates, find_candidates
from .copies import MOST_LISTED, copies_of
from .diversity import varied
from .fusion import log_odds
from .identifiers import identifier_holders
from .question import Question, check_question
from .recency import Order, by_recency
from .similarity import Vectors
from .windows import windows

RERANKED = 20
# The reranker does not read a passage whose log odds are this far below the best one's,
_OUT_OF_REACH = 12.0
# nor any, when the first stage gives one passage this probability.
_SURE = 0.98
_LEAST_SHARE_OF_A_LINK = 0.002
_JUST_BEHIND = 0.01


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
    boosts = boosts_of(question)
    identifiers = identifier_holders(index, query, boosts.chosen)
    missing = [identifier for identifier, rows in identifiers.items() if not len(rows)]
    held = [identifier for identifier in identifiers if identifier not in missing]
    result.context = question.context(boosts.labels + held, missing)
    found = find_candidates(boosts, identifiers, vectors)
    relevance = None
    if reranker and reranker.reads(boosts.question.text):
        relevance = reranked(index, found, boosts.question.text, reranker)
    result.sources, covered = _ranked(boosts, found, relevance, reranker, k)
    result.context.complete = covered == index.lexicon.passage_count
    return result


def reranked(index: Index, found: Candidates, question: str, reranker: Reranker) -> Array | None:
    """The reranker's logit for the likeliest candidates, and NaN for the rest. None if there is no need."""
    odds = _odds(index, found)
    if _softmax(odds).max() >= _SURE:
        return None
    read = top(odds, RERANKED)
    read = read[odds[read] >= odds.max() - _OUT_OF_REACH]
    relevance = np.full(len(odds), np.nan)
    relevance[read] = reranker.score(question, windows(index, found.rows[read], found.term_weights))
    return relevance


def _odds(index: Index, found: Candidates, relevance: Array | None = None) -> Array:
    """A bibliography or licence that was not asked for has a boost below zero, and never comes first."""
    odds, is_aside = varied(index, found.rows, log_odds(found, relevance)), found.boost < 0
    if not is_aside.all():
        odds[is_aside] -= max(odds.max() - odds[~is_aside].max(), 0) + _JUST_BEHIND
    return odds


def _ranked(
    boosts: Boosts, found: Candidates, relevance: Array | None, reranker: Reranker | None, count: int
) -> tuple[list[Passage], int]:
    """The passages, and how many they are with the copies that they list."""
    index = boosts.question.index
    odds = _odds(index, found, relevance)
    places = {row: at for at, row in enumerate(found.rows.tolist())}
    order = by_recency(boosts, found.rows[top(odds, len(odds))], found.term_weights, reranker)
    copies: dict[int, list[int]] = {}
    covered = set[int]()
    for row in chain(order.rows, found.runners_up.tolist(), _all_rows(index)):
        if len(copies) == count:
            break
        # Copies that are among the candidates are those that the question names apart.
        if row not in copies and (row not in covered or row in order.rows):
            copies[row] = copies_of(index, row).tolist()
            covered.update([row, *copies[row]])
    passages = list(index.passages(copies))
    shares = _shares(index, order, dict(zip(found.rows.tolist(), _softmax(odds).tolist(), strict=True)))
    for row, passage in zip(copies, passages, strict=True):
        passage.score = round(shares.get(row, 0.0), 6)
        if (at := places.get(row)) is not None:
            passage.via = _link(index, found, at)
            if relevance is not None and not np.isnan(relevance[at]):
                passage.relevance = round(float(relevance[at]), 3)
        if row in order.amends:
            passage.amends = index.passage_id(order.amends[row])
        if row in order.later:
            passage.earlier_than = index.catalog.name(order.later[row])
        documents = dict.fromkeys(index.document_numbers[copies[row][:MOST_LISTED]].tolist())
        passage.copies = list(map(index.catalog.name, documents))
    return passages, len({*copies, *(each for own in copies.values() for each in own[:MOST_LISTED])})


def _shares(index: Index, order: Order, chances: dict[int, float]) -> dict[int, float]:
    """What speaks for an earlier passage speaks for the one that has the newer word."""
    shares = dict(chances)
    for row, other in order.beside.items():
        shares[row] = max(shares.get(row, 0), shares[other])
    leaders = {int(index.document_numbers[row]): row for row in reversed(order.rows)}
    for document in set(order.later.values()) & leaders.keys():
        earlier = sum(chances.get(row, 0) for row, later in order.later.items() if later == document)
        leader = leaders[document]
        shares[leader] = min(max(shares.get(leader, 0), chances.get(leader, 0) + earlier), 1)
    return shares


def _all_rows(index: Index) -> Iterator[int]:
    yield from index.in_order(np.flatnonzero(index.lexicon.inside)).tolist()


def _link(index: Index, found: Candidates, at: int) -> Link | None:
    """None for a link that did nothing for the passage, or that is only a heading of its own document."""
    if found.sources[at] < 0 or found.share[at] < _LEAST_SHARE_OF_A_LINK:
        return None
    source, node = found.rows[found.sources[at]], int(found.nodes[at])
    is_near = index.document_numbers[source] == index.document_numbers[found.rows[at]]
    if is_near and not index.graph.names([node])[node].listed:
        return None
    return Link(passage_id=index.passage_id(source), entity=index.graph.name(node))


def _softmax(odds: Array) -> Array:
    return np.asarray(np.exp(odds - np.logaddexp.reduce(odds)))
