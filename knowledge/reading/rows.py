"""Rows of named values, from a table or from JSON."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from .contents import Body, Excerpt
from .passages import size, split_prose
from .text import one_line

# Whoever made the rows chose their bounds, so a row of up to some 800 words stays one passage.
_LARGEST_ROW = 5000
_ROWS_SEARCHED_FOR_HEADER = 20


class Row(NamedTuple):
    """`number` is where the user finds it: its line, or its row as a spreadsheet shows it."""

    number: int
    fields: list[tuple[str, str]]

    def get(self, name: str) -> str | None:
        return next((value for key, value in self.fields if key.lower() == name), None)

    def __str__(self) -> str:
        pairs = ((key, one_line(value)) for key, value in self.fields)
        return "; ".join(f"{key}: {value}" if key else value for key, value in pairs if value)


def name_columns(grid: Iterable[Sequence[str]]) -> tuple[list[Row], list[Row]]:
    """The notes above a table's header, and the rows below it with their column names."""
    filled = [(number, cells) for number, cells in enumerate(grid, 1) if any(map(str.strip, cells))]
    widths = [sum(1 for cell in cells if cell.strip()) for _, cells in filled[:_ROWS_SEARCHED_FOR_HEADER]]
    widest = max(widths, default=0)
    top = next((at for at, width in enumerate(widths) if width * 2 > widest), 0)
    if len(filled) - top < 2 or _holds_figures(filled[top][1]):
        return [_row(number, [], cells) for number, cells in filled], []
    names = [one_line(cell) for cell in filled[top][1]]
    notes = [_row(number, [], cells) for number, cells in filled[:top]]
    return notes, [_row(number, names, cells) for number, cells in filled[top + 1 :]]


def _holds_figures(cells: Sequence[str]) -> bool:
    """Whether a row is data with no header above it. Years alone make a fine header."""
    figures = [cell for cell in map(str.strip, cells) if cell.replace(".", "", 1).isdecimal()]
    return any(len(figure) != 4 for figure in figures) and len(figures) * 2 >= len(cells)


def _row(number: int, names: list[str], cells: Sequence[str]) -> Row:
    return Row(number, [(names[at] if at < len(names) else "", cell) for at, cell in enumerate(cells)])


def table_excerpts(rows: Sequence[Row], unit: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Passages of whole rows, each located like "rows 2-9"."""
    lines = [(row.number, line) for row in rows if (line := str(row))]
    text = "\n\n".join(line for _, line in lines)
    ends = list(accumulate(len(line) + 2 for _, line in lines))
    excerpts = []
    for start, end in split_prose(text):
        first, last = (lines[bisect_right(ends, at)][0] for at in (start, end))
        location = f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"
        excerpts.append(Excerpt(headings, location, text[start:end]))
    return excerpts


def row_bodies(rows: Sequence[Row], unit: str, notes: Sequence[Row] = ()) -> list[Body]:
    """A document for each row with a `text` field, and one for all other rows together."""
    bodies = []
    others = []
    taken: Counter[str] = Counter()
    for position, row in enumerate(rows, 1):
        if row.get("text") is None:
            others.append(row)
            continue
        key = wanted = one_line(row.get("id") or "") or str(position)
        while key in taken:
            taken[wanted] += 1
            key = f"{wanted}~{taken[wanted]}"
        taken[key] = 1
        bodies.append(_row_body(row, key, f"{unit} {row.number}"))
    return [Body(table_excerpts([*notes, *others], unit)), *bodies]


def _row_body(row: Row, key: str, location: str) -> Body:
    title = one_line(row.get("title") or "")
    rest = Row(row.number, [pair for pair in row.fields if pair[0].lower() not in ("id", "title", "text")])
    text = f"{(row.get('text') or '').strip()}\n\n{rest}".strip() or title
    spans = [(0, len(text))] if size(text) <= _LARGEST_ROW else split_prose(text)
    return Body([Excerpt((), location, text[start:end]) for start, end in spans], title, key)
