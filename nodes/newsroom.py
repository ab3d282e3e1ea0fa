"""The agents of the swarm workflow."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..agents.step import Step
from ..agents.tool_runs import routed_searches
from .follow_up import standalone_question
from .writer import TOOLS, Assignment, Writer, best_findings


@dataclass(eq=False)
class Colleague(Writer):
    """The first searches. The rest work from the outputs so far, and the passages that those cite."""

    name: str
    description: str
    instructions: str
    tools: Sequence[str] = ()

    async def assignment(self, step: Step) -> Assignment:
        if step.task.iteration == 1:
            question = await standalone_question(step)
            return Assignment(question, await routed_searches(step, question), team=step.task.background)
        work = step.sources.adopt(step.task.input).text
        question, findings = step.state["question"], best_findings(step)
        return Assignment(question, findings=findings, brief=work, team=step.task.background)


RESEARCHER = Colleague(
    "researcher",
    "Finds facts and themes in the documents.",
    "Report the facts that the request needs, as short notes.",
    TOOLS,
)
ANALYST = Colleague(
    "analyst",
    "Connects and weighs the findings, and names what is missing.",
    "Work out what the findings mean: connections, causes, conflicts and gaps. Look up an entity or the "
    "path between two only where that settles a point.",
    ("get_entity", "find_path"),
)
WRITER = Colleague(
    "writer",
    "Writes the answer from the findings.",
    "Write the answer to the request from the work so far, as long as it needs and no longer.",
)
EDITOR = Colleague(
    "editor",
    "Checks and polishes a draft into the final text.",
    "Check the latest draft against the passages, correct it and tighten it. Reply with the finished text "
    "alone, with no remarks about it.",
)
