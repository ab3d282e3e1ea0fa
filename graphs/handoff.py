"""A router hands the question to an entity expert, a themes expert, both, or a survey."""

from collections.abc import Hashable, Sequence

from langgraph.types import Checkpointer

from ..agents.node import Branch
from ..agents.subgraphs import Graph
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.router import Router
from ..nodes.specialists import ENTITY_EXPERT, THEMES_EXPERT, Specialist
from ..nodes.survey_planner import SURVEY
from ..state import State, WorkflowType
from .reading import MOST_BATCHES
from .research import Researcher
from .survey import add_survey

__all__ = ["SPECIALISTS", "Specialist", "build", "graph"]

SPECIALISTS = [ENTITY_EXPERT, THEMES_EXPERT]


def chosen(state: State) -> list[str]:
    return state["next"] or ["stopped"]


def build(checkpointer: Checkpointer = None, specialists: Sequence[Specialist] = SPECIALISTS) -> Graph:
    wiring = Wiring(
        WorkflowType.HANDOFF,
        "A router hands the question to an entity expert, a themes expert, both, or a survey.",
    )
    router = Router(specialists)
    wiring.add_edge(START_TURN, wiring.add_member(router))
    routes: dict[Hashable, str] = {}
    for position, (route, specialist) in enumerate(router.experts.items()):
        routes[route] = wiring.add_member(
            Researcher(specialist), branch=Branch(position, lambda state: len(state["next"]))
        )
        wiring.add_edge(routes[route], FINISH_TURN)
    survey = add_survey(wiring, {router.pair[0]: routes[router.pair[0]]})
    wiring.add_conditional_edges(router.name, chosen, {SURVEY: survey, **routes, "stopped": FINISH_TURN})
    return wiring.build(None, checkpointer, max_rounds=MOST_BATCHES)


graph = build()
