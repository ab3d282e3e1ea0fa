"""One read-only SQL query over a CSV file or a sheet."""

import datetime
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field, RootModel

from ...errors import InputError
from ...filters import Filters
from ...library import Library
from ..documents.resolution import named
from ..documents.results import PAGE_BYTES, Paged, clipped, computed, one_page

if TYPE_CHECKING:
    from ...ingest.readers.tables.typed import Table

MAX_SECONDS = 10
MAX_BYTES = 2**30
MAX_ROWS = 200
MAX_COLUMNS = 200
_SAMPLE = "SELECT * FROM t LIMIT 3"
_EXACT_DECIMALS = 6
_NAME_CHARS = 200
_NOTICE_CHARS = 1_000
_MOST_NOTICES = 5
_LARGEST_RESULT = 2 * PAGE_BYTES
_DAY = re.compile(r"\d{1,4}([-/])\d{1,2}\1\d{2,4}\b")
_ALL_COLUMNS = re.compile(r"^\s*from\b|\bselect\s+\*", re.I)

_running = threading.Semaphore(2)


class Column(BaseModel):
    name: str
    type: str


class QueryResult(Paged):
    document: str
    table: str = Field(description="The sheet or table that `t` stands for.")
    tables: list[str] = Field(description="All those of the file.")
    table_rows: int = Field(description="How many rows `t` has.")
    sql: str
    columns: list[Column]
    rows: list[list[Any]]


