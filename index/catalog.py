"""What and when each document of an index is."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..evidence import DocumentInfo
from ..filters import Filters
from .arrays import Array, Ragged, run_starts, taken
from .blocks import TEXTS, Block

_REMEMBERED_FILTERS = 32


class Catalog:
    """Documents are known by their numbers in `Index.document_numbers`. `starts` has each one's first row."""

    def __init__(self, blocks: Sequence[Block], starts: Array) -> None:
        self.blocks = [block for block in blocks if len(block["name"])]
        self.starts = starts
        self._offsets = np.cumsum([0, *(len(block["name"]) for block in self.blocks)])
        self._columns = columns = _Columns(self.blocks)
        self._select = lru_cache(_REMEMBERED_FILTERS)(lambda filters: _selected(columns, filters))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def names(self) -> list[str]:
        return list(self.column("name").to_pylist())

    @cached_property
    def sizes(self) -> Array:
        """How many passages each document has."""
        return np.diff(self.starts)

    @cached_property
    def order(self) -> Array:
        """The documents by the names of their files, whenever each was written. A file's rows keep theirs."""
        paths = self.column("path")
        starts = run_starts(_places(pc.dictionary_encode(paths)))
        runs = Ragged(np.append(starts, len(self)), np.arange(len(self)))
        return np.asarray(runs.take(np.from_dlpack(pc.sort_indices(taken(paths, starts))))[1])

    def value(self, column: str, number: int) -> str:
        block, place = self._place(number)
        return str(block[column][place])

    def values(self, column: str, numbers: Iterable[int] | Array) -> list[str]:
        return list(map(self.path if column == "path" else partial(self.value, column), numbers))

    def name(self, number: int) -> str:
        return self.value("name", number)

    def date(self, number: int) -> str | None:
        return self.value("date", number) or None

    def file(self, number: int) -> str | None:
        """The name of the document's file; None for a document that was added with no file."""
        return self.value("file", number) or None

    def path(self, number: int) -> str:
        return self.file(number) or self.name(number)

    def find(self, name: str) -> int | None:
        number = pc.index(self.column("name"), name).as_py()
        return None if number < 0 else int(number)

    def rows(self, number: int) -> Array:
        """The document's passages, in order."""
        return np.arange(*self.starts[number : number + 2])

    def rows_of(self, numbers: Array) -> Array:
        sizes = self.sizes[numbers]
        return np.asarray(
            np.arange(sizes.sum()) + np.repeat(self.starts[numbers] - np.cumsum(sizes) + sizes, sizes)
        )

    def dated(self, pattern: str) -> Array:
        """The documents whose dates begin as a regular expression does."""
        dates = self._columns["distinct dates"]
        matching = np.array([bool(re.match(pattern, date)) for date in dates.dictionary.to_pylist()], bool)
        return np.flatnonzero(matching[_places(dates)])

    def info(self, number: int) -> DocumentInfo:
        (block, own), fields = self._place(number), dict[str, Any]()
        for place in range(*block["field_values"].offsets[own : own + 2]):
            key, value = str(block["field_keys"][place]), str(block["field_values"].values[place])
            if block["field_is_list"][place]:
                fields.setdefault(key, []).append(value)
            else:
                fields[key] = value
        texts = {name: str(block[name][own]) for name in ("name", "title", "kind", "date", "date_source")}
        known: dict[str, Any] = {name: text for name, text in texts.items() if text}
        return DocumentInfo(**known, fields=fields, passages=int(self.sizes[number]))

    def select(self, filters: Filters | None) -> Array | None:
        """A read-only mask of the documents in scope, or None when there is no filter."""
        return self._select(filters) if filters else None

    def no_match(self, filters: Filters | None) -> str | None:
        """For filters that leave no document, a line that says which part is to blame and what there is."""
        chosen = self.select(filters)
        if filters is None or chosen is None or chosen.any():
            return None
        from .filtering import explain_no_match

        return explain_no_match(self._columns, filters)

    def notices(self, filters: Filters | None) -> list[str]:
        """A filter that matches nothing says so."""
        return list(filter(None, [self.no_match(filters)]))

    def column(self, name: str) -> pa.Array:
        """One of `TEXTS` for each document, empty where it has none; or its `path`: its file, or its name."""
        return self._columns[name]

    def edition(self, part: str) -> Array:
        """One of `EDITION` for each document."""
        return np.asarray(self._columns[f"edition/{part}"])

    @cached_property
    def days(self) -> Array:
        """Each document's date as a number that sorts as it does, or 0."""
        dates = self._columns["distinct dates"]
        numbers = [int(re.sub(r"\D", "", date).ljust(8, "0")) for date in dates.dictionary.to_pylist()]
        return np.asarray(np.array(numbers, np.int64)[_places(dates)])

    def sharing(self, part: str, number: int) -> Array:
        """The documents that have this one's part of `EDITION`, unless it has none."""
        keys, order = self._columns[f"sorted/{part}"]
        key = self.edition(part)[number]
        return np.asarray(order[keys.searchsorted(key) : keys.searchsorted(key, "right")])

    def _place(self, number: int) -> tuple[Block, int]:
        at = int(self._offsets.searchsorted(number, "right")) - 1
        return self.blocks[at], int(number - self._offsets[at])


class _Columns(Mapping[str, Any]):
    """The blocks' columns end to end, each joined when it is first wanted."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self._joined: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._joined:
            self._joined[name] = self._join(name)
        return self._joined[name]

    def __iter__(self) -> Iterator[str]:
        return iter((*TEXTS, "keys", "field_keys", "field_values"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _join(self, name: str) -> Any:
        if name == "path":
            return pc.if_else(pc.cast(pc.binary_length(self["file"]), pa.bool_()), self["file"], self["name"])
        if name == "distinct dates":
            return pc.dictionary_encode(self["date"])
        if name.startswith("edition/"):
            return np.concatenate([np.zeros(0, np.int64), *(block[name] for block in self._blocks)])
        if name.startswith("sorted/"):
            keys = self[name.replace("sorted", "edition")]
            keyed = np.flatnonzero(keys)
            order = keyed[np.argsort(keys[keyed], kind="stable")]
            return keys[order], order
        if name == "field_values":
            parts = [block[name] for block in self._blocks]
            return Ragged.joined(parts or [Ragged.of_rows([], str)])
        column = "field_keys" if name == "keys" else name
        whole = pa.chunked_array(
            [block[column] for block in self._blocks], pa.large_string()
        ).combine_chunks()
        if column != "field_keys":
            return whole
        encoded = pc.dictionary_encode(whole)
        return encoded.dictionary if name == "keys" else _places(encoded)


def _places(encoded: pa.DictionaryArray) -> Array:
    """Not by `np.asarray`, for which Arrow imports pandas."""
    return np.from_dlpack(encoded.indices)


def _selected(columns: _Columns, filters: Filters) -> Array:
    from .filtering import in_scope

    chosen = in_scope(columns, filters)
    chosen.flags.writeable = False
    return chosen
