"""The AnswerSynthesizer: one answer from the notes of searchers that ran at once."""

from ..evidence import Cited
from ..runtime.member import Role
from ..runtime.searching import findings_of, searches_by_rule
from ..runtime.step import Step
from ..state import own_steps
from .answering import answer

_SPARE_PASSAGES = 4


class AnswerSynthesizer(Role):
    name = "AnswerSynthesizer"
    description = "Merges the searchers' notes into one answer."
    instructions = (
        "Merge your colleagues' notes into one answer. Lead with the direct answer, add wider context "
        "only where it helps, and say each thing once."
    )

    async def work(self, step: Step) -> Cited:
        question, results = step.state["question"], findings_of(step.state)
        if step.model is None:
            wanted = {search_type for _, search_type in searches_by_rule(question)}
            return await answer(step, question, [r for r in results if r.search_type in wanted] or results)
        notes = step.sources.join(
            part
            for done in own_steps(step.state)
            if done.status in ("completed", "partial")
            for part in (f"Notes from {done.agent_name}:", done.cited)
        )
        # The passages that the notes cite come first. A few more stand in for notes that cite nothing.
        best = [r.model_copy(update={"sources": r.sources[:_SPARE_PASSAGES], "answer": ""}) for r in results]
        return await answer(step, question, best, notes.text)
