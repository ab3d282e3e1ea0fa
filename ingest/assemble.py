"""From documents to a finished index: GraphRAG's tables, and our search structures beside them."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..index.arrays import Array, Ragged
from ..index.catalog import details_from_name, write_catalog
from ..index.records import Document, Progress, Tables, no_progress
from ..index.structures import write_structures
from ..index.tables import DETAILS, SCHEMAS, with_details, write_tables
from ..index.theme_index import write_theme_index
from .graph.analysis import Analysis, analyse
from .graph.entities import Entities, find_entities
from .graph.extraction import Relationships, find_relationships, graph_tables
from .graph.model_built import model_relationships, with_model_entities
from .graph.reports import community_tables


def write_fast_index(
    documents: Sequence[Document],
    folder: Path,
    previous: Path | None = None,
    progress: Progress = no_progress,
) -> None:
    """Fill an empty folder. `previous`, an earlier index, saves time and never changes the result."""
    units = [unit for document in documents for unit in document.units]
    analysis = analyse([unit.title for unit in units], [unit.text for unit in units], previous, progress)
    columns = {
        name: pa.array([getattr(unit, name) for unit in units], pa.string())
        for name in ("id", "text", "document", "title", "location")
    }
    contents = Ragged.of_sizes([len(document.units) for document in documents], np.arange(len(units)))

    progress("Building the graph", 0, 3)
    entities = find_entities(analysis, contents.owners)
    relationships = find_relationships(analysis, entities)
    entity_table, relationship_table, pointers = graph_tables(
        analysis, entities, relationships, columns["id"]
    )
    progress("Building the graph", 1, 3)
    document_table = _document_table(documents, contents.lists_of(columns["id"]))
    columns |= pointers | {
        "human_readable_id": np.arange(len(units)),
        "n_tokens": analysis.tokens,
        "document_id": document_table["id"].take(contents.owners),
        "covariate_ids": pa.array([[]] * len(units), pa.list_(pa.string())),
    }
    tables = Tables(
        with_details(document_table, documents),
        pa.table(columns, SCHEMAS["text_units"]),
        entity_table,
        relationship_table,
        *community_tables(entity_table, relationship_table),
    )
    progress("Building the graph", 2, 3)
    write_tables(tables, folder)
    _write_for_search(tables, analysis, entities, relationships, contents.owners, folder)
    progress("Building the graph", 3, 3)


def write_search_structures(tables: Tables, folder: Path, progress: Progress = no_progress) -> None:
    """Make tables that a model built searchable. An `Index` then needs `folder` alone, not the tables."""
    units = tables.text_units
    analysis = analyse(units["title"].to_pylist(), units["text"].to_pylist(), None, progress)
    documents = pc.dictionary_encode(units["document"].combine_chunks()).indices.to_numpy()
    entities = with_model_entities(find_entities(analysis, documents), tables)
    _write_for_search(tables, analysis, entities, model_relationships(tables), documents, folder)


def _write_for_search(
    tables: Tables,
    analysis: Analysis,
    entities: Entities,
    relationships: Relationships,
    documents: Array,
    folder: Path,
) -> None:
    analysis.save(folder)
    write_structures(tables, analysis, entities, relationships, documents, folder)
    write_theme_index(tables, folder)
    _write_catalog(tables, documents, folder)


def _write_catalog(tables: Tables, documents: Array, folder: Path) -> None:
    first = tables.text_units.select(["document_id", "document", "title"])
    ids, names, titles = first.take(np.unique(documents, return_index=True)[1]).to_pydict().values()
    stored = {}
    if DETAILS in tables.documents.column_names:
        stored = dict(zip(*tables.documents.select(["id", DETAILS]).to_pydict().values(), strict=True))
    details = [
        json.loads(stored[key]) if stored.get(key) else details_from_name(name, title)
        for key, name, title in zip(ids, names, titles, strict=True)
    ]
    write_catalog(names, details, folder)


def _document_table(documents: Sequence[Document], passage_ids: pa.Array) -> pa.Table:
    columns = {
        "id": [document.id for document in documents],
        "human_readable_id": np.arange(len(documents)),
        # GraphRAG keeps the file's name here.
        "title": [document.name for document in documents],
        "text": [document.text for document in documents],
        "text_unit_ids": passage_ids,
        "creation_date": pa.nulls(len(documents), pa.string()),
        "raw_data": pa.nulls(len(documents)),
    }
    return pa.table(columns, SCHEMAS["documents"])
