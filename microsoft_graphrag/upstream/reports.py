"""A report on each community, by GraphRAG's prompt."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from graphrag.config.defaults import graphrag_config_defaults as defaults
from graphrag.index.operations.summarize_communities.community_reports_extractor import (
    CommunityReportResponse,
    CommunityReportsExtractor,
)
from graphrag.prompts.index.community_report import COMMUNITY_REPORT_PROMPT

from ..meter import Messages
from ..quoted_reports import FINDINGS, quoted_report
from ..references import renumber_references
from .adapters import TOKENIZER, Completion, parse_reply
from .calls import Calls
from .communities import Community
from .extraction import Element, Graph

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
    context = _context(
        [graph.entities[row] for row in members], [graph.relationships[row] for row in links], room
    )
    extractor = CommunityReportsExtractor(
        cast(Any, Completion(ask)), COMMUNITY_REPORT_PROMPT, limits.max_length
    )
    result = await extractor(context)
    if result.structured_output is None:
        return quoted

    renumber = partial(renumber_references, rows={"entities": members, "relationships": links})
    report: dict[str, Any] = result.structured_output.model_dump()
    report["summary"] = renumber(report["summary"])
    for finding in report["findings"]:
        finding["explanation"] = renumber(finding["explanation"])
    return report | {
        "rank": report["rating"],
        "full_content": renumber(result.output),
        "full_content_json": json.dumps(report),
    }


def _context(members: list[Element], links: list[Element], room: int) -> str:
    """GraphRAG's two tables, with the best-connected links and their ends until `room` tokens are used.

    Its own builder renders and counts both tables anew for each link, which took most of a build's CPU time.
    Degrees count the links inside the community, so that a change outside it leaves the prompt as it was.
    """
    degree = Counter(name for link in links for name in link.names)
    unlisted = {
        entity.names[0]: _csv(number, *entity.names, entity.description, degree[entity.names[0]])
        for number, entity in enumerate(members)
    }
    combined = [sum(degree[name] for name in link.names) for link in links]
    entities: list[str] = []
    relationships: list[str] = []
    for number in sorted(range(len(links)), key=lambda number: -combined[number]):
        link = links[number]
        ends = [unlisted.pop(name) for name in link.names if name in unlisted]
        line = _csv(number, *link.names, link.description, combined[number])
        room -= TOKENIZER.num_tokens("".join([*ends, line]))
        if room < 0 and relationships:
            break
        entities += ends
        relationships.append(line)
    return (
        f"-----Entities-----\nhuman_readable_id,title,description,degree\n{''.join(entities)}\n\n"
        f"-----Relationships-----\nhuman_readable_id,source,target,description,combined_degree\n"
        f"{''.join(relationships)}"
    )


def _csv(*cells: str | int) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()
