"""Columns from a file, and a table as CSV or Excel."""

import csv
import datetime
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..state import WorkflowResult
from ..table import Cell, Column, Table
from .values import shown

SUFFIXES = (".csv", ".xlsx")

_LARGEST_FILE = 10**6
_CELL_CHARS = 32_767  # Excel's limit.
# Where the comma is the decimal sign, Excel splits a CSV file's lines at semicolons, in quotes or not.
_FORMULA = re.compile(r"^(?=\s*[=+\-@＝＋－＠]|[\t\r])|(?<=[;\n])(?=\"*[=+\-@＝＋－＠])")
_FIRST_DAY = "1900-01-01"  # Excel has no earlier date.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_columns(path: Path) -> list[Any]:
    """JSON Lines, or a JSON list. Keys that a column does not have are ignored."""
    with path.open("rb") as file:
        data = file.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise InputError(f"{path} is over 1 MB. Give a file of columns, one on each line.")
    columns: list[Any] = []
    try:
        text, decoder, at = data.decode(json.detect_encoding(data)).strip(), json.JSONDecoder(), 0
        while at < len(text):
            value, end = decoder.raw_decode(text, at)
            columns += value if isinstance(value, list) else [value]
            at = len(text) - len(text[end:].lstrip())
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{path} is not JSON: {error}. Write each line like {{"name": "paid", "question": "When?"}}.'
        ) from None
    if not columns:
        raise InputError(f"{path} has no columns. Write one on each line.")
    return columns


def check_destination(path: Path) -> None:
    """Before any work is paid for."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"A table is saved as {' or '.join(SUFFIXES)}. Give {path.name} one of those suffixes."
        )
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists and is yours.")


def table_file(result: WorkflowResult, suffix: str) -> bytes:
    """Each value is followed by its status, quotes, places and remark. No text can run as a formula."""
    if result.table is None:
        raise InputError("This run made no table. Ask with the workflow survey.")
    lines = list(_lines(result.table))
    return _workbook(lines) if suffix.lower() == ".xlsx" else _csv(lines)


def _lines(table: Table) -> Iterator[list[Any]]:
    with_units = {name for row in table.rows for name, cell in row.cells.items() if cell.unit}
    is_judged = any(row.matches is not None for row in table.rows)
    header = ["document", *["matches"] * is_judged]
    for column in table.columns:
        beside = [*["unit"] * (column.name in with_units), "status", "quote", "place", "remark"]
        header += [column.name, *(f"{column.name} ({each})" for each in beside)]
    yield [*header, "error"]
    for row in table.rows:
        line: list[Any] = [row.document, *[shown(row.matches)] * is_judged]
        for column in table.columns:
            cell = row.cells[column.name]
            line += [_value(cell, column), *[cell.unit] * (column.name in with_units), cell.status]
            quotes = "\n".join(" ".join(each.quote.split()) for each in cell.citations)
            line += [quotes, "\n".join(each.location for each in cell.citations), cell.remark]
        yield [*line, row.error or ""]


def _value(cell: Cell, column: Column) -> Any:
    """An unverified value is marked, so that a spreadsheet's own filters and sums leave it out too."""
    value = cell.value
    if cell.status == "unverified" and value is not None:
        return f"unverified: {shown(value)}"
    if column.type == "date" and isinstance(value, str) and len(value) == len("YYYY-MM-DD"):
        return datetime.date.fromisoformat(value) if value >= _FIRST_DAY else value
    return value if type(value) in (int, float) else shown(value)


def _csv(lines: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_FORMULA.sub("'", each) if isinstance(each, str) else each for each in line] for line in lines
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Excel needs the mark to read UTF-8.


def _workbook(lines: list[list[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Survey")
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(lines[0]))}{len(lines)}"
    for number in range(1, len(lines[0]) + 1):
        sheet.column_dimensions[get_column_letter(number)].width = 40 if number == 1 else 22

    def stored(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("", value)[:_CELL_CHARS])
        cell.data_type = "s"  # Or text that begins with = would be stored as a formula.
        return cell if value else None

    for line in lines:
        sheet.append(list(map(stored, line)))
    book.save(data := io.BytesIO())
    return data.getvalue()
