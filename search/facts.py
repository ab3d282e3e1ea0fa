"""What the passages in scope say of an entity or a relationship, and which passage says it."""

import numpy as np

from ..evidence import Passage
from ..index.arrays import Array
from ..index.entity_graph import Relationship
from ..index.snapshot import Index
from .statements import Rank, Statement, Statements

_PASSAGES_FOR_A_FACT = 8
_PASSAGES_FOR_A_RELATIONSHIP = 5
_DESCRIPTION_FACTS = 2


def entity_passages(index: Index, entity: int, limit: int) -> tuple[Array, Array]:
    """Those in scope that are about it, then those that name it most; and how surely each is about it."""
    rows = index.in_order(index.graph.holders([entity], max(limit, 500)))
    links = index.analyses(rows).links
    own = np.isin(links.values["key"], index.graph.keys([entity])[entity])
    about = np.zeros(len(rows))
    np.maximum.at(about, links.owners[own], links.values["about"][own])
    order = np.lexsort((-np.bincount(links.owners[own], links.values["count"][own], len(rows)), -about))[
        :limit
    ]
    return rows[order], about[order]


def entity_facts(index: Index, entity: int, limit: int) -> list[tuple[Statement, Passage]]:
    """Those that best introduce it first. Each one's passage has the location of its words."""
    names, ranked = _names(index, entity), dict[str, tuple[Rank, int, Statement]]()
    rows, abouts = entity_passages(index, entity, _PASSAGES_FOR_A_FACT * limit)
    for row, about, unit in zip(rows.tolist(), abouts.tolist(), index.units(rows), strict=True):
        for rank, statement in Statements(unit).facts(names, about):
            ranked.setdefault(statement.quote, (rank, row, statement))
    best = sorted(ranked.values(), key=lambda each: each[0])[:limit]
    passages = index.passages(each[1] for each in best)
    return [(fact, _at(passage, fact.quote)) for (*_, fact), passage in zip(best, passages, strict=True)]


def _at(passage: Passage, quote: str) -> Passage:
    start = passage.text.find(quote)
    return passage.model_copy(update={"location": passage.location_at(start, start + len(quote) - 1)})


def entity_description(index: Index, entity: int) -> str:
    """A model's, or else the sentences that best introduce it."""
    return index.graph.description(entity) or "\n".join(
        fact.text for fact, _ in entity_facts(index, entity, _DESCRIPTION_FACTS)
    )


def relationship_evidence(index: Index, link: Relationship) -> tuple[Statement, int]:
    """A description that draws on nothing out of scope, and the row of the passage behind it."""
    rows, ends = (
        link.passages[:_PASSAGES_FOR_A_RELATIONSHIP],
        (_names(index, link.source), _names(index, link.target)),
    )
    shown = [
        (*Statements(unit).relating(*ends), row) for row, unit in zip(rows, index.units(rows), strict=True)
    ]
    _, statement, row = min(shown, key=lambda each: each[0])
    return statement._replace(text=link.description or statement.text), row


def _names(index: Index, entity: int) -> list[str]:
    return [index.graph.name(entity), *index.graph.aliases(entity)]
