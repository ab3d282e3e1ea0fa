"""Agents that each answer one kind of question."""

from dataclasses import dataclass
from typing import Literal

from ..runtime.step import Step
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
        return Assignment(question, [(question, self.search_type)])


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
