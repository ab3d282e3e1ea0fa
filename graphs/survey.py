"""Read every document in scope, and let code do the counting."""

from collections.abc import Hashable, Mapping

from langgraph.types import Checkpointer

from ..agents.subgraphs import Graph
from ..crews.wiring import FINISH_TURN, START_TURN, Wiring
from ..nodes.survey_planner import SurveyPlanner
from ..nodes.survey_writer import SurveyWriter
from ..state import State, WorkflowType
from ..surveys.plan import Survey
from .reading import MOST_BATCHES, SurveyReader


def onward(state: State) -> str:
    if state.get("stop"):
        return "stopped"
    if not (survey := state.get("survey")):
        return state["next"][0] if state["next"] else "stopped"
    return "read" if Survey.model_validate(survey).has_more else "write"


def add_survey(wiring: Wiring, searches: Mapping[Hashable, str] = {}) -> str:
    """Returns its first node. `searches` has the route and node that answer when no survey is made."""
    reading = SurveyReader()
    planner = wiring.add_member(SurveyPlanner(reading, next(map(str, searches), None)))
    reader = wiring.add_member(reading)
    writer = wiring.add_member(SurveyWriter(reading))

    routes: dict[Hashable, str] = {"read": reader, "write": writer, "stopped": FINISH_TURN}
    wiring.add_conditional_edges(planner, onward, {**routes, **searches})
    wiring.add_conditional_edges(reader, onward, routes)
    wiring.add_edge(writer, FINISH_TURN)
    return planner


def build(checkpointer: Checkpointer = None) -> Graph:
    wiring = Wiring(WorkflowType.SURVEY, "Read every document in scope, and let code do the counting.")
    wiring.add_edge(START_TURN, add_survey(wiring))
    return wiring.build(None, checkpointer, max_rounds=MOST_BATCHES)


graph = build()
