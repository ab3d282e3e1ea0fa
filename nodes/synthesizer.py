"""The AnswerSynthesizer: one answer from the notes of searchers that ran at once."""

from functools import partial

from ..agents.step import Step
from ..agents.tool_runs import SEARCH_TYPES, findings_of
from ..answers.routing import route
from ..models.encoders.transformer import in_model_thread
from ..state import own_steps
from .writer import Assignment, Writer, best_findings


class AnswerSynthesizer(Writer):
    name = "AnswerSynthesizer"
    description = "Merges the searchers' notes into one answer."
    instructions = (
        "Merge your colleagues' notes into one answer. Lead with the direct answer, add wider context "
        "only where it helps, and say each thing once."
    )

    async def assignment(self, step: Step) -> Assignment:
        question = step.state["question"]
        if step.model is None:
            results = findings_of(step.state)
            local = next((result for result in results if result.search_type == "local"), None)
            chosen = await in_model_thread(partial(route, question, step.settings, local))
            wanted = [result for result in results if result.search_type in SEARCH_TYPES[chosen]]
            return Assignment(question, findings=wanted or results)
        notes = step.sources.join(
            part
            for done in own_steps(step.state)
            if done.status in ("completed", "partial")
            for part in (f"Notes from {done.agent_name}:", done.cited)
        )
        return Assignment(question, findings=best_findings(step), brief=notes.text)
