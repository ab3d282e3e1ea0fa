"""The passages that share an entity with given ones, and how promising each link is for a question."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tantivy import Query

from ..index import words
from ..index.arrays import Array, Ragged, best_of_each, find
from ..index.keys import pair_keys, term_keys
from ..index.names import Name
from ..index.snapshot import Index
from ..language.names import name_key
from ..language.terms import terms
from .coverage import Coverage
from .phrases import find_phrases
from .weights import WEIGHTS, features, weighed

# For each source, so many passages join the working set, by its names and the question's terms.
_NEIGHBOURS = 60
# A name in more passages than this leads only to those about it, and to those already at hand.
_HUB = 3_000
_LINKS_OF_A_PASSAGE = 40
_USES_AS_A_WORD = 3
# Nearness falls by a factor of e over this many terms.
_NEAR_TERMS = 5


class Links(NamedTuple):
    sources: Array
    targets: Array
    nodes: Array  # The key of each one's entity, or 0.
    features: Array


@dataclass
class _Way:
    """An entity in a source, and how its name stands there."""

    source: int  # A place among the sources.
    name: Name
    count: int
    spread: int = 0  # How many passages have it.
    nearness: float = 0.0
    is_inside_a_name: bool | None = None
    by_term: bool = False  # Its name is one term, which means nothing else, as in "King of Sweden".

    @property
    def terms(self) -> Array:
        return _terms_of(self.name.title)


@lru_cache(maxsize=1 << 14)
def _terms_of(name: str) -> Array:
    return term_keys(terms(name_key(name)))


def links_from(index: Index, coverage: Coverage, sources: Array, at_hand: Array) -> Links:
    """The best links of each source, with one entity for each target."""
    ways = _ways(index, coverage, sources)
    crowd = Counter(way.source for way in ways)
    ways = [way for way in ways if way.spread > 1]
    columns = [(way.source, way.name.entity, way.spread) for way in ways]
    source, node, spread = np.array(columns, np.int64).reshape(-1, 3).T
    spelt = [way.terms for way in ways]
    last_term = np.array([keys[-1] if len(keys) else 0 for keys in spelt], np.int64)
    is_word = np.array([len(keys) == 1 for keys in spelt], bool)
    uses = np.zeros(len(ways))
    uses[is_word] = index.lexicon.frequencies(last_term[is_word])
    for each, is_only_a_name in zip(ways, is_word & (uses <= _USES_AS_A_WORD * spread), strict=True):
        each.by_term = bool(each.name.listed and is_only_a_name)
    spread = np.where([way.by_term for way in ways], np.maximum(spread, uses), spread)
    rarity = coverage.rarity(spread)
    leaving = features(
        len(ways),
        rare=rarity**2,
        near_question=[way.nearness for way in ways],
        asked=np.isin(node, coverage.named_entities),
        proper_name=[_is_proper(way.name) for way in ways],
        also_a_word=np.log(np.maximum(uses / spread, 1)),
        inside_a_name=[bool(way.is_inside_a_name) for way in ways],
        repeated=np.log1p([way.count for way in ways]),
        one_of_many=np.log1p([crowd[way.source] for way in ways]) - 2,
    )

    rows = np.unique(np.concatenate([at_hand, *_neighbours(index, coverage, ways)]))
    rows = rows[np.argsort(index.structures.keys[rows])]  # So that ties do not go by when they were written.
    way, place, about = _reached(index, ways, rows)
    namesakes = np.log(np.bincount(way, about, len(ways)).clip(min=1))
    other = rows[place] != sources[source[way]]
    way, place, about = way[other], place[other], about[other]
    held = index.analyses(rows)
    leads = held.title_terms, held.terms.heads(words.LEAD_TERMS)
    in_lead = np.isin(last_term[way] + place, np.concatenate([lead.values + lead.owners for lead in leads]))
    arriving = {
        "about": about,
        "namesakes": about * namesakes[way],
        "in_lead": in_lead * (1 - about) * rarity[way],
    }

    strength = (leaving @ WEIGHTS)[way] + weighed(**arriving)
    best = best_of_each(source[way] << 32 | place, strength)
    whose, targets = source[way[best]], rows[place[best]]
    added = np.maximum(coverage.by(targets) - coverage.by(sources)[whose], 0) @ (coverage.features @ WEIGHTS)
    order = np.lexsort((-(strength[best] + added + weighed(meaning=coverage.meaning(targets))), whose))
    # `whose` is sorted, so a link's rank within its source is its distance from the source's first.
    best = best[order[np.arange(len(order)) - np.searchsorted(whose, whose) < _LINKS_OF_A_PASSAGE]]

    way = way[best]
    found = leaving[way] + features(len(way), **{name: values[best] for name, values in arriving.items()})
    return Links(sources[source[way]], rows[place[best]], node[way], found)


def _is_proper(name: Name) -> bool:
    return bool(name.listed) and not ("_" in name.title or name.title.isupper())


def _ways(index: Index, coverage: Coverage, sources: Array) -> list[_Way]:
    graph, lexicon = index.graph, index.lexicon
    owners, links = graph.links(sources)
    names = graph.names(links["key"].tolist())
    ways: dict[tuple[int, int], _Way] = {}
    for source, entity, count in zip(
        owners.tolist(), links["key"].tolist(), links["count"].tolist(), strict=True
    ):
        ways.setdefault((source, entity), _Way(source, names[entity], 0)).count += count
    streams = index.analyses(sources).terms
    for source, phrases in enumerate(find_phrases(index, [unit.text for unit in index.units(sources)])):
        cues = np.flatnonzero(np.isin(streams[source], coverage.cues)).tolist()
        for phrase in phrases:
            if phrase.name.listed and (len(phrase.words) > 1 or (phrase.is_whole and phrase.nested)):
                ways.setdefault((source, phrase.name.entity), _Way(source, phrase.name, 1, spread=1))
            if way := ways.get((source, phrase.name.entity)):
                gaps = [max(phrase.start - 1 - cue, cue - phrase.stop) for cue in cues]
                gap = min((gap for gap in gaps if gap >= 0), default=np.inf)
                way.nearness = max(way.nearness, np.exp(-gap / _NEAR_TERMS))
                way.is_inside_a_name = phrase.nested and way.is_inside_a_name is not False
    keys = graph.keys(entity for _, entity in ways)
    every = [key for own in keys.values() for key in own]
    spreads = dict(zip(every, lexicon.frequencies(every, "names").tolist(), strict=True))
    for (_, entity), way in ways.items():
        way.spread += sum(
            spreads[key] if way.name.listed else lexicon.holding("subjects", key) for key in keys[entity]
        )
    return list(ways.values())


def _neighbours(index: Index, coverage: Coverage, ways: list[_Way]) -> list[Array]:
    keys = index.graph.keys(way.name.entity for way in ways)
    clauses: dict[int, list[Query]] = {}
    for way in ways:
        for key in keys[way.name.entity]:
            own = clauses.setdefault(way.source, [])
            own.append(words.term("subjects", key))
            if way.name.listed and way.spread <= _HUB:
                own.append(words.term("names", key))
        if way.by_term and way.spread <= _HUB:
            own[-1] = words.term("terms", way.terms[0])
    return [
        index.lexicon.best(words.aided_by(words.any_of(own), coverage.by_terms), _NEIGHBOURS)
        for own in clauses.values()
    ]


def _reached(index: Index, ways: list[_Way], rows: Array) -> tuple[Array, Array, Array]:
    """Wherever `rows` have a way's entity: the way, the place in `rows`, and how far that is about it."""
    keys, held = index.graph.keys(way.name.entity for way in ways), index.analyses(rows)
    listed = np.array([way.name.listed for way in ways], bool)
    link, way = _matches(held.links.values["key"], [keys[way.name.entity] for way in ways])
    about = held.links.values["about"][link].astype(float)
    kept = listed[way] | (about > 0)
    way, place, about = way[kept], held.links.owners[link[kept]], about[kept]
    # A name of several terms may also be spelt with no run of capitals, or inside a longer one.
    wanted, pairs = (
        [np.unique(pair_keys(way.terms)).tolist() * bool(way.name.listed) for way in ways],
        held.pairs(),
    )
    at, spelt = _matches(pairs.values, wanted)
    found = np.unique(np.stack([spelt << 32 | pairs.owners[at], pairs.values[at]]), axis=1)[0]
    found, counts = np.unique(found, return_counts=True)
    found = found[counts == np.array(list(map(len, wanted)), int)[found >> 32]]
    at, spelt = _matches(held.terms.values, [way.terms.tolist() * way.by_term for way in ways])
    found = np.setdiff1d(np.append(found, spelt << 32 | held.terms.owners[at]), way << 32 | place)
    return np.append(way, found >> 32), np.append(place, found & 0xFFFFFFFF), np.append(about, 0.0 * found)


def _matches(values: Array, wanted: list[list[int]]) -> tuple[Array, Array]:
    """Each time that a value is in one of the lists: its place, and the list's."""
    lists = Ragged.of_rows(wanted, np.int64)
    known, which = np.unique(lists.values, return_inverse=True)
    key = find(known, values)
    places = np.flatnonzero(key >= 0)
    at, owner = Ragged.grouped(which, lists.owners, len(known)).take(key[places])
    return places[at], owner
