"""A compiled graph as a member of a crew."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from ..errors import InputError
from ..evidence import Cited
from ..state import WorkflowStep, own_steps
from .budget import BoundReached
from .member import Member
from .run_context import ENCLOSING_STEP_KEY
from .step import Step
from .subgraphs import Graph, run_whole
from .turn import last_outputs

MAX_MEMBERS = 256


def members_of(graph: Graph) -> Sequence[Member]:
    """The members of one of our graphs. A graph that was wired by hand has none that we know of."""
    return getattr(graph.builder, "members", ())


class Crew(Graph):
    """What every pattern compiles to."""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        """A copy, made as the graph's own `copy` makes one: `compile` has no way to name the class."""
        return cls(**vars(graph.copy()))

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:  # type: ignore[override]
        """As an agent's. LangChain's own would hide the crew's steps, usage and citations from the run."""
        return NestedCrew(self).as_tool(name, description)

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        """Blocking callers run branches in threads, and the default pool is too small for a wide crew."""
        threads = (self.config or {}).get("max_concurrency", MAX_MEMBERS)
        return super().stream(input, {"max_concurrency": threads, **(config or {})}, **options)


class NestedCrew(Member):
    """Passes the graph a fresh input and takes back only what is new.

    Added directly as a node, a subgraph would repeat its parent's steps, and two at once would collide.
    """

    kind = "crew"

    def __init__(self, graph: Graph, name: str | None = None) -> None:
        self.graph = self.subgraph = graph
        self.name = name or graph.get_name()
        self.description = getattr(graph.builder, "description", "")

    def inner_members(self) -> Iterator[Member]:
        return iter(members_of(self.graph))

    async def work(self, step: Step) -> Cited:
        try:
            state = await run_inside(step, self.graph, {"query": step.task.input.text}, {})
        except BaseException:
            # With no last state to read, the steps from before a resume would drop out of the trace.
            taken = [step.order, *(record.order for record in step.records)]
            step.records += [old for old in step.scope.earlier_within(step.order) if old.order not in taken]
            raise
        if "answer" not in state:
            raise InputError(
                f"The graph {self.name} gave no `answer`. A member takes `query` and gives `answer`."
            )
        # After a resume, the state also has the steps that were finished before it.
        step.records[:] = [WorkflowStep(**record) for record in state.get("steps", [])]
        answer = Cited(
            text=state["answer"],
            citations=state.get("citations", []),
            unsupported=state.get("unsupported", []),
        )
        if stop := state.get("stop"):
            raise BoundReached(stop["reason"], stop["status"], answer, state.get("error") or "")
        step.status, step.error = state.get("status", "completed"), state.get("error")
        step.quoted = any(last.quoted for last in last_outputs(own_steps(state)))
        step.structured = state.get("output") if "turn_id" in state else None
        return answer


async def run_inside(step: Step, graph: Graph, given: Any, config: RunnableConfig) -> Any:
    """The last state of a graph that does this step's work."""
    # A blocking caller's checkpointer may have no async methods, so there the graph is one checkpoint.
    # So is a tool's: after a resume, its caller may give it another task.
    whole = step.blocking or step.kind == "tool"
    graph = graph.copy({"checkpointer": None})
    config = {
        **config,
        "configurable": {ENCLOSING_STEP_KEY: step},
        "recursion_limit": (graph.config or {}).get("recursion_limit", 1_000),
    }
    return await (run_whole(graph, given, config) if whole else graph.ainvoke(given, config))
