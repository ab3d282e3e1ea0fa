"""GraphRAG 3's output tables."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..index.records import Document

DETAILS = "details"
_DETAILED = ("file", "title", "kind", "date", "date_source", "fields")

_TEXT, _NUMBER, _IDS = pa.string(), pa.int64(), pa.list_(pa.string())
_PLACE = {"community": _NUMBER, "level": _NUMBER, "parent": _NUMBER, "children": pa.list_(_NUMBER)}


def _schema(**columns: Any) -> pa.Schema:
    return pa.schema({"id": _TEXT, "human_readable_id": _NUMBER, **columns})


SCHEMAS: dict[str, pa.Schema] = {
    "documents": _schema(
        title=_TEXT, text=_TEXT, text_unit_ids=_IDS, creation_date=_TEXT, raw_data=pa.null()
    ),
    "text_units": _schema(
        text=_TEXT,
        n_tokens=_NUMBER,
        document_id=_TEXT,
        entity_ids=_IDS,
        relationship_ids=_IDS,
        covariate_ids=_IDS,
        document=_TEXT,
        title=_TEXT,
        location=_TEXT,
    ),
    "entities": _schema(
        title=_TEXT, type=_TEXT, description=_TEXT, text_unit_ids=_IDS, frequency=_NUMBER, degree=_NUMBER
    ),
    "relationships": _schema(
        source=_TEXT,
        target=_TEXT,
        description=_TEXT,
        weight=pa.float64(),
        combined_degree=_NUMBER,
        text_unit_ids=_IDS,
    ),
    "communities": _schema(
        **_PLACE,
        title=_TEXT,
        entity_ids=_IDS,
        relationship_ids=_IDS,
        text_unit_ids=_IDS,
        period=_TEXT,
        size=_NUMBER,
    ),
    "community_reports": _schema(
        **_PLACE,
        title=_TEXT,
        summary=_TEXT,
        full_content=_TEXT,
        rank=pa.float64(),
        rating_explanation=_TEXT,
        findings=pa.list_(pa.struct({"explanation": _TEXT, "summary": _TEXT})),
        full_content_json=_TEXT,
        period=_TEXT,
        size=_NUMBER,
    ),
}


@dataclass(frozen=True, slots=True)
class Tables:
    """`text_units` also has our `document`, `title` and `location`; `documents` may have `details`."""

    documents: pa.Table
    text_units: pa.Table
    entities: pa.Table
    relationships: pa.Table
    communities: pa.Table
    community_reports: pa.Table


def with_details(table: pa.Table, documents: Sequence[Document]) -> pa.Table:
    """GraphRAG's documents, with a column of JSON for what we know of each."""
    known = {document.id: document for document in documents}
    details = (
        json.dumps({name: getattr(known[key], name) for name in _DETAILED}) for key in table["id"].to_pylist()
    )
    return table.append_column(DETAILS, pa.array(details, pa.large_string()))


def read_tables(folder: Path) -> Tables:
    return Tables(**{name: pq.read_table(folder / f"{name}.parquet") for name in SCHEMAS})


def write_tables(tables: Tables, folder: Path) -> None:
    for name in SCHEMAS:
        # Most columns are ids and prose, on which dictionaries and statistics only cost time.
        pq.write_table(
            getattr(tables, name),
            folder / f"{name}.parquet",
            compression="zstd",
            compression_level=1,
            use_dictionary=False,
            write_statistics=False,
        )
