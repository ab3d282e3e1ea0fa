"""Hierarchical communities of entities, by the Leiden clustering that GraphRAG uses.

Unlike GraphRAG's defaults, this covers every component and every isolated entity.
"""

from dataclasses import dataclass

import graspologic_native
import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

MAX_RECURRING_MEMBERS = 20
STRONGEST_LINKS = 4
NOWHERE = -1
_SEED = 0xDEADBEEF


@dataclass(frozen=True)
class Network:
    """Entities by row number. `frequency` counts an entity's passages, and `passage` is its first."""

    frequency: Rows
    passage: Rows
    source: Rows
    target: Rows
    weight: NDArray[np.float64]


def cluster(graph: Network) -> Rows:
    """Each entity's community at each level, as levels × entities; level 0 is the coarsest.

    A community that is small enough is not split, so its members are NOWHERE at the deeper levels.
    Communities are numbered from 0, level by level, and the same graph always gives the same numbers.
    """
    recurring = graph.frequency > 1
    one, other, strength = _links_by_strength(graph, recurring)
    place = np.arange(len(one)) - np.searchsorted(one, one)

    # Most entities occur once and say nothing of how passages hang together. Leaving them and
    # the weak links out of the clustering is what makes it cheap enough to redo on every update.
    backbone = recurring[one] & (place < STRONGEST_LINKS)
    levels = _leiden(one[backbone], other[backbone], strength[backbone], len(recurring))

    loose = levels[0] == NOWHERE
    first_free = levels.max(initial=NOWHERE) + 1
    levels[0, loose] = first_free + graph.passage[loose]
    follows = ~recurring[one] & (place == 0)
    levels[:, one[follows]] = levels[:, other[follows]]
    return _renumbered(levels)


def _links_by_strength(
    graph: Network, recurring: NDArray[np.bool_]
) -> tuple[Rows, Rows, NDArray[np.float64]]:
    """Each entity's links to recurring entities, strongest first."""
    one = np.concatenate([graph.source, graph.target])
    other = np.concatenate([graph.target, graph.source])
    useful = recurring[other] & (one != other)
    one, other = one[useful], other[useful]
    # Without the division, a name that is everywhere would pull all others into one community.
    commonness = np.sqrt(np.maximum(graph.frequency[one], 1) * graph.frequency[other])
    strength = np.tile(graph.weight, 2)[useful] / commonness
    order = np.lexsort((other, -strength, one))
    return one[order], other[order], strength[order]


def _leiden(one: Rows, other: Rows, strength: NDArray[np.float64], entities: int) -> Rows:
    pairs, first = np.unique(np.minimum(one, other) * entities + np.maximum(one, other), return_index=True)
    if not len(pairs):
        return np.full((1, entities), NOWHERE)
    low, high = (map(str, ends.tolist()) for ends in np.divmod(pairs, entities))
    placements = graspologic_native.hierarchical_leiden(
        edges=list(zip(low, high, strength[first].tolist(), strict=True)),
        starting_communities=None,
        resolution=1.0,
        randomness=0.001,
        iterations=1,
        use_modularity=True,
        max_cluster_size=MAX_RECURRING_MEMBERS,
        seed=_SEED,
    )
    level, entity, community = np.array([(p.level, int(p.node), p.cluster) for p in placements]).T
    levels = np.full((level.max() + 1, entities), NOWHERE)
    levels[level, entity] = community
    return levels


def _renumbered(levels: Rows) -> Rows:
    """Number communities in order of level and first member, whatever labels they came with."""
    placed = levels != NOWHERE
    _, first, label = np.unique(levels[placed], return_index=True, return_inverse=True)
    levels[placed] = np.argsort(np.argsort(first))[label]
    return levels
