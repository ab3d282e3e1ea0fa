"""A step's searches of the knowledge graph, each over MCP and each in the trace."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from ..answers.quoting import PASSAGES_TO_QUOTE
from ..answers.routing import route
from ..answers.thorough import THOROUGH_TOKENS, map_batches
from ..evidence import Passage, SearchResult
from ..filters import Filters
from ..state import Finding, State
from .asking import ask
from .step import Step

Search = tuple[str, Literal["local", "global"]]

EVIDENCE_TOKENS = 8_000
_PROMPT_TOKENS = 700  # Instructions, the question, the list of themes and the tags around passages.


def searches_by_rule(question: str) -> list[Search]:
    chosen = route(question)
    searches: list[Search] = [(question, "local"), (question, "global")]
    return {"entity": searches[:1], "themes": searches[1:], "both": searches}[chosen]


async def search_all(step: Step, searches: Iterable[Search]) -> list[SearchResult]:
    """Run the searches at once, each on its own MCP session."""
    async with asyncio.TaskGroup() as group:
        running = [
            group.create_task(use_knowledge(step, f"{search_type}_search", {"query": query}))
            for query, search_type in searches
        ]
    return [SearchResult.model_validate(task.result()) for task in running]


async def use_knowledge(
    step: Step, tool_name: str, arguments: dict[str, Any], tokens: int | None = None
) -> dict[str, Any]:
    """Call one of the server's tools. A search brings evidence alone, at most `tokens` of it if global."""
    arguments = _within(step.scope.filters, arguments)
    call = (
        _search(step, tool_name, arguments, tokens)
        if "search" in tool_name
        else _call(step, tool_name, arguments)
    )
    return await step.use_tool(tool_name, arguments, call, _summarise)


def findings_of(state: State) -> list[SearchResult]:
    return [Finding(**finding).search for finding in state.get("findings", [])]


def keep_findings(step: Step, results: Sequence[SearchResult]) -> None:
    """Put the results in the state, for the agents after this one."""
    findings = [Finding(agent_name=step.name, search=result) for result in results]
    step.update["findings"] = [finding.model_dump(mode="json") for finding in findings]


def theme_list(step: Step, results: Sequence[SearchResult]) -> str:
    """The themes of the passages that the step has shown, with how widely each is discussed."""
    lines = [
        f"- {theme.name} ({theme.documents} documents): {markers}"
        for result in results
        for theme in result.context.themes
        if (markers := step.sources.markers(theme.passage_ids))
    ]
    return "\n".join(["Themes, named by words from the documents:", *lines]) if lines else ""


def interleaved(results: Sequence[SearchResult]) -> list[Passage]:
    """Each search's best passage, then each one's second, and so on: a tight budget still hears them all."""
    ranked = chain.from_iterable(zip_longest(*(result.sources for result in results)))
    return [passage for passage in ranked if passage]


def _within(scope: Filters, arguments: dict[str, Any]) -> dict[str, Any]:
    """A model may narrow the run's scope, and never widen it. Where the two clash, the run's holds."""
    asked = Filters.of(**{name: arguments.get(name) or None for name in Filters.model_fields})
    fixed = {key.casefold() for key in scope.where}
    bound = Filters.model_construct(
        documents=scope.documents or asked.documents,
        where={key: values for key, values in asked.where.items() if key.casefold() not in fixed}
        | scope.where,
        since=max(filter(None, [scope.since, asked.since]), default=None),
        # A year ends after any of its months.
        until=min(filter(None, [scope.until, asked.until]), key=lambda date: f"{date}~", default=None),
    )
    return {k: v for k, v in arguments.items() if k not in Filters.model_fields} | bound.arguments()


async def _call(step: Step, tool_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    client = step.scope.services.knowledge
    reply = await step.retrying(lambda: client.call(tool_name, arguments))
    step.notices += client.notices
    return reply


async def _search(
    step: Step, tool_name: str, arguments: dict[str, Any], tokens: int | None
) -> dict[str, Any]:
    arguments = {**arguments, "response_type": "evidence"}
    broad = tool_name == "global_search" or arguments.get("search_type") == "global"
    budget = min(EVIDENCE_TOKENS, max(tokens or step.settings.context_tokens - _PROMPT_TOKENS, 300))
    if broad:
        arguments["max_tokens"] = THOROUGH_TOKENS if step.scope.thorough else budget
    elif step.model is None:
        arguments.setdefault("limit", PASSAGES_TO_QUOTE)
    result = SearchResult.model_validate(await _call(step, tool_name, arguments))
    step.charge(result.usage)
    if broad and step.scope.thorough and step.model and not result.answer:

        async def complete(messages: list[BaseMessage]) -> str:
            return (await ask(step, messages)).text

        result = await map_batches(result.query, result, complete, batch_tokens=budget)
    step.fall_short(result.context.failures)
    step.notices += result.context.notices
    step.searches.append(result)
    _trace(step, result)
    return result.model_dump()


def _trace(step: Step, result: SearchResult) -> None:
    kinds = {search.search_type for search in step.searches}
    step.metadata["search_type"] = result.search_type if len(kinds) == 1 else "both"
    step.metadata.setdefault("searches", []).append(
        {
            "query": result.query,
            "search_type": result.search_type,
            "entities": result.context.entities,
            "themes": [theme.model_dump(exclude={"summary"}) for theme in result.context.themes],
            "passages": [
                {**passage.model_dump(exclude={"text"}), "reached": passage.reached}
                for passage in result.sources
            ],
        }
    )


def _summarise(reply: dict[str, Any]) -> str:
    documents = dict.fromkeys(source["document"] for source in reply.get("sources", []))
    return f"{len(reply['sources'])} passages from {', '.join(documents)}" if documents else "No passages"
