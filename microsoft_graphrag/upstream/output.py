"""A model-built graph as GraphRAG's tables, with ids that depend on names and so survive an update."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ...index.records import Document
from ..cache import cache_key
from ..rows import Row, tables_from_rows
from ..tables import Tables
from .adapters import TOKENIZER
from .communities import Community
from .extraction import Element, Graph


def output_tables(
    documents: Sequence[Document], graph: Graph, communities: Sequence[Community], reports: Sequence[Row]
) -> Tables:
    degree = Counter(name for link in graph.relationships for name in link.names)
    entities = [
        _element(entity)
        | {
            "title": entity.names[0],
            "type": max(sorted(entity.types), key=entity.types.__getitem__, default=""),
            "frequency": len(entity.passages),
            "degree": degree[entity.names[0]],
        }
        for entity in graph.entities
    ]
    relationships = [
        _element(link)
        | dict(zip(("source", "target"), link.names, strict=True))
        | {"weight": link.weight, "combined_degree": sum(degree[name] for name in link.names)}
        for link in graph.relationships
    ]
    groups = [_community(community, entities, relationships) for community in communities]
    return tables_from_rows(
        documents=[
            {"id": d.id, "title": d.name, "text": d.text, "text_unit_ids": [unit.id for unit in d.units]}
            for d in documents
        ],
        text_units=_text_units(documents, _by_passage(entities), _by_passage(relationships)),
        entities=entities,
        relationships=relationships,
        communities=groups,
        community_reports=[group | report for group, report in zip(groups, reports, strict=True)],
    )


def _id(*parts: Any) -> str:
    return cache_key(*parts)[:32]


def _element(element: Element) -> Row:
    return {
        "id": _id(*sorted(element.names)),
        "description": element.description,
        "text_unit_ids": list(element.passages),
    }


def _community(community: Community, entities: list[Row], relationships: list[Row]) -> Row:
    members = [entities[row] for row in community.members]
    return {
        "id": _id(community.level, sorted(member["id"] for member in members)),
        "community": community.number,
        "level": community.level,
        "parent": community.parent,
        "children": community.children,
        "title": f"Community {community.number}",
        "entity_ids": [member["id"] for member in members],
        "relationship_ids": [relationships[row]["id"] for row in community.links],
        "text_unit_ids": list(dict.fromkeys(unit for member in members for unit in member["text_unit_ids"])),
        "size": len(members),
    }


def _by_passage(rows: list[Row]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for row in rows:
        for passage in row["text_unit_ids"]:
            ids[passage].append(row["id"])
    return ids


def _text_units(
    documents: Sequence[Document], entities: dict[str, list[str]], relationships: dict[str, list[str]]
) -> list[Row]:
    return [
        {
            "id": unit.id,
            "text": unit.text,
            "n_tokens": TOKENIZER.num_tokens(unit.text),
            "document_id": document.id,
            "entity_ids": entities.get(unit.id),
            "relationship_ids": relationships.get(unit.id),
            "document": unit.document,
            "title": unit.title,
            "location": unit.location,
        }
        for document in documents
        for unit in document.units
    ]
