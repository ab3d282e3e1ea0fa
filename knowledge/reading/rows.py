"""Rows of named values, from a table or from JSON."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, repeat
from statistics import median_high
from typing import NamedTuple

from .contents import Body, Excerpt
from .passages import size, split_prose
from .text import label, one_line

# Whoever made the rows chose their bounds, so a row of up to some 800 words stays one passage.
_LARGEST_ROW = 5000
_ROWS_SEARCHED_FOR_HEADER = 20
_PLACEHOLDER_LETTERS = 7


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
    top = _header_position([cells for _, cells in filled[:_ROWS_SEARCHED_FOR_HEADER]])
    if len(filled) - top < 2 or 2 * len(_figures(filled[top][1])) >= len(_filled(filled[top][1])):
        # A lone row, or a first row of figures, is data with no header.
        return [_row(number, [], cells) for number, cells in filled], []
    names = [label(cell) for cell in filled[top][1]]
    if top and _groups_columns(filled[top - 1][1], names):
        names = _with_groups(filled[top - 1][1], names)
    notes = [_row(number, [], cells) for number, cells in filled[:top]]
    return notes, [_row(number, names, cells) for number, cells in filled[top + 1 :]]


def name_columns_or_labels(grid: Sequence[Sequence[str]]) -> tuple[list[Row], list[Row]]:
    """The same for a sheet or a page, where two columns may be a form: labels, each with its value."""
    filled = [(number, kept) for number, cells in enumerate(grid, 1) if (kept := [*filter(str.strip, cells)])]
    if any(len(cells) > 2 for _, cells in filled) or not _is_form([c for _, c in filled if len(c) == 2]):
        return name_columns(grid)
    return [
        Row(number, [(label(cells[0]).rstrip(" :") if cells[1:] else "", cells[-1])])
        for number, cells in filled
    ], []


def _is_form(pairs: list[list[str]]) -> bool:
    """A column holds one kind of value, but a form's values are words here and figures there."""
    labels = {name.strip() for name, _ in pairs}
    if len(labels) < max(len(pairs), 2):
        return False
    values = [value for _, value in pairs[1:]]
    figures = [value for value in values if sum(map(str.isdigit, value)) > sum(map(str.isalpha, value))]
    # Not "n/a" or "TBD", nor one word that stands for a missing figure again and again.
    words = {value for value in values if sum(map(str.isalpha, value)) > _PLACEHOLDER_LETTERS}
    is_mixed = min(len(figures), len(words)) > len(values) / 4
    return is_mixed or all(name.endswith(":") for name in labels)


def _filled(cells: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(cells) if cell.strip()]


def _header_position(rows: list[Sequence[str]]) -> int:
    """The first row that spans the table. Titles and dates above it fill a cell or two on the left."""
    columns = [_filled(cells) for cells in rows]
    for position, filled in enumerate(columns):
        widest = max(map(len, columns))
        spans_table = len(filled) >= widest - 1 and filled[-1] >= median_high(row[-1] for row in columns)
        if spans_table or len(filled) > max(2, widest / 2):
            is_upper_half = position + 1 < len(rows) and _groups_columns(rows[position], rows[position + 1])
            return position + is_upper_half
    return 0


def _groups_columns(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether two rows are one header, with merged cells such as "2024" above "Q1" and "Q2"."""
    groups = _filled(upper)
    has_gaps = groups[-1] - groups[0] >= len(groups)
    return has_gaps and len(_filled(lower)) > len(groups) and not _figures(lower)


def _with_groups(upper: Sequence[str], names: list[str]) -> list[str]:
    """Only a name that would be missing or ambiguous gets its group's in front."""
    cells = [*upper, *[""] * len(names)]
    groups: Iterable[str] = accumulate(cells, lambda left, cell: cell.strip() or left)
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else label(f"{group} {name}")
        for name, group in zip(names, groups, strict=False)
    ]


def _figures(cells: Sequence[str]) -> list[str]:
    """The cells that are numbers, but for years, which make fine column names."""
    numbers = (cell for cell in map(str.strip, cells) if cell.replace(".", "", 1).isdecimal())
    return [number for number in numbers if not (len(number) == 4 and number.startswith(("19", "20")))]


def _row(number: int, names: list[str], cells: Sequence[str]) -> Row:
    pairs = zip(chain(names, repeat("")), cells, strict=False)
    return Row(number, [(name, cell) for name, cell in pairs if name or cell])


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
        key = wanted = label(row.get("id") or "") or str(position)
        while key in taken:
            taken[wanted] += 1
            key = f"{wanted}~{taken[wanted]}"
        taken[key] = 1
        bodies.append(_row_body(row, key, f"{unit} {row.number}"))
    return [Body(table_excerpts([*notes, *others], unit)), *bodies]


def _row_body(row: Row, key: str, location: str) -> Body:
    title = label(row.get("title") or "")
    rest = Row(row.number, [pair for pair in row.fields if pair[0].lower() not in ("id", "title", "text")])
    text = f"{(row.get('text') or '').strip()}\n\n{rest}".strip() or title
    spans = [(0, len(text))] if size(text) <= _LARGEST_ROW else split_prose(text)
    return Body([Excerpt((), location, text[start:end]) for start, end in spans], title, key)
