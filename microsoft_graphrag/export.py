"""An index as GraphRAG 3's six tables."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from ..index.arrays import Array, Ragged, find
from ..index.records import Document
from ..index.snapshot import Index
from ..index.store import Store
from ..index.stored import stored_documents
from ..index.whole_graph import WholeGraph, whole_graph
from ..language.tokens import count_tokens
from ..search.statements import Statements
from .importing import stored_tables
from .quoted_reports import community_tables
from .tables import SCHEMAS, Tables, with_details, write_tables

_DESCRIPTION_SENTENCES = 2


def export_tables(store: Store, index: Index, folder: Path) -> list[Path]:
    """An earlier export is replaced. Tables that GraphRAG itself wrote are not."""
    paths = [folder / f"{name}.parquet" for name in SCHEMAS]
    if any(path.exists() for path in paths) and not _is_export(folder):
        raise InputError(f"{folder} has tables that graphcrew did not export. Name another folder.")
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as draft:
        write_tables(as_tables(store, index), Path(draft))
        for path in paths:
            Path(draft, path.name).replace(path)
    return paths


def _is_export(folder: Path) -> bool:
    with suppress(OSError, pa.ArrowException):
        return "location" in pq.read_schema(folder / "text_units.parquet").names
    return False


def as_tables(store: Store, index: Index) -> Tables:
    """A model-built graph as the model left it. Ours is described by quoted sentences."""
    connection = index.reader.connection
    if tables := stored_tables(connection):
        return tables
    written = list(stored_documents(store, connection))
    documents = [written[number] for number in index.catalog.order.tolist()]
    units = [unit for document in documents for unit in document.units]
    ids = pa.array([unit.id for unit in units], pa.string())
    # The place in `units` of each row.
    places = np.argsort(index.in_order(np.arange(index.passage_count)))

    graph = whole_graph(connection)
    mentioned, shown = (
        _in_order(each, places[index.structures.rows_of(each.values)])
        for each in (graph.passages, graph.shown_in)
    )
    names = index.graph.names(graph.keys.tolist())
    titles = pa.array([name.title for name in names.values()], pa.string())
    descriptions, quotes = _descriptions(index, graph)
    degree = np.bincount(np.concatenate([graph.source, graph.target]), minlength=len(graph.keys))
    entity_ids, relationship_ids = (
        _hexadecimal(graph.keys),
        _hexadecimal(graph.keys[graph.source] + graph.keys[graph.target]),
    )
    entities = _table(
        "entities",
        id=entity_ids,
        title=titles,
        type=[name.type for name in names.values()],
        description=descriptions,
        text_unit_ids=mentioned.lists_of(ids),
        frequency=mentioned.sizes,
        degree=degree,
    )
    relationships = _table(
        "relationships",
        id=relationship_ids,
        source=titles.take(graph.source),
        target=titles.take(graph.target),
        description=quotes,
        weight=graph.weight,
        combined_degree=degree[graph.source] + degree[graph.target],
        text_unit_ids=shown.lists_of(ids),
    )
    text_units = _table(
        "text_units",
        id=ids,
        **{
            name: [getattr(unit, name) for unit in units]
            for name in ("text", "document", "title", "location")
        },
        n_tokens=[count_tokens(unit.text) for unit in units],
        document_id=[document.id for document in documents for _ in document.units],
        entity_ids=Ragged.grouped(mentioned.values, mentioned.owners, len(units)).lists_of(entity_ids),
        relationship_ids=Ragged.grouped(shown.values, shown.owners, len(units)).lists_of(relationship_ids),
        covariate_ids=[[]] * len(units),
    )
    return Tables(
        _documents(documents), text_units, entities, relationships, *community_tables(entities, relationships)
    )


def _in_order(passages: Ragged, places: Array) -> Ragged:
    pairs = np.unique(passages.owners << 32 | places)
    return Ragged.grouped(pairs >> 32, pairs & 0xFFFFFFFF, len(passages))


def _descriptions(index: Index, graph: WholeGraph) -> tuple[list[str], list[str]]:
    """The sentences that best introduce each entity, and the one that shows each relationship."""
    spellings: dict[int, list[str]] = defaultdict(list)
    for page in index.reader.connection.pages("key, entity, spelling", "names", "listed = 1"):
        for _, entity, spelling in page:
            spellings[entity].append(spelling)
    names = [spellings[key] for key in graph.keys.tolist()]
    rows_of = index.structures.rows_of
    entities = Ragged.grouped(rows_of(graph.passages.values), graph.passages.owners, index.passage_count)
    surest = rows_of(graph.shown_in.values[graph.shown_in.offsets[:-1]])
    links = Ragged.grouped(surest, np.arange(len(surest)), index.passage_count)
    best: list[list[tuple[tuple[float, ...], str]]] = [[] for _ in names]
    quotes = [""] * len(surest)
    for row, about, sentences in _passages(index, graph):
        for entity in entities[row].tolist():
            own = sentences.facts(names[entity], about.get(entity, 0))
            facts = {*best[entity], *((rank, fact.text) for rank, fact in own)}
            best[entity] = sorted(facts)[:_DESCRIPTION_SENTENCES]
        for link in links[row].tolist():
            quotes[link] = sentences.relating(names[graph.source[link]], names[graph.target[link]])[1].text
    return ["\n".join(dict.fromkeys(text for _, text in own)) for own in best], quotes


def _passages(index: Index, graph: WholeGraph) -> Iterator[tuple[int, dict[int, float], Statements]]:
    """Each passage's row, how surely it is about each entity, and its sentences."""
    for rows in np.array_split(np.arange(index.passage_count), index.passage_count // 2_000 + 1):
        owners, links = index.graph.links(rows)
        subjects: dict[int, dict[int, float]] = defaultdict(dict)
        for row, entity, about in zip(
            rows[owners].tolist(),
            find(graph.keys, links["key"]).tolist(),
            links["about"].tolist(),
            strict=True,
        ):
            subjects[row][entity] = max(about, subjects[row].get(entity, 0))
        for row, unit in index.reader.scan(rows):
            yield row, subjects[row], Statements(unit)


def _documents(documents: list[Document]) -> pa.Table:
    table = _table(
        "documents",
        id=[document.id for document in documents],
        title=[document.name for document in documents],  # GraphRAG keeps the file's name here.
        text=[document.text for document in documents],
        text_unit_ids=[[unit.id for unit in document.units] for document in documents],
        creation_date=[None] * len(documents),
        raw_data=pa.nulls(len(documents)),
    )
    return with_details(table, documents)


def _table(name: str, **columns: object) -> pa.Table:
    return pa.table(columns | {"human_readable_id": np.arange(len(columns["id"]))}, SCHEMAS[name])  # type: ignore[arg-type]


def _hexadecimal(keys: Array) -> pa.Array:
    return pa.array(keys.astype(">i8").tobytes().hex(" ", 8).split(), pa.string())
