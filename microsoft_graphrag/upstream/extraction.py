"""Entities and relationships, by GraphRAG's extractor, merged and described by its summariser."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from graphrag.config.defaults import graphrag_config_defaults as defaults
from graphrag.index.operations.extract_graph.graph_extractor import (
    COMPLETION_DELIMITER,
    RECORD_DELIMITER,
    GraphExtractor,
)
from graphrag.index.operations.summarize_descriptions.description_summary_extractor import SummarizeExtractor
from graphrag.prompts.index.extract_graph import GRAPH_EXTRACTION_PROMPT
from graphrag.prompts.index.summarize_descriptions import SUMMARIZE_PROMPT

from ...language.tokens import clip_to_tokens, count_tokens
from ...settings import Settings
from ..chunks import Chunk
from ..meter import CallFailed, Messages
from .adapters import Completion
from .calls import Calls

# About the length of a summary. Descriptions that are shorter together are joined, which loses nothing.
SUMMARY_TOKENS = 100
# The second look at a chunk sends the prompt and the first reply again, which needs a window this large.
_TOKENS_FOR_GLEANING = 8_000
_RECORD_START = re.compile(r'\("(?:entity|relationship)"<\|>')


@dataclass
class Element:
    """An entity, with one name, or a relationship, with two."""

    names: tuple[str, ...]
    descriptions: set[str] = field(default_factory=set)
    passages: dict[str, None] = field(default_factory=dict)
    types: Counter[str] = field(default_factory=Counter)
    weight: float = 0.0
    description: str = ""


@dataclass
class Graph:
    entities: list[Element]
    relationships: list[Element]
    unread: list[Chunk]


def gleanings(settings: Settings) -> int:
    return defaults.extract_graph.max_gleanings if settings.context_tokens >= _TOKENS_FOR_GLEANING else 0


def extract_graph(chunks: Sequence[Chunk], calls: Calls) -> Graph:
    """One entity for each name and one relationship for each pair. Their `description` is still empty."""
    extracted = calls.each("Extracting the graph", chunks, lambda chunk: _extract(chunk, calls))
    elements: dict[frozenset[str], Element] = {}
    for chunk, records in zip(chunks, extracted, strict=True):
        for record in records or []:
            names = (record["title"],) if "title" in record else (record["source"], record["target"])
            if not all(names) or len(set(names)) < len(names):
                continue
            element = elements.setdefault(frozenset(names), Element(names))
            element.descriptions.update(filter(None, [record["description"]]))
            element.passages |= dict.fromkeys(chunk.passages_about(list(names), record["description"]))
            element.types.update(filter(None, [record.get("type")]))
            weight = record.get("weight", 0.0)
            element.weight += weight if 0 < weight < math.inf else 1.0
    entities = [element for element in elements.values() if len(element.names) == 1]
    known = {entity.names[0] for entity in entities}
    relationships = [link for link in elements.values() if len(link.names) == 2 and known >= set(link.names)]
    unread = [chunk for chunk, records in zip(chunks, extracted, strict=True) if records is None]
    return Graph(entities, relationships, unread)


def describe(graph: Graph, calls: Calls) -> None:
    """Give each element one description. Only several that are long together cost a call."""
    lengthy = []
    for element in graph.entities + graph.relationships:
        joined = " ".join(sorted(element.descriptions))
        element.description = clip_to_tokens(joined, defaults.summarize_descriptions.max_length)
        if len(element.descriptions) > 1 and count_tokens(joined) > SUMMARY_TOKENS:
            lengthy.append(element)
    calls.each("Summarising descriptions", lengthy, lambda element: _summarise(element, calls))


async def _extract(chunk: Chunk, calls: Calls) -> list[dict[str, Any]] | None:
    """The chunk's records, or None if it could not be read."""
    read = False

    async def ask(messages: Messages, form: dict[str, Any] | None) -> str:
        nonlocal read
        try:
            # To a second look, "nothing was missed" is a fair reply in any words.
            reply = calls.ask("extraction", chunk.name, messages, form, str if read else _check_records)
        except CallFailed:
            if read:
                return ""  # GraphRAG would throw away the first look too.
            raise
        read = True
        return _delimited(reply)

    extractor = GraphExtractor(cast(Any, Completion(ask)), GRAPH_EXTRACTION_PROMPT, gleanings(calls.settings))
    frames = await extractor(chunk.text, defaults.extract_graph.entity_types, source_id="")
    return [record for frame in frames for record in frame.to_dict("records")] if read else None


def _check_records(reply: str) -> None:
    if not _RECORD_START.search(reply) and COMPLETION_DELIMITER not in reply:
        raise CallFailed("The reply held no records in GraphRAG's format. A more capable model may help.")


def _delimited(reply: str) -> str:
    """Set each record apart. GraphRAG's parser loses one that touches a preamble or the end marker."""
    reply = reply.replace(COMPLETION_DELIMITER, RECORD_DELIMITER).replace("```", RECORD_DELIMITER)
    records = _RECORD_START.sub(rf"{RECORD_DELIMITER}\g<0>", reply).split(RECORD_DELIMITER)
    kept = (record.strip() for record in records if _RECORD_START.match(record))
    return (
        "".join(f"{record}\n{RECORD_DELIMITER}\n" for record in kept)
        + COMPLETION_DELIMITER
        + RECORD_DELIMITER
    )


async def _summarise(element: Element, calls: Calls) -> None:
    async def ask(messages: Messages, form: dict[str, Any] | None) -> str:
        return calls.ask("summary", " and ".join(element.names), messages, form, _check_summary).strip()

    limits = defaults.summarize_descriptions
    extractor = SummarizeExtractor(
        cast(Any, Completion(ask)),
        limits.max_length,
        min(limits.max_input_tokens, calls.settings.context_tokens),
        SUMMARIZE_PROMPT,
    )
    subject: Any = element.names[0] if len(element.names) == 1 else sorted(element.names)
    try:
        element.description = (await extractor(subject, sorted(element.descriptions))).description
    except CallFailed:
        return  # It keeps its descriptions, joined.


def _check_summary(reply: str) -> None:
    if not reply.strip():
        raise CallFailed("The reply was empty.")
