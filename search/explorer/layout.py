"""Places for the entities of a graph: each community is a disc that holds its subcommunities' discs.

Springs over a whole graph take time by the square of its size, and give a hairball. Here they only ever
arrange the parts of one community, so the time grows in step with the graph.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import rustworkx

from ...index.arrays import Array, best_of_each, run_starts

_MOST_SPRUNG = 200  # Of one community's parts. The smaller ones ring them.
_MOST_UNDIVIDED = 100
_DENSITY = 0.6
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_WIDTH_TO_HEIGHT = 1.5
_COMMUNITY_GAP = 2
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12) * 1.001
_SPOTS_AT_ONCE = 128


class Links(NamedTuple):
    source: Array
    target: Array
    weight: Array

    def between(self, groups: Array) -> "Links":
        """One for each two groups that are linked, in the order of their numbers."""
        one, other = groups[self.source], groups[self.target]
        apart = one != other
        pairs, own = np.unique(
            (np.minimum(one, other) << 32 | np.maximum(one, other))[apart], return_inverse=True
        )
        return Links(pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(own, self.weight[apart], len(pairs)))


def lay_out(mentions: Array, levels: Array, links: Links) -> Array:
    """Each entity's place, as a complex number. No two are nearer than the sum of their `radius`.

    The most mentioned come first, and `levels` is what `cluster` gives. The same input gives the same places.
    """
    places, radii = np.zeros(len(mentions), complex), radius(mentions)
    if not len(mentions):
        return places
    parts, tiers = np.arange(len(mentions)), _tiers(mentions, levels, links)
    for height, tier in enumerate(tiers):
        groups = np.unique(tier, return_inverse=True)[1]
        group_of_part = np.zeros(len(radii), np.int64)
        group_of_part[parts] = groups
        is_top = height == len(tiers) - 1
        ties = links.between(parts) if height else None
        offsets = _arranged(
            radii + np.minimum(radii / 3, _COMMUNITY_GAP) * is_top, group_of_part, ties, is_top
        )
        places += offsets[parts]
        reach = np.zeros(groups.max() + 1)
        np.maximum.at(reach, group_of_part, abs(offsets) + radii)
        parts, radii = groups, reach
    return places


def radius(mentions: Array) -> Array:
    return np.asarray(np.sqrt(mentions))


def _tiers(mentions: Array, levels: Array, links: Links) -> list[Array]:
    """Each entity's group, from the smallest to the whole. Discs in discs waste room, so few are divided."""
    deepest = np.maximum.accumulate(levels)  # A community's number is higher than its parent's.
    leaders = _leaders(mentions, deepest[-1], links)
    leads = leaders == np.arange(len(leaders))
    divided = [
        np.where(np.bincount(parent, leads)[parent] > _MOST_UNDIVIDED, own, -1 - leaders)
        for parent, own in pairwise(deepest)
    ]
    return [leaders, *divided[::-1], deepest[0], np.zeros_like(leaders)]


def _leaders(mentions: Array, community: Array, links: Links) -> Array:
    """Most entities occur once. Each of those circles the one of its community that it is closest to."""
    _, firsts, own = np.unique(community, return_index=True, return_inverse=True)
    leaders = np.where(mentions > 1, np.arange(len(mentions)), firsts[own])
    one, other = np.append(links.source, links.target), np.append(links.target, links.source)
    may = np.flatnonzero((mentions[one] == 1) & (mentions[other] > 1) & (community[one] == community[other]))
    best = may[best_of_each(one[may], np.tile(links.weight, 2)[may] / np.sqrt(mentions[other[may]]))]
    leaders[one[best]] = other[best]
    return leaders


