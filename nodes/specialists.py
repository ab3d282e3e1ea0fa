"""Agents that each answer one kind of question."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..agents.step import Step
from ..agents.tool_runs import Search
from ..answers.planning import parts_by_route
from ..evidence import Cited
from ..models.encoders.transformer import in_model_thread
from .follow_up import standalone_question
from .writer import Assignment, Writer

ABOUT_ENTITIES = (
    "Answer with the specific facts asked for: names, roles, dates, figures and how things are related. "
    "Lead with the direct answer, and be brief."
)
_IN_FULL = (
    "Give each distinct aspect that the passages bear out a paragraph, the weightiest first, with several "
    "particulars (who, what, a few words quoted) and what they show. Follow one long document or a series "
    "from its start to how it ends; line and page numbers give the order. Say where the documents disagree, "
    "and close with what it all comes to."
)
ABOUT_THEMES = f"Give the big picture in a sentence or two, and then its themes in full. {_IN_FULL}"
ABOUT_BOTH = (
    "Write one answer that joins the particular facts with the themes across the documents. Lead with the "
    f"direct answer, and say each thing once. A narrow question needs no more. For a broad one: {_IN_FULL}"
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
            # The other's clauses would narrow its search, make it decline, or be answered twice.
            parts = await in_model_thread(partial(parts_by_route, question, step.settings))
            question = parts.get(self.route, question)
        return Assignment(question, self.searches(question))

    def searches(self, question: str) -> list[Search]:
        return [(question, self.search_type)]

    async def finish(self, step: Step, answer: Cited) -> Cited:
        """A part of the question that goes unanswered is named, since the answer shows only the other."""
        if step.status == "no_evidence" and self._takes_a_part(step):
            verdict = answer.text.partition("\n")[0]
            step.notices += [f"{result.query} {verdict}" for result in step.searches[:1]]
        return answer

    def _takes_a_part(self, step: Step) -> bool:
        return bool(self.route) and len(step.state["next"]) > 1


class Generalist(Specialist):
    """Writes once from the evidence of both kinds of search."""

    def searches(self, question: str) -> list[Search]:
        return [(question, "local"), (question, "global")]


class NoteTaker(Specialist):
    final = False


async def has_separate_parts(step: Step, question: str) -> bool:
    """Whether one clause asks for a fact and another for themes, so that each can have its own expert."""
    return bool(await in_model_thread(partial(parts_by_route, question, step.settings)))


ENTITY_EXPERT = Specialist(
    name="EntityExpert",
    route="entity",
    description=(
        "Facts about particular people, projects, things or events, and how they are related; what a rule "
        "says, and how to do something."
    ),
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
GENERAL_EXPERT = Generalist(
    name="GeneralExpert",
    route="both",
    description="One answer from particular facts and wider themes together.",
    instructions=ABOUT_BOTH,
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
