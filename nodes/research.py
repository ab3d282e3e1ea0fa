"""The stages of research, as nodes. `graphs/research.py` has the edges between them."""

import asyncio
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..agents.step import Step
from ..agents.subgraphs import streamed_as
from ..agents.tool_runs import search
from ..agents.toolbox import Toolbox
from ..agents.verifying import revised, verified
from ..answers.citations import check_citations
from ..answers.policy import read_reply
from ..evidence import Cited, SearchResult
from ..state import Update
from .conversation import Conversation
from .writer import Assignment, Writer, step_answer


class Query(TypedDict):
    """One of the first searches."""

    query: str
    search_type: Literal["local", "global"]


class Research(TypedDict, total=False):
    """One writer's progress on one question."""

    searches: list[Query]
    results: Annotated[list[SearchResult], operator.add]  # The first evidence.
    rounds_left: int  # How often the writer may still search again.
    answer: Cited | None  # None while the writer wants more evidence.
    needs_verifying: bool
    needs_revising: bool


@dataclass
class ResearchContext:
    """What the stages share, and no checkpoint could hold."""

    step: Step
    writer: Writer
    assignment: Assignment
    node_metadata: Mapping[str, Any]  # Names the writer's node in its workflow.
    conversation: Conversation | None = None


async def retrieve(state: Query, runtime: Runtime[ResearchContext]) -> Update:
    return {"results": [await search(runtime.context.step, state["query"], state["search_type"])]}


async def write(state: Research, runtime: Runtime[ResearchContext]) -> Update:
    """One model call, which gives the answer or asks for more evidence. With no model, quotations."""
    context, results, rounds_left = runtime.context, state["results"], state["rounds_left"]
    step, assignment = context.step, context.assignment
    question = assignment.question
    if results and all(result.answer for result in results):
        # GraphRAG's own engines have written it already, and were paid for it.
        answer = step.sources.join(check_citations(r.answer, r.sources, question=question) for r in results)
        return _answered(context, answer)
    if step.model is None or _nothing_in_scope(results):
        return {"answer": await step_answer(step, None, question, results, assignment.quotation_chars)}

    if _is_last_call(step):
        rounds_left = 0
    if context.conversation is None:
        toolbox = await Toolbox.fitting(step, context.writer.tools if rounds_left else ())
        context.conversation = Conversation(step, assignment, results, toolbox)
        rounds_left = rounds_left if toolbox.tools else 0
    with streamed_as(context.node_metadata):
        reply = await context.conversation.reply(rounds_left)
    if rounds_left and reply.tool_calls:
        return {"answer": None, "rounds_left": rounds_left - 1}
    if rounds_left and (reply.invalid_tool_calls or await _is_garbled_call(step, reply.text)):
        return {"answer": None, "rounds_left": 0}
    later = [result for result in step.searches if result not in results]
    return _answered(context, await step_answer(step, reply.text, question, [*results, *later]))


async def search_again(state: Research, runtime: Runtime[ResearchContext]) -> Update:
    """Run the tools that the writer called, all at once."""
    step, conversation = runtime.context.step, runtime.context.conversation
    assert conversation is not None
    step.unsay()
    step.metadata["search_rounds"] = step.metadata.get("search_rounds", 0) + 1
    await conversation.run_tools(state["rounds_left"])
    return {}


async def verify(state: Research, runtime: Runtime[ResearchContext]) -> Update:
    assert state["answer"] is not None
    judged = await verified(runtime.context.step, runtime.context.assignment.question, state["answer"])
    return {"answer": judged or state["answer"], "needs_revising": bool(judged and judged.unsupported)}


async def revise(state: Research, runtime: Runtime[ResearchContext]) -> Update:
    assert state["answer"] is not None
    return {
        "answer": await revised(runtime.context.step, runtime.context.assignment.question, state["answer"])
    }


def _answered(context: ResearchContext, answer: Cited) -> Update:
    step = context.step
    claims = bool(answer.citations or answer.unsupported)
    written = step.model is not None and step.status == "completed" and claims
    return {"answer": answer, "needs_verifying": step.scope.verify and context.writer.final and written}


def _nothing_in_scope(results: Sequence[SearchResult]) -> bool:
    return bool(results) and not any(result.sources or result.context.passage_count for result in results)


def _is_last_call(step: Step) -> bool:
    """The last call that the budget allows must give an answer."""
    ledger = step.scope.ledger
    return ledger.max_model_calls is not None and ledger.max_model_calls - ledger.spent.model_calls <= 1


async def _is_garbled_call(step: Step, reply: str) -> bool:
    """A small model that is offered tools may write a call as text, or nothing, and yet answer without."""
    if step.status != "completed":
        return False
    # With no passages the reading is cheap, and rules out nearly every reply.
    readings = (read_reply(reply, passages) for passages in ([], step.sources.passages))
    return await asyncio.to_thread(all, (reading == "empty" for reading in readings))
