"""The Router: chooses the specialists for a question."""

import re
from collections.abc import Sequence
from functools import partial

from langchain_core.messages import HumanMessage, SystemMessage

from ..agents.asking import ask
from ..agents.member import Role
from ..agents.step import Step
from ..agents.tool_runs import routed, try_search
from ..answers.question_kinds import names_documents, survey_kind
from ..events import Handoff
from ..evidence import Cited
from ..language.terms import terms
from ..models.encoders.transformer import in_model_thread
from ..surveys.reading import SPREADSHEETS
from .follow_up import standalone_question
from .specialists import GENERAL_EXPERT, Specialist, has_separate_parts
from .survey_planner import SURVEY, SurveyPlanner
from .survey_sources import absent_targets, named_files, whole_targets

BOTH = "both"
_WHOLE = (
    "Only if documents must be read one by one or whole: which or how many of the documents meet a test, "
    "something from each of them, a summary of one named document, what changed between two documents, or "
    "a timeline of dated events, as for how a project developed. "
    "Not for how a theme or a character is treated."
)
_PAIR = ("entity", "themes")
_SHARED_TERMS = 2
_SURE = 0.5


class Router(Role):
    """Its menu is made from the specialists, so a new one needs no edit here."""

    name = "Router"
    description = "Chooses who should answer."
    instructions = "You route questions about a collection of documents to the specialist who should answer."

    def __init__(self, specialists: Sequence[Specialist]) -> None:
        self.specialists = {(each.route or each.name).lower(): each for each in specialists}
        self.pair = [name for name in _PAIR if name in self.specialists] or list(self.specialists)
        general = {BOTH: GENERAL_EXPERT} if self.pair == list(_PAIR) and BOTH not in self.specialists else {}
        self.experts = self.specialists | general

    async def work(self, step: Step) -> Cited:
        is_asked_for = bool(step.scope.columns or step.scope.dry_run)
        question = step.state["question"] if step.scope.columns else await standalone_question(step)
        if is_asked_for:
            reply = SURVEY
        elif step.model is None:
            reply = (
                self._added_specialist(question)
                or await _survey(step, question)
                or await routed(step, question)
            )
        else:
            reply = (await ask(step, [SystemMessage(self._menu(step)), HumanMessage(question)])).text
        named = {word for word in [*self.specialists, SURVEY, BOTH] if _says(reply, word)}
        chosen = named.pop() if len(named) == 1 else BOTH
        step.metadata.update({"route": chosen, "raw_reply": reply})
        step.metadata["decided_by"] = "model" if step.model and not is_asked_for else "rule"
        is_split = chosen == BOTH and (BOTH not in self.experts or await has_separate_parts(step, question))
        step.update["next"] = self.pair if is_split else [chosen]
        for name in step.update["next"]:
            agent = self.experts.get(name, SurveyPlanner)
            step.emit(Handoff(from_agent=self.name, to_agent=agent.name, message=question))
        return Cited(text=chosen)

    def _menu(self, step: Step) -> str:
        menu = {word: specialist.description for word, specialist in self.specialists.items()}
        choices = [
            f"{word}: {description}"
            for word, description in (menu | {SURVEY: menu.get(SURVEY, _WHOLE)}).items()
        ]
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


async def _survey(step: Step, question: str) -> str | None:
    """A summary or a comparison is a survey only where it is clear of which documents."""
    kind = await in_model_thread(partial(survey_kind, question))
    if kind in ("summary", "comparison"):
        targets = await whole_targets(step, question, 1 + (kind == "comparison"))
        is_clear = targets or await absent_targets(question, await named_files(step, question))
        return SURVEY if is_clear else None
    if kind == "table":
        best = next(iter((await try_search(step, question)).sources), None)
        # The expert lists a spreadsheet's rows by SQL, and quotes a list that one passage holds.
        is_rows = best and best.document.partition("#")[0].lower().endswith(SPREADSHEETS)
        if not best or is_rows or (best.score > _SURE and not names_documents(question)):
            return None
    return kind and SURVEY


def _says(reply: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", reply, re.IGNORECASE))
