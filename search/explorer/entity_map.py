"""The whole map of one scope. Nothing outside the scope has a part in its order, communities or places."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from ...index.arrays import Array, find, strings
from ...index.snapshot import Index
from ...index.whole_graph import whole_graph
from ...ingest.graph.communities import Network, cluster
from ...language.names import has_extras
from ...language.terms import fold
from .layout import Links, lay_out

_MOST_HELD = 16


@dataclass(frozen=True)
class EntityMap:
    """An entity is known by its rank: the most mentioned is 0. So is a community, by its mentions."""

    keys: Array
    names: list[str]
    types: Array
    mentions: Array
    places: Array  # Complex numbers.
    communities: Array
    links: Links  # The strongest first.

    @cached_property
    def version(self) -> str:
        """Of what it shows. The index's own mark would tell of changes out of scope."""
        digest = blake2b(repr((self.names, self.types.tolist())).encode(), digest_size=8)
        for array in (self.mentions, self.places, *self.links):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def folded_names(self) -> pa.Array:
        return strings(map(fold, self.names))

    @cached_property
    def type_counts(self) -> dict[str, int]:
        return dict(Counter(self.types.tolist()).most_common())


def entity_map(index: Index) -> EntityMap:
    """It is made once for each state and scope, however many ask at once."""
    memo = index.lexicon.scope.memo
    with memo.setdefault("mapping", threading.Lock()):
        if "map" not in memo:
            memo["map"] = _mapped(index)
    found: EntityMap = memo["map"]
    return found


def held_map(index: Index, held: dict[bytes, EntityMap]) -> EntityMap:
    """The one in `held` that was made of the same passages, though their names have been judged since."""
    numbers, scope = index.structures.numbers, index.lexicon.scope
    passages = b"".join(
        blake2b(numbers[each.inside].tobytes()).digest() for each in (scope, scope.readable) if each
    )
    if (found := held.get(passages)) is None:
        if len(held) >= _MOST_HELD:
            held.clear()
        found = held[passages] = entity_map(index)
    return found


def _mapped(index: Index) -> EntityMap:
    structures, scope = index.structures, index.lexicon.scope
    numbers = None if scope.is_whole else structures.numbers[scope.inside]
    graph = whole_graph(index.reader.connection, numbers, index.graph.parted)
    names, types = _names_and_types(index, graph.keys)
    mentions = graph.passages.sizes
    # Passages' numbers and entities' keys may depend on what is out of scope, so neither breaks a tie.
    contents = structures.keys[structures.rows_of(graph.passages.values[graph.passages.offsets[:-1]])]
    first_passage = np.unique(contents, return_inverse=True)[1]
    order = np.lexsort((np.array(names, object), first_passage, -mentions))
    links = Links(graph.source, graph.target, graph.weight).between(np.argsort(order))
    mentions = mentions[order]
    levels = cluster(Network(mentions, first_passage[order], *links)) if len(order) else np.zeros((1, 0), int)
    by_mentions = np.argsort(-np.bincount(levels[0], mentions), kind="stable")
    strongest = np.argsort(-links.weight, kind="stable")
    return EntityMap(
        keys=graph.keys[order],
        names=[names[at] for at in order.tolist()],
        types=np.array(types, str)[order],
        mentions=mentions,
        places=lay_out(mentions, levels, links).round(2),
        communities=np.argsort(by_mentions)[levels[0]],
        links=Links(*(column[strongest] for column in links)),
    )


def _names_and_types(index: Index, entities: Array) -> tuple[list[str], list[str]]:
    names, types, in_doubt = [""] * len(entities), [""] * len(entities), set()
    is_limited = index.lexicon.scope.readable is not None
    for page in index.reader.connection.pages("key, entity, spelling, title, type", "names", "listed = 1"):
        places = find(entities, np.array([row[1] for row in page], np.int64)).tolist()
        for at, (key, entity, spelling, title, kind) in zip(places, page, strict=True):
            if at >= 0:
                names[at], types[at] = title, kind
                if key != entity or spelling != title or (is_limited and has_extras(title)):
                    in_doubt.add(at)
    parted = index.graph.parted
    heads = [key for key, name in parted.items() if key == name.entity]
    for at, key in zip(find(entities, np.array(heads, np.int64)).tolist(), heads, strict=True):
        if at >= 0:
            types[at] = parted[key].type
            in_doubt.add(at)
    # Of an entity with several names, the scope may hold only some.
    for at in () if index.lexicon.scope.is_whole else in_doubt:
        names[at] = index.graph.name(int(entities[at]))
    return names, types
