"""What follows from the shape of a graph. `edges` gives each node's targets."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter

Edges = Mapping[str, Sequence[str]]


def reached(start: str, edges: Edges) -> set[str]:
    """The nodes that one or more edges lead to from `start`."""
    found: set[str] = set()
    waiting = list(edges[start])
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += edges.get(node, ())
    return found


def joins(edges: Edges, looping: Collection[str], chosen: Collection[str]) -> dict[str, list[str]]:
    """The nodes that can wait for all their sources, because those always run together.

    LangGraph would run such a node once for each length of branch. Where branches are alternatives, as after
    a condition, waiting would never end. `looping` nodes lie on a cycle; conditions lead to `chosen` ones.
    """
    sources: dict[str, list[str]] = defaultdict(list)
    for source, targets in edges.items():
        for target in targets:
            if target in edges and target not in looping:
                sources[target].append(source)
    # A node runs once for each run of its origin.
    origin: dict[str, str] = {}
    found = {}
    for node in TopologicalSorter(sources).static_order():
        origins = {origin[source] for source in sources.get(node, ())}
        if len(origins) == 1 and len(sources[node]) > 1 and not set(sources[node]) & set(looping):
            found[node] = sources[node]
        once = len(origins) == 1 and node not in chosen
        origin[node] = origins.pop() if once else node
    return found
