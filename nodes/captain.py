"""The KnowledgeCaptain: one agent with every knowledge tool."""

from ..agents.step import Step
from ..agents.tool_runs import routed_searches
from .follow_up import standalone_question
from .writer import TOOLS, Assignment, Writer


class KnowledgeCaptain(Writer):
    name = "KnowledgeCaptain"
    description = "Searches, and answers from what it finds."
    instructions = "You answer questions from a collection of documents. Lead with the direct answer."
    tools = (*TOOLS, "list_entities", "get_entity", "find_path")

    async def assignment(self, step: Step) -> Assignment:
        question = await standalone_question(step)
        return Assignment(question, await routed_searches(step, question))
