"""The graph that every workflow's writers run: retrieve, write, then search again, verify or end."""

from typing import Literal

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Send

from ..agents.member import Role
from ..agents.step import Step
from ..agents.subgraphs import run_whole
from ..agents.tool_runs import keep_findings
from ..evidence import Cited
from ..nodes.research import Query, Research, ResearchContext, retrieve, revise, search_again, verify, write
from ..nodes.writer import SEARCH_ROUNDS, Writer, name_themes


def first_searches(state: Research) -> list[Send] | Literal["write"]:
    return [Send("retrieve", query) for query in state["searches"]] or "write"


def after_writing(state: Research) -> str:
    if state["answer"] is None:
        return "search_again"
    return "verify" if state.get("needs_verifying") else END


def after_verifying(state: Research) -> str:
    return "revise" if state["needs_revising"] else END


builder = StateGraph(Research, context_schema=ResearchContext)
builder.add_node(retrieve, input_schema=Query)
builder.add_node(write)
builder.add_node(search_again)
builder.add_node(verify)
builder.add_node(revise)

builder.add_conditional_edges(START, first_searches, ["retrieve", "write"])
builder.add_edge("retrieve", "write")
builder.add_conditional_edges("write", after_writing, ["search_again", "verify", END])
builder.add_edge("search_again", "write")
builder.add_conditional_edges("verify", after_verifying, ["revise", END])
builder.add_edge("revise", END)
# Its writer's step is one checkpoint. Each reply is stored as it comes, so a resume pays for none again.
graph = builder.compile(checkpointer=False, name="research")


class Researcher(Role):
    """A writer as a member of a workflow. Its step is one run of the research graph."""

    subgraph = graph

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.name, self.description = writer.name, writer.description
        self.instructions, self.heading = writer.instructions, writer.heading

    async def work(self, step: Step) -> Cited:
        assignment = await self.writer.assignment(step)
        given = Research(
            searches=[Query(query=query, search_type=kind) for query, kind in assignment.searches],
            results=list(assignment.findings),
            rounds_left=SEARCH_ROUNDS if self.writer.final else 0,
        )
        state = await run_whole(
            graph,
            given,
            RunnableConfig(recursion_limit=2 * SEARCH_ROUNDS + len(graph.nodes)),
            context=ResearchContext(step, self.writer, assignment, ensure_config()["metadata"]),
            control=RunControl(),  # A workflow that stops between steps must let this one finish.
        )
        keep_findings(step, step.searches)
        if step.model is not None:
            name_themes(step, state["answer"])
        if step.scope.verify and step.model is None:
            step.notices.append("Nothing was verified: --verify needs a model, and quotations are verbatim.")
        return await self.writer.finish(step, state["answer"])
