"""Excel workbooks, with each value written as its cell shows it."""

import re
from contextlib import closing
from datetime import datetime, time
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string

from .contents import Body, Contents, Excerpt
from .office import open_package
from .rows import name_columns_or_labels, table_excerpts
from .text import normalize

_CURRENCIES = "€£¥₹₩$"
# Not before an exponent or a comma, which scale the figure.
_DECIMALS = re.compile(r"[0#]\.([0#]+)(?![0#,Ee])")
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})([1-9]\d{0,6}):\1(\d{1,7})"')


def read_workbook(data: bytes) -> Contents:
    excerpts: list[Excerpt] = []
    with closing(openpyxl.load_workbook(open_package(data), read_only=True, data_only=True)) as workbook:
        for sheet in workbook.worksheets:
            # The size that a sheet declares is often wrong, by a million empty rows or by all but one cell.
            sheet.reset_dimensions()
            grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
            _repeat_merged(sheet, grid)
            notes, rows = name_columns_or_labels(grid)
            excerpts += table_excerpts([*notes, *rows], f"sheet {sheet.title}, row", (sheet.title,))
    return Contents([Body(excerpts)])


def _repeat_merged(sheet: Any, grid: list[list[str]]) -> None:
    """Put a cell that spans rows into each, so that a row can be quoted alone."""
    # openpyxl tells of merged cells only when it holds the whole workbook in memory.
    with sheet._get_source() as source:
        merged = _MERGED_DOWN.findall(source.read())
    reached: dict[int, int] = {}
    for column, first, last in sorted(
        (column_index_from_string(letters.decode()) - 1, int(first), int(last))
        for letters, first, last in merged
    ):
        if reached.get(column, 0) < first <= len(grid) and column < len(grid[first - 1]):
            reached[column] = last
            for cells in filter(any, grid[first:last]):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = grid[first - 1][column]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return normalize(str(value))
    # In a format, "[$" only opens a currency or a locale; the dollar itself is "[$$".
    style = (cell.number_format or "").replace("[$", "")
    if "%" in style:
        return f"{_rounded(value * 100, style):.12g}%"
    if isinstance(value, int) and set(style) == {"0"}:
        return str(value).zfill(len(style))
    currency = next((sign for sign in _CURRENCIES if sign in style), "")
    return f"{currency}{value}" if isinstance(value, int) else f"{currency}{_rounded(value, style):.15g}"


def _rounded(value: float, style: str) -> float:
    """To the decimals that the format shows, so that a formula's €33.33 is not €33.3333333333333."""
    decimals = _DECIMALS.search(style)
    if decimals is None:
        return value
    # Excel rounds the figure as typed, and a half upwards.
    unit = Decimal(1).scaleb(-len(decimals[1]))
    return float(Decimal(f"{value:.15g}").quantize(unit, ROUND_HALF_UP, Context(prec=MAX_PREC)))
