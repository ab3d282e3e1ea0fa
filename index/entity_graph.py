"""The entities of an index, their passages and their relationships, by row."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..language.names import name_key
from ..language.terms import fold, terms
from .arrays import Array, Ragged, find, top
from .lexicon import Lexicon
from .phrases import phrase_key, text_keys

_NEAR = 0.6
_SHORTLIST = 60


class Relationship(NamedTuple):
    source: int
    target: int
    weight: float
    description: str
    passages: Array


class EntityGraph:
    """Rows below `entity_count` are entities. Further rows are subjects that only link passages."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = arrays
        self.entity_count = len(arrays["names"])
        self.types: pa.Array = arrays["types"]
        self.alias_keys: Array = arrays["alias_keys"]
        self.alias_nodes: Array = arrays["alias_nodes"]
        self.node_links: Ragged = arrays["node_links"]
        self.passage_links: Ragged = arrays["passage_links"]
        # For a node with a one-word name, how many passages hold that word in any sense.
        self.word_uses: Array = arrays["word_uses"]
        self.places: Ragged = arrays["places"]
        # Each row of these two, and of `neighbours`, has the most important first.
        self.passages = Ragged(
            self.node_links.offsets[: self.entity_count + 1], self.node_links.values["passage"]
        )
        self.mentions: Ragged = arrays["passage_entities"]

    @cached_property
    def listed(self) -> Array:
        """The rows of the entities in scope."""
        return np.arange(self.entity_count)

    @cached_property
    def neighbours(self) -> Ragged:
        return self._of_edges(self._arrays["neighbours"])

    @cached_property
    def edges(self) -> Ragged:
        """Parallel to `neighbours`."""
        return self._of_edges(self._arrays["edges"])

    def is_whole(self, row: int) -> bool:
        """Whether all the entity's passages are in scope, so that its stored description is too."""
        return True

    def name(self, row: int) -> str:
        if row < self.entity_count:
            return str(self._arrays["names"][row])
        return str(self._arrays["alias_names"][np.argmax(self.alias_nodes == row)])

    def type(self, row: int) -> str:
        return str(self.types[row])

    def has_type(self, rows: Array, kind: str) -> Array:
        # Not by Arrow's `take`: making an Arrow array imports pandas, which slows a cold start.
        return np.array([row < self.entity_count and self.type(row).upper() == kind for row in rows], bool)

    def description(self, row: int) -> str:
        return str(self._arrays["descriptions"][row])

    def aliases(self, row: int) -> list[str]:
        names = (str(self._arrays["alias_names"][at]) for at in np.flatnonzero(self.alias_nodes == row))
        return sorted(name for name in names if name != self.name(row))

    def relationship(self, row: int) -> Relationship:
        arrays = self._arrays
        return Relationship(
            source=int(arrays["edge_sources"][row]),
            target=int(arrays["edge_targets"][row]),
            weight=float(arrays["edge_weights"][row]),
            description=str(arrays["quotes"][arrays["edge_quotes"][row]]),
            passages=arrays["edge_passages"][row],
        )

    def find(self, name: str) -> int | None:
        """The entity with this name or alias, whatever its case, accents and punctuation."""
        key = phrase_key(name)
        place = find(self.alias_keys, np.array([key], np.uint64))[0]
        row = int(self.alias_nodes[place]) if key and place >= 0 else self.entity_count
        return row if row < self.entity_count else None

    def near(self, name: str, limit: int = 5) -> list[str]:
        """The names of the entities that a misspelt or partial name may mean, the likeliest first."""
        wanted = name_key(name[:200])
        ranked = []
        for row in self._sharing_letters(wanted):
            key = name_key(self.name(row))
            likeness = max(SequenceMatcher(None, wanted, key).ratio(), 0.8 * (f" {wanted} " in f" {key} "))
            if likeness >= _NEAR:
                ranked.append((-likeness, -len(self.passages[row]), self.name(row)))
        return [name for *_, name in sorted(ranked)[:limit]]

    def _sharing_letters(self, wanted: str) -> list[int]:
        """A shortlist by shared runs of three bytes, which takes one pass over all the names."""
        names = self._arrays["names"]
        if not wanted or not len(names):
            return []
        offsets = np.frombuffer(names.buffers()[1], np.int64)[: len(names) + 1]
        runs = _runs(names.buffers()[2].to_pybytes()[: offsets[-1]].lower())
        hits = np.flatnonzero(
            np.isin(runs, _runs(f"{fold(wanted)} {wanted.title()} {wanted.upper()}".encode().lower()))
        )
        shared = np.bincount(np.searchsorted(offsets, hits, "right") - 1, minlength=len(names))
        likeness = (shared / (np.diff(offsets) + len(wanted)))[self.listed]
        return list(map(int, self.listed[top(likeness, _SHORTLIST)]))

    def _of_edges(self, rows: Ragged) -> Ragged:
        return rows


class ScopedGraph(EntityGraph):
    """The part of a graph that the passages in a lexicon's scope show, in their own spellings."""

    def __init__(self, graph: EntityGraph, lexicon: Lexicon) -> None:
        links = graph.node_links
        super().__init__(
            {**graph._arrays, "node_links": _kept(links, lexicon.inside[links.values["passage"]])}
        )
        self._whole: EntityGraph = graph._whole if isinstance(graph, ScopedGraph) else graph
        self._lexicon = lexicon

    @cached_property
    def listed(self) -> Array:
        return np.flatnonzero(self.passages.sizes)

    def is_whole(self, row: int) -> bool:
        return len(self.passages[row]) == len(self._whole.passages[row])

    def name(self, row: int) -> str:
        """Not "Ada King", if in scope she is only ever "Ada"."""
        name = self._whole.name(row)
        if self._is_written(name):
            return name
        return max(filter(self._is_written, self._whole.aliases(row)), key=len, default=name)

    def aliases(self, row: int) -> list[str]:
        return list(filter(self._is_written, super().aliases(row)))

    def find(self, name: str) -> int | None:
        row = super().find(name)
        if row is None or not len(self.passages[row]):
            return None
        return row if self._is_written(name) or phrase_key(name) == phrase_key(self.name(row)) else None

    def _is_written(self, name: str) -> bool:
        own = terms(name_key(name))
        return not own or len(self._lexicon.holders_of_all(text_keys(own))) > 0

    def _of_edges(self, rows: Ragged) -> Ragged:
        shown, edges = self._arrays["edge_passages"], self._arrays["edges"]
        inside = np.bincount(shown.owners, self._lexicon.inside[shown.values], len(shown)) > 0
        known = self.passages.sizes > 0
        inside &= known[self._arrays["edge_sources"]] & known[self._arrays["edge_targets"]]
        return _kept(rows, inside[edges.values])


def _kept(rows: Ragged, kept: Array) -> Ragged:
    return Ragged(np.concatenate([[0], np.cumsum(kept)])[rows.offsets], rows.values[kept])


def _runs(text: bytes) -> Array:
    letters = np.frombuffer(text, np.uint8).astype(np.int32)
    return letters[:-2] << 16 | letters[1:-1] << 8 | letters[2:]
