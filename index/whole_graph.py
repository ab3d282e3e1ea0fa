"""Every entity and relationship of an index at once, as arrays: for clustering, drawing and exporting."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Ragged, find, run_starts
from .database import Connection
from .names import LINK


class WholeGraph(NamedTuple):
    """Entities are known by their places in `keys`, which is sorted. Relationships begin at `source`."""

    keys: Array
    passages: Ragged  # The numbers of each entity's passages.
    source: Array
    target: Array
    weight: Array
    shown_in: Ragged  # The numbers of each relationship's passages, the surest first.


def whole_graph(connection: Connection, numbers: Array | None = None) -> WholeGraph:
    """What the passages with these numbers show, or all, in whatever order they were written."""
    names = _table(connection, "key, entity", "names", "listed = 1")
    keys = np.unique(names["entity"])
    place_of_name = np.append(find(keys, names["entity"]), -1).astype(np.int32)

    def places(name_keys: Array) -> Array:
        return np.asarray(place_of_name[find(names["key"], name_keys)])

    parts = []
    for page in connection.pages("number, key, links", "analyses"):
        own = np.array([row[:2] for row in page], np.int64)
        links = Ragged.of_sizes(
            [len(row[2]) // LINK.itemsize for row in page],
            np.frombuffer(b"".join(row[2] for row in page), LINK),
        )
        entities = places(links.values["key"])
        kept = (entities >= 0) & (numbers is None or np.isin(own[:, 0], numbers)[links.owners])
        parts.append((own, entities[kept], own[links.owners[kept], 0]))
    if not parts:
        parts = [(np.zeros((0, 2), np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64))]
    passages, entities, holders = map(np.concatenate, zip(*parts, strict=True))
    by_content = np.argsort(passages[:, 1])
    rank = np.argsort(by_content)
    pairs = np.unique(entities.astype(np.int64) << 32 | rank[find(passages[:, 0], holders)])
    shown = np.unique(pairs >> 32)
    place_of_name[:-1] = find(shown, place_of_name[:-1])
    held = Ragged.of_sizes(np.bincount(find(shown, pairs >> 32)), passages[by_content[pairs & 0xFFFFFFFF], 0])

    ends = []
    for start in passages[::_PASSAGES_AT_ONCE, 0].tolist():
        stop = passages[min(passages[:, 0].searchsorted(start) + _PASSAGES_AT_ONCE, len(passages)) - 1, 0]
        select = "SELECT number, source, target, weight FROM relationships WHERE number >= ? AND number <= ?"
        rows = np.array(connection.rows(select, start, int(stop)), _RELATION)
        one, other = places(rows["source"]), places(rows["target"])
        kept = (
            (one >= 0) & (other >= 0) & (one != other) & (numbers is None or np.isin(rows["number"], numbers))
        )
        ends.append((one[kept], other[kept], rows["weight"][kept], rows["number"][kept]))
    none = np.zeros(0, np.int64)
    source, target, weight, number = map(np.concatenate, zip(*ends, (none, none, none, none), strict=True))
    pair = np.minimum(source, target) << 32 | np.maximum(source, target)
    order = np.lexsort((rank[find(passages[:, 0], number)], -weight, pair))
    starts = run_starts(pair[order])
    sums = np.add.reduceat(weight[order], starts).round(4) if len(starts) else np.zeros(0)
    best = order[starts]
    return WholeGraph(
        keys[shown],
        held,
        source[best],
        target[best],
        sums,
        Ragged(np.append(starts, len(order)), number[order]),
    )


_PASSAGES_AT_ONCE = 10_000
_RELATION = np.dtype([("number", "i8"), ("source", "i8"), ("target", "i8"), ("weight", "f8")])


def _table(connection: Connection, columns: str, table: str, condition: str) -> dict[str, Array]:
    names = columns.split(", ")
    pages = [np.array(page, np.int64) for page in connection.pages(columns, table, condition)]
    whole = np.concatenate([np.zeros((0, len(names)), np.int64), *pages])
    return {name: np.ascontiguousarray(column) for name, column in zip(names, whole.T, strict=True)}
