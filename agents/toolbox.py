"""An agent's tools: what its model is shown, and the running of its calls."""

import asyncio
import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.graph.state import CompiledStateGraph

from ..answers.context import CITING, clip_to_sentence
from ..clients.tool_server import ToolServer
from ..errors import InputError, UnreachableError, root_cause
from ..evidence import COMPUTED, Passage, SearchContext, SearchResult
from ..language.tokens import count_tokens
from ..models.chat.calling import prompt_tokens
from ..models.chat.tool_calls import ToolSpec
from ..state import Dumped
from .budget import BoundReached
from .checks import unknown
from .delegation import calling
from .foreign_graph import graph_as_member
from .langchain_documents import RETRIEVED, RetrieverTool, call_tool, warn_of_injected
from .member import Member
from .run_context import OpenIndex
from .services import Model
from .step import Step, describe
from .subgraphs import Graph
from .tool_runs import SEARCH_TOOLS, theme_list, use_knowledge
from .tool_specs import knowledge_spec

KNOWLEDGE_TOOLS = (
    *SEARCH_TOOLS,
    "list_documents",
    "read_document",
    "find_text",
    "query_table",
    "search_documents",
    "compare_documents",
    "list_entities",
    "get_entity",
    "get_passage",
    "find_path",
)

Tool = str | BaseTool
ToolLike = Tool | ToolServer | Member | Graph | Runnable[str, Any] | OpenIndex | Callable[..., Any]


def checked_tool(tool: ToolLike) -> Tool | ToolServer:
    """Check one of an agent's tools. A function, a retriever, an agent or a crew becomes a LangChain tool."""
    if isinstance(tool, BaseTool | ToolServer):
        return tool
    if isinstance(tool, CompiledStateGraph):
        tool = graph_as_member(tool)
    if isinstance(tool, Member):
        return tool.as_tool()
    if hasattr(tool, "as_retriever"):  # A knowledge base, or a vector store.
        tool = tool.as_retriever()
    if isinstance(tool, Runnable) and not isinstance(tool, BaseLanguageModel):
        return RetrieverTool.of(tool)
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


def checked_tools(given: Sequence[ToolLike]) -> list[Tool | ToolServer]:
    """Retrievers of one name are numbered."""
    tools, seen = [checked_tool(tool) for tool in given], Counter[str]()
    for tool in tools:
        if isinstance(tool, BaseTool):
            warn_of_injected(tool)
        if isinstance(tool, RetrieverTool):
            seen[name := tool.name] += 1
            tool.name = name if seen[name] == 1 else f"{name}_{seen[name]}"
    return tools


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
    query: str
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
                specs.append(knowledge_spec(served[tool], step.scope.filters))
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
            specs = [*toolbox.specs, knowledge_spec(served[name], step.scope.filters)]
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
            work = self.step.once([name, arguments], lambda: self._invoke(tool, call))
            return await self.step.use_tool(name, arguments, work, _summarised)
        except (BoundReached, GraphBubbleUp, UnreachableError):
            raise
        except Exception as error:
            # The model may correct its arguments or do without. The trace keeps the failure.
            problem = describe(error, self.step.settings)
            self.step.metadata.setdefault("tool_errors", []).append(f"{name}: {problem}")
            return f"Error: {problem}"

    async def _invoke(self, tool: BaseTool | None, call: ToolCall) -> str | Dumped:
        if tool is None:
            raise unknown("tool", call["name"], self.tools)
        with calling(self.step):
            return await call_tool(tool, call)

    def _shown(self, call: ToolCall, result: str | Dumped, tokens: int) -> str:
        step, is_ours = self.step, isinstance(self.tools.get(call["name"]), str)
        if isinstance(result, str):
            facts, passages = result, []
        else:
            facts = facts_of(result) if is_ours else result["text"]
            passages = [Passage(**source) for source in result.get("sources", [])]
        if not is_ours and step.scope.filters and any(p.passage_id.startswith(RETRIEVED) for p in passages):
            step.notices.append(f"{call['name']} is not one of graphcrew's tools, so no scope applies to it.")
        if count_tokens(facts) > (most := tokens // 2 if passages else tokens):
            if not is_ours:  # Ours can be asked for the rest.
                step.notices.append(f"The result of {call['name']} was cut to fit GRAPHCREW_CONTEXT_TOKENS.")
            facts = f"{clip_to_sentence(facts, most)}\n(The rest was cut to fit the context budget.)"
        parts, tokens = [facts], (tokens - count_tokens(facts)) * 9 // 10
        query = str(call["args"].get("query") or call["args"].get("text") or "") if is_ours else ""
        if is_ours and call["name"] in SEARCH_TOOLS and not isinstance(result, str):
            found = [SearchResult(**result)]
            material = step.sources.show(passages, tokens, [query])
            about = [step.sources.coverage(found), theme_list(step, found)]
            parts += [material, *about] if material else ["No new passages."]
        elif not isinstance(result, str):
            material = step.sources.show(passages, tokens)
            page = self._page(call, result, passages) if passages else ""
            # Nothing said beforehand that another's tool would give passages.
            parts += [material, page, "" if is_ours else CITING]
            facts = f"{facts} {page}".strip()
        arguments = json.dumps(call["args"], ensure_ascii=False)
        shown = [passage for passage in passages if step.sources.shown_of(passage)]
        self.outputs.append(ToolOutput(f"{call['name']}({arguments})", query, facts, shown))
        return "\n\n".join(filter(None, parts))

    def _page(self, call: ToolCall, result: Dumped, passages: list[Passage]) -> str:
        """Without this, a model would take the passages that were left out, or shown before, for absent."""
        sources = self.step.sources
        line = f"Its passages: {sources.markers(each.passage_id for each in passages) or 'none'}."
        whole = list(takewhile(sources.has_shown, passages))
        if len(whole) == len(passages):
            following = result.get("next_offset")
            return f"{line} There is more: give offset {following}." if following else line
        if "next_offset" not in result:
            return f"{line} {len(passages) - len(whole)} did not fit: ask for fewer at a time."
        if items := result.get("rows") or (len(passages) == 1 and result.get("documents")):
            # Its one source lists them, a line for each under a heading.
            lines = [each for each in sources.shown_of(passages[0]).splitlines() if each.strip()]
            count = min(len(lines) - 1, len(items))
        else:
            count = sum(not each.passage_id.startswith(COMPUTED) for each in whole)
        following = int(call["args"].get("offset") or 0) + max(count, 1)
        return f"{line} Only the first {max(count, 0)} fit. For the rest, give offset {following}."


def _takes_tools(model: Model | None, specs: list[ToolSpec]) -> bool:
    """A named model always does: if its server refuses tools, they are described in the prompt."""
    try:
        return isinstance(model, str) or bool(model and specs and model.bind_tools(specs))
    except (NotImplementedError, AttributeError):
        return False


def _summarised(result: str | Dumped) -> str:
    if isinstance(result, str):
        return result
    documents = dict.fromkeys(source["document"] for source in result["sources"])
    return f"{len(result['sources'])} passages from {', '.join(documents)}"


def facts_of(result: Dumped) -> str:
    """What a knowledge tool says besides its passages."""
    if "search_type" not in result:
        # A list of documents, or a query's rows, is also the text of the first source.
        # Where to go on depends on how much of it fits.
        left_out = ("sources", "documents", "rows", "next_offset") if result.get("sources") else ()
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
