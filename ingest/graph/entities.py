"""From every passage's candidate names to the corpus's entities, their aliases and their mentions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...index.arrays import Array, Ragged, best_of_each, find, run_starts
from ...index.phrases import find_phrases, is_nested
from ...language.entity_types import EntityType
from ...models.encoders.vocabulary import is_ordinary
from .analysis import BEGINS_NAME, CAPITAL, OPENS, UNSPACED, Analysis
from .subjects import TITLE

MENTION = np.dtype(
    {
        "names": ["passage", "node", "sentence", "term", "terms", "nested", "short"],
        "formats": ["i4", "i4", "i4", "i4", "u1", "?", "?"],
    }
)
LINK = np.dtype([("passage", "i4"), ("node", "i4"), ("about", "f4"), ("count", "i4")])
_LONGEST_UNCAPITALISED = 3


@dataclass(frozen=True)
class Entities:
    """The nodes that join passages. The first `len(names)` are entities; the rest are only subjects.

    A subject is a title or heading, such as "Next steps", that no sentence uses as a name.
    """

    keys: Array
    names: pa.Array
    types: pa.Array
    alias_keys: Array  # Sorted, and with each node's own key.
    alias_nodes: Array
    alias_names: pa.Array
    mentions: Array  # In reading order. `term` counts the passage's terms before it, `terms` its own.
    links: Array  # One for each passage and node, sorted by both.


def find_entities(analysis: Analysis, documents: Array) -> Entities:
    """`documents` is the number of each passage's document."""
    names = _Names(analysis)
    found = _Matches(analysis, names)
    named = names.canonical[found.name]
    owner = _owner_of_short_names(found, named, names, documents)
    is_entity = _is_entity(found, named, names)
    named = np.where(owner >= 0, owner, named)
    kept = is_entity[named] & ((owner >= 0) | found.is_name)
    is_entity &= np.bincount(named[kept], minlength=len(names.keys)) > 0

    candidates = analysis.candidates.values
    subjects = np.flatnonzero((candidates["about"] > 0) & (candidates["key"] != 0))
    subject = names.canonical[names.of_candidate[subjects]]
    order = np.concatenate([np.flatnonzero(is_entity), np.unique(subject[~is_entity[subject]])])
    node = np.full(len(names.keys), -1)
    node[order] = np.arange(len(order))

    mentions = np.zeros(kept.sum(), MENTION)
    mentions["node"] = node[named[kept]]
    for column in ("passage", "sentence", "term", "terms"):
        mentions[column] = getattr(found, column)[kept]
    mentions["short"] = owner[kept] >= 0
    mentions["nested"] = is_nested(found.first[kept], found.length[kept])
    about = link_rows(analysis.candidates.owners[subjects], node[subject], candidates["about"][subjects], 0)

    alias_nodes = node[names.canonical]
    short, whose = _agreed(found.name[owner >= 0], node[owner[owner >= 0]])
    alias_nodes[short] = np.where(alias_nodes[short] < 0, whose, alias_nodes[short])
    aliases = np.flatnonzero(alias_nodes >= 0)
    entities = order[: is_entity.sum()]
    return Entities(
        keys=names.keys[order],
        names=names.spellings.take(entities),
        types=pa.array([kind.name for kind in EntityType]).take(names.types[entities]),
        alias_keys=names.keys[aliases],
        alias_nodes=alias_nodes[aliases],
        alias_names=names.spellings.take(aliases),
        mentions=mentions,
        links=merged_links(link_rows(mentions["passage"], mentions["node"], 0, 1), about),
    )


def link_rows(passages: Array, nodes: Array, about: Array | float, count: int) -> Array:
    links = np.zeros(len(passages), LINK)
    links["passage"], links["node"], links["about"], links["count"] = passages, nodes, about, count
    return links


def link_keys(rows: Array) -> Array:
    """For links or mentions: numbers that sort by passage and then by node."""
    return np.asarray(rows["passage"].astype(np.int64) << 32 | rows["node"])


