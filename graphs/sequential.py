"""Plan, search, then write a report with a section for each sub-question."""

from langgraph.types import Checkpointer

from ..agents.briefs import the_last_output
from ..agents.subgraphs import Graph
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.analyzer import QueryAnalyzer
from ..nodes.report import ReportWriter
from ..nodes.searcher import KnowledgeSearcher
from ..state import WorkflowType
from .research import Researcher


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(
        WorkflowType.SEQUENTIAL, "Plan, search, then write a report with a section for each sub-question."
    )
    analyzer = wiring.add_member(QueryAnalyzer())
    searcher = wiring.add_member(KnowledgeSearcher(), the_last_output)
    writer = wiring.add_member(Researcher(ReportWriter()), the_last_output)

    wiring.add_edge(START_TURN, analyzer)
    wiring.add_edge(analyzer, searcher)
    wiring.add_edge(searcher, writer)
    wiring.add_edge(writer, FINISH_TURN)
    return wiring.build(None, checkpointer)


graph = build()
