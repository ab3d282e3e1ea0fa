"""A file's tables in the form that queries take. Made in a reader's process, and small enough to keep."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from ..documents.results import clipped

if TYPE_CHECKING:
    from ...ingest.readers.tables.typed import Table

NOTICE_CHARS = 1_000
_EXACT_DECIMALS = 6
_DAY = re.compile(r"\d{1,4}([-/])\d{1,2}\1\d{2,4}\b")


class Prepared(NamedTuple):
    """`notices` and each column's `caveats` say how a result may mislead."""

    name: str
    size: int
    parquet: bytes
    above: str
    notices: list[str]
    caveats: dict[str, list[str]]
    units: dict[str, str]


class PreparedFile(NamedTuple):
    tables: list[Prepared]
    hidden_sheets: Sequence[str]


def prepare(file: str, data: bytes, only: frozenset[str] | None) -> PreparedFile | str:
    """Or why the file cannot be read."""
    from ...ingest.readers.contents import UnreadableError
    from ...ingest.readers.tables.typed import read_tables

    try:
        tables, hidden = read_tables(file, data, only)
    except UnreadableError as error:
        return str(error)
    return PreparedFile(list(map(_prepared, tables)), hidden)


def _prepared(table: "Table") -> Prepared:
    from pyarrow.parquet import write_table

    from ...ingest.readers.tables.typed import names_a_total

    columns = {name: [row[at] for row in table.rows] for at, name in enumerate(table.columns)}
    written = pa.BufferOutputStream()
    write_table(pa.table({name: _array(cells) for name, cells in columns.items()}), written)
    notices = []
    if table.left_out:
        shown = clipped("; ".join(table.left_out), NOTICE_CHARS)
        notices.append(f"Left out of t, as totals or footnotes: {shown}")
    if label := next((cell for row in table.rows for cell in row if names_a_total(cell)), None):
        notices.append(f"t has a row with {label!r}. If that is a total of others, leave it out of sums.")
    caveats = {
        name: [f'"{name}" {line}' for line in (doubt, *_caveats(cells, unit)) if line]
        for (name, cells), unit, doubt in zip(columns.items(), table.units, table.doubts, strict=True)
    }
    units = {name: unit for name, unit in zip(table.columns, table.units, strict=True) if unit}
    above = "; ".join(table.above)[-NOTICE_CHARS:]
    return Prepared(
        table.name, len(table.rows), written.getvalue().to_pybytes(), above, notices, caveats, units
    )


def _caveats(cells: list[Any], unit: str) -> Iterator[str]:
    from ...ingest.readers.grids import is_figure
    from ...ingest.readers.tables.cells import is_error

    if cells and all(cell is None for cell in cells):
        yield "is empty."
    if " and " in unit:
        yield f"mixes {unit}, so its sum has no meaning."
    if errors := list(filter(is_error, cells)):
        yield (
            f"is text, since it has an error such as {errors[0]} in {len(errors):,} of its "
            f"{len(cells):,} rows. A figure by TRY_CAST leaves those out, and is no total."
        )
        return
    texts = {cell for cell in cells if isinstance(cell, str)}
    words = sorted(text for text in texts if not (text.isdigit() or is_figure(text) or _DAY.match(text)))
    if len(words) * 2 < len(texts) and (words or _DAY.match(min(texts))):
        cause = f"it holds {clipped(words[0], 40)!r}" if words else "its dates are unclear"
        fix = "TRY_CAST" if words else "strptime"
        yield f"sorts and compares as text, since {cause}. Convert it with {fix}."


def _array(cells: list[Any]) -> pa.Array:
    """Amounts are decimals, so sums are exact."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {float}:
        with suppress(ValueError):  # Too large for a decimal, or infinite.
            exact = [None if cell is None else Decimal(str(cell)) for cell in cells]
            places = max(-int(cell.as_tuple().exponent) for cell in exact if cell is not None)
            if places <= _EXACT_DECIMALS:
                return pa.array(exact, pa.decimal128(38, max(places, 0)))
    if kinds:
        with suppress(ValueError, OverflowError):
            return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
