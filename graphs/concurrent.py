"""Search for facts and for themes at once, then merge the two."""

from langgraph.types import Checkpointer

from ..nodes.specialists import ENTITY_SEARCHER, THEMES_SEARCHER
from ..nodes.synthesizer import AnswerSynthesizer
from ..runtime.crew import Graph
from ..state import WorkflowType
from .patterns import side_by_side
from .wiring import Wiring


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.CONCURRENT, "Search for facts and for themes at once, then merge the two.")
    side_by_side(wiring, [ENTITY_SEARCHER, THEMES_SEARCHER], synthesizer=AnswerSynthesizer())
    return wiring.build(None, checkpointer)


graph = build()
