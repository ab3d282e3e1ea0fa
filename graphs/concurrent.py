"""Search for facts and for themes at once, then merge the two."""

from langgraph.types import Checkpointer

from ..agents.briefs import all_outputs
from ..agents.node import Branch
from ..agents.subgraphs import Graph
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.specialists import ENTITY_SEARCHER, THEMES_SEARCHER
from ..nodes.synthesizer import AnswerSynthesizer
from ..state import WorkflowType
from .research import Researcher


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.CONCURRENT, "Search for facts and for themes at once, then merge the two.")
    facts = wiring.add_member(Researcher(ENTITY_SEARCHER), branch=Branch(0, count=lambda _: 2))
    themes = wiring.add_member(Researcher(THEMES_SEARCHER), branch=Branch(1, count=lambda _: 2))
    synthesizer = wiring.add_member(Researcher(AnswerSynthesizer()), all_outputs)

    wiring.add_edge(START_TURN, facts)
    wiring.add_edge(START_TURN, themes)
    wiring.add_edge([facts, themes], synthesizer)
    wiring.add_edge(synthesizer, FINISH_TURN)
    return wiring.build(None, checkpointer)


graph = build()
