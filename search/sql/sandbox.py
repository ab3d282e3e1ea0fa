"""Runs one query in DuckDB, in a process of its own: only that can be held to a time and a size.

That process imports this module, which therefore imports little.
"""

import datetime
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ...errors import InputError
from ...ingest.workers import Budget, LimitError, WorkerError, run_limited

MAX_SECONDS = 10
MAX_BYTES = 2 * 10**9
MAX_ROWS = 200

_GENERATORS = ("unnest", "range", "generate_series")
# These read the engine's state, run SQL that is given as text, or wait without using up their time.
_REFUSED = re.compile(
    r"current_setting|getvariable|format_type|write_log|json_serialize_plan|pg_get_\w+|.*sleep.*"
)
# These round to their column's places, though the median of 2.5 and 3.0 has one more.
_INTERPOLATING = {"median", "mad", "quantile_cont", "percentile_cont"}
_MORE_PLACES = 6
_CELL_CHARS = 1_000
_ONE_SELECT = "Give one SELECT statement over the table t."


def run(parquet: bytes, sql: str, offset: int) -> dict[str, Any]:
    """The `columns` and up to one more than `MAX_ROWS` `rows`, or an `error`."""
    try:
        return run_limited(Budget(MAX_SECONDS, MAX_BYTES), _reply, parquet, sql, offset)
    except LimitError as error:
        raise InputError(f"The query took {error}. Simplify it.") from None
    except WorkerError:
        raise InputError("The query crashed, most likely at the limit of memory. Simplify it.") from None


def _reply(parquet: bytes, sql: str, offset: int) -> dict[str, Any]:
    import duckdb

    try:
        return _answer(_database(parquet), sql, offset)
    except (MemoryError, duckdb.OutOfMemoryException):
        return {"error": "It needs more than the limit of memory. Simplify it."}
    except (duckdb.Error, ValueError, RecursionError) as error:
        cause = str(error).partition("\nLINE ")[0].partition("Candidate functions:")[0]
        return {"error": " ".join(cause.split())[:_CELL_CHARS]}


def _database(parquet: bytes) -> Any:
    import duckdb
    from fsspec.implementations.memory import MemoryFileSystem

    database = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": f"{MAX_BYTES // 2}B",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    # A temporary file would outlast a killed process, and hold text that has since been deleted.
    files = MemoryFileSystem()
    files.pipe_file("t.parquet", parquet)
    database.register_filesystem(files)
    database.execute("CREATE TABLE t AS FROM read_parquet('memory://t.parquet')")
    files.rm("t.parquet")
    for setting in ("enable_progress_bar", "python_enable_replacements", "enable_external_access"):
        database.execute(f"SET {setting} = false")
    database.execute("SET lock_configuration = true")
    return database


def _answer(database: Any, sql: str, offset: int) -> dict[str, Any]:
    # A parameter would make DuckDB import NumPy and pandas, which takes longer than most queries.
    literal = sql.replace("'", "''")
    (parsed,) = database.execute(f"SELECT json_serialize_sql('{literal}')").fetchone()
    nodes = _checked(json.loads(parsed), database)
    if any(node.get("function_name", "").lower() in _INTERPOLATING for node in nodes):
        _add_places(database)
    cursor = database.execute(sql)
    columns = [[name, str(kind)] for name, kind, *_ in cursor.description]
    rows = cursor.fetchmany(offset + MAX_ROWS + 1)[offset:]
    return {"columns": columns, "rows": [list(map(_plain, row)) for row in rows]}


def _add_places(database: Any) -> None:
    for name, kind, *_ in database.execute("DESCRIBE t").fetchall():
        if places := re.fullmatch(r"DECIMAL\(38,(\d+)\)", kind):
            column = name.replace('"', '""')
            database.execute(
                f'ALTER TABLE t ALTER "{column}" TYPE DECIMAL(38,{int(places[1]) + _MORE_PLACES})'
            )


def _checked(parsed: dict[str, Any], database: Any) -> list[dict[str, Any]]:
    """The settings keep files and the network away. This keeps the engine's own tables away too."""
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise ValueError(parsed["error_message"])
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise ValueError(_ONE_SELECT)
    nodes = list(_nodes(parsed["statements"]))
    tables = {"t"} | {
        each["key"].lower() for node in nodes for each in node.get("cte_map", {}).get("map", ())
    }
    if len(tables) > 1:
        # Wherever a WITH clause is not in force, as in its own body, its name would be the engine's view.
        views = "SELECT view_name FROM duckdb_views() WHERE schema_name <> 'information_schema'"
        if taken := tables.intersection(name.lower() for (name,) in database.execute(views).fetchall()):
            raise ValueError(f"The name {min(taken)} is reserved. Give the WITH clause another.")
    for node in nodes:
        kind, function = node.get("type"), node.get("function_name", "").lower()
        if kind == "BASE_TABLE" and (node["table_name"].lower() not in tables or node.get("schema_name")):
            raise ValueError(f"There is no table {node['table_name']}. The table is called t.")
        if kind == "TABLE_FUNCTION" and node["function"].get("function_name") not in _GENERATORS:
            raise ValueError(f"Table functions are not allowed. {_ONE_SELECT}")
        if _REFUSED.fullmatch(function) or (kind == "SHOW_REF" and not node.get("query")):
            raise ValueError(_ONE_SELECT)
    return nodes


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(child)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal) and value != int(value) and Decimal(f"{float(value):.15g}") != value:
        return str(value)  # JSON's numbers would round it.
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return int(value) if value == int(value) and abs(int(value)) < 2**63 else float(f"{value:.15g}")
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text = str(value)
    return text if len(text) <= _CELL_CHARS else f"{text[:_CELL_CHARS]}…"