def query_table(
    library: Library,
    document: str,
    sql: str | None = None,
    table: str | None = None,
    offset: int = 0,
    *,
    filters: Filters | None = None,
) -> QueryResult:
    """With no `sql`, the columns and the first rows. The table is read from the indexed file itself."""
    from ...ingest.readers.contents import UnreadableError
    from ...ingest.readers.tables.typed import SUFFIXES, read_tables

    index = library.current()
    name, numbers = named(index, document, filters)
    file = index.catalog.file(int(numbers[0])) or name
    if not file.lower().endswith(SUFFIXES):
        raise InputError(
            f"{file} is no table. Give a file of type {', '.join(SUFFIXES)}, or use read_document."
        )
    with _running:
        try:
            tables = read_tables(file, library.original(index.catalog.names[numbers[0]])[1])
        except UnreadableError as error:
            raise InputError(f"{file} cannot be queried. {error}") from None
        if not tables:
            raise InputError(f"{file} has no table to query. Give a CSV file or a spreadsheet.")
        names = [each.name for each in tables]
        place = _chosen(names, table, file, is_needed=bool(sql))
        columns, rows = tables[place].columns, tables[place].rows
        own = np.flatnonzero(pc.equal(index.catalog.column("file"), file))
        scope = ""
        if len(numbers) < len(own):  # Each row is a document, and only some are in scope.
            if len(own) != len(rows):
                raise InputError(f"Only some rows of {file} are in scope. Query it with no filter.")
            rows = [rows[at] for at in np.searchsorted(own, numbers)]
            scope = f" ({filters or name})"
        statement = (sql or "").strip() or _SAMPLE
        reply = _run(_typed(columns, rows), statement, offset)
    in_scope = tables[place]._replace(rows=rows)
    notices = _caveats(in_scope, sql)
    if "error" in reply:
        known = clipped(", ".join(f'"{name}"' for name in columns), _NOTICE_CHARS)
        causes = " ".join([reply["error"], *_column_caveats(in_scope, statement)][:_MOST_NOTICES])
        raise InputError(f"The query failed. {causes} The columns of t: {known}.")
    if len(reply["columns"]) > MAX_COLUMNS:
        raise InputError(f"A result has at most {MAX_COLUMNS} columns. Select fewer, or use DESCRIBE t.")
    page = one_page(map(RootModel[list[Any]], reply["rows"][:MAX_ROWS]), PAGE_BYTES // 2)
    result = QueryResult(
        document=file,
        table=names[place],
        tables=names,
        table_rows=len(rows),
        sql=statement,
        columns=[Column(name=clipped(name, _NAME_CHARS), type=kind) for name, kind in reply["columns"]],
        rows=[row.root for row in page],
        next_offset=offset + len(page) if len(page) < len(reply["rows"]) else None,
        notices=notices,
    )
    location = "SQL query" if len(names) == 1 else f"SQL query on {names[place]}"
    result.sources = [
        computed(file, location, _as_text(result, offset, scope, _units(tables[place], statement)))
    ]
    if len(result.model_dump_json().encode()) > _LARGEST_RESULT:
        raise InputError("One row of the result is too long for a page. Select fewer columns, or DESCRIBE t.")
    return result


def _chosen(names: list[str], wanted: str | None, file: str, is_needed: bool) -> int:
    folded = [name.casefold() for name in names]
    if len(names) == 1 or not (wanted or is_needed):
        if not wanted or wanted.strip().casefold() in ("t", file.casefold(), folded[0]):
            return 0
    elif wanted and wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    raise InputError(f"Set `table` to one of the tables of {file}: {', '.join(names)}.")


def _caveats(table: "Table", sql: str | None) -> list[str]:
    """What would make a result mean something else than it seems to."""
    from ...ingest.readers.tables.typed import names_a_total

    lines = []
    if table.left_out:
        shown = clipped("; ".join(table.left_out), _NOTICE_CHARS)
        lines.append(f"Left out of t, as totals or footnotes: {shown}")
    if label := next((cell for row in table.rows for cell in row if names_a_total(cell)), None):
        lines.append(f"t has a row with {label!r}. If that is a total of others, leave it out of sums.")
    return [*lines, *_column_caveats(table, sql)][:_MOST_NOTICES]


def _column_caveats(table: "Table", sql: str | None) -> list[str]:
    from ...ingest.readers.grids import is_figure

    lines = []
    for at, name in enumerate(table.columns):
        if not _mentions(sql, name):
            continue
        if sql and table.rows and all(row[at] is None for row in table.rows):
            lines.append(
                f'"{name}" is empty. If it has formulas, open the file and save it with their values.'
            )
        if " and " in table.units[at]:
            lines.append(f'"{name}" mixes {table.units[at]}, so its sum has no meaning.')
        texts = {cell for row in table.rows if isinstance(cell := row[at], str)}
        words = sorted(text for text in texts if not (text.isdigit() or is_figure(text) or _DAY.match(text)))
        if len(words) * 2 < len(texts) and (words or _DAY.match(min(texts))):
            cause = f"it holds {clipped(words[0], 40)!r}" if words else "its dates are unclear"
            fix = "TRY_CAST" if words else "strptime"
            lines.append(f'"{name}" sorts and compares as text, since {cause}. Convert it with {fix}.')
    return lines


def _units(table: "Table", sql: str) -> list[str]:
    """Typing a column drops its currency, which an answer needs."""
    used = (
        (name, unit)
        for name, unit in zip(table.columns, table.units, strict=True)
        if unit and _mentions(sql, name)
    )
    return [f'"{clipped(name, _NAME_CHARS)}" is in {unit}.' for name, unit in used][:_MOST_NOTICES]


def _mentions(sql: str | None, column: str) -> bool:
    return not sql or column.casefold() in sql.casefold() or bool(_ALL_COLUMNS.search(sql))


def _typed(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> pa.Table:
    return pa.table({name: _column([row[at] for row in rows]) for at, name in enumerate(columns)})


def _column(cells: list[Any]) -> pa.Array:
    """Amounts are decimals, so sums are exact."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {float}:
        with suppress(ValueError):  # Too large for a decimal, or infinite.
            exact = [None if cell is None else Decimal(str(cell)) for cell in cells]
            places = max(-int(cell.as_tuple().exponent) for cell in exact if cell is not None)
            if places <= _EXACT_DECIMALS:
                return pa.array(exact, pa.decimal128(38, max(places, 0)))
    if kinds == {datetime.datetime}:  # In UTC, or a result would depend on the server's time zone.
        return pa.array(cells, pa.timestamp("us"))
    if kinds:
        with suppress(ValueError, OverflowError):
            return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _run(table: pa.Table, sql: str, offset: int) -> dict[str, Any]:
    from pyarrow.parquet import write_table

    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder, "t.parquet"))
        limits = {"bytes": MAX_BYTES, "seconds": MAX_SECONDS, "rows": MAX_ROWS + 1}
        try:
            done = subprocess.run(
                [sys.executable, "-P", str(Path(__file__).with_name("process.py"))],
                input=json.dumps({"table": "t.parquet", "sql": sql, "offset": offset, **limits}).encode(),
                capture_output=True,
                cwd=folder,
                timeout=MAX_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"The query took more than the limit of {MAX_SECONDS} s. Simplify it.") from None
    if done.returncode:
        raise InputError(f"The query failed, most likely for the limit of {MAX_BYTES >> 20} MB. Simplify it.")
    reply: dict[str, Any] = json.loads(done.stdout)
    return reply


def _as_text(result: QueryResult, offset: int, scope: str, units: list[str]) -> str:
    lines = [
        "; ".join(
            f"{column.name}: {'empty' if cell is None else ' '.join(str(cell).split())}"
            for column, cell in zip(result.columns, row, strict=True)
        )
        for row in result.rows
    ]
    lines = lines or ["The result has no rows."]
    while len(lines) > 1 and sum(map(len, lines)) > PAGE_BYTES // 2:  # Each line repeats the columns' names.
        lines.pop()
        result.rows.pop()
        result.next_offset = offset + len(lines)
    part = f", from its row {offset + 1:,} on" if offset else ""
    if result.next_offset:
        part = f", rows {offset + 1:,} to {offset + len(lines):,} of more"
    heading = (
        f"Result of `{' '.join(result.sql.split())}` over the {result.table_rows:,} rows of {result.document}"
    )
    return "\n\n".join([f"{heading}{scope}{part}:", *lines, *units, *result.notices])
