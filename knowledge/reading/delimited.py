"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from .contents import Contents, UnreadableError
from .rows import name_columns, row_bodies
from .text import decode

_DELIMITERS = "\t;,|"
_ROWS_SAMPLED = 50
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')

# The default refuses a cell over 128 KB, and a `text` cell may hold a whole report.
csv.field_size_limit(2**31 - 1)


def read_delimited(data: bytes) -> Contents:
    notes, rows = name_columns(read_grid(data))
    return Contents(row_bodies(rows, "row", notes))


def read_grid(data: bytes) -> list[list[str]]:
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
    return grid


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows this delimiter cuts into the same number of cells, and that number."""
    rows = islice(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), _ROWS_SAMPLED)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
