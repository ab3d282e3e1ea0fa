"""A table's rows as lines of text, and the lines that every passage of it repeats. No column is named."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from .pdf_cells import FIGURE, Cell, Line, merged

_MOST_HEADER_LINES = 6
_YEAR = re.compile(r"\W{0,2}(19|20)\d\d([-–/](19|20)?\d\d)?\W{0,2}(\^.*)?")
_SIGN = re.compile(r"\(?[$€£¥₹]\(?")
_CLOSING = re.compile(r"[%)]{1,3}")
_LEADERS = re.compile(r"(?: ?[.·…_]){4,} ?")


@dataclass(slots=True)
class Table:
    """`caption` is the text above the table, and `header` its lines above the first one of data."""

    caption: list[str]
    lines: list[Line]
    header: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)

    @property
    def has_figures(self) -> bool:
        return any(map(has_data, self.lines))


def tidied(line: Line) -> Line:
    """The line without leader dots, and with currency and percent signs in their figures' cells."""
    cells: Line = []
    for cell in line:
        cell.text = _LEADERS.sub(" ", cell.text).strip()
        if not cell.text:
            continue
        last = cells[-1] if cells else None
        if last and cell.text[0] != "$" and last.text.endswith(" $"):
            last.text, cell.text = last.text[:-2], f"${cell.text}"
        if last and (_SIGN.fullmatch(last.text) or _CLOSING.fullmatch(cell.text)) and _joins(last, cell):
            cells[-1] = merged([last, cell], last.text + cell.text)
        else:
            cells.append(cell)
    return cells


def _joins(a: Cell, b: Cell) -> bool:
    """A sign may also be a column's name."""
    return not any(map(str.isalpha, (a.text + b.text)[:4])) and not (a.text + b.text).startswith("$%")


def has_data(line: Line) -> bool:
    """Whether a figure other than a year fills one of the cells."""
    return len(line) > 1 and any(FIGURE.fullmatch(c.text) and not _YEAR.fullmatch(c.text) for c in line)


def is_year_line(line: Line) -> bool:
    """Whether two or more cells end in a year and none is another figure, as when a new table begins."""
    return not has_data(line) and sum(bool(_YEAR.fullmatch(c.text.split()[-1])) for c in line[1:]) >= 2


def write_rows(table: Table) -> None:
    lines = table.lines
    first = next((at for at, line in enumerate(lines) if has_data(line)), len(lines))
    if first > _MOST_HEADER_LINES or first == len(lines):
        first = 1
    # A label alone on a line under the header belongs to the next rows only.
    while first and len(lines[first - 1]) == 1 and lines[first - 1][0].left < _second_column(lines):
        first -= 1
    columns = _columns([line for line in lines[first:] if len(line) > 1])
    texts = [_row(line, columns) for line in lines]
    table.header, table.rows = texts[:first], texts[first:]


def _second_column(lines: list[Line]) -> float:
    return min(line[0].right for line in lines if len(line) > 1)


def _columns(rows: list[Line]) -> list[list[float]]:
    """The stretches of the page's width that cells cover."""
    columns: list[list[float]] = []
    for left, right in sorted((cell.left, cell.right) for row in rows for cell in row):
        if columns and left < columns[-1][1]:
            columns[-1][1] = max(columns[-1][1], right)
        else:
            columns.append([left, right])
    # Unless some row fills them all, two stretches may be one column whose cells are not aligned alike.
    return columns if rows and len(columns) <= 2 * max(map(len, rows)) else []


def _row(line: Line, columns: list[list[float]]) -> str:
    """The cells between bars. Empty cells are shown if each of the others stands in a column of its own."""
    texts = [cell.text.replace("|", "\\|") for cell in line]
    if len(line) == 2 and texts[0].endswith(":"):
        return f"| {texts[0]} {texts[1]} |"
    if 1 < len(line) < len(columns) and line[0].left < line[1].left:
        lefts = [left for left, _ in columns]
        places = [bisect_right(lefts, cell.right - 0.01) - 1 for cell in line]
        alone = all(
            at >= 0 and cell.left < columns[at][1] and (at == 0 or cell.left >= columns[at - 1][1])
            for at, cell in zip(places, line, strict=True)
        )
        if alone and len(set(places)) == len(line):
            by_place = dict(zip(places, texts, strict=True))
            texts = [by_place.get(at, "") for at in range(len(columns))]
    return "|" + "|".join(f" {text} " if text else " " for text in texts) + "|"
