"""Plain rows as tables under our schemas."""

from typing import Any

import pyarrow as pa

from .tables import SCHEMAS, Tables

Row = dict[str, Any]


def tables_from_rows(**rows: list[Row]) -> Tables:
    return Tables(**{name: _table(name, own) for name, own in rows.items()})


def _table(name: str, rows: list[Row]) -> pa.Table:
    """Other keys are left out. An absent or null value becomes empty, or the row's number for a short id."""
    columns = []
    for field in SCHEMAS[name]:
        if field.name == "human_readable_id":
            values = [row.get(field.name, number) for number, row in enumerate(rows)]
        elif pa.types.is_null(field.type):
            values = [None] * len(rows)
        else:
            empty: Any = "" if pa.types.is_string(field.type) else [] if pa.types.is_list(field.type) else 0
            values = [empty if row.get(field.name) is None else row[field.name] for row in rows]
        columns.append(pa.array(values, field.type))
    return pa.Table.from_arrays(columns, schema=SCHEMAS[name])
