"""Indexes that Microsoft GraphRAG built, read in place and never written to."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .rows import Row, tables_from_rows
from .tables import Tables

_GRAPH_TABLES = ("documents", "text_units", "entities", "relationships")
_SETTINGS_FILES = ("settings.yaml", "settings.yml", "settings.json")
# Where GraphRAG 3, 2 and older versions name their output folder.
_OUTPUT_SECTIONS = ("output_storage", "output", "storage")
_PROBE_CHARS = 200
_PROBED_LINES = 12


def find_foreign(path: Path) -> Path | None:
    """The folder with the tables of a GraphRAG project or output folder; None if the path is neither."""
    settings = _project_settings(path)
    folders = [path, *_named_outputs(path, settings), path / "output"]
    for folder in folders:
        if (folder / "entities.parquet").is_file():
            for name in _GRAPH_TABLES:
                if not (folder / f"{name}.parquet").is_file():
                    raise InputError(
                        f"The GraphRAG index in {folder} has no {name}.parquet. "
                        "Finish its `graphrag index` run."
                    )
            return folder
    for folder in folders:
        _refuse_other_formats(folder)
    if "extract_graph" in settings:
        raise InputError(
            f"The GraphRAG project {path} has no tables on this disk. "
            "Run `graphrag index` there, or give --index the folder that holds entities.parquet."
        )
    return None


def foreign_fingerprint(folder: Path) -> str:
    """Changes whenever GraphRAG writes the tables again."""
    files = [(path.name, path.stat()) for path in sorted(folder.glob("*.parquet"))]
    listing = repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files])
    return hashlib.blake2b(listing.encode(), digest_size=8).hexdigest()


def read_foreign(folder: Path) -> Tables:
    """The tables in GraphRAG 3's form, with each text unit's document and line, and no loose ends."""
    from .quoted_reports import community_tables

    documents = _read(folder, "documents", "id", "title", "text")
    units = _first_of_each(_read(folder, "text_units", "id", "text"), "id")
    _place(units, documents)
    entities = _merged(_read(folder, "entities", "id", "title", "text_unit_ids"))
    titles = {entity["title"] for entity in entities}
    relationships = [
        row
        for row in _read(folder, "relationships", "id", "source", "target")
        if row["source"] in titles and row["target"] in titles
    ]
    rows = {"documents": documents, "text_units": units, "entities": entities, "relationships": relationships}
    reported = (folder / "community_reports.parquet").is_file()
    for name, needed in (("communities", "entity_ids"), ("community_reports", "full_content")):
        rows[name] = _read(folder, name, "community", "level", needed) if reported else []
    try:
        tables = tables_from_rows(**rows)
    except pa.ArrowException as error:
        raise _unreadable(folder, f"a column is not of GraphRAG's type ({error})") from None
    if len(tables.community_reports):
        return tables
    # GraphRAG's list of workflows may stop at the graph.
    communities, reports = community_tables(tables.entities, tables.relationships)
    return replace(tables, communities=communities, community_reports=reports)


def _project_settings(path: Path) -> dict[str, Any]:
    for name in _SETTINGS_FILES:
        if (path / name).is_file():
            import yaml

            try:
                settings = yaml.safe_load((path / name).read_bytes())
            except yaml.YAMLError:
                continue  # The tables are usually in output/, which needs no settings to find.
            if isinstance(settings, dict):
                return settings
    return {}


def _named_outputs(path: Path, settings: dict[str, Any]) -> list[Path]:
    sections = (settings.get(name) for name in _OUTPUT_SECTIONS)
    return [
        path / str(section["base_dir"]).replace("\\", "/")
        for section in sections
        if isinstance(section, dict) and section.get("base_dir")
    ]


def _refuse_other_formats(folder: Path) -> None:
    old = "create_final_entities.parquet"
    for table in (*folder.glob(old), *folder.glob(f"artifacts/{old}"), *folder.glob(f"*/artifacts/{old}")):
        version = "0.x" if "name" in _open(table).schema_arrow.names else "1.x"
        raise InputError(
            f"{table.parent} is a GraphRAG {version} index, and only 2.x and 3.x can be opened. "
            "Convert it with GraphRAG's index migration notebooks, "
            "or index its input again with `graphcrew index PATH`."
        )
    if (folder / "entities.csv").is_file() and (folder / "text_units.csv").is_file():
        raise InputError(
            f"The GraphRAG index in {folder} is stored as CSV. "
            "Set its table_provider type to parquet and run `graphrag index` again."
        )


def _open(path: Path) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(path)
    except (OSError, pa.ArrowException):
        raise _unreadable(path, "it is missing, or not a whole Parquet file") from None


def _unreadable(path: Path, cause: str) -> InputError:
    return InputError(f"Cannot read {path}: {cause}. Restore it, or run `graphrag index` again.")


def _read(folder: Path, name: str, *needed: str) -> list[Row]:
    path = folder / f"{name}.parquet"
    with _open(path) as file:
        try:
            table = file.read()
        except (OSError, pa.ArrowException):
            raise _unreadable(path, "it is damaged") from None
    for column in needed:
        if column not in table.column_names:
            raise _unreadable(path, f"it has no column '{column}'")
    rows: list[Row] = table.to_pylist()
    return rows


def _first_of_each(rows: list[Row], key: str) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(row[key], row)
    return list(first.values())


def _merged(entities: list[Row]) -> list[Row]:
    """One entity for each name. GraphRAG's update runs can leave several."""
    passages: dict[str, dict[str, None]] = {}
    for entity in entities:
        passages.setdefault(entity["title"], {}).update(dict.fromkeys(entity["text_unit_ids"] or []))
    return [
        entity | {"text_unit_ids": list(passages[entity["title"]])}
        for entity in _first_of_each(entities, "title")
        if entity["title"]
    ]


def _place(units: list[Row], documents: list[Row]) -> None:
    """Give each text unit the document, title and location that a citation needs."""
    titles = Counter(document["title"] for document in documents)
    by_document: dict[str | None, list[Row]] = {}
    for unit in units:
        unit["document_id"] = unit.get("document_id") or next(iter(unit.get("document_ids") or []), None)
        unit |= {"text": unit["text"] or "", "document": "unknown document", "location": "unknown place"}
        by_document.setdefault(unit["document_id"], []).append(unit)
    for number, document in enumerate(documents, 1):
        # Rows of one CSV file, and files of one name in different folders, share a title.
        title = document["title"] or "document"
        name = title if titles[title] == 1 else f"{title}#{number}"
        own = by_document.get(document["id"], [])
        for unit, location in zip(own, _locations(own, document["text"] or ""), strict=True):
            unit |= {"document": name, "location": location}


def _locations(units: list[Row], text: str) -> list[str]:
    """The line on which each unit starts. Units are in order, overlap, and may open with added metadata."""
    locations, start, line, reach = [], 0, 1, 0
    for part, unit in enumerate(units, 1):
        reach += len(unit["text"]) + _PROBE_CHARS
        found = _find(unit["text"], text, start, start + reach)
        if found < 0:
            locations.append(f"part {part}")
            continue
        line += text.count("\n", start, found)
        start, reach = found, len(unit["text"])
        locations.append(f"line {line}")
    return locations


def _find(unit: str, text: str, start: int, end: int) -> int:
    for _ in range(_PROBED_LINES):
        unit = unit.lstrip()
        if unit and (found := text.find(unit[:_PROBE_CHARS], start, end)) >= 0:
            return found
        unit = unit.partition("\n")[2]
    return -1
