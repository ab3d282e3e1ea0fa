"""An agent's tools: what its model is shown, and the running of its calls."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.graph.state import CompiledStateGraph

from ..clients.tool_server import ToolServer
from ..errors import GraphcrewError, InputError, UnreachableError, root_cause
from ..evidence import Passage, SearchResult
from ..language.tokens import clip_to_tokens, count_tokens
from .asking import ToolSpec
from .budget import BoundReached
from .checks import unknown
from .crew import Graph, NestedCrew
from .delegation import calling
from .member import Member
from .searching import theme_list, use_knowledge
from .step import Step, describe
from .threads import in_own_thread, only_blocks

KNOWLEDGE_TOOLS = (
    "local_search",
    "global_search",
    "search_knowledge_graph",
    "list_entities",
    "get_entity",
    "get_passage",
    "find_path",
)
# We set these ourselves, and a small model does better with fewer choices.
_HIDDEN_ARGUMENTS = ("response_type", "max_tokens", "community_level")

Tool = str | BaseTool
ToolLike = Tool | ToolServer | Member | Graph | Callable[..., Any]


def checked_tool(tool: ToolLike) -> Tool | ToolServer:
    """Check one of an agent's tools. A function, an agent or a crew becomes a LangChain tool."""
    if isinstance(tool, BaseTool | ToolServer):
        return tool
    if isinstance(tool, CompiledStateGraph):
        tool = NestedCrew(tool)
    if isinstance(tool, Member):
        return tool.as_tool()
    if isinstance(tool, str) and tool in KNOWLEDGE_TOOLS:
        return tool
    if isinstance(tool, str) and "://" in tool:
        raise InputError("A tool cannot be an address. For an MCP server's tools, give ToolServer(address).")
    if not callable(tool):
        raise unknown("tool", tool, KNOWLEDGE_TOOLS)
    name = getattr(tool, "__name__", "")
    if not name.isidentifier():
        raise InputError(f"The tool {tool!r} has no name for a model to call. Define it with `def`.")
    description = None if tool.__doc__ else name.replace("_", " ")
    if inspect.iscoroutinefunction(tool):
        return StructuredTool.from_function(coroutine=tool, description=description)
    return StructuredTool.from_function(tool, description=description)


def by_name(tools: Iterable[Tool], owner: str) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        name = tool if isinstance(tool, str) else tool.name
        if named.setdefault(name, tool) != tool:
            raise InputError(f"{owner} has two tools named '{name}'. Rename one, or leave it out.")
    return named


@dataclass
class Toolbox:
    step: Step
    tools: dict[str, Tool]
    specs: list[ToolSpec]

    @classmethod
    async def open(cls, step: Step, given: Sequence[ToolLike]) -> "Toolbox":
        found: list[Tool] = []
        for each in map(checked_tool, given):
            found += await step.retrying(each.tools) if isinstance(each, ToolServer) else [each]
        tools = by_name(found, step.name)
        specs = []
        for tool in tools.values():
            if isinstance(tool, str):
                served = await step.retrying(step.scope.services.knowledge_tool_specs)
                specs.append(_simplified(served[tool]))
            else:
                specs.append(convert_to_openai_tool(tool))
        return cls(step, tools, specs)

    async def answer(self, calls: Sequence[ToolCall], tokens: int) -> list[ToolMessage]:
        """Run the calls at once. Their results share `tokens`, and are numbered in the order of the calls."""
        share = max(tokens // len(calls), 1)
        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(self._run(call, share)) for call in calls]
        except ExceptionGroup as errors:
            raise root_cause(errors) from None
        return [
            ToolMessage(self._shown(task.result(), share), tool_call_id=call["id"], name=call["name"])
            for call, task in zip(calls, running, strict=True)
        ]

    async def _run(self, call: ToolCall, tokens: int) -> str | dict[str, Any]:
        name, arguments = call["name"], call["args"]
        tool = self.tools.get(name)
        try:
            if isinstance(tool, str):
                return await use_knowledge(self.step, name, arguments, tokens)
            result = self.step.once([name, arguments], lambda: self._invoke(tool, call))
            return await self.step.use_tool(name, arguments, result, str)
        except (BoundReached, GraphBubbleUp, UnreachableError):
            raise
        except Exception as error:
            # The model may mend its arguments or do without. The trace keeps the failure.
            problem = describe(error, self.step.settings)
            self.step.metadata.setdefault("tool_errors", []).append(f"{name}: {problem}")
            return f"Error: {problem}"

    async def _invoke(self, tool: BaseTool | None, call: ToolCall) -> str:
        if tool is None:
            raise unknown("tool", call["name"], self.tools)
        request = {**call, "type": "tool_call"}
        with calling(self.step):
            if only_blocks(tool):
                result = await in_own_thread(lambda: tool.invoke(request))
            else:
                result = await tool.ainvoke(request)
        if not isinstance(result, ToolMessage):
            return str(result)
        if result.status == "error":
            raise GraphcrewError(result.text)
        return str(result.text)

    def _shown(self, result: str | dict[str, Any], tokens: int) -> str:
        if isinstance(result, str):
            if count_tokens(result) <= tokens:
                return result
            self.step.metadata["truncated"] = True
            return f"{clip_to_tokens(result, tokens)}\n(The rest was cut to fit the context budget.)"
        passages = [Passage(**source) for source in result.get("sources", [])]
        if "search_type" not in result:
            facts = json.dumps({k: v for k, v in result.items() if k != "sources"}, ensure_ascii=False)
            facts = clip_to_tokens(facts, tokens // 2 if passages else tokens)
            return f"{facts}\n{self.step.sources.show(passages, tokens - count_tokens(facts))}"
        search = SearchResult(**result)
        strangers = [
            f"No document names {name}." + (f" Near matches: {', '.join(near)}." if near else "")
            for name, near in search.context.unknown_names.items()
        ]
        material = self.step.sources.show(passages, tokens * 9 // 10) or "No new passages."
        return "\n\n".join(filter(None, [material, theme_list(self.step, [search]), *strangers]))


def _simplified(spec: ToolSpec) -> ToolSpec:
    function, parameters = spec["function"], spec["function"]["parameters"]
    shown = {name: value for name, value in parameters["properties"].items() if name not in _HIDDEN_ARGUMENTS}
    return {**spec, "function": {**function, "parameters": {**parameters, "properties": shown}}}
