"""Rows in an answer as valid Markdown tables, so that a page, a terminal and an export show the same."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from .markers import blank_code

_BAR = re.compile(r"(?<!\\)\|")
_ROW = re.compile(r"([ \t]*)(\|.*\|)((?:[ \t]*\[\d{1,9}\])*)[ \t\r]*")
_RULE_CELL = re.compile(r":?-+:?")


def cells_of(row: str) -> list[str]:
    cells = [cell.strip() for cell in _BAR.split(row.strip().removeprefix("|"))]
    return cells if cells[-1] else cells[:-1]


def row_of(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def valid_tables(text: str) -> str:
    """Each run of rows as tables with equal rows, and with any markers inside their last cells.

    A row stays under a header only if it has a cell for each name. Other rows get an empty header.
    """
    lines = zip(text.split("\n"), blank_code(text).split("\n"), strict=True)
    written: list[str] = []
    for is_table, run in groupby(lines, lambda pair: bool(_ROW.fullmatch(pair[1]))):
        own = [line for line, _ in run]
        rows = [row for row in map(_ROW.fullmatch, own) if row]
        is_table = is_table and len(rows) == len(own)
        for block in _tables(rows) if is_table else [own]:
            is_glued = bool(written and written[-1].strip() and block[0].strip())
            written += [""] * is_glued + block
    return "\n".join(written)


def _tables(rows: list[re.Match[str]]) -> Iterator[list[str]]:
    indent = rows[0][1]
    header: list[str] = []
    names = cells_of(rows[0][2])
    if len(rows) > 1 and _is_rule(rows[1]):
        rule = rows[1][2] if len(cells_of(rows[1][2])) == len(names) else _rule(len(names))
        header, rows = [_with_markers(rows[0]), rule], rows[2:]
    rows = [row for row in rows if not _is_rule(row)]
    if header and not (rows and len(cells_of(rows[0][2])) == len(names)):
        yield [indent + line for line in header]
    for width, alike in groupby(rows, lambda row: len(cells_of(row[2]))):
        head = header if header and width == len(names) else [row_of([""] * width), _rule(width)]
        yield [indent + line for line in [*head, *map(_with_markers, alike)]]


def _is_rule(row: re.Match[str]) -> bool:
    return all(map(_RULE_CELL.fullmatch, cells_of(row[2]))) and "--" in row[2]


def _rule(width: int) -> str:
    return "|---" * width + "|"


def _with_markers(row: re.Match[str]) -> str:
    return f"{row[2][:-1].rstrip()} {row[3].strip()} |" if row[3] else row[2]
