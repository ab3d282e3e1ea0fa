"""Tables as text. A column is named only under a marked header; otherwise each row stays whole on a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

from ...language.dates import MONTHS
from .contents import Excerpt
from .decoding import label, one_line
from .passages import Part, located, size

_LONGEST_CAPTION = 250
_LARGEST_HEAD = 900
_MOST_HEAD_ROWS = 5
_ROWS_SAMPLED = 30
_MOST_BESIDE = 20
# Names are repeated in each row, and a survey's are whole questions above answers of one digit.
_MOST_GROWTH = 6
_ALWAYS_NAMED_BYTES = 100_000
_FIGURE = re.compile(r"(?:[A-Z]{3} |[A-Z]{1,2}(?=\$))?[^\w]{0,4}\d[\d.,'’:  ]*[^\w]{0,3}[^\W\d]{0,3}\W?")
_NO_FIGURE = frozenset({"-", "–", "—", "n/a", "n.a.", "#n/a", "tbd", "unknown", "null", "(not calculated)"})
_WORD = re.compile(r"[^\W\d]{2}|[^\W\d]\W?\d")
_YEAR = re.compile(r"(?:19|20)\d\d(?:\D.{0,3})?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.{0,16}")


class Row(NamedTuple):
    """`number` is where the user finds it. A cell is None where the one to its left spans it.

    A row is `marked` if the file sets it off as a header. `values` has a sheet's cells before formatting.
    `repeats` are the columns whose cell is merged with the one above, and has a copy of its text.
    """

    number: int
    cells: Sequence[str | None]
    marked: bool = False
    values: Sequence[object] = ()
    repeats: Sequence[int] = ()

    @property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell and not cell.isspace()]

    @property
    def has_figures(self) -> bool:
        """A dash or "n/a" stands for one."""
        return any(is_figure(cell) or (cell or "").strip().lower() in _NO_FIGURE for cell in self.cells)

    def cell(self, at: int) -> str:
        return one_line(self.cells[at] or "") if at < len(self.cells) else ""


def is_figure(cell: str | None) -> bool:
    """Years and dates are not, as they head columns as often as they fill them."""
    cell = (cell or "").strip()
    return len(cell) < 40 and bool(_FIGURE.fullmatch(cell)) and not (_YEAR.fullmatch(cell) or _is_date(cell))


def _is_date(cell: str) -> bool:
    if cell.strip("0123456789 .-").lower() in MONTHS:
        return True
    return _DATE.fullmatch(cell) is not None and not re.fullmatch(r"\d{1,3}(?:\.\d{3})+.*", cell)


class Grid(NamedTuple):
    """One table with the lines above it. The `header` rows after those lines name its columns."""

    rows: list[Row]
    header: int = 0

    @property
    def top(self) -> int:
        """Where the first row of several cells is."""
        return next((at for at, row in enumerate(self.rows) if len(row.filled) > 1), len(self.rows))

    @property
    def start(self) -> int:
        """Where the first row that spans the table is. Titles above it fill a cell or two on the left."""
        rows = [row.filled for row in self.rows[:_ROWS_SAMPLED]]
        widest, right = max(map(len, rows), default=0), median_high([row[-1] for row in rows] or [0])
        spans = (
            len(row) > max(2, widest / 2) or (len(row) > widest / 2 and row[-1] >= right) for row in rows
        )
        return next((at for at, does in enumerate(spans) if does and (widest < 2 or len(rows[at]) > 1)), 0)

    @property
    def columns(self) -> list[int]:
        return sorted({at for row in self.rows[self.top :] for at in row.filled})

    @property
    def head(self) -> int:
        """How many rows stand above the figures: the caption, unit, year and heading lines."""
        top = self.top
        if top == len(self.rows):
            return int(top > 1 and not self.rows[0].has_figures and len(self.rows[0].cell(0)) < 80)
        if self.header:
            return top + self.header
        start = max(top, self.start)
        rows = self.rows[start : start + _MOST_HEAD_ROWS + 1]
        first_figures = next((at for at, row in enumerate(rows) if row.has_figures), 1)
        has_empty_corner = rows[0].filled[0] > self.columns[0]
        return start + max(first_figures, has_empty_corner or rows[0].marked)

    def with_header(self, is_marked: bool) -> "Grid":
        """Named by its first full row, if that is marked and gives every column a name of its own."""
        if not is_marked or self.top >= len(self.rows) - 1:
            return self
        first, *body = self.rows[self.top :]
        names = [first.cell(at) for at in self.columns]
        is_whole = all(names[1:]) and len(set(names)) == len(names) and not first.has_figures
        return self._replace(header=int(is_whole and not (body[0].marked and not body[0].has_figures)))

    def has_names_over_figures(self) -> bool:
        """Two columns may be a form, whose first value is a word and whose others are figures."""
        columns, (first, *body) = self.columns, self.rows[self.top :] or [Row(0, [])]
        if len(columns) < 3 or any(_is_date(first.cell(at)) for at in columns):
            return False
        rows = [row for row in body if len(row.filled) > 1]
        for at in columns:
            below = [cell for row in rows if (cell := row.cell(at))]
            is_named = first.cell(at) and not _YEAR.fullmatch(first.cell(at))
            if is_named and len(below) == len(rows) > 0 and all(is_figure(c) or _is_date(c) for c in below):
                return True
        return False


def find_grids(rows: Sequence[Row]) -> list[Grid]:
    """The tables among the filled rows of a sheet, which may stand below or beside each other."""
    spacing = min((below.number - above.number for above, below in pairwise(rows)), default=1)
    gaps = [0, *(below.number - above.number - spacing for above, below in pairwise(rows))]
    starts = [0]
    last: int | None = None
    has_body = False
    for at, row in enumerate(rows):
        if len(row.filled) < 2:
            continue
        if (
            last is not None
            and has_body
            and _opens_table(rows[last], row, at - last - 1, gaps[last + 1 : at + 1])
        ):
            between = range(last + 1, at + 1)
            starts.append(max(between, key=lambda line: (gaps[line], line if gaps[line] else -line)))
            has_body = False
        else:
            has_body = has_body or (last is not None and not row.marked) or row.has_figures
        last = at
    stacked = (Grid(list(rows[start:end])) for start, end in pairwise([*starts, len(rows)]))
    return [grid for whole in stacked for grid in _side_by_side(whole)]


def _opens_table(before: Row, row: Row, captions: int, gaps: list[int]) -> bool:
    gap, is_marked = max(gaps), row.marked and not before.marked
    if not (gap or captions or is_marked):
        return False
    if row.has_figures:
        return gap > 1 and captions > 0
    if before.has_figures or is_marked:
        return True
    return gap > 0 and (gap > 1 or captions > 0 or row.filled[-1] != before.filled[-1])


def _side_by_side(grid: Grid) -> Iterator[Grid]:
    """An empty column may only be spacing, so what is right of it must have labels and figures of its own."""
    columns = grid.columns
    edge = 0
    gaps = ((left, right) for left, right in pairwise(columns) if right - left > 1)
    for left, right in islice(gaps, _MOST_BESIDE):
        if sum(edge <= at <= left for at in columns) < 2:
            continue
        beside = Grid(_cut(grid.rows, right, None))
        body = [row for row in beside.rows[beside.head :] if len(row.filled) > 1]
        has_labels = all(_WORD.search(row.cell(0)) and not is_figure(row.cell(0)) for row in body)
        is_apart = any(row.has_figures for row in body) or len(beside.rows) > len(
            _cut(grid.rows, edge, right)
        )
        if body and has_labels and is_apart:
            yield Grid(_cut(grid.rows, edge, right))
            edge = right
    yield Grid(_cut(grid.rows, edge, None)) if edge else grid


def _cut(rows: list[Row], start: int, end: int | None) -> list[Row]:
    parts = (
        row._replace(
            cells=row.cells[start:end],
            values=row.values[start:end],
            repeats=[at - start for at in row.repeats],
        )
        for row in rows
    )
    return [row for row in parts if row.filled]


def captions_among(paragraphs: Sequence[str]) -> list[str]:
    """Of the paragraphs above a table, the last few that are short and no sentences of prose."""
    captions: list[str] = []
    for text in reversed(paragraphs[-3:]):
        is_prose = len(text) > 80 and text.endswith(".")
        if len(text) > _LONGEST_CAPTION or (is_prose and captions):
            break
        captions.insert(0, text)
    return captions


def grid_excerpts(grid: Grid, unit: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    return located(grid_parts(grid), unit, headings)


def grid_parts(grid: Grid, captions: Sequence[str] = ()) -> list[Part]:
    """A part for each row. `captions` are the lines above the table, which its passages repeat."""
    top, head, columns = grid.top, grid.head, grid.columns
    names = _names(grid, columns)
    lines = [
        whole_line(_spread(row) if at >= top and row.filled[0] != row.filled[-1] else row, columns)
        for at, row in enumerate(grid.rows[:head])
    ]
    if names:
        del lines[top:]
    parts = [
        Part(line, grid.rows[at].number, _fitted([*captions, *lines[max(at - 9, 0) : at]]), tight=at > top)
        for at, line in enumerate(lines)
    ]
    above = _fitted([*captions, *lines])
    for at, row in enumerate(grid.rows[head:], head):
        line = _named(row, names) if names else whole_line(row, columns)
        lead = line.partition("; " if names else " | ")[0][:80]
        parts.append(Part(line, row.number, above, lead, tight=not names and at > top))
    return parts


def _names(grid: Grid, columns: list[int]) -> dict[int, str]:
    """Each column's name, from all header rows above it. None at all if they leave a doubt."""
    header, body = grid.rows[grid.top : grid.head], grid.rows[grid.head :]
    if not grid.header or not body:
        return {}
    # A header with too few cells may have lost its first, which shifts every name.
    if columns[-1] >= len(header[-1].cells) or any(header[-1].cells[at] is None for at in columns):
        return {}
    names = names_under(header, columns)
    repeated = sum(len(names[at]) for row in body for at in row.filled)
    own = sum(len(cell or "") + 1 for row in body for cell in row.cells)
    return names if names_fit(repeated, own) else {}


