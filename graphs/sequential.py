"""Plan, search, then write a report with a section for each sub-question."""

from langgraph.types import Checkpointer

from ..nodes.analyzer import QueryAnalyzer
from ..nodes.report import ReportWriter
from ..nodes.searcher import KnowledgeSearcher
from ..runtime.crew import Graph
from ..state import WorkflowType
from .patterns import in_a_row
from .wiring import Wiring


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(
        WorkflowType.SEQUENTIAL, "Plan, search, then write a report with a section for each sub-question."
    )
    in_a_row(wiring, [QueryAnalyzer(), KnowledgeSearcher(), ReportWriter()])
    return wiring.build(None, checkpointer)


graph = build()
