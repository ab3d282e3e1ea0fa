"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from itertools import islice, zip_longest

from ..contents import Body, Contents, UnreadableError
from ..decoding import decode, label
from ..grids import Grid, Row, find_grids, grid_excerpts, names_fit
from ..passages import Part, located
from ..records import Record, record_bodies

_DELIMITERS = "\t;,|"
_ROWS_SAMPLED = 50
_SHORT_NAME = 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')

# The default refuses a cell over 128 KB, and a `text` cell may hold a whole report.
csv.field_size_limit(2**31 - 1)


def read_delimited(data: bytes) -> Contents:
    rows, _ = read_rows(data)
    for at in (0, Grid(rows).start) if rows else ():
        names = [label(cell or "") for cell in rows[at].cells]
        if "text" in map(str.lower, names) and rows[at + 1 :]:
            return Contents(_documents(rows[:at], rows[at].number, names, rows[at + 1 :]))
    return Contents([Body([excerpt for grid in _grids(rows) for excerpt in grid_excerpts(grid, "row")])])


def read_rows(data: bytes) -> tuple[list[Row], str]:
    """The filled rows, and the delimiter."""
    grid, delimiter = _split(data)
    return [Row(at, cells) for at, cells in enumerate(grid, 1) if any(map(str.strip, cells))], delimiter


def _grids(rows: list[Row]) -> list[Grid]:
    """A CSV file has no way to mark a header but to put names above columns of figures."""
    return [grid.with_header(grid.has_names_over_figures()) for grid in find_grids(rows)]


def _documents(notes: list[Row], header: int, names: list[str], rows: list[Row]) -> list[Body]:
    """Every row repeats the names, so names as long as a survey's questions are stated once, with numbers."""
    own = sum(len(cell or "") + 1 for row in rows for cell in row.cells)
    if not names_fit(len(rows) * sum(map(len, names)), own):
        long = {at: name for at, name in enumerate(names, 1) if len(name) > _SHORT_NAME}
        notes = [*notes, *(Row(header, [f"column {at}: {name}"]) for at, name in long.items())]
        names = [f"column {at}" if at in long else name for at, name in enumerate(names, 1)]
    records = [
        Record(row.number, [(name, cell or "") for name, cell in zip_longest(names, row.cells, fillvalue="")])
        for row in rows
    ]
    above = located([Part(" ".join(map(row.cell, row.filled)), row.number) for row in notes], "row")
    return [Body(above), *record_bodies(records, "row")[1:]]


def read_grid(data: bytes) -> list[list[str]]:
    return _split(data)[0]


def _split(data: bytes) -> tuple[list[list[str]], str]:
    text = decode(data)
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text, candidate))
    # A quote that is never closed swallows the rest of the file, and with it this last, empty row.
    *grid, last = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    if last:
        raise UnreadableError(
            f'A quotation mark (") opens in row {len(grid) + 1} and never closes. Close it.'
        )
    return grid, delimiter


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows this delimiter cuts into the same number of cells, and that number."""
    rows = islice(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), _ROWS_SAMPLED)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
