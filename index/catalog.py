"""What and when each document of an index is."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..evidence import DocumentInfo
from ..filters import Filters
from .arrays import Array, Ragged, load_arrays, save_arrays, strings

FILE = "catalog.arrow"
_TEXTS = ("file", "title", "kind", "date", "date_source")
_ROW_OF_FILE = re.compile(r"(.*?\.[A-Za-z0-9]+)#")
_REMEMBERED_FILTERS = 32

Details = dict[str, Any]
"""A document's `file`, `title`, `kind`, `date`, `date_source` and `fields`. Any may be missing."""


class Catalog:
    """Documents are known by their numbers in `Index.document_numbers`."""

    def __init__(self, folder: Path, passages: Mapping[str, Any]) -> None:
        self._passages = passages
        self._stored = load_arrays(folder / FILE) if (folder / FILE).exists() else None
        self._count = int(passages["document_numbers"].max(initial=-1)) + 1
        self._select = lru_cache(_REMEMBERED_FILTERS)(self._select_anew)

    def __len__(self) -> int:
        return self._count

    @cached_property
    def names(self) -> list[str]:
        return list(self.column("name").to_pylist())

    @cached_property
    def titles(self) -> list[str]:
        return list(self.column("title").to_pylist())

    @cached_property
    def dates(self) -> list[str | None]:
        return [date or None for date in self.column("date").to_pylist()]

    def date(self, number: int) -> str | None:
        if self._stored is None:
            # Every search asks, so it must not wait for the whole catalog to be worked out.
            name = str(self._passages["document"][self.rows(number)[0]])
            date: str | None = details_from_name(name, "")["date"]
            return date
        return str(self.column("date")[number]) or None

    def file(self, number: int) -> str | None:
        """The name of the document's file; None for a document that was added with no file."""
        return str(self.column("file")[number]) or None

    def find(self, name: str) -> int | None:
        return self._numbers.get(name)

    def rows(self, number: int) -> Array:
        """The document's passages, in order."""
        return np.asarray(self._rows[number])

    def info(self, number: int) -> DocumentInfo:
        arrays, fields = self._arrays, dict[str, Any]()
        for place in range(*arrays["field_values"].offsets[number : number + 2]):
            key = str(arrays["keys"][arrays["field_keys"][place]])
            value = str(arrays["field_values"].values[place])
            if arrays["field_is_list"][place]:
                fields.setdefault(key, []).append(value)
            else:
                fields[key] = value
        texts = {name: str(arrays[name][number]) for name in ("name", "title", "kind", "date", "date_source")}
        known: dict[str, Any] = {name: text for name, text in texts.items() if text}
        return DocumentInfo(**known, fields=fields, passages=int(self._rows.sizes[number]))

    def select(self, filters: Filters | None) -> Array | None:
        """A read-only mask of the documents in scope, or None when there is no filter."""
        return self._select(filters) if filters else None

    def no_match(self, filters: Filters | None) -> str | None:
        """For filters that leave no document, a line that says which part is to blame and what there is."""
        chosen = self.select(filters)
        if filters is None or chosen is None or chosen.any():
            return None
        from .filtering import explain_no_match

        return explain_no_match(self._arrays, filters)

    def column(self, name: str) -> pa.Array:
        """Each document's `name`, `file`, `title`, `kind` or `date`; an empty string where it has none."""
        return self._arrays[name]

    def _select_anew(self, filters: Filters) -> Array:
        from .filtering import in_scope

        chosen = in_scope(self._arrays, filters)
        chosen.flags.writeable = False
        return chosen

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _rows(self) -> Ragged:
        numbers = self._passages["document_numbers"]
        return Ragged.grouped(numbers, np.arange(len(numbers)), len(self))

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        if self._stored is not None:
            return self._stored
        first = self._rows.values[self._rows.offsets[:-1]]
        names, titles = (self._passages[name].take(first).to_pylist() for name in ("document", "title"))
        return _arrays(names, list(map(details_from_name, names, titles)))


def details_from_name(name: str, passage_title: str) -> Details:
    """What is known of a document that was stored with no details, as in format 1."""
    row = _ROW_OF_FILE.match(name)
    return _file_details(row[1] if row else name) | {"title": passage_title.partition(" > ")[0]}


@lru_cache(maxsize=16)
def _file_details(file: str) -> Details:
    from ..ingest.readers.formats import kind_of
    from ..language.dates import date_in_name

    date = date_in_name(file)
    return {"file": file, "kind": kind_of(file), "date": date, "date_source": date and "name"}


def write_catalog(names: list[str], details: list[Details], folder: Path) -> None:
    save_arrays(folder / FILE, _arrays(names, details))


def _arrays(names: list[str], details: list[Details]) -> dict[str, Any]:
    keys: dict[str, int] = {}
    entries = [
        [
            (keys.setdefault(key, len(keys)), item, isinstance(value, list))
            for key, value in each.get("fields", {}).items()
            for item in (value if isinstance(value, list) else [value])
        ]
        for each in details
    ]
    return {name: strings(each.get(name) or "" for each in details) for name in _TEXTS} | {
        "name": strings(names),
        "keys": strings(keys),
        "field_keys": np.array([entry[0] for own in entries for entry in own], np.int32),
        "field_values": Ragged.of_rows([[entry[1] for entry in own] for own in entries], str),
        "field_is_list": np.array([entry[2] for own in entries for entry in own], bool),
    }
