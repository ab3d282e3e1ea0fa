"""A report on each community, by GraphRAG's prompt."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from graphrag.config.defaults import graphrag_config_defaults as defaults
from graphrag.index.operations.summarize_communities.community_reports_extractor import (
    CommunityReportResponse,
    CommunityReportsExtractor,
)
from graphrag.index.operations.summarize_communities.graph_context.sort_context import sort_context
from graphrag.prompts.index.community_report import COMMUNITY_REPORT_PROMPT

from ...graph.reports import FINDINGS, quoted_report
from ..meter import Messages
from ..references import renumber_references
from .adapters import TOKENIZER, Completion, parse_reply
from .calls import Calls
from .communities import Community
from .extraction import Graph

PROMPT_TOKENS = TOKENIZER.num_tokens(COMMUNITY_REPORT_PROMPT)
_LEAST_CONTEXT = 500


def write_reports(communities: Sequence[Community], graph: Graph, calls: Calls) -> list[dict[str, Any]]:
    """The report columns for each community. One that has no links, or whose call failed, gets quotations."""
    return calls.each("Writing reports", communities, lambda community: _report(community, graph, calls))


async def _report(community: Community, graph: Graph, calls: Calls) -> dict[str, Any]:
    leading = sorted((graph.entities[row] for row in community.members), key=lambda e: -len(e.passages))
    names, descriptions = zip(*((e.names[0], e.description) for e in leading[:FINDINGS]), strict=True)
    quoted = quoted_report(list(names), list(descriptions), 0.0)
    if not community.links:
        return quoted

    async def ask(messages: Messages, form: dict[str, Any] | None) -> str:
        name = f"community {community.number} ({quoted['title']})"
        return calls.ask("report", name, messages, form, partial(parse_reply, form=CommunityReportResponse))

    # The prompt numbers its rows from 0. The graph's own row numbers shift with every edit anywhere,
    # and would make each report a new one to pay for.
    members = sorted(community.members, key=lambda row: graph.entities[row].names)
    links = sorted(community.links, key=lambda row: sorted(graph.relationships[row].names))
    limits = defaults.community_reports
    room = max(_LEAST_CONTEXT, min(limits.max_input_length, calls.settings.context_tokens - PROMPT_TOKENS))
    context = sort_context(_records(graph, members, links), TOKENIZER, max_context_tokens=room)
    extractor = CommunityReportsExtractor(
        cast(Any, Completion(ask)), COMMUNITY_REPORT_PROMPT, limits.max_length
    )
    result = await extractor(context)
    if result.structured_output is None:
        return quoted

    renumber = partial(renumber_references, rows={"entities": members, "relationships": links})
    report = result.structured_output.model_dump()
    report["summary"] = renumber(report["summary"])
    for finding in report["findings"]:
        finding["explanation"] = renumber(finding["explanation"])
    return report | {
        "rank": report["rating"],
        "full_content": renumber(result.output),
        "full_content_json": json.dumps(report),
    }


def _records(graph: Graph, members: list[int], links: list[int]) -> list[dict[str, Any]]:
    """The community as `sort_context` takes it. Degrees count the links inside it alone."""
    edges: dict[str, list[dict[str, Any]]] = {graph.entities[row].names[0]: [] for row in members}
    for number, row in enumerate(links):
        link = graph.relationships[row]
        source, target = link.names
        edge = {
            "human_readable_id": number,
            "source": source,
            "target": target,
            "description": link.description,
        }
        edges[source].append(edge)
        edges[target].append(edge)
    records = []
    for number, row in enumerate(members):
        entity = graph.entities[row]
        title = entity.names[0]
        node = {"human_readable_id": number, "title": title, "description": entity.description}
        outgoing = [
            edge | {"combined_degree": len(edges[title]) + len(edges[edge["target"]])}
            for edge in edges[title]
            if edge["source"] == title
        ]
        records.append(
            {"title": title, "node_details": node | {"degree": len(edges[title])}, "edge_details": outgoing}
        )
    return records
