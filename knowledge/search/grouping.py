"""Dividing a pool of passages into themes, along the graph's communities."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, find, top
from ..graph.communities import NOWHERE
from .pool import Pool, unit
from .theme_index import ThemeIndex

MOST_COMMUNITIES = 12
_MOST_TO_MERGE = 200
_PASSAGES_FOR_A_THEME = 4


@dataclass(frozen=True)
class Group:
    """`members` are places in the pool. `report` is a place among the model-written reports, if any."""

    members: Array
    report: int | None = None


def group_by_theme(themes: ThemeIndex, pool: Pool, level: int | None, wanted: int) -> list[Group]:
    """Themes, the one with the most relevance first.

    At a given level, each is one community; a level past the deepest means the deepest. With no level,
    communities that say like things about the question are joined into about `wanted` themes, unless a
    model has written reports on them: then the level with the nearest number of communities is used.
    """
    homes = themes.homes[:, pool.rows]
    wanted = min(wanted, len(pool.rows) // _PASSAGES_FOR_A_THEME + 1)
    if level is None and len(themes.written):
        level = min(range(len(homes)), key=lambda depth: abs(len(np.unique(homes[depth])) - wanted))
    home = homes[-1 if level is None else min(level, len(homes) - 1)]
    if level is None or (home == NOWHERE).all():
        own = np.where(home == NOWHERE, -1 - np.arange(len(home)), home)
        _, labels = _heaviest(pool, own, np.ones(len(own), bool), _MOST_TO_MERGE)
        groups = [Group(members) for members in _members(_merged(pool, labels, wanted))]
    else:
        communities, labels = _heaviest(pool, home, home != NOWHERE, max(MOST_COMMUNITIES, wanted))
        reports = [None if place < 0 else int(place) for place in find(themes.written, communities)]
        groups = list(map(Group, _members(labels), reports))
    return sorted(groups, key=lambda group: -float((pool.relevance[group.members] ** 4).sum()))


def _heaviest(pool: Pool, home: Array, housed: Array, count: int) -> tuple[Array, Array]:
    """The communities with the most relevance, and each passage's place among them: its own or the nearest."""
    communities, place = np.unique(home[housed], return_inverse=True)
    communities = np.sort(communities[top(np.bincount(place, pool.relevance[housed] ** 4), count)])
    labels = find(communities, home)
    centres = unit(_sums(pool.vectors[labels >= 0], labels[labels >= 0]))
    return communities, np.where(labels >= 0, labels, (pool.vectors @ centres.T).argmax(axis=1))


def _merged(pool: Pool, labels: Array, wanted: int) -> Array:
    """Ward's method: join the two groups whose union is least spread out, until `wanted` are left."""
    sizes = np.bincount(labels).astype(np.float32)
    centres = _sums(pool.vectors, labels) / sizes[:, None]
    alive = np.ones(len(sizes), bool)

    def costs(group: int) -> Array:
        cost = ((centres - centres[group]) ** 2).sum(axis=1) * sizes * sizes[group] / (sizes + sizes[group])
        cost[~alive] = cost[group] = np.inf
        return np.asarray(cost)

    cost = np.array([costs(group) for group in range(len(sizes))])
    for _ in range(len(sizes) - wanted):
        kept, gone = divmod(int(cost.argmin()), len(sizes))
        centres[kept] = np.average(centres[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        alive[gone] = False
        labels = np.where(labels == gone, kept, labels)
        cost[gone] = cost[:, gone] = np.inf
        cost[kept] = cost[:, kept] = costs(kept)
    return labels


def _sums(vectors: Array, labels: Array) -> Array:
    return np.asarray((labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32) @ vectors)


def _members(labels: Array) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]
