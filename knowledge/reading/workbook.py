"""Excel workbooks, with each value written as its cell shows it."""

from contextlib import closing
from datetime import datetime, time
from typing import Any

import openpyxl

from .contents import Body, Contents, Excerpt
from .office import open_package
from .rows import name_columns, table_excerpts
from .text import normalize

_CURRENCIES = "€£¥₹₩$"


def read_workbook(data: bytes) -> Contents:
    excerpts: list[Excerpt] = []
    with closing(openpyxl.load_workbook(open_package(data), read_only=True, data_only=True)) as workbook:
        for sheet in workbook.worksheets:
            # The size that a sheet declares is often wrong, by a million empty rows or by all but one cell.
            sheet.reset_dimensions()
            notes, rows = name_columns([_shown(cell) for cell in row] for row in sheet.iter_rows())
            excerpts += table_excerpts([*notes, *rows], f"sheet {sheet.title}, row", (sheet.title,))
    return Contents([Body(excerpts)])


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
        return f"{value * 100:.12g}%"
    if isinstance(value, int) and set(style) == {"0"}:
        return str(value).zfill(len(style))
    currency = next((sign for sign in _CURRENCIES if sign in style), "")
    return f"{currency}{value}" if isinstance(value, int) else f"{currency}{value:.15g}"