def merged_links(*parts: Array) -> Array:
    links = np.concatenate(parts)
    pairs = link_keys(links)
    order = np.argsort(pairs)
    links, starts = links[order], run_starts(pairs[order])
    merged = links[starts]
    merged["about"] = np.maximum.reduceat(links["about"], starts)
    merged["count"] = np.add.reduceat(links["count"], starts)
    return merged


class _Names:
    """What all the passages say of each distinct candidate."""

    def __init__(self, analysis: Analysis) -> None:
        candidates = analysis.candidates.values
        self.keys, self.of_candidate = np.unique(candidates["key"], return_inverse=True)
        count, name = len(self.keys), self.of_candidate
        self.is_title = np.bincount(name, candidates["about"] == TITLE, count) > 0
        self.is_subject = np.bincount(name, candidates["about"], count) > 0
        self.canonical = self._canonical(candidates)
        self.is_sure = np.bincount(self.canonical[name], candidates["sure"], count) > 0
        ballot = self.canonical[name] * len(EntityType) + candidates["type"]
        votes = np.bincount(ballot, candidates["vote"], count * len(EntityType))
        self.types = votes.reshape(count, len(EntityType)).argmax(axis=1)
        self.spellings = self._usual_spellings(analysis.spellings, candidates)
        self.is_identifier = pc.match_substring(self.spellings, "_").to_numpy(zero_copy_only=False)

    def _canonical(self, candidates: Array) -> Array:
        """Each name's own row, or that of the one name that it was given as an alias of."""
        declared = np.flatnonzero(candidates["alias_of"])
        alias, target = _agreed(
            self.of_candidate[declared], find(self.keys, candidates["alias_of"][declared])
        )
        is_heading = np.bincount(
            self.of_candidate, (candidates["about"] == TITLE) & (candidates["alias_of"] == 0)
        )
        safe = (target >= 0) & (is_heading[alias] == 0) & ~np.isin(target, alias)
        canonical = np.arange(len(self.keys))
        canonical[alias[safe]] = target[safe]
        return canonical

    def _usual_spellings(self, spellings: Ragged, candidates: Array) -> pa.Array:
        spelling = pc.dictionary_encode(spellings.values).indices.to_numpy()
        # Transcripts and headings shout names that the prose spells properly.
        shouted = pc.utf8_is_upper(spellings.values).to_numpy(zero_copy_only=False)
        weight = (1 + candidates["sure"] + 2 * (candidates["about"] == TITLE)) * np.where(shouted, 1e-4, 1)
        return spellings.values.take(best_of_each(self.of_candidate, np.bincount(spelling, weight)[spelling]))


