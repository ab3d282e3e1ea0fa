"""Local search: the passages on the best paths through the graph."""

from typing import Protocol

import numpy as np

from ...evidence import Link, SearchResult
from ...filters import Filters
from ...models.reranker import Reranker
from ..arrays import Array, best_of_each, top
from ..index import Index
from .cover import Cover
from .paths import Paths, best_paths, start_scores
from .question import check_question, named_nodes, search_context
from .weights import WEIGHTS

# Of passages on the same paths, the one that is reached first stands first.
_EACH_STEP_LESS = 0.01


class Vectors(Protocol):
    def similarities(self, index: Index, query: str) -> Array | None: ...


def local_search(
    index: Index,
    query: str,
    k: int = 8,
    *,
    filters: Filters | None = None,
    vectors: Vectors | None = None,
    reranker: Reranker | None = None,
) -> SearchResult:
    check_question(query)
    named = named_nodes(index, query)
    cover = Cover(index, query, named)
    scores = start_scores(cover)
    rows, shares, sources, nodes = _shares(best_paths(index, cover, scores))
    passages = []
    for at in top(shares, k):
        via = None
        if sources[at] >= 0:
            via = Link(passage_id=index.passage_id(sources[at]), entity=index.graph.name(nodes[at]))
        passages.append(index.passage(rows[at], round(float(shares[at]), 6), via))
    if len(passages) < k:
        others = top(scores, k)
        passages += map(index.passage, others[~np.isin(others, rows)][: k - len(passages)])
    context = search_context(index, query, named)
    return SearchResult(query=query, search_type="local", sources=passages, context=context)


def _shares(levels: list[Paths]) -> tuple[Array, Array, Array, Array]:
    """Each passage on a path, its share of the softmax over paths, and its source and node on the best."""
    scores = [(level.features @ WEIGHTS).astype(float) for level in levels]
    total = np.logaddexp.reduce(np.concatenate(scores))
    parts = [
        np.exp(score - total)[:, None] * (1 - _EACH_STEP_LESS * np.arange(level.rows.shape[1]))
        for level, score in zip(levels, scores, strict=True)
    ]
    part = np.concatenate(parts, axis=None)
    rows = np.concatenate([level.rows for level in levels], axis=None)
    sources = np.concatenate([level.sources for level in levels], axis=None)
    nodes = np.concatenate([level.nodes for level in levels], axis=None)
    best = best_of_each(rows, part)
    return rows[best], np.bincount(np.searchsorted(rows[best], rows), part), sources[best], nodes[best]
