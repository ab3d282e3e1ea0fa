"""One agent searches until it can answer."""

from langgraph.types import Checkpointer

from ..nodes.captain import KnowledgeCaptain
from ..runtime.crew import Graph
from ..state import WorkflowType
from .research import Researcher
from .wiring import FINISH_TURN, START_TURN, Wiring


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.SINGLE, "One agent searches until it can answer.")
    captain = wiring.add_member(Researcher(KnowledgeCaptain()))

    wiring.add_edge(START_TURN, captain)
    wiring.add_edge(captain, FINISH_TURN)
    return wiring.build(None, checkpointer)


graph = build()
