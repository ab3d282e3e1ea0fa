"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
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
    if (at := _header_of_documents(rows)) is not None:
        return Contents(_documents(rows[:at], rows[at].number, _names(rows[at]), rows[at + 1 :]))
    return Contents([Body([excerpt for grid in _grids(rows) for excerpt in grid_excerpts(grid, "row")])])


def document_rows(rows: list[Row]) -> dict[str, Row]:
    """If the rows are documents, each by the ID of FILE#ID."""
    if (at := _header_of_documents(rows)) is None:
        return {}
    bodies = record_bodies(_records(_names(rows[at]), rows[at + 1 :]), "row")[1:]
    return {str(body.row): row for body, row in zip(bodies, rows[at + 1 :], strict=True)}


def _header_of_documents(rows: list[Row]) -> int | None:
    places = (0, Grid(rows).start) if rows else ()
    return next((at for at in places if "text" in map(str.lower, _names(rows[at])) and rows[at + 1 :]), None)


def _names(header: Row) -> list[str]:
    return [label(cell or "") for cell in header.cells]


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
    above = located([Part(" ".join(map(row.cell, row.filled)), row.number) for row in notes], "row")
    return [Body(above), *record_bodies(_records(names, rows), "row")[1:]]


def _records(names: list[str], rows: list[Row]) -> list[Record]:
    return [
        Record(row.number, [(name, cell or "") for name, cell in zip_longest(names, row.cells, fillvalue="")])
        for row in rows
    ]


def read_grid(data: bytes) -> list[list[str]]:
    return _split(data)[0]


def _split(data: bytes) -> tuple[list[list[str]], str]:
    text = decode(data)
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text, candidate))
    return list(_parse(text, delimiter)), delimiter


def _parse(text: str, delimiter: str) -> Iterator[list[str]]:
    """A stray quotation mark would join every row up to the next one into a single cell."""
    # One that is never closed takes in the empty line at the end too.
    lines = [*io.StringIO(text + "\n"), "\n"]
    width = _regularity(text, delimiter)[1]
    at = number = 0
    while at < len(lines) - 1:
        start = at
        rest = (lines[line] for line in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            number, end = number + 1, start + reader.line_num
            if end - at > 1 and not _is_one_row(lines[at:end], delimiter, width):
                # Files of tabs seldom quote. In any other, a mark left open may be where it was cut off.
                is_open = end == len(lines) and delimiter != "\t"
                if is_open or len(cells := _with_stray_quotes(lines[at], delimiter)) != width:
                    raise UnreadableError(
                        f'A quotation mark (") opens in row {number} and never closes. Close it.'
                    )
                at += 1
                yield cells
                break
            if (at := end) < len(lines):
                yield cells


def _is_one_row(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted cell runs over these lines. Such a cell hardly ever holds a whole row's tabs."""
    if delimiter == "\t" and all(line.count("\t") == width - 1 > 0 for line in lines):
        return False
    closed = (re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line) for line in lines)
    try:
        list(csv.reader(closed, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        # It is closed, though with marks inside that are not doubled, unless its first line is a whole row.
        return lines[-1] != "\n" and len(_with_stray_quotes(lines[0], delimiter)) != width
    return True


def _with_stray_quotes(line: str, delimiter: str) -> list[str]:
    """The cells of a line whose last quoted cell is left open."""
    *cells, rest = next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True))
    first, *others = next(csv.reader([f"_{rest}"], delimiter=delimiter, skipinitialspace=True))
    return [*cells, f'"{first[1:]}', *others]


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows this delimiter cuts into the same number of cells, and that number."""
    rows = islice(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), _ROWS_SAMPLED)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
