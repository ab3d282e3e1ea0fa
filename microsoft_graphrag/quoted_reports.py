"""GraphRAG's `communities` and `community_reports` tables, with reports made of quoted text."""

import hashlib
import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..index.arrays import Ragged, run_starts
from ..ingest.graph.communities import NOWHERE, Network, Rows, cluster

NAMES_IN_TITLE = 3
FINDINGS = 5
QUOTED_RATING = "Rated by the number of passages that mention its entities. No model wrote this report."


def community_tables(entities: pa.Table, relationships: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Cluster the graph, and return its communities and their reports."""
    mentioned_in = entities["text_unit_ids"].combine_chunks()
    units = pc.dictionary_encode(mentioned_in.flatten())
    mentions = Ragged.of_sizes(pc.list_value_length(mentioned_in).to_numpy(), units.indices.to_numpy())
    frequency = mentions.sizes
    first_unit = np.append(mentions.values, 0)[mentions.offsets[:-1]]
    ends = pa.chunked_array(relationships["source"].chunks + relationships["target"].chunks, pa.string())
    source, target = np.split(rows_of(ends, entities["title"]), 2)
    weight = relationships["weight"].to_numpy().astype(np.float64)

    levels = cluster(Network(frequency, first_unit, source, target, weight))
    count = int(levels.max(initial=NOWHERE)) + 1
    level, parent = _hierarchy(levels, count)
    number = np.arange(count)

    prominent_first = np.argsort(-frequency, kind="stable")
    members = _by_community(levels[:, prominent_first], prominent_first, count)
    inner = np.where(levels[:, source] == levels[:, target], levels[:, source], NOWHERE)
    links = _by_community(inner, np.arange(len(source)), count)
    passages = _distinct(_by_community(levels[:, mentions.owners], mentions.values, count))
    leaders = Ragged.grouped(*members.take(number, FINDINGS), count)
    names = leaders.lists_of(entities["title"].combine_chunks()).to_pylist()
    quotes = leaders.lists_of(entities["description"].combine_chunks()).to_pylist()

    shared = {
        "id": pa.array(map(_community_id, level.tolist(), names), pa.string()),
        "human_readable_id": number,
        "community": number,
        "level": level,
        "parent": parent,
        "children": _by_community(parent, number, count).lists_of(pa.array(number)),
    }
    tail = {"period": pa.repeat("", count), "size": members.sizes}
    communities = {
        "title": pa.array([f"Community {n}" for n in range(count)], pa.string()),
        "entity_ids": members.lists_of(entities["id"].combine_chunks()),
        "relationship_ids": links.lists_of(relationships["id"].combine_chunks()),
        "text_unit_ids": passages.lists_of(units.dictionary),
    }
    reach = np.log1p(passages.sizes)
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


def _by_community(communities: Rows, items: Rows, count: int) -> Ragged:
    """Each community's items, in the order given. `communities` has each item's, at one level or many."""
    placed = communities != NOWHERE
    return Ragged.grouped(communities[placed], np.broadcast_to(items, communities.shape)[placed], count)


def _distinct(rows: Ragged) -> Ragged:
    pairs = np.sort(rows.owners << 32 | rows.values)
    pairs = pairs[run_starts(pairs)]
    return Ragged.grouped(pairs >> 32, pairs & 0xFFFFFFFF, len(rows))
