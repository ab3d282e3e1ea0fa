"""A table's rows as lines of text, and the lines that every passage of it repeats. No column is named."""

import re
from dataclasses import dataclass, field

from .cells import FIGURE, Cell, Line, merged

_MOST_HEADER_LINES = 6
_YEAR = re.compile(r"\W{0,2}(19|20)\d\d([-–/](19|20)?\d\d)?\W{0,2}(\^.*)?")
_NOTHING = re.compile(r"[$€£]? ?[-–—]%?")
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
    columns: list[Cell] = field(default_factory=list)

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
    """Whether a figure other than a year fills one of the cells, or a dash that stands for nothing."""
    return len(line) > 1 and any(
        _NOTHING.fullmatch(cell.text) or (FIGURE.fullmatch(cell.text) and not _YEAR.fullmatch(cell.text))
        for cell in line
    )


def is_header(line: Line, above: Line) -> bool:
    """Whether a line with no figures, under a row, begins a new table: it names years, or stands apart."""
    years = sum(bool(_YEAR.fullmatch(cell.text.split()[-1])) for cell in line[1:])
    if years and (years > 1 or line[0].left > above[0].right):
        return has_data(above) and years != sum(bool(_YEAR.fullmatch(c.text.split()[-1])) for c in above[1:])
    is_apart = line[0].y - line[0].depth - above[0].y > 2.5 * line[0].size
    return has_data(above) and (is_apart or (all(c.bold for c in line) and not any(c.bold for c in above)))


def same_columns(a: Table, b: Table) -> bool:
    """Whether the tables have as many columns, in the same places."""
    first, second = (table.columns or max(table.lines, key=len) for table in (a, b))
    return len(first) == len(second) and sum(map(Cell.overlaps, first, second)) >= 0.75 * len(first)


def write_rows(table: Table) -> None:
    lines = table.lines
    first = next((at for at, line in enumerate(lines) if has_data(line)), len(lines))
    if first > _MOST_HEADER_LINES or first == len(lines):
        first = 1
    # A label alone on a line under the header belongs to the next rows only.
    labels_end = min(line[0].right for line in lines if len(line) > 1)
    while first and len(lines[first - 1]) == 1 and lines[first - 1][0].left < labels_end:
        first -= 1
    columns = _columns(
        [line for line in lines[first:] if len(line) > 1], max(lines[:first] or lines, key=len)
    )
    table.columns = columns
    named = columns or max(lines[first:] or lines, key=len)
    table.header = [_row(_names(line, named, at < first)) for at, line in enumerate(lines[:first], 1)]
    table.rows = [_row(_placed(line, columns) or _cornered(line, columns)) for line in lines[first:]]


def _names(line: Line, columns: list[Cell], may_span: bool) -> list[str]:
    """A name for each column, or all in one cell if it is not plain which columns they name."""
    if len(line) in (1, len(columns)):
        return [cell.text for cell in line]
    names = [""] * len(columns)
    under = [[at for at, column in enumerate(columns) if cell.overlaps(column)] for cell in line]
    for cell, places in zip(line, under, strict=True):
        for at in places:
            names[at] = cell.text
    is_plain = all(under) and sum(map(len, under)) == sum(map(bool, names))
    # A name that spans columns may span further ones, which it does not reach.
    if is_plain and (all(len(places) == 1 for places in under) or (may_span and all(names[1:]))):
        return names
    cornered = _cornered(line, columns)
    return cornered if len(cornered) == len(columns) else ["; ".join(cell.text for cell in line)]


def _columns(rows: list[Line], header: Line) -> list[Cell]:
    """The stretches of the page's width that the rows cover, if there are as many as a line has cells."""
    most = max(map(len, rows), default=0)
    # A column may be empty in every row, so that only its heading shows it.
    unfilled = [name for name in header if not any(name.overlaps(cell) for row in rows for cell in row)]
    samples = [(rows, (most, max(most, len(header)))), ([row for row in rows if len(row) == most], (most,))]
    if unfilled and 0 < most < len(header):
        samples.insert(0, ([*rows, header], (len(header),)))
    for sample, counts in samples:
        columns: list[Cell] = []
        for cell in sorted((cell for row in sample for cell in row), key=lambda cell: cell.left):
            if columns and cell.left < columns[-1].right:
                columns[-1].right = max(columns[-1].right, cell.right)
            else:
                columns.append(Cell("", cell.left, cell.right, 0, cell.size))
        if len(columns) in counts:
            return columns[::-1] if rows and rows[0][0].left > rows[0][1].left else columns
    return []


def _placed(line: Line, columns: list[Cell]) -> list[str] | None:
    """The row with its empty cells, if each of the others stands in a column of its own."""
    if not 1 < len(line) < len(columns):
        return None
    texts = [""] * len(columns)
    for cell in line:
        places = [at for at, column in enumerate(columns) if cell.overlaps(column)]
        if len(places) != 1 or texts[places[0]]:
            return None
        texts[places[0]] = cell.text
    return texts


def _cornered(line: Line, columns: list[Cell]) -> list[str]:
    """The cells, after an empty one if none stands in the column of the rows' labels."""
    texts = [cell.text for cell in line]
    if len(line) >= len(columns) or line[0].overlaps(columns[0]):
        return texts
    is_past = (line[0].left > columns[0].left) == (columns[1].left > columns[0].left)
    return ["", *texts] if is_past else texts


def _row(texts: list[str]) -> str:
    if len(texts) == 2 and texts[0].endswith(":"):
        texts = [" ".join(texts)]
    return "|" + "|".join(" {} ".format(text.replace("|", "\\|")) if text else " " for text in texts) + "|"