def _arranged(radii: Array, groups: Array, ties: Links | None, is_wide: bool) -> Array:
    """Each disc's place in its group."""
    order = np.lexsort((-radii, groups))
    starts = run_starts(groups[order])
    sizes = np.diff(starts, append=len(order))
    rank = np.argsort(order) - starts[groups]
    sprung = np.where((sizes > 1) & (ties is not None), sizes.clip(max=_MOST_SPRUNG), 1)
    places, core = np.zeros(len(radii), complex), radii[order[starts]]
    stretch = np.sqrt(_WIDTH_TO_HEIGHT) if is_wide else 1.0
    if ties is not None:
        own = np.flatnonzero(groups[ties.source] == groups[ties.target])
        own = own[np.maximum(rank[ties.source[own]], rank[ties.target[own]]) < _MOST_SPRUNG]
        own = own[np.argsort(groups[ties.source[own]], kind="stable")]
        bounds = np.searchsorted(groups[ties.source[own]], np.arange(len(starts) + 1))
        for group in np.flatnonzero(sprung > 1).tolist():
            members, some = order[starts[group] :][: sprung[group]], own[bounds[group] : bounds[group + 1]]
            inner = Links(rank[ties.source[some]], rank[ties.target[some]], ties.weight[some])
            wishes = _by_springs(radii[members], inner, group)
            places[members] = found = _packed(wishes, radii[members], inner, stretch)
            core[group] = (abs(_stretched(found, 1 / stretch)) + radii[members] * stretch).max()
    outer = order[rank[order] >= sprung[groups[order]]]
    places[outer] = _stretched(_in_rings(radii[outer] * stretch, groups[outer], core), stretch)
    return places


def _by_springs(radii: Array, links: Links, seed: int) -> Array:
    count = len(radii)
    # Against their sizes, or the largest would be tied to all the others alike.
    pull = np.sqrt(links.weight / (radii[links.source] * radii[links.target]))
    graph: rustworkx.PyGraph[None, float] = rustworkx.PyGraph()
    graph.add_nodes_from([None] * (count + 1))
    pull = 3 * pull / pull.max(initial=1e-9)
    graph.extend_from_weighted_edge_list(
        list(zip(links.source.tolist(), links.target.tolist(), pull.tolist(), strict=True))
    )
    # One more node is the centre. It holds what has no links, and draws the largest inwards.
    gravity = 0.05 + (radii / radii[0]) ** 2
    graph.extend_from_weighted_edge_list([(count, node, each) for node, each in enumerate(gravity.tolist())])
    found = rustworkx.spring_layout(graph, weight_fn=float, num_iter=80, seed=seed)
    places = np.array([complex(*found[node]) for node in range(count + 1)])
    return np.asarray(places[:-1] - places[-1])


def _packed(wishes: Array, radii: Array, links: Links, stretch: float) -> Array:
    """Each disc in turn goes where it touches another, as near as may be to where the springs had it.

    Those with no links come last, and fill the gaps.
    """
    is_linked = np.isin(np.arange(len(radii)), [links.source, links.target])
    areas, outwards = radii**2 * is_linked, np.argsort(abs(wishes), kind="stable")
    inside = (np.cumsum(areas[outwards]) - areas[outwards] / 2)[np.argsort(outwards)]
    wishes = np.sqrt(inside) * np.exp(1j * np.angle(wishes)) * is_linked
    order = np.argsort(~is_linked, kind="stable")
    wishes, radii = wishes[order], radii[order]
    places = _stretched(wishes, stretch)
    for count in range(1, len(radii)):
        placed, room = places[:count], radii[:count] + radii[count]
        spots = (placed[:, None] + room[:, None] * _AROUND * np.exp(1j * count)).ravel()
        spots = spots[np.argsort(abs(_stretched(spots, 1 / stretch) - wishes[count]), kind="stable")]
        for start in range(0, len(spots), _SPOTS_AT_ONCE):
            gaps = spots[start : start + _SPOTS_AT_ONCE, None] - placed
            if (is_free := (gaps.real**2 + gaps.imag**2 >= room**2).all(axis=1)).any():
                places[count] = spots[start + is_free.argmax()]
                break
    corners = [(along - radii).min() + (along + radii).max() for along in (places.real, places.imag)]
    return np.asarray(places[np.argsort(order)] - complex(*corners) / 2)


def _in_rings(radii: Array, groups: Array, core: Array) -> Array:
    """Around each group's core, as a sunflower's seeds. They come by group, the largest first."""
    starts = run_starts(groups)
    first = np.repeat(starts, np.diff(starts, append=len(groups)))
    before = np.cumsum(radii**2) - radii**2
    distance = np.sqrt((core[groups] + radii[first]) ** 2 + (before - before[first]) / _DENSITY)
    return np.asarray(distance * np.exp(1j * _GOLDEN_ANGLE * (np.arange(len(groups)) - first + groups)))


def _stretched(places: Array, stretch: float) -> Array:
    return np.asarray(places.real * stretch + 1j * places.imag / stretch)
