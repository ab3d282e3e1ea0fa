"""GraphRAG's `communities` and `community_reports` tables, with reports made of quoted text."""

import hashlib
import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .communities import NOWHERE, EntityGraph, Rows, cluster, rank_in_group

NAMES_IN_TITLE = 3
FINDINGS = 5
QUOTED_RATING = "Rated by the number of passages that mention its entities. No model wrote this report."


def community_tables(entities: pa.Table, relationships: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Cluster the graph, and return its communities and their reports."""
    mentioned_in = entities["text_unit_ids"].combine_chunks()
    units = pc.dictionary_encode(mentioned_in.flatten())
    unit = units.indices.to_numpy().astype(np.int64)
    frequency = pc.list_value_length(mentioned_in).to_numpy().astype(np.int64)
    mentioned = np.repeat(np.arange(len(entities)), frequency)
    first_unit = np.zeros(len(entities), np.int64)
    first_unit[frequency > 0] = unit[(np.cumsum(frequency) - frequency)[frequency > 0]]
    ends = pa.chunked_array(relationships["source"].chunks + relationships["target"].chunks, pa.string())
    source, target = np.split(rows_of(ends, entities["title"]), 2)
    weight = relationships["weight"].to_numpy().astype(np.float64)

    levels = cluster(EntityGraph(frequency, first_unit, source, target, weight))
    count = int(levels.max(initial=NOWHERE)) + 1
    level, parent = _hierarchy(levels, count)
    number = np.arange(count)

    prominent_first = np.argsort(-frequency, kind="stable")
    community, member = _grouped(levels[:, prominent_first], prominent_first)
    inner = np.where(levels[:, source] == levels[:, target], levels[:, source], NOWHERE)
    passages = _lists(*_distinct(*_grouped(levels[:, mentioned], unit)), units.dictionary, count)
    leads = rank_in_group(community) < FINDINGS
    names = _lists(community[leads], member[leads], entities["title"], count).to_pylist()
    quotes = _lists(community[leads], member[leads], entities["description"], count).to_pylist()

    shared = {
        "id": pa.array(map(_community_id, level.tolist(), names), pa.string()),
        "human_readable_id": number,
        "community": number,
        "level": level,
        "parent": parent,
        "children": _lists(*_grouped(parent[None], number), pa.array(number), count),
    }
    tail = {"period": pa.repeat("", count), "size": np.bincount(community, minlength=count)}
    communities = {
        "title": pa.array([f"Community {n}" for n in range(count)], pa.string()),
        "entity_ids": _lists(community, member, entities["id"], count),
        "relationship_ids": _lists(*_grouped(inner, np.arange(len(source))), relationships["id"], count),
        "text_unit_ids": passages,
    }
    reach = np.log1p(pc.list_value_length(passages).to_numpy())
    ratings = np.round(10 * reach / reach.max(initial=1), 1).tolist()
    reports = pa.Table.from_pylist(list(map(quoted_report, names, quotes, ratings)), _REPORT)
    report_columns = dict(zip(reports.column_names, reports.columns, strict=True))
    return pa.table(shared | communities | tail), pa.table(shared | report_columns | tail)


def rows_of(values: pa.Array | pa.ChunkedArray, column: pa.ChunkedArray) -> Rows:
    """The row of `column` that holds each value, or NOWHERE."""
    found = pc.index_in(values, value_set=column.combine_chunks()).fill_null(NOWHERE)
    return np.asarray(found, dtype=np.int64)


_REPORT = pa.schema(
    {
        "title": pa.string(),
        "summary": pa.string(),
        "full_content": pa.string(),
        "rank": pa.float64(),
        "rating_explanation": pa.string(),
        "findings": pa.list_(pa.struct({"explanation": pa.string(), "summary": pa.string()})),
        "full_content_json": pa.string(),
    }
)


def quoted_report(names: list[str], quotes: list[str], rating: float) -> dict[str, Any]:
    """One finding for each distinct quotation, under the names of the entities that it describes."""
    described: dict[str, list[str]] = {}
    for name, quote in zip(names, quotes, strict=True):
        if quote:
            described.setdefault(quote, []).append(name)
    findings = [{"summary": ", ".join(about), "explanation": quote} for quote, about in described.items()]
    report = {
        "title": ", ".join(names[:NAMES_IN_TITLE]),
        "summary": next(iter(described), ""),
        "findings": findings,
        "rating_explanation": QUOTED_RATING,
    }
    sections = (f"## {finding['summary']}\n\n{finding['explanation']}" for finding in findings)
    return report | {
        "rank": rating,
        "full_content": "\n\n".join([f"# {report['title']}", *sections]),
        "full_content_json": json.dumps(report | {"rating": rating}),
    }


def _community_id(level: int, names: list[str]) -> str:
    """An entity is in one community at each level, so the level and the leading name are a key."""
    return hashlib.blake2b(f"{level} {names[0]}".encode(), digest_size=16).hexdigest()


def _hierarchy(levels: Rows, count: int) -> tuple[Rows, Rows]:
    """Each community's level and parent."""
    level, parent = np.zeros(count, np.int64), np.full(count, NOWHERE)
    for depth in range(1, len(levels)):
        placed = levels[depth] != NOWHERE
        level[levels[depth, placed]] = depth
        parent[levels[depth, placed]] = levels[depth - 1, placed]
    return level, parent


def _grouped(communities: Rows, items: Rows) -> tuple[Rows, Rows]:
    """From levels × items, the (community, item) pairs sorted by community, with items kept in order."""
    placed = communities != NOWHERE
    community, item = communities[placed], np.broadcast_to(items, communities.shape)[placed]
    order = np.argsort(community, kind="stable")
    return community[order], item[order]


def _distinct(community: Rows, item: Rows) -> tuple[Rows, Rows]:
    width = item.max(initial=0) + 1
    return np.divmod(np.unique(community * width + item), width)


def _lists(community: Rows, item: Rows, column: pa.Array | pa.ChunkedArray, count: int) -> pa.ListArray:
    """One list for each community, of its items' values in the column."""
    offsets = np.searchsorted(community, np.arange(count + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.chunked_array(column.take(item)).combine_chunks())
