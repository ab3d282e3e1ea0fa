"""Local search: the passages on the best paths through the graph."""

import numpy as np

from ...evidence import Link, SearchResult
from ..index import Index
from . import paths
from .question import check_question, named_nodes, search_context


def local_search(index: Index, query: str, k: int = 8) -> SearchResult:
    check_question(query)
    named = named_nodes(index, query)
    levels = paths.Walk(index, query, named).run(k)
    scores = [level.features @ paths.WEIGHTS for level in levels]
    best = max(score.max(initial=-np.inf) for score in scores)
    share, via, total = {}, {}, 0.0
    for level, score in zip(levels, scores):
        for rows, sources, nodes, p in zip(
            level.rows.tolist(),
            level.sources.tolist(),
            level.nodes.tolist(),
            np.exp(score.astype(float) - best).tolist(),
        ):
            total += p
            for place, row in enumerate(rows):
                share[row] = share.get(row, 0) + p * (1 - 0.01 * place)
                via[row] = max(via.get(row, (0, -1, -1)), (p, sources[place], nodes[place]))
    found = []
    for row in sorted(share, key=lambda row: -share[row])[:k]:
        _, source, node = via[row]
        link = (
            Link(passage_id=index.passage_id(source), entity=index.graph.name(node)) if source >= 0 else None
        )
        found.append(index.passage(row, round(share[row] / total, 6), link))
    return SearchResult(
        query=query, search_type="local", sources=found, context=search_context(index, query, named)
    )
