"""Communities by GraphRAG's clustering, kept steady from one build to the next.

Clustering a graph that has changed a little moves entities all over it, and each community that gains or
loses one needs a new report. So known entities keep their places until much of the graph has changed.
"""

import json
from dataclasses import dataclass, field
from itertools import count

import pandas as pd
from graphrag.config.defaults import graphrag_config_defaults as defaults
from graphrag.index.operations.cluster_graph import cluster_graph

from ..cache import PaidCache, cache_key
from .extraction import Element, Graph

RECLUSTER_SHARE = 0.25
_PLACES = "communities"

# The labels of an entity's communities, from level 0 down.
Place = list[int]


@dataclass
class Community:
    """Members and links are row numbers in the graph."""

    number: int
    level: int
    parent: int
    children: list[int] = field(default_factory=list)
    members: list[int] = field(default_factory=list)
    links: list[int] = field(default_factory=list)


def find_communities(graph: Graph, cache: PaidCache) -> list[Community]:
    """Every entity is in a community, since GraphRAG's engines cannot see one that is not."""
    names = [entity.names[0] for entity in graph.entities]
    stored = json.loads(cache.get(_PLACES) or '{"changes": 0, "places": {}}')
    places = {name: place for name in names if (place := stored["places"].get(cache_key(name)))}
    changes = stored["changes"] + len(names) + len(stored["places"]) - 2 * len(places)
    if changes > RECLUSTER_SHARE * len(names):
        places, changes = {}, 0
    _place_newcomers(graph, places)
    # Stored under digests, so that the cache does not name what a deleted document spoke of.
    digested = {cache_key(name): place for name, place in places.items()}
    cache.put(_PLACES, json.dumps({"changes": changes, "places": digested}).encode())
    return _communities(graph, places)


def was_clustered(cache: PaidCache) -> bool:
    """Whether an earlier build got this far, and so has paid for the summaries of what it had read."""
    return cache.get(_PLACES) is not None


def _place_newcomers(graph: Graph, places: dict[str, Place]) -> None:
    """Cluster those that link to each other. The rest join their closest neighbour, or stand alone."""
    fresh_labels = count(max((max(place) for place in places.values()), default=-1) + 1)
    edges = [
        (*link.names, link.weight) for link in graph.relationships if not places.keys() & set(link.names)
    ]
    if edges:
        frame = pd.DataFrame(edges, columns=["source", "target", "weight"])
        options = defaults.cluster_graph
        for *_, members in cluster_graph(frame, options.max_cluster_size, use_lcc=False, seed=options.seed):
            label = next(fresh_labels)
            for name in members:
                places.setdefault(name, []).append(label)

    for link in sorted(graph.relationships, key=lambda link: -link.weight):
        for name, neighbour in (link.names, link.names[::-1]):
            if neighbour in places:
                places.setdefault(name, places[neighbour])

    by_passage: dict[str, Place] = {}
    for entity in sorted(graph.entities, key=lambda entity: entity.names[0] not in places):
        if entity.names[0] not in places:
            places[entity.names[0]] = _beside(entity, by_passage) or [next(fresh_labels)]
        for passage in entity.passages:
            by_passage.setdefault(passage, places[entity.names[0]])


def _beside(entity: Element, by_passage: dict[str, Place]) -> Place | None:
    return next((by_passage[passage] for passage in entity.passages if passage in by_passage), None)


def _communities(graph: Graph, places: dict[str, Place]) -> list[Community]:
    parents: dict[tuple[int, int], int] = {}
    for place in places.values():
        for level, label in enumerate(place):
            parents[level, label] = place[level - 1] if level else -1
    by_label: dict[int, Community] = {}
    for number, ((level, label), parent) in enumerate(sorted(parents.items())):
        by_label[label] = Community(number, level, by_label[parent].number if level else -1)
        if level:
            by_label[parent].children.append(number)
    for row, entity in enumerate(graph.entities):
        for label in places[entity.names[0]]:
            by_label[label].members.append(row)
    for row, link in enumerate(graph.relationships):
        for label in set(places[link.names[0]]) & set(places[link.names[1]]):
            by_label[label].links.append(row)
    return list(by_label.values())
