"""The ReportWriter: an executive summary, then a section for each sub-question."""

import re

from ..agents.step import Step
from ..agents.tool_runs import findings_of
from ..answers.extractive import DEFAULT_LIMIT
from ..answers.numbering import Numbering
from ..answers.planning import Plan
from ..answers.policy import final_answer
from ..evidence import Cited
from .analyzer import plan_of
from .writer import Assignment, Writer

SUMMARY = "## Executive Summary"
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_SUMMARY_CHARS = 320
_SECTION_CHARS = 600


class ReportWriter(Writer):
    name = "ReportWriter"
    description = "Writes the report."
    instructions = "You write short research reports in Markdown. The summary answers the question directly."

    async def assignment(self, step: Step) -> Assignment:
        plan = plan_of(step.state)
        names = ", ".join(plan.entities_of_interest) or "none named"
        outline = [f"Entities of interest: {names}.", "Use exactly these headings:", *_headings(plan)]
        return Assignment(
            step.state["question"],
            findings=[result.model_copy(update={"answer": ""}) for result in findings_of(step.state)],
            brief="\n".join(outline),
            quotation_chars=_SUMMARY_CHARS if _is_simple(plan) else _SECTION_CHARS,
        )

    async def finish(self, step: Step, answer: Cited) -> Cited:
        """With no model, or one that ignored the outline, the sections are quotations."""
        plan, results = plan_of(step.state), findings_of(step.state)
        headings = _headings(plan)
        if step.status == "no_evidence" or len(_HEADING.findall(answer.text)) >= len(headings):
            return answer
        parts: list[str | Cited] = [answer] if _HEADING.match(answer.text) else [SUMMARY, answer]
        limit = _SECTION_CHARS if plan.search_type == "local" else None
        if step.model is None and _is_simple(plan):
            # The whole report on a simple question is no longer than any other answer to it.
            limit = max(DEFAULT_LIMIT - len("\n\n".join([*headings, answer.text, ""])), _SUMMARY_CHARS)
        for heading, each in zip(headings[1:], plan.sub_questions, strict=True):
            if heading not in answer.text:
                own = [result for result in results if result.query == each] or results
                section = await final_answer(None, each, [], own, step.settings, limit)
                if section.quoted or step.model is None:  # Or else it would deny what the model has found.
                    parts += [heading, section.cited]
        return Numbering().join(parts)


def _headings(plan: Plan) -> list[str]:
    return [SUMMARY, *(f"## {each}" for each in plan.sub_questions)]


def _is_simple(plan: Plan) -> bool:
    return len(plan.sub_questions) == 1 and plan.search_type == "local"
