"""Every entity and relationship of an index at once, as arrays: for clustering, drawing and exporting."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Array, Ragged, find, run_starts
from .database import Connection
from .names import LINK, Name

_PASSAGES_AT_ONCE = 10_000
_RELATION = np.dtype([("number", "i8"), ("source", "i8"), ("target", "i8"), ("weight", "f8")])
# Two places are packed into one integer, so that pairs sort and compare as numbers do.
_HALF, _LOW = 32, 0xFFFFFFFF


class WholeGraph(NamedTuple):
    """Entities are known by their places in `keys`, which is sorted. Relationships begin at `source`."""

    keys: Array
    passages: Ragged  # The numbers of each entity's passages.
    source: Array
    target: Array
    weight: Array
    shown_in: Ragged  # The numbers of each relationship's passages, the surest first.


class _Names(NamedTuple):
    """The keys of the listed names, sorted, and the place of each one's entity."""

    keys: Array
    entities: Array

    def __call__(self, keys: Array) -> Array:
        """The place of each name's entity, or -1."""
        places = find(self.keys, keys)
        found = np.full(len(keys), -1, np.int32)
        found[places >= 0] = self.entities[places[places >= 0]]
        return found


def whole_graph(
    connection: Connection, numbers: Array | None = None, parted: Mapping[int, Name] | None = None
) -> WholeGraph:
    """What the passages with these numbers show, or all, in whatever order they were written."""
    pages = [np.array(page, np.int64) for page in connection.pages("key, entity", "names", "listed = 1")]
    name_keys, owners = np.concatenate([np.zeros((0, 2), np.int64), *pages]).T.copy()
    if parted:
        at = find(name_keys, np.fromiter(parted, np.int64))
        owners[at[at >= 0]] = np.array([name.entity for name in parted.values()], np.int64)[at >= 0]
    keys, places = np.unique(owners, return_inverse=True)
    passages, contents, entities, holders = _mentions(connection, _Names(name_keys, places), numbers)

    # Ties are broken by content, since passages' numbers tell only when they were written.
    by_content = np.argsort(contents)
    rank = np.argsort(by_content)
    pairs = np.unique(entities.astype(np.int64) << _HALF | rank[find(passages, holders)])
    shown, sizes = np.unique(pairs >> _HALF, return_counts=True)
    held = Ragged.of_sizes(sizes, passages[by_content[pairs & _LOW]])

    names = _Names(name_keys, find(shown, places))
    source, target, weight, number = _relations(connection, names, passages, numbers)
    pair = np.minimum(source, target) << _HALF | np.maximum(source, target)
    order = np.lexsort((rank[find(passages, number)], -weight, pair))
    starts = run_starts(pair[order])
    sums = np.add.reduceat(weight[order], starts).round(4) if len(starts) else np.zeros(0)
    best, shown_in = order[starts], Ragged(np.append(starts, len(order)), number[order])
    return WholeGraph(keys[shown], held, source[best], target[best], sums, shown_in)


def _mentions(connection: Connection, entity_of: _Names, wanted: Array | None) -> tuple[Array, ...]:
    """Every passage's number and key; then each mention's entity, and its passage's number."""
    none = np.zeros(0, np.int64)
    parts = [(none, none, none.astype(np.int32), none)]
    for page in connection.pages("number, key, links", "analyses"):
        numbers, contents = np.array([row[:2] for row in page], np.int64).T
        links = np.frombuffer(b"".join(row[2] for row in page), LINK)
        holders = np.repeat(numbers, [len(row[2]) // LINK.itemsize for row in page])
        entities = entity_of(links["key"])
        kept = (entities >= 0) & (wanted is None or np.isin(holders, wanted))
        parts.append((numbers, contents, entities[kept], holders[kept]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _relations(
    connection: Connection, entity_of: _Names, passages: Array, wanted: Array | None
) -> tuple[Array, ...]:
    """For each time that a passage relates two entities: both, the weight, and the passage's number."""
    select = "SELECT number, source, target, weight FROM relationships WHERE number >= ? AND number <= ?"
    none = np.zeros(0, np.int64)
    parts = [(none, none, none, none)]
    for start in range(0, len(passages), _PASSAGES_AT_ONCE):
        some = passages[start : start + _PASSAGES_AT_ONCE]
        rows = np.array(connection.rows(select, int(some[0]), int(some[-1])), _RELATION)
        source, target = entity_of(rows["source"]), entity_of(rows["target"])
        kept = (source >= 0) & (target >= 0) & (source != target)
        kept &= wanted is None or np.isin(rows["number"], wanted)
        parts.append((source[kept], target[kept], rows["weight"][kept], rows["number"][kept]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
