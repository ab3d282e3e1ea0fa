"""One read-only SQL query over a table of an indexed file."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow.compute as pc
from pydantic import BaseModel, Field, RootModel

from ...errors import InputError
from ...filters import Filters
from ...index.snapshot import Index
from ..documents.resolution import named
from ..documents.results import PAGE_BYTES, Paged, clipped, computed, one_page
from . import sandbox
from .cache import TableCache
from .prepared import NOTICE_CHARS, Prepared

MAX_COLUMNS = 200
MAX_RUNNING = 2
MAX_WAITING = 64
_SAMPLE = "SELECT * FROM t LIMIT 3"
_NAME_CHARS = 200
_MOST_NOTICES = 5
_LARGEST_RESULT = 2 * PAGE_BYTES
_ALL_COLUMNS = re.compile(r"^\s*from\b|\bselect\s+\*", re.I)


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
    legend: list[str] = Field([], description="The columns' units, and the lines above the table.")


class TableQueries:
    """`original` gives a document's file as it was indexed, which is what a table is read from."""

    def __init__(self, current: Callable[[], Index], original: Callable[[str], tuple[Any, bytes]]) -> None:
        self._current, self._original = current, original
        self._cache = TableCache()
        # Queries wait for threads of their own. In the loop's, they would hold up every other request.
        self._threads = ThreadPoolExecutor(MAX_RUNNING, "sql")
        self._places = threading.Semaphore(MAX_RUNNING + MAX_WAITING)

    async def query(
        self,
        document: str,
        sql: str | None = None,
        table: str | None = None,
        offset: int = 0,
        filters: Filters | None = None,
    ) -> QueryResult:
        """With no `sql`, the columns and the first rows."""
        if not self._places.acquire(blocking=False):
            raise InputError(f"{MAX_WAITING} queries are waiting already. Try again in a moment.")
        try:
            return await asyncio.wrap_future(
                self._threads.submit(self._query, document, sql, table, offset, filters)
            )
        finally:
            self._places.release()

    def _query(
        self, document: str, sql: str | None, table: str | None, offset: int, filters: Filters | None
    ) -> QueryResult:
        index = self._current()
        catalog = index.catalog
        self._cache.keep_only(lambda held: catalog.find(held) is not None)
        name, numbers = named(index, document, filters)
        first = catalog.names[numbers[0]]
        file = catalog.file(int(numbers[0])) or name
        only, scope = None, ""
        if len(numbers) < (pc.sum(pc.equal(catalog.column("file"), file)).as_py() or 0):
            # Each row is a document, and only some are in scope.
            only = frozenset(catalog.names[number].removeprefix(f"{file}#") for number in numbers)
            scope = (filters.aside if filters else "") or f" ({name})" * (name != file)
        tables, hidden = self._cache.tables(first, file, lambda: self._original(first)[1], only)
        left_out = [f"Hidden sheets are left out: {clipped(', '.join(hidden), NOTICE_CHARS)}."] * bool(hidden)
        if not tables:
            raise InputError(" ".join([f"{file} has no table to query. Use read_document.", *left_out]))
        names = [each.name for each in tables]
        chosen = tables[_chosen(names, table, file, bool(sql), left_out)]
        return _result(file, names, chosen, sql, offset, scope, left_out)


def _result(
    file: str, names: list[str], table: Prepared, sql: str | None, offset: int, scope: str, hidden: list[str]
) -> QueryResult:
    statement = (sql or "").strip() or _SAMPLE
    reply = sandbox.run(table.parquet, statement, offset)
    caveats = [line for name, lines in table.caveats.items() if _mentions(statement, name) for line in lines]
    if "error" in reply:
        known = clipped(", ".join(f'"{name}"' for name in table.caveats), NOTICE_CHARS)
        causes = " ".join([reply["error"], *caveats][:_MOST_NOTICES])
        raise InputError(f"The query failed. {causes} The columns of t: {known}.")
    if len(reply["columns"]) > MAX_COLUMNS:
        raise InputError(f"A result has at most {MAX_COLUMNS} columns. Select fewer, or use DESCRIBE t.")
    page = one_page(map(RootModel[list[Any]], reply["rows"][: sandbox.MAX_ROWS]), PAGE_BYTES // 2)
    result = QueryResult(
        document=file,
        table=table.name,
        tables=names,
        table_rows=table.size,
        sql=statement,
        columns=[Column(name=clipped(name, _NAME_CHARS), type=kind) for name, kind in reply["columns"]],
        rows=[row.root for row in page],
        legend=_legend(table, statement),
        next_offset=offset + len(page) if len(page) < len(reply["rows"]) else None,
        notices=[*[*table.notices, *caveats][:_MOST_NOTICES], *hidden],
    )
    location = "SQL query" if len(names) == 1 else f"SQL query on {table.name}"
    result.sources = [computed(file, location, _as_text(result, offset, scope))]
    if len(result.model_dump_json().encode()) > _LARGEST_RESULT:
        raise InputError("One row of the result is too long for a page. Select fewer columns, or DESCRIBE t.")
    return result


def _chosen(names: list[str], wanted: str | None, file: str, is_needed: bool, hidden: list[str]) -> int:
    folded = [name.casefold() for name in names]
    if len(names) == 1 or not (wanted or is_needed):
        if not wanted or wanted.strip().casefold() in ("t", file.casefold(), folded[0]):
            return 0
    elif wanted and wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    known = clipped(", ".join(names), 4 * NOTICE_CHARS)
    raise InputError(" ".join([f"Set `table` to one of the tables of {file}: {known}.", *hidden]))


def _legend(table: Prepared, sql: str) -> list[str]:
    """What an answer needs and the cells no longer show: their currency, and the period or scale above."""
    used = ((name, unit) for name, unit in table.units.items() if _mentions(sql, name))
    units = [f'"{clipped(name, _NAME_CHARS)}" is in {unit}.' for name, unit in used][:_MOST_NOTICES]
    return [*units, f"Above the table: {table.above}"] if table.above else units


def _mentions(sql: str, column: str) -> bool:
    return column.casefold() in sql.casefold() or bool(_ALL_COLUMNS.search(sql))


def _as_text(result: QueryResult, offset: int, scope: str) -> str:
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
    return "\n\n".join([f"{heading}{scope}{part}:", *lines, *result.legend, *result.notices])
