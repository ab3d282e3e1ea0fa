"""One agent searches until it can answer."""

from langgraph.types import Checkpointer

from ..agents.subgraphs import Graph
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.captain import KnowledgeCaptain
from ..state import WorkflowType
from .research import Researcher


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.SINGLE, "One agent searches until it can answer.")
    captain = wiring.add_member(Researcher(KnowledgeCaptain()))

    wiring.add_edge(START_TURN, captain)
    wiring.add_edge(captain, FINISH_TURN)
    return wiring.build(None, checkpointer)


graph = build()
