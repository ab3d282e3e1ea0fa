"""The ReportWriter: an executive summary, then a section for each sub-question."""

import asyncio
import re

from ..answers.numbering import Numbering
from ..answers.quoting import BROAD_LIMIT, DEFAULT_LIMIT, quote_detail
from ..answers.routing import route
from ..answers.writing import NOT_IN_DOCUMENTS
from ..evidence import Cited
from ..runtime.member import Role
from ..runtime.searching import findings_of
from ..runtime.step import Step
from .analyzer import plan_of
from .answering import answer, quotations

SUMMARY = "## Executive Summary"
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_SUMMARY_CHARS = 320
_SECTION_CHARS = 600


class ReportWriter(Role):
    name = "ReportWriter"
    description = "Writes the report."
    instructions = "You write short research reports in Markdown. The summary answers the question directly."

    async def work(self, step: Step) -> Cited:
        question, plan, results = step.state["question"], plan_of(step.state), findings_of(step.state)
        headings = [SUMMARY, *(f"## {each}" for each in plan.sub_questions)]
        simple = len(plan.sub_questions) == 1 and plan.search_type == "local"
        if step.model is None:
            opening = await quotations(step, question, results, _SUMMARY_CHARS if simple else _SECTION_CHARS)
        else:
            names = ", ".join(plan.entities_of_interest) or "none named"
            brief = "\n".join([f"Entities of interest: {names}.", "Use exactly these headings:", *headings])
            opening = await answer(
                step, question, [r.model_copy(update={"answer": ""}) for r in results], brief
            )
        if step.status == "no_evidence" or len(_HEADING.findall(opening.text)) >= len(headings):
            return opening
        # With no model, or one that ignored the outline, the sections are quotations.
        parts: list[str | Cited] = [opening] if _HEADING.match(opening.text) else [SUMMARY, opening]
        limit = _SECTION_CHARS
        if step.model is None and simple:
            # The whole report on a simple question is no longer than any other answer to it.
            limit = max(DEFAULT_LIMIT - len("\n\n".join([*headings, opening.text, ""])), _SUMMARY_CHARS)
        for heading, each in zip(headings[1:], plan.sub_questions, strict=True):
            if heading not in opening.text:
                own = [result for result in results if result.query == each]
                room = limit if route(each) == "entity" else BROAD_LIMIT
                found = await asyncio.to_thread(quote_detail, each, own or results, opening, room)
                parts += [heading, found or NOT_IN_DOCUMENTS]
        return Numbering().join(parts)
