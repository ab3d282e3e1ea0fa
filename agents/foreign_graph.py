"""Someone else's graph over `messages`, such as LangChain's `create_agent`, as a member."""

import asyncio
import json
import threading
import uuid
import warnings
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.checkpoint.base import BaseCheckpointSaver
from pydantic_core import to_jsonable_python

from ..errors import GraphcrewError, InputError
from ..evidence import Cited, Usage
from ..language.tokens import count_tokens
from ..models.chat.calling import prompt_tokens
from .budget import BoundReached
from .crew import NestedCrew, members_of, run_inside
from .langchain_documents import Retrieved, as_passages, documents_in, with_handler
from .member import Member
from .step import Step, current_step
from .subgraphs import Graph
from .turn import cited_in


def is_chat(graph: Graph) -> bool:
    """Whether it speaks in `messages`, and not in `query` and `answer`. One that does neither is refused."""
    takes, gives = (
        graph.builder.schemas[s] for s in (graph.builder.input_schema, graph.builder.output_schema)
    )
    if "answer" in gives and ("query" in takes or "messages" not in takes):
        return False
    if "messages" in takes and gives.keys() & {"messages", "answer"}:
        return True
    raise InputError(
        f"The graph {graph.get_name()} takes {', '.join(takes)} and gives no `answer`. "
        "It must take and give `messages`, or take `query` and give `answer`."
    )


def graph_as_member(graph: Graph, name: str | None = None) -> Member:
    member = ChatGraph(graph, name) if is_chat(graph) else NestedCrew(graph, name)
    if graph.interrupt_before_nodes or graph.interrupt_after_nodes:
        raise InputError(
            f"{member.name} has interrupt_before or interrupt_after, which a run cannot keep to. "
            "Use pause_before, or call interrupt() in a node."
        )
    warn_of_unused(graph)
    return member


def warn_of_unused(graph: Graph) -> None:
    name = graph.get_name()
    if isinstance(graph.checkpointer, BaseCheckpointSaver):
        warnings.warn(
            f"The checkpointer of {name} is not used here: a Workflow stores its runs itself (see "
            "database_url), and a member is stored with its crew. To use yours, call the graph's own invoke.",
            stacklevel=4,
        )
    if graph.context_schema and not members_of(graph):
        warnings.warn(
            f"{name} has a context_schema, but a Workflow or a crew gives it no context of that kind. "
            "Call it from a node of your own, with context=.",
            stacklevel=4,
        )


class ChatGraph(Member):
    """It gets the thread's turns and its task as messages. The last message that it adds is its output."""

    def __init__(self, graph: Graph, name: str | None = None) -> None:
        self.graph = self.subgraph = graph
        self.name = name or graph.get_name()

    async def work(self, step: Step) -> Cited:
        task = step.sources.adopt(step.task.input)
        given: list[BaseMessage] = []
        for turn in step.state["history"] if step.kind == "agent" else []:
            given += [HumanMessage(turn["question"]), AIMessage(turn["answer"])]
        given.append(HumanMessage(task.text))
        for place, message in enumerate(given):
            message.id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{step.id} {place}"))  # The same after a resume.
        if step.scope.filters or step.scope.verify:
            step.notices.append(
                f"{self.name} is another program's graph: --verify does not apply to it, and the scope "
                "only to its searches through graphcrew."
            )
        meter = _Meter(step)
        inputs = {"messages": given, "query": task.text}
        state = await run_inside(step, self.graph, inputs, with_handler(meter))
        known = {message.id for message in given}
        added = [each for each in convert_to_messages(state.get("messages", [])) if each.id not in known]
        if (structured := state.get("structured_response")) is not None:
            step.structured = to_jsonable_python(structured, fallback=str)
            return Cited(text=json.dumps(step.structured, ensure_ascii=False))
        if not added and not state.get("answer"):
            raise GraphcrewError(f"The graph {self.name} added no message. Have its last node return one.")
        if added and (cited := cited_in(added[-1])):
            return cited
        if not (text := str(state.get("answer") or added[-1].text)).strip():
            step.fall_short([f"The last message of {self.name} was empty."])
        found = documents_in([each.artifact for each in added if isinstance(each, ToolMessage)])
        for passage in as_passages([*found, *meter.documents], self.name):
            step.sources.number(passage)
        if not step.sources.passages:
            return Cited(text=text)
        return await asyncio.to_thread(step.sources.checked, text, step.state["query"])


class _Meter(Retrieved):
    """Charges the graph's own model calls to the step, and refuses one once the run's budget is spent."""

    raise_error = True

    def __init__(self, step: Step) -> None:
        super().__init__()
        self._step = step
        self._prompts: dict[uuid.UUID, int] = {}
        self._lock = threading.Lock()  # Blocking nodes run in threads.

    def on_chat_model_start(
        self, serialized: Any, messages: Sequence[Sequence[BaseMessage]], *, run_id: uuid.UUID, **_: Any
    ) -> None:
        if current_step.get() is not self._step:
            return  # An agent of ours inside the graph counts for itself.
        ledger, tokens = self._step.scope.ledger, prompt_tokens(messages[0])
        with self._lock:
            if ledger.max_model_calls is not None and ledger.spent.model_calls >= ledger.max_model_calls:
                raise BoundReached("max_model_calls")
            if ledger.max_tokens is not None and ledger.spent.total_tokens + tokens >= ledger.max_tokens:
                raise BoundReached("max_tokens")
            self._prompts[run_id] = tokens
            self._step.charge(Usage(model_calls=1))

    def on_llm_end(self, response: LLMResult, *, run_id: uuid.UUID, **_: Any) -> None:
        if (estimate := self._prompts.pop(run_id, None)) is None or not any(response.generations):
            return
        reply = response.generations[0][0]
        counts = getattr(reply.message, "usage_metadata", None) if isinstance(reply, ChatGeneration) else None
        counts = counts or {"input_tokens": estimate, "output_tokens": count_tokens(reply.text)}
        with self._lock:
            self._step.charge(
                Usage(input_tokens=counts["input_tokens"], output_tokens=counts["output_tokens"])
            )

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **_: Any) -> None:
        if current_step.get() is self._step:
            self._step.metadata.setdefault("tools", []).append(serialized["name"])
