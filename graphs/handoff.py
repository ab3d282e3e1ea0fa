"""A router hands the question to an entity expert, a themes expert, or both."""

from collections.abc import Hashable, Sequence

from langgraph.types import Checkpointer

from ..agents.crew import Graph
from ..agents.node import Branch
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.router import Router
from ..nodes.specialists import ENTITY_EXPERT, THEMES_EXPERT, Specialist
from ..state import State, WorkflowType
from .research import Researcher

__all__ = ["SPECIALISTS", "Specialist", "build", "graph"]

SPECIALISTS = [ENTITY_EXPERT, THEMES_EXPERT]


def chosen(state: State) -> list[str]:
    return state["next"] or ["stopped"]


def build(checkpointer: Checkpointer = None, specialists: Sequence[Specialist] = SPECIALISTS) -> Graph:
    wiring = Wiring(
        WorkflowType.HANDOFF, "A router hands the question to an entity expert, a themes expert, or both."
    )
    router = Router(specialists)
    wiring.add_edge(START_TURN, wiring.add_member(router))
    routes: dict[Hashable, str] = {}
    for position, (route, specialist) in enumerate(router.specialists.items()):
        routes[route] = wiring.add_member(
            Researcher(specialist), branch=Branch(position, lambda state: len(state["next"]))
        )
        wiring.add_edge(routes[route], FINISH_TURN)
    wiring.add_conditional_edges(router.name, chosen, {**routes, "stopped": FINISH_TURN})
    return wiring.build(None, checkpointer)


graph = build()
