"""An index that knows of some of its passages only, so that no search can stray outside them."""

from copy import copy

from ..filters import Filters
from ..index.arrays import Array
from ..index.entity_graph import ScopedGraph
from ..index.snapshot import Index


def within(index: Index, filters: Filters | None) -> Index:
    """Rows keep their numbers. `lexicon.inside` says which are in scope."""
    allowed = index.allowed(filters) if filters else None
    return index if allowed is None else narrowed(index, allowed)


def narrowed(index: Index, allowed: Array) -> Index:
    allowed = allowed & index.lexicon.inside
    if allowed.sum() == index.lexicon.passage_count:
        return index
    part = copy(index)
    part.lexicon = index.lexicon.within(allowed)
    part.graph = ScopedGraph(index.graph, part.lexicon)
    # A model wrote each report from passages anywhere in the index.
    part.themes = index.themes.without_reports()
    return part


def scope_notices(index: Index, filters: Filters | None) -> list[str]:
    """A filter that matches nothing says so."""
    return [notice] if (notice := index.catalog.no_match(filters)) else []