class _Matches:
    """Every place where the words of a candidate stand as a name might, in any passage."""

    def __init__(self, analysis: Analysis, names: _Names) -> None:
        words, sentences = analysis.words.values, analysis.sentences.values
        keys, flags = np.ascontiguousarray(words["key"]), np.append(words["flags"], np.uint8(0))
        capital = flags & CAPITAL > 0
        capitals = np.concatenate([[0], np.cumsum(capital)])
        sentence = np.repeat(np.arange(len(sentences)), sentences["words"])
        starts = np.arange(len(keys))
        stops = np.cumsum(sentences["words"])[sentence]
        short = np.minimum(stops, starts + _LONGEST_UNCAPITALISED)
        may_be_long = (capitals[short] > capitals[starts]) | (flags[:-1] & UNSPACED > 0)
        first, length, name = find_phrases(keys, names.keys, starts, np.where(may_be_long, stops, short))

        end, single = first + length, length == 1
        capitalised = capitals[end] - capitals[first]
        joined = capital & np.roll(capital, 1) & (flags & BEGINS_NAME == 0)
        whole = ~joined[first] & ~joined[end]
        opens = (flags[first] & OPENS > 0) | sentences["heading"][sentence[first]]
        self.in_lower_case = np.bincount(name[capitalised == 0], minlength=len(names.keys))
        self.in_mid_sentence = np.bincount(name[(capitalised > 0) & ~opens], minlength=len(names.keys))
        ordinary = (self.in_lower_case > self.in_mid_sentence)[name] & single
        defined = (names.is_title & names.is_sure[names.canonical])[name]
        unspaced = (flags[first] & UNSPACED > 0) & names.is_title[name]
        bounded = whole & (capitalised > 0)
        kept = bounded | (~single & ((capitalised > 1) | defined | unspaced))
        # "SQL standard" is not sql_standard, nor is pg_stat a part of pg_stat_activity.
        kept &= ~names.is_identifier[name] | (whole & (capitalised == length))

        self.is_alone = (bounded & single & sentences["bare"][sentence[first]])[kept]
        self.is_name = (~ordinary | (defined & ~opens))[kept]
        self.is_proof = ((bounded & ~opens) | unspaced)[kept]
        self.first, self.length, self.name = first[kept], length[kept], name[kept]
        self.first_word, self.last_word = keys[self.first], keys[end[kept] - 1]
        self.sentence = sentence[self.first]
        self.passage = analysis.sentences.owners[self.sentence]
        terms_before = np.concatenate([[0], np.cumsum(words["terms"], dtype=np.int64)])
        self.term = terms_before[self.first] - analysis.terms.offsets[self.passage]
        self.terms = terms_before[end[kept]] - terms_before[self.first]


def _is_entity(found: _Matches, named: Array, names: _Names) -> Array:
    used = np.bincount(named, found.is_proof & names.is_subject[found.name], len(names.keys)) > 0
    is_entity = names.is_sure | used
    # An ordinary word that stands alone, as "Notes" or "Next" does, is a heading or a link, unless
    # sentences mostly use it as a name.
    alone, as_name = (np.bincount(named, x, len(names.keys)) for x in (found.is_alone, found.is_proof))
    is_label = (alone > 0) & (alone + found.in_lower_case > as_name) & (names.types == EntityType.CONCEPT)
    for name in np.flatnonzero(is_entity & is_label):
        is_entity[name] = not is_ordinary(str(names.spellings[name]))
    return np.asarray(is_entity)


def _owner_of_short_names(found: _Matches, named: Array, names: _Names, documents: Array) -> Array:
    """For a match such as "Ada" or "Dr. King", the only person nearby with that name; otherwise -1."""
    kind = names.types[named]
    full = np.flatnonzero((kind == EntityType.PERSON) & (found.length > 1) & names.is_sure[named])
    full = full[~is_nested(found.first[full], found.length[full])]
    words, people = np.concatenate([found.first_word[full], found.last_word[full]]), np.tile(named[full], 2)
    passages = np.tile(found.passage[full], 2)
    is_short = (found.length == 1) & ~is_nested(found.first, found.length) & (kind <= EntityType.PERSON)
    owner = np.full(len(named), -1)
    everywhere = np.zeros(len(documents), np.int64)
    for scope in (np.arange(len(documents)), documents, everywhere):
        short = np.flatnonzero(
            is_short & (owner < 0) & ((kind == EntityType.PERSON) | (scope is not everywhere))
        )
        scoped, person = _agreed(words + scope[passages].astype(np.uint64), people)
        place = find(scoped, found.first_word[short] + scope[found.passage[short]].astype(np.uint64))
        owner[short[place >= 0]] = person[place[place >= 0]]
    return owner


def _agreed(keys: Array, values: Array) -> tuple[Array, Array]:
    """The keys, sorted, that come with one value only, and those values."""
    order = np.argsort(keys)
    keys, values = keys[order], values[order]
    starts = run_starts(keys)
    agreed = starts[np.minimum.reduceat(values, starts) == np.maximum.reduceat(values, starts)]
    return keys[agreed], values[agreed]
