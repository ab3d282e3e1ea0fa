"""An agent's tools: what its model is shown, and the running of its calls."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.graph.state import CompiledStateGraph

from ..clients.tool_server import ToolServer
from ..errors import GraphcrewError, InputError, UnreachableError, root_cause
from ..evidence import Passage, SearchContext, SearchResult
from ..filters import Filters
from ..language.tokens import clip_to_tokens, count_tokens
from ..models.threads import in_own_thread, only_blocks
from ..state import Dumped
from .asking import ToolSpec, prompt_tokens
from .budget import BoundReached
from .checks import unknown
from .crew import Graph, NestedCrew
from .delegation import calling
from .member import Member
from .retrieval import SEARCH_TOOLS, theme_list, use_knowledge
from .services import Model
from .step import Step, describe

KNOWLEDGE_TOOLS = (
    *SEARCH_TOOLS,
    "list_documents",
    "read_document",
    "find_text",
    "query_table",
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


@dataclass(frozen=True)
class ToolOutput:
    """What a call gave, for a prompt that starts afresh."""

    call: str
    facts: str
    passages: list[Passage]


@dataclass
class Toolbox:
    """Unlike LangGraph's `ToolNode`, it shares a budget of tokens among the results of parallel calls,
    numbers their passages, and keeps each result for a resume."""

    step: Step
    tools: dict[str, Tool]
    specs: list[ToolSpec]
    outputs: list[ToolOutput] = field(default_factory=list)

    @classmethod
    async def open(cls, step: Step, given: Sequence[ToolLike]) -> "Toolbox":
        found: list[Tool] = []
        for each in map(checked_tool, given):
            found += await step.retrying(each.tools) if isinstance(each, ToolServer) else [each]
        tools = by_name(found, step.name)
        specs = []
        for tool in tools.values():
            if isinstance(tool, str):
                served = await step.retrying(step.scope.services.knowledge_tools)
                if tool not in served:
                    raise InputError(f"The MCP server has no tool {tool}. Upgrade graphcrew there.")
                specs.append(_simplified(served[tool], step.scope.filters))
            else:
                specs.append(convert_to_openai_tool(tool))
        return cls(step, tools, specs)

    @classmethod
    async def fitting(cls, step: Step, names: Sequence[str]) -> "Toolbox":
        """The first of these knowledge tools that the server has, within a quarter of the context.

        A model that cannot call tools gets none.
        """
        served = await step.retrying(step.scope.services.knowledge_tools)
        toolbox = cls(step, {}, [])
        for name in filter(served.__contains__, names):
            specs = [*toolbox.specs, _simplified(served[name], step.scope.filters)]
            if prompt_tokens([], specs) > step.settings.context_tokens // 4:
                break
            toolbox.tools[name], toolbox.specs = name, specs
        return toolbox if _takes_tools(step.model, toolbox.specs) else cls(step, {}, [])

    async def answer(self, calls: Sequence[ToolCall], tokens: int) -> list[ToolMessage]:
        """Run the calls at once. Their results share `tokens`, and are numbered in the order of the calls."""
        share = max(tokens // len(calls), 1)
        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(self._run(call, share)) for call in calls]
        except ExceptionGroup as errors:
            raise root_cause(errors) from None
        return [
            ToolMessage(self._shown(call, task.result(), share), tool_call_id=call["id"], name=call["name"])
            for call, task in zip(calls, running, strict=True)
        ]

    async def _run(self, call: ToolCall, tokens: int) -> str | Dumped:
        name, arguments = call["name"], call["args"]
        tool = self.tools.get(name)
        try:
            if isinstance(tool, str):
                return await use_knowledge(self.step, name, arguments, tokens)
            self.step.metadata.setdefault("tools", []).append(name)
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
        text = "\n".join(block["text"] for block in result.content_blocks if block["type"] == "text")
        if result.status == "error":
            raise GraphcrewError(text)
        return text

    def _shown(self, call: ToolCall, result: str | Dumped, tokens: int) -> str:
        step = self.step
        if isinstance(result, str):
            facts, passages = result, []
        else:
            facts, passages = _facts(result), [Passage(**source) for source in result.get("sources", [])]
        if count_tokens(facts) > (most := tokens // 2 if passages else tokens):
            step.metadata["truncated"] = True
            facts = f"{clip_to_tokens(facts, most)}\n(The rest was cut to fit the context budget.)"
        arguments = json.dumps(call["args"], ensure_ascii=False)
        self.outputs.append(ToolOutput(f"{call['name']}({arguments})", facts, passages))
        if isinstance(result, str):
            return facts
        parts = [facts, step.sources.show(passages, (tokens - count_tokens(facts)) * 9 // 10)]
        if call["name"] in SEARCH_TOOLS:
            found = [SearchResult(**result)]
            parts += (
                [step.sources.coverage(found), theme_list(step, found)] if parts[1] else ["No new passages."]
            )
        elif passages:
            # Without these, a model would take the passages that were left out, or shown before, for absent.
            shown = step.sources.markers(passage.passage_id for passage in passages)
            parts.append(f"Of its {len(passages)} passages, there was room for: {shown or 'none'}")
        return "\n\n".join(filter(None, parts))


def _takes_tools(model: Model | None, specs: list[ToolSpec]) -> bool:
    """A named model always does: if its server refuses tools, they are described in the prompt."""
    try:
        return isinstance(model, str) or bool(model and specs and model.bind_tools(specs))
    except (NotImplementedError, AttributeError):
        return False


def _facts(result: Dumped) -> str:
    """What a knowledge tool says besides its passages."""
    if "search_type" not in result:
        # A list of documents, or a query's rows, is also the text of the first source.
        left_out = ("sources", "documents", "rows") if result.get("sources") else ()
        facts = {
            name: value for name, value in result.items() if name not in left_out and value not in (None, [])
        }
        return json.dumps(facts, ensure_ascii=False)
    context = SearchContext(**result["context"])
    unknown_names = [
        f"No document names {name}." + (f" Near matches: {', '.join(near)}." if near else "")
        for name, near in context.unknown_names.items()
    ]
    return " ".join([*unknown_names, *context.notices])


def _simplified(tool: BaseTool, scope: Filters) -> ToolSpec:
    """A model may choose documents, where the run has not. Only a list of them is worth the other filters."""
    hidden = {*_HIDDEN_ARGUMENTS, *(["documents"] if scope.documents else [])}
    if tool.name != "list_documents":
        hidden |= {"where", "since", "until"}
    if tool.name not in ("list_documents", "local_search", "find_text"):
        hidden.add("documents")
    spec = convert_to_openai_tool(tool)
    function, parameters = spec["function"], spec["function"]["parameters"]
    shown = {name: value for name, value in parameters["properties"].items() if name not in hidden}
    return {**spec, "function": {**function, "parameters": {**parameters, "properties": shown}}}
