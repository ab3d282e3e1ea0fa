"""One tool-calling agent picks its own search, and answers."""

from langgraph.types import Checkpointer

from ..nodes.captain import KnowledgeCaptain
from ..runtime.crew import Graph
from ..state import WorkflowType
from .patterns import in_a_row
from .wiring import Wiring


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.SINGLE, "One tool-calling agent picks its own search, and answers.")
    in_a_row(wiring, [KnowledgeCaptain()])
    return wiring.build(None, checkpointer)


graph = build()
