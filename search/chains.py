"""The shortest chain of relationships between two entities, by a search from both ends."""

from math import log1p
from typing import NamedTuple

from ..index.entity_graph import Relationship
from ..index.snapshot import Index

MAX_STEPS = 8
# Each step goes on from the least common entities reached, as far as so many passages show them.
_ENTITIES_IN_A_STEP, _PASSAGES_IN_A_STEP = 5_000, 10_000


class _Reached(NamedTuple):
    cost: float  # How common the entities on the way are.
    entities: tuple[int, ...]
    links: tuple[Relationship, ...]


def shortest_chain(index: Index, start: int, goal: int) -> tuple[list[int], list[Relationship]] | None:
    """Its entities from `start` to `goal`, and a relationship for each step."""
    sides = [{end: _Reached(0, (end,), ())} for end in (start, goal)]
    frontiers = [dict(side) for side in sides]
    for _ in range(MAX_STEPS):
        if sides[0].keys() & sides[1].keys() or not all(frontiers):
            break
        side = len(frontiers[1]) < len(frontiers[0])
        frontiers[side] = _next_step(index, frontiers[side], sides[side])
        sides[side] |= frontiers[side]
    met = [(sides[0][entity], sides[1][entity]) for entity in sorted(sides[0].keys() & sides[1].keys())]
    if not met:
        return None
    there, back = min(met, key=lambda pair: (len(pair[0].links + pair[1].links), pair[0].cost + pair[1].cost))
    return [*there.entities, *back.entities[-2::-1]], [*there.links, *back.links[::-1]]


def _next_step(index: Index, frontier: dict[int, _Reached], seen: dict[int, _Reached]) -> dict[int, _Reached]:
    leaving = sorted(frontier, key=lambda entity: (frontier[entity].cost, entity))[:_ENTITIES_IN_A_STEP]
    links = index.graph.relationships(leaving, _PASSAGES_IN_A_STEP)
    names = index.graph.names(end for link in links for end in link[:2])
    reached: dict[int, _Reached] = {}
    for link in links:
        for near, far in (link[:2], link[1::-1]):
            if near in frontier and far not in seen:
                before = frontier[near]
                way = _Reached(
                    before.cost + log1p(names[far].passages), (*before.entities, far), (*before.links, link)
                )
                if far not in reached or way.cost < reached[far].cost:
                    reached[far] = way
    return reached
