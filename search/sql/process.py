"""Runs one query in DuckDB, as a process of its own: only that can be held to a time and a size.

It reads a JSON request from standard input, and writes a JSON reply. It imports nothing of graphcrew,
so that it starts quickly.
"""

import datetime
import json
import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_GENERATORS = ("unnest", "range", "generate_series")
_CELL_CHARS = 1_000
_ONE_SELECT = "Give one SELECT statement over the table t."


def main() -> None:
    request = json.load(sys.stdin)
    if sys.platform == "linux":
        import resource

        # DuckDB's own limit does not cover all that it allocates, such as one huge string.
        resource.setrlimit(resource.RLIMIT_DATA, (2 * request["bytes"],) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (2 * request["seconds"],) * 2)  # If its parent is killed.
    import duckdb

    try:
        reply = _answer(duckdb, request)
    except (MemoryError, duckdb.OutOfMemoryException):
        reply = {"error": f"It needs more than the limit of {request['bytes'] >> 20} MB. Simplify it."}
    except (duckdb.Error, ValueError, RecursionError) as error:
        cause = str(error).partition("\nLINE ")[0].partition("Candidate functions:")[0]
        reply = {"error": " ".join(cause.split())[:_CELL_CHARS]}
    json.dump(reply, sys.stdout)


def _answer(duckdb: Any, request: dict[str, Any]) -> dict[str, Any]:
    database = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": f"{request['bytes']}B",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    database.execute("CREATE TABLE t AS FROM read_parquet(?)", [request["table"]])
    for setting in ("enable_progress_bar", "python_enable_replacements", "enable_external_access"):
        database.execute(f"SET {setting} = false")
    database.execute("SET lock_configuration = true")
    (parsed,) = database.execute("SELECT json_serialize_sql(?)", [request["sql"]]).fetchone()
    _check(json.loads(parsed))
    cursor = database.execute(request["sql"])
    columns = [[name, str(kind)] for name, kind, *_ in cursor.description]
    rows = cursor.fetchmany(request["offset"] + request["rows"])[request["offset"] :]
    return {"columns": columns, "rows": [list(map(_plain, row)) for row in rows]}


def _check(parsed: dict[str, Any]) -> None:
    """The settings keep files and the network away. This keeps the engine's own tables away too."""
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise ValueError(parsed["error_message"])
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise ValueError(_ONE_SELECT)
    nodes = list(_nodes(parsed["statements"]))
    tables = {"t"} | {
        each["key"].lower() for node in nodes for each in node.get("cte_map", {}).get("map", ())
    }
    for node in nodes:
        kind, function = node.get("type"), node.get("function_name")
        if kind == "BASE_TABLE" and (node["table_name"].lower() not in tables or node.get("schema_name")):
            raise ValueError(f"There is no table {node['table_name']}. The table is called t.")
        if kind == "TABLE_FUNCTION" and node["function"].get("function_name") not in _GENERATORS:
            raise ValueError(f"Table functions are not allowed. {_ONE_SELECT}")
        if function == "current_setting" or (kind == "SHOW_REF" and not node.get("query")):
            raise ValueError(_ONE_SELECT)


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


if __name__ == "__main__":
    main()
