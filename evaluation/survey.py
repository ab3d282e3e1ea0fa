"""A survey's table, scored against a table of right values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..errors import InputError
from ..ingest.readers.contents import UnreadableError
from ..language.dates import dates_in
from ..table import Cell, Column, Table, Value
from .intervals import Estimate, share
from .metrics import answer_scores
from .names import SURVEY
from .questions import as_list, field_name, read_records

Verdict = Literal["right", "wrong", "missed", "invented", "unknown"]
RightValues = dict[str, dict[str, Value]]

ALL = "all columns"
_UNLABELLED = "?"
_YES_OR_NO = {"yes": True, "true": True, "y": True, "1": True} | dict.fromkeys(
    ("no", "false", "n", "0"), False
)
_NUMBER = re.compile(r"(-?)[^\w\s.,(-]?\s*(-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)\s*[%€]?")
_FORMS = {"boolean": "yes or no", "number": "a number such as 1200.5", "date": "YYYY-MM-DD, YYYY-MM or YYYY"}


class Mark(NamedTuple):
    document: str
    column: str
    expected: Value
    cell: Cell
    verdict: Verdict


def read_right_values(path: Path, columns: Sequence[Column]) -> RightValues:
    """By document and column. None, or no for a yes-or-no column, where the document states nothing."""
    named = {field_name(column.name): column for column in columns}
    right: RightValues = {}
    for place, fields in read_records(path, ("document",)):
        given = {field_name(name): value for name, value in fields.items()}
        if not (document := str(given.get("document") or "").strip()):
            raise InputError(f"{path}: {place} names no document. Give it in a field named document.")
        for name, column in named.items():
            if name in given and str(given[name]).strip() != _UNLABELLED:
                try:
                    right.setdefault(document, {})[column.name] = _typed(given[name], column)
                except UnreadableError as error:
                    raise InputError(f"{path}: {place}, {column.name}: {error}") from None
    labelled = {name for values in right.values() for name in values}
    if lacking := [column.name for column in columns if column.name not in labelled]:
        raise InputError(f"{path} has no right values for {', '.join(lacking)}. Add a column of that name.")
    return right


def _typed(value: Any, column: Column) -> Value:
    if not (text := "" if value is None or value == [] else str(value).strip()):
        return False if column.type == "boolean" else None
    match column.type:
        case "list":
            items = as_list(value)
            return [
                str(item) for item in (text.split(";") if items == [value] else items) if str(item).strip()
            ]
        case "text":
            return [str(each) for each in as_list(value)]
        case "choice" if text.casefold() in map(str.casefold, column.choices):
            return text
        case "boolean" if text.lower() in _YES_OR_NO:
            return _YES_OR_NO[text.lower()]
        case "number" if number := _NUMBER.fullmatch(text):
            return float(number[2].replace(",", "")) * (-1 if number[1] else 1)
        # 03/04/2031 gives only its year, since it may be March or April.
        case "date" if len(dates := dates_in(text)) == 1 and (len(dates[0].period) > 4 or len(text) == 4):
            return dates[0].period
    form = _FORMS.get(column.type) or f"one of {', '.join(column.choices)}"
    raise UnreadableError(f"{text[:80]!r} is not a clear {column.type}. Write {form}, or ? to leave it out.")


@dataclass
class Scorecard:
    marks: list[Mark]

    @classmethod
    def of(cls, table: Table, right: RightValues) -> "Scorecard":
        """A document that has no row counts as not read."""
        rows = {row.document: row.cells for row in table.rows}
        return cls([mark for name in right for mark in _marks(name, rows.get(name, {}), right[name], table)])

    @property
    def groups(self) -> dict[str, list[Mark]]:
        groups: dict[str, list[Mark]] = {}
        for mark in self.marks:
            groups.setdefault(mark.column, []).append(mark)
        return groups | {ALL: self.marks}

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: {
                **{metric: each.value for metric, each in estimates(marks).items()},
                "intervals": {metric: [each.low, each.high] for metric, each in estimates(marks).items()},
                "cells": Counter(mark.verdict for mark in marks),
            }
            for name, marks in self.groups.items()
        }
        cells = [mark._asdict() | {"cell": mark.cell.model_dump(mode="json")} for mark in self.marks]
        return {"survey": figures.pop(ALL), "columns": figures, "cells": cells}


def estimates(marks: Sequence[Mark]) -> dict[str, Estimate]:
    given = [mark for mark in marks if mark.cell.is_known and _states(mark.cell.value)]
    among = marks, given, [mark for mark in marks if _states(mark.expected)]
    return {
        metric: share([float(mark.verdict == "right") for mark in some])
        for metric, some in zip(SURVEY, among, strict=True)
        if some
    }


def _marks(document: str, cells: Mapping[str, Cell], right: dict[str, Value], table: Table) -> Iterator[Mark]:
    for column in table.columns:
        if column.name in right:
            cell, expected = cells.get(column.name, Cell()), right[column.name]
            yield Mark(document, column.name, expected, cell, _verdict(cell, expected, column))


def _verdict(cell: Cell, expected: Value, column: Column) -> Verdict:
    if not cell.is_known:
        return "unknown"
    if not _states(expected):
        return "invented" if _states(cell.value) else "right"
    if not _states(cell.value):
        return "missed"
    return "right" if _agree(cell.value, expected, column) else "wrong"


def _states(value: Value) -> bool:
    return value is not False and value not in (None, "", [])


def _agree(value: Any, expected: Any, column: Column) -> bool:
    match column.type:
        case "text":
            return _holds(value, expected)
        case "list":
            has_all = all(any(_holds(item, [wanted]) for item in value) for wanted in expected)
            return has_all and all(_holds(item, expected) for item in value)
        case "number":
            return isclose(value, expected)
        case "date":
            return bool(value.startswith(expected))
    return str(value).casefold() == str(expected).casefold()


def _holds(text: str, references: Sequence[str]) -> bool:
    return bool(answer_scores(text, references)["contains"])
