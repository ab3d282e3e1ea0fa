"""Agents that each answer one kind of question."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..agents.step import Step
from ..answers.planning import sub_questions
from ..answers.routing import route
from ..evidence import Cited
from ..models.encoders.transformer import in_model_thread
from ..settings import Settings
from .follow_up import standalone_question
from .writer import Assignment, Writer

ABOUT_ENTITIES = (
    "Answer with the specific facts asked for: names, roles, dates, figures and how things are related. "
    "Lead with the direct answer, and be brief."
)
ABOUT_THEMES = (
    "Answer with the big picture: the themes and patterns across the documents, the most widespread first, "
    "each with an example. Say where the documents disagree."
)


@dataclass(eq=False)
class Specialist(Writer):
    """Begins with one kind of search. A router knows it by `route` and chooses it by `description`."""

    name: str
    description: str = ""
    instructions: str = ABOUT_ENTITIES
    search_type: Literal["local", "global"] = "local"
    route: str = ""
    heading: str = ""

    async def assignment(self, step: Step) -> Assignment:
        question = step.state["question"] if step.task.iteration > 1 else await standalone_question(step)
        if self._takes_a_part(step):
            question = await in_model_thread(partial(self._own_part, question, step.settings)) or question
        return Assignment(question, [(question, self.search_type)])

    async def finish(self, step: Step, answer: Cited) -> Cited:
        """A part of the question that goes unanswered is named, since the answer shows only the other."""
        if step.status == "no_evidence" and self._takes_a_part(step):
            step.notices += [f"{result.query} {answer.text}" for result in step.searches[:1]]
        return answer

    def _takes_a_part(self, step: Step) -> bool:
        return step.model is None and bool(self.route) and len(step.state["next"]) > 1

    def _own_part(self, question: str, settings: Settings) -> str:
        """The clauses of its kind. The others would narrow its search, or make it decline."""
        return " ".join(part for part in sub_questions(question) if route(part, settings) == self.route)


class NoteTaker(Specialist):
    final = False


ENTITY_EXPERT = Specialist(
    name="EntityExpert",
    route="entity",
    description="Facts about particular people, projects, things or events, and how they are related.",
    heading="Entity Details",
)
THEMES_EXPERT = Specialist(
    name="ThemesExpert",
    route="themes",
    description="Themes, patterns, trends and overviews across all the documents.",
    instructions=ABOUT_THEMES,
    search_type="global",
    heading="Organizational Themes",
)
ENTITY_SEARCHER = NoteTaker(
    name="EntitySearcher",
    description="Notes the facts about the things that the question names.",
    instructions="List, as short notes for a colleague, each specific fact that bears on the question.",
)
THEMES_SEARCHER = NoteTaker(
    name="ThemesSearcher",
    description="Notes the wider themes that bear on the question.",
    instructions="List, as short notes for a colleague, each theme or pattern that bears on the question.",
    search_type="global",
)