def names_under(header: Sequence[Row], columns: list[int]) -> dict[int, str]:
    rows = list(map(_spread, header))
    return {at: label(" ".join(dict.fromkeys(row.cell(at) for row in rows))) for at in columns}


def _spread(row: Row) -> Row:
    """A heading that spans columns, written above each of them."""
    cells = [""]
    for cell in row.cells:
        cells.append(label(cells[-1]) if cell is None else cell)
    return Row(row.number, cells[1:])


def names_fit(repeated: int, own: int) -> bool:
    """Whether names may be repeated in every row, given their total size and that of the cells."""
    return repeated <= _MOST_GROWTH * own + _ALWAYS_NAMED_BYTES


def _named(row: Row, names: dict[int, str]) -> str:
    filled = row.filled
    if len(filled) == 1 and filled[0] == next(iter(names)):
        return row.cell(filled[0])
    pairs = []
    for at in filled:
        end = at + 1
        while end < len(row.cells) and row.cells[end] is None:
            end += 1
        name = " / ".join(filter(None, (names.get(column) for column in range(at, end))))
        pairs.append(f"{name.removesuffix(':')}: {row.cell(at)}" if name else row.cell(at))
    return "; ".join(pairs)


def whole_line(row: Row, columns: list[int]) -> str:
    """Empty cells keep their places, so that each figure stays under its heading."""
    filled = row.filled
    if len(filled) == 1 and filled[0] not in columns[1:]:
        return row.cell(filled[0])
    cells = (row.cell(at).replace("|", "\\|") for at in columns if at <= filled[-1])
    return f"| {' | '.join(cells)} |"


def _fitted(lines: list[str]) -> str:
    """The lines to repeat above a table's rows: the nearest that fit, with the longest cut short."""
    kept: list[str] = []
    room = _LARGEST_HEAD
    for line in reversed(lines):
        if size(line) > (most := _LARGEST_HEAD * 2 // 3):
            start = line.encode()[:most].decode(errors="ignore")
            line = f"{start.rpartition(' | ')[0]} | … |" if " | " in start else f"{start} …"
        if size(line) < room:
            room -= size(line)
            kept.append(line)
    return "\n".join(reversed(kept))
