"""Named arrays in one file, and the few array operations that the index is built from."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

Array = NDArray[Any]

_SIEVE, _SIEVED = 1 << 16, 4_000


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    values: Any  # A NumPy array, or an Arrow array of strings.

    @classmethod
    def of_sizes(cls, sizes: Array | Sequence[int], values: Any) -> "Ragged":
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), values)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]], dtype: Any) -> "Ragged":
        items = chain.from_iterable(rows)
        values = strings(items) if dtype is str else np.fromiter(items, dtype)
        return cls.of_sizes([len(row) for row in rows], values)

    @classmethod
    def grouped(cls, owners: Array, values: Array, count: int) -> "Ragged":
        """`count` rows, each with the values that name it as their owner, in the order given."""
        return cls.of_sizes(np.bincount(owners, minlength=count), values[np.argsort(owners, kind="stable")])

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        join = np.concatenate if isinstance(parts[0].values, np.ndarray) else pa.concat_arrays
        sizes = np.concatenate([part.sizes for part in parts])
        return cls.of_sizes(sizes, join([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Any:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, rows: Array | Sequence[int], limit: int | None = None) -> tuple[Array, Any]:
        """The first `limit` values of each of these rows, and for each value its row's place in `rows`."""
        rows = np.asarray(rows, np.int64)
        starts = self.offsets[rows]
        sizes = (self.offsets[rows + 1] - starts).clip(max=limit)
        owners = np.repeat(np.arange(len(rows)), sizes)
        places = np.arange(len(owners)) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
        return owners, self.values.take(places)

    def heads(self, limit: int) -> "Ragged":
        return Ragged.of_sizes(self.sizes.clip(max=limit), self.take(np.arange(len(self)), limit)[1])

    def counts(self, wanted: Array) -> Array:
        """How often each row has each of these distinct values."""
        order = np.argsort(wanted)
        places = find(wanted[order], self.values)
        held = places >= 0
        cells = self.owners[held] * len(wanted) + order[places[held]]
        return np.bincount(cells, minlength=len(self) * len(wanted)).reshape(len(self), len(wanted))

    def lists_of(self, items: pa.Array) -> pa.Array:
        """An Arrow list column, in which each value is replaced by the item in that row of `items`."""
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), items.take(self.values))


def taken(items: pa.Array, places: Array) -> pa.Array:
    """Arrow's own conversion of `places` would import pandas, which is slow to start."""
    own = np.ascontiguousarray(places, np.int64)
    return items.take(pa.Array.from_buffers(pa.int64(), len(own), [None, pa.py_buffer(own)]))


def strings(items: Iterable[str]) -> pa.Array:
    return pa.array(list(items), pa.large_string())


def find(known: Array, wanted: Array) -> Array:
    """The place of each wanted value in the sorted array `known`, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    if len(wanted) > _SIEVED > len(known) and wanted.dtype.kind == "i":
        # Where few of many are known, a table of low bits rules out the rest faster than a search.
        sieve, found = np.zeros(_SIEVE, bool), np.full(len(wanted), -1)
        sieve[known & (_SIEVE - 1)] = True
        likely = np.flatnonzero(sieve[wanted & (_SIEVE - 1)])
        found[likely] = _searched(known, wanted[likely])
        return found
    return _searched(known, wanted)


def _searched(known: Array, wanted: Array) -> Array:
    places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])


def best_of_each(groups: Array, scores: Array) -> Array:
    """The place of the highest score in each group, in the order of the groups. The first wins a tie."""
    order = np.lexsort((-scores, groups))
    return order[run_starts(groups[order])]


def top(scores: Array, count: int) -> Array:
    """The places of the highest scores, best first. The first wins a tie."""
    if count < len(scores):
        bar = np.partition(scores, -count)[-count]
        places = np.concatenate([np.flatnonzero(scores > bar), np.flatnonzero(scores == bar)[:count]])
    else:
        places = np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write NumPy arrays, Arrow arrays and `Ragged`s as the single row of an Arrow file."""
    fields, columns = [], []
    for name, array in _flattened(arrays).items():
        layout = None
        if isinstance(array, np.ndarray):
            layout = {"numpy": json.dumps([dtype_to_descr(array.dtype), array.shape])}
            array = pa.array(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        elif isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        columns.append(pa.LargeListArray.from_arrays([0, len(array)], array))
        fields.append(pa.field(name, columns[-1].type, metadata=layout))
    schema = pa.schema(fields)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=schema))


def load_arrays(path: Path) -> dict[str, Any]:
    """What `save_arrays` wrote, read-only.

    It is read, not mapped: the system kills a process whose mapped file is cut short or copied over.
    """
    with pa.OSFile(str(path)) as file:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        batch = pa.ipc.open_file(file, options=options).get_batch(0)
    arrays: dict[str, Any] = {}
    for field, column in zip(batch.schema, batch.columns, strict=True):
        array = column.values
        if field.metadata:
            description, shape = json.loads(field.metadata[b"numpy"])
            content = memoryview(array.buffers()[1] or b"").toreadonly()[: len(array)]
            array = np.frombuffer(content, descr_to_dtype(description)).reshape(shape)
        arrays[field.name] = array
    for name in [name.removesuffix("/offsets") for name in arrays if name.endswith("/offsets")]:
        arrays[name] = Ragged(arrays.pop(f"{name}/offsets"), arrays[name])
    return arrays


def _flattened(arrays: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, array in arrays.items():
        flat |= (
            {name: array.values, f"{name}/offsets": array.offsets}
            if isinstance(array, Ragged)
            else {name: array}
        )
    return flat
