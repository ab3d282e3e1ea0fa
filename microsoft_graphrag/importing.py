"""Writing a graph that a model built into the record, joined with the names that we find in its passages."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..index.database import Connection
from ..index.keys import key_of_name
from ..index.records import Analysed, Analysis, Document, Mention, Relation, TextUnit
from ..index.writer import Writer
from ..ingest.graph import ANALYSIS_VERSION
from ..ingest.graph.analysis import analyse
from ..ingest.graph.clustering import put_communities
from ..ingest.graph.communities import NOWHERE
from ..ingest.naming import named_only
from ..ingest.updating import Parsed
from ..models.encoders.static import embed
from .quoted_reports import QUOTED_RATING
from .tables import DETAILS, SCHEMAS, Tables, with_details


def put_model_built(writer: Writer, files: Sequence[Parsed], tables: Tables) -> None:
    """The files are all that the index is to hold, and the tables are of their passages."""
    connection, graph = writer.connection, _ByPassage(tables)
    for name, added in connection.rows("SELECT name, added FROM files"):
        writer.delete(name, added)
    writer.forget_model_graph()
    for file, documents, parsed in files:
        writer.put(file, map(graph.added_to, analyse(documents, writer.meta.origin.language)), parsed)

    entities = tables.entities.select(["id", "title", "type", "description"]).to_pylist()
    described = {key_of_name(row["title"]): row for row in reversed(entities) if key_of_name(row["title"])}
    connection.insert("descriptions", [(key, *list(row.values())[1:]) for key, row in described.items()])
    keys = sorted(described)
    put_communities(writer, np.array(keys, np.int64), _levels(tables, [described[key]["id"] for key in keys]))
    reports = {
        row["community"]: row
        for row in tables.community_reports.to_pylist()
        if row["rating_explanation"] != QUOTED_RATING
    }
    meanings = embed([row["full_content"] for row in reports.values()]).astype("<f4")
    connection.insert(
        "reports",
        [
            (*key, bytes(meaning))
            for key, meaning in zip(
                ((row["community"], row["title"], row["summary"]) for row in reports.values()),
                meanings,
                strict=True,
            )
        ],
    )
    if DETAILS not in tables.documents.column_names and writer.meta.origin.method == "standard":
        tables = replace(
            tables,
            documents=with_details(tables.documents, [each for own in files for each in own.documents]),
        )
    connection.insert("graphrag_tables", [(name, _packed(getattr(tables, name))) for name in SCHEMAS])
    meta = writer.meta
    meta.relationships, meta.communities = len(tables.relationships), len(tables.communities)
    meta.analysis, meta.unclustered, meta.unfinished = ANALYSIS_VERSION, 0, False


def stored_tables(connection: Connection) -> Tables | None:
    """The tables of a model-built index, as the model left them."""
    rows = connection.rows("SELECT name, parquet FROM graphrag_tables")
    return Tables(**{name: pq.read_table(pa.BufferReader(data)) for name, data in rows}) if rows else None


def documents_in(documents: pa.Table, text_units: pa.Table) -> list[Document]:
    """As they were read. Tables with no details, such as foreign ones, tell only what the names do."""
    units = defaultdict(list)
    for row in text_units.select(["document_id", "id", "document", "title", "location", "text"]).to_pylist():
        units[row.pop("document_id"), row["document"]].append(TextUnit(**row))
    has_details = DETAILS in documents.column_names
    details = (
        dict(zip(*documents.select(["id", DETAILS]).to_pydict().values(), strict=True)) if has_details else {}
    )
    return [
        Document(key, name, units=tuple(own), **json.loads(details[key]))
        if details.get(key)
        else named_only(key, name, own)
        for (key, name), own in units.items()
    ]


class _ByPassage:
    def __init__(self, tables: Tables) -> None:
        self._mentions: dict[str, list[Mention]] = defaultdict(list)
        self._relations: dict[str, list[Relation]] = defaultdict(list)
        for row in tables.entities.select(["title", "text_unit_ids"]).to_pylist():
            for unit in row["text_unit_ids"] if key_of_name(row["title"]) else ():
                self._mentions[unit].append(Mention(key_of_name(row["title"]), row["title"], uses=1))
        for row in tables.relationships.to_pylist():
            ends = key_of_name(row["source"]), key_of_name(row["target"])
            for unit in row["text_unit_ids"] if all(ends) else ():
                weight = row["weight"] / len(row["text_unit_ids"])
                self._relations[unit].append(Relation(*ends, weight, row["description"]))
                named = {mention.key for mention in self._mentions[unit]}
                both = zip(ends, (row["source"], row["target"]), strict=True)
                self._mentions[unit] += [Mention(key, name, uses=1) for key, name in both if key not in named]

    def added_to(self, analysed: Analysed) -> Analysed:
        def analyses() -> Iterator[Analysis]:
            for unit, own in zip(analysed.document.units, analysed.analyses, strict=True):
                mentions = own.mentions + self._mentions.get(unit.id, [])
                yield own._replace(mentions=mentions, relations=self._relations.get(unit.id, []))

        return analysed._replace(analyses=analyses())


def _levels(tables: Tables, entity_ids: list[str]) -> np.ndarray:
    communities = tables.communities.select(["community", "level", "entity_ids"]).to_pylist()
    depths = {level: depth for depth, level in enumerate(sorted({row["level"] for row in communities}))}
    places = {key: place for place, key in enumerate(entity_ids)}
    levels = np.full((max(len(depths), 1), len(places)), NOWHERE)
    for row in communities:
        levels[depths[row["level"]], [places[key] for key in row["entity_ids"] if key in places]] = row[
            "community"
        ]
    return levels


def _packed(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd", write_page_checksum=True)
    return content.getvalue()
