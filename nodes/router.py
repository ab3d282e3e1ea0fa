"""The Router: chooses the specialists for a question."""

import re
from collections.abc import Sequence

from langchain_core.messages import HumanMessage, SystemMessage

from ..agents.asking import ask
from ..agents.member import Role
from ..agents.step import Step
from ..agents.tool_runs import routed
from ..events import Handoff
from ..evidence import Cited
from ..language.terms import terms
from .follow_up import standalone_question
from .specialists import Specialist

BOTH = "both"
_PAIR = ("entity", "themes")
_SHARED_TERMS = 2


class Router(Role):
    """Its menu is made from the specialists, so a new one needs no edit here."""

    name = "Router"
    description = "Chooses who should answer."
    instructions = "You route questions about a collection of documents to the specialist who should answer."

    def __init__(self, specialists: Sequence[Specialist]) -> None:
        self.specialists = {(each.route or each.name).lower(): each for each in specialists}
        self.pair = [name for name in _PAIR if name in self.specialists] or list(self.specialists)

    async def work(self, step: Step) -> Cited:
        question = await standalone_question(step)
        if step.model is None:
            reply = self._added_specialist(question) or await routed(step, question)
        else:
            reply = (await ask(step, [SystemMessage(self._menu(step)), HumanMessage(question)])).text
        named = {word for word in [*self.specialists, BOTH] if _says(reply, word)}
        chosen = named.pop() if len(named) == 1 else BOTH
        step.metadata.update({"route": chosen, "raw_reply": reply})
        step.metadata["decided_by"] = "model" if step.model else "rule"
        step.update["next"] = self.pair if chosen == BOTH else [chosen]
        for name in step.update["next"]:
            step.emit(Handoff(from_agent=self.name, to_agent=self.specialists[name].name, message=question))
        return Cited(text=chosen)

    def _menu(self, step: Step) -> str:
        choices = [f"{word}: {specialist.description}" for word, specialist in self.specialists.items()]
        both = f"{BOTH}: The question needs {' and '.join(self.pair)} together."
        return "\n".join(
            [step.instructions, *choices, both, "Reply with one of those words and nothing else."]
        )

    def _added_specialist(self, question: str) -> str | None:
        """An added specialist is chosen when the question uses its route, or words of its description."""
        asked = set(terms(question))
        for word, specialist in self.specialists.items():
            described = len(asked & set(terms(specialist.description))) >= _SHARED_TERMS
            if word not in _PAIR and (described or asked & set(terms(word))):
                return word
        return None


def _says(reply: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", reply, re.IGNORECASE))
