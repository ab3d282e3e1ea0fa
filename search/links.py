"""The passages that share an entity with given ones, and how promising each link is for a question."""

from typing import NamedTuple

import numpy as np

from ..index.arrays import Array, best_of_each, find
from ..index.phrases import lead_keys
from ..index.snapshot import Index
from ..ingest.graph.entities import link_keys
from .coverage import Cover
from .weights import WEIGHTS, features, weighed

# Of an entity's passages, those about it and those that name it most often are tried.
_PASSAGES_OF_AN_ENTITY = 300
_LINKS_OF_A_PASSAGE = 40
# Nearness falls by a factor of e over this many terms.
_NEAR_TERMS = 5
_FAR = 100


class Links(NamedTuple):
    sources: Array
    targets: Array
    nodes: Array
    features: Array


class _Standing(NamedTuple):
    """How a name stands in a passage."""

    nearness: Array
    inside_a_name: Array
    last_term: Array


def links_from(index: Index, cover: Cover, sources: Array) -> Links:
    """The best links of each source, with one entity for each target."""
    graph, sources = index.graph, np.sort(sources)
    source, own = graph.passage_links.take(sources)
    crowd = np.log1p(np.bincount(source))[source]
    shared = graph.node_links.sizes[own["node"]] > 1
    source, own, crowd = source[shared], own[shared], crowd[shared]
    spread = graph.node_links.sizes[own["node"]]
    rarity = cover.rarity(spread)
    standing = _standing(index, cover, own)
    leaving = features(
        len(own),
        rare=rarity**2,
        near_question=standing.nearness,
        asked=np.isin(own["node"], cover.named_nodes),
        person=graph.has_type(own["node"], "PERSON"),
        place=graph.has_type(own["node"], "GEO"),
        also_a_word=np.log(np.maximum(graph.word_uses[own["node"]] / spread, 1)),
        inside_a_name=standing.inside_a_name,
        repeated=np.log1p(own["count"]),
        one_of_many=crowd - 2,
    )

    way, reached = graph.node_links.take(own["node"], _PASSAGES_OF_AN_ENTITY)
    namesakes = np.log(np.bincount(way, reached["about"], len(own)).clip(min=1))
    other = reached["passage"] != own["passage"][way]
    way, reached = way[other], reached[other]
    about = reached["about"]
    led_way, led = index.lexicon.holders_of_each(lead_keys(standing.last_term))
    in_lead = find(led_way << 32 | led, way << 32 | reached["passage"]) >= 0
    arriving = {
        "about": about,
        "namesakes": about * namesakes[way],
        "in_lead": in_lead * (1 - about) * rarity[way],
    }

    strength = (leaving @ WEIGHTS)[way] + weighed(**arriving)
    best = best_of_each(source[way] << 32 | reached["passage"], strength)
    whose, targets = source[way[best]], reached["passage"][best]
    added = np.maximum(cover.by(targets) - cover.by(sources)[whose], 0) @ (cover.features @ WEIGHTS)
    order = np.lexsort((-(strength[best] + added + weighed(meaning=cover.meaning[targets])), whose))
    # `whose` is sorted, so a link's rank within its source is its distance from the source's first.
    best = best[order[np.arange(len(order)) - np.searchsorted(whose, whose) < _LINKS_OF_A_PASSAGE]]

    way, reached = way[best], reached[best]
    found = leaving[way] + features(len(way), **{name: values[best] for name, values in arriving.items()})
    return Links(own["passage"][way], reached["passage"], reached["node"], found)


def _standing(index: Index, cover: Cover, links: Array) -> _Standing:
    """`links` are in the order of their keys."""
    wanted = link_keys(links)
    rows = np.unique(links["passage"])
    passage, mentions = index.graph.places.take(rows)
    link = find(wanted, link_keys(mentions))
    passage, mentions, link = passage[link >= 0], mentions[link >= 0], link[link >= 0]

    # The passages' terms end to end. For distances, each passage is moved `_FAR` from the one before.
    owners, stream = index.term_keys.take(rows)
    first = np.searchsorted(owners, passage) + mentions["term"]
    cues = np.flatnonzero(np.isin(stream, cover.cues))
    cues = np.concatenate([[-_FAR], cues + owners[cues] * _FAR, [len(stream) + len(rows) * _FAR]])
    start = first + passage * _FAR
    end = start + mentions["terms"]
    gap = np.minimum(start - 1 - cues[cues.searchsorted(start) - 1], cues[cues.searchsorted(end)] - end)

    nearness, last_term = np.zeros(len(wanted)), np.zeros(len(wanted), np.uint64)
    np.maximum.at(nearness, link, np.exp(-gap / _NEAR_TERMS))
    worded = mentions["terms"] > 0
    last_term[link[worded]] = stream[(first + mentions["terms"] - 1)[worded]]
    inside = np.zeros(len(wanted), bool)
    inside[link] = True
    inside[link[~mentions["nested"]]] = False
    return _Standing(nearness, inside, last_term)
