"""A step's calls of the knowledge tools: LangChain tool runs over MCP, bound to the run's scope."""

import asyncio
import uuid
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, Literal

from langchain_core.messages import BaseMessage, ToolMessage

from ..answers.extractive import PASSAGES_TO_QUOTE
from ..answers.routing import Route, route
from ..answers.themes import NAMING_THEMES
from ..answers.thorough import THOROUGH_TOKENS, map_batches
from ..errors import InputError
from ..evidence import Passage, SearchResult
from ..filters import Filters
from ..models.encoders.transformer import in_model_thread
from ..state import Dumped, Finding, State
from .asking import ask
from .step import Step

Search = tuple[str, Literal["local", "global"]]

SEARCH_TYPES: dict[Route, list[Literal["local", "global"]]] = {
    "entity": ["local"],
    "themes": ["global"],
    "both": ["local", "global"],
}
SEARCH_TOOLS = ("local_search", "global_search", "search_knowledge_graph")
EVIDENCE_TOKENS = 8_000
_PROMPT_TOKENS = 700  # Instructions, the question, the list of themes and the tags around passages.


async def routed(step: Step, question: str) -> Route:
    """With no chat model. A question that only sounds broad is found out by a passage that answers it."""
    chosen = await in_model_thread(partial(route, question, step.settings))
    if chosen == "themes" and step.settings.engine != "graphrag":  # Its searches cost model calls.
        local = await try_search(step, question)
        chosen = await in_model_thread(partial(route, question, step.settings, local))
    return chosen


async def routed_searches(step: Step, question: str) -> list[Search]:
    return [(question, search_type) for search_type in SEARCH_TYPES[await routed(step, question)]]


async def search(step: Step, query: str, search_type: str) -> SearchResult:
    return SearchResult.model_validate(await use_knowledge(step, f"{search_type}_search", {"query": query}))


async def search_all(step: Step, searches: Iterable[Search]) -> list[SearchResult]:
    """Run the searches at once, each on its own MCP session."""
    async with asyncio.TaskGroup() as group:
        running = [group.create_task(search(step, *each)) for each in searches]
    return [task.result() for task in running]


async def try_search(step: Step, query: str) -> SearchResult:
    """A local search that only informs a choice, so it is in the events, and not in the step's record."""
    arguments = within_scope(step.scope.filters, {"query": query})
    call = _call(step, "local_search", {**arguments, "response_type": "evidence"})
    result = SearchResult.model_validate(await step.use_tool("local_search", arguments, call, _summarise))
    step.charge(result.usage)
    return result


async def use_knowledge(step: Step, tool_name: str, arguments: Dumped, tokens: int | None = None) -> Dumped:
    """Call one of the server's tools. A search brings evidence alone, at most `tokens` of it if global."""
    arguments = within_scope(step.scope.filters, arguments)
    step.metadata.setdefault("tools", []).append(tool_name)
    searches = tool_name in SEARCH_TOOLS
    call = _search(step, tool_name, arguments, tokens) if searches else _call(step, tool_name, arguments)
    reply = await step.use_tool(tool_name, arguments, call, _summarise)
    # What comes of a filter that a model added is the model's business, and so is a hint on using a tool.
    used = {name: arguments[name] for name in Filters.model_fields if name in arguments}
    known = (await step.retrying(step.scope.services.knowledge_tools))[tool_name].args
    is_for_the_user = (searches or reply.get("total") == 0) and arguments.keys() <= known.keys()
    if is_for_the_user and used == step.scope.filters.arguments():
        step.notices += reply.get("context", reply).get("notices", [])
    return reply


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
    return "\n".join([NAMING_THEMES, *lines]) if lines else ""


def interleaved(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Each search's best passage, then each one's second, and so on: a tight budget still hears them all."""
    ranked = chain.from_iterable(zip_longest(*rankings))
    return [passage for passage in ranked if passage]


def within_scope(scope: Filters, arguments: dict[str, Any]) -> dict[str, Any]:
    """A model may narrow the run's scope, and never widen it. Where the two clash, the run's holds."""
    asked = Filters.of(**{name: arguments.get(name) or None for name in Filters.model_fields})
    fixed = {key.casefold() for key in scope.where}
    added = {key: values for key, values in asked.where.items() if key.casefold() not in fixed}
    bound = Filters.model_construct(
        documents=scope.documents or asked.documents,
        where=added | scope.where,
        since=max(filter(None, [scope.since, asked.since]), default=None),
        # A year ends after any of its months.
        until=min(filter(None, [scope.until, asked.until]), key=lambda date: f"{date}~", default=None),
    )
    return {k: v for k, v in arguments.items() if k not in Filters.model_fields} | bound.arguments()


async def _call(step: Step, tool_name: str, arguments: Dumped) -> Dumped:
    services = step.scope.services
    tool = (await step.retrying(services.knowledge_tools))[tool_name]
    if not step.scope.filters.arguments().keys() <= tool.args.keys():
        raise InputError(f"The MCP server's {tool_name} cannot keep to a scope. Upgrade graphcrew there.")
    # Only a tool call, and not bare arguments, is answered with the structured result.
    request = {"type": "tool_call", "id": uuid.uuid4().hex, "name": tool_name, "args": arguments}
    reply: ToolMessage = await step.retrying(lambda: tool.ainvoke(request))
    step.notices.extend(await services.knowledge.notices_within(step.scope.filters))
    return dict(reply.artifact["structured_content"])


async def _search(step: Step, tool_name: str, arguments: Dumped, tokens: int | None) -> Dumped:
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
    step.searches.append(result)
    _trace(step, result)
    return result.model_dump()


def _trace(step: Step, result: SearchResult) -> None:
    kinds = {each.search_type for each in step.searches}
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


def _summarise(reply: Dumped) -> str:
    documents = dict.fromkeys(source["document"] for source in reply.get("sources", []))
    return f"{len(reply['sources'])} passages from {', '.join(documents)}" if documents else "No passages"
