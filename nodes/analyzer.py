"""The QueryAnalyzer: turns a question into a plan."""

from functools import partial

from langchain_core.messages import HumanMessage, SystemMessage

from ..agents.asking import decide
from ..agents.member import Role
from ..agents.step import Step
from ..agents.tool_runs import try_search
from ..answers.planning import MAX_SUB_QUESTIONS, Plan, plan_without_model
from ..evidence import Cited
from ..models.encoders.transformer import in_model_thread
from ..state import State
from .follow_up import standalone_question

FORM = (
    "Reply with a JSON object: primary_question (the question), search_type (local, or global only for a "
    "broad question about the documents as a whole), entities_of_interest (the names in it) and "
    "sub_questions (one to three questions that each stand alone; just one if the question is simple)."
)


class QueryAnalyzer(Role):
    name = "QueryAnalyzer"
    description = "Plans the searches."
    instructions = "You plan how to research a question in a collection of documents. Do not answer it."

    async def work(self, step: Step) -> Cited:
        question = await standalone_question(step)
        plan = None
        if step.model is not None:
            prompt = [SystemMessage(f"{step.instructions}\n{FORM}"), HumanMessage(question)]
            plan = await decide(step, prompt, Plan)
        step.metadata["decided_by"] = "model" if plan else "rule"
        plan = _bounded(plan or await _without_model(step, question), question)
        step.update["plan"] = step.metadata["plan"] = plan.model_dump()
        step.metadata["search_type"] = plan.search_type
        lines = [f"Search {plan.search_type}ly for:", *(f"- {each}" for each in plan.sub_questions)]
        return Cited(text="\n".join(lines))


async def _without_model(step: Step, question: str) -> Plan:
    plan = await in_model_thread(partial(plan_without_model, question, step.settings))
    if plan.search_type == "global":  # It may only sound broad.
        local = await try_search(step, question)
        plan = await in_model_thread(partial(plan_without_model, question, step.settings, local))
    return plan


def plan_of(state: State) -> Plan:
    """The turn's plan, which a person may have edited during a pause."""
    return _bounded(Plan.model_validate(state["plan"]), state["question"])


def _bounded(plan: Plan, question: str) -> Plan:
    primary = " ".join(plan.primary_question.split()) or question
    asked = dict.fromkeys(" ".join(each.split()) for each in plan.sub_questions if each.strip())
    sub_questions = list(asked)[:MAX_SUB_QUESTIONS] or [primary]
    return plan.model_copy(update={"primary_question": primary, "sub_questions": sub_questions})
