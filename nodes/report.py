"""The ReportWriter: an executive summary, then a section for each sub-question."""

import asyncio
import re

from ..answers.numbering import Numbering, without_markers
from ..answers.quoting import quote_answer
from ..answers.writing import NOT_IN_DOCUMENTS
from ..evidence import Cited
from .analyzer import plan_of
from .answering import QUOTED_CHARS, answer, quotations
from .member import Role
from .searching import findings_of
from .step import Step

SUMMARY = "## Executive Summary"
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_SUMMARY_CHARS = 400
_SECTION_CHARS = 600


class ReportWriter(Role):
    name = "ReportWriter"
    description = "Writes the report."
    instructions = "You write short research reports in Markdown. The summary answers the question directly."

    async def work(self, step: Step) -> Cited:
        question, plan, results = step.state["question"], plan_of(step.state), findings_of(step.state)
        headings = [SUMMARY, *(f"## {each}" for each in plan.sub_questions)]
        if step.model is None:
            opening = await quotations(step, question, results, _SUMMARY_CHARS)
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
        simple = plan.sub_questions == [question]
        limit = QUOTED_CHARS - len("".join(headings)) - 10 if simple else _SECTION_CHARS
        for heading, each in zip(headings[1:], plan.sub_questions, strict=True):
            if heading not in opening.text:
                own = [result for result in results if result.query == each]
                found = await asyncio.to_thread(quote_answer, each, own[:1] or results, limit)
                room = limit - len(opening.text) if simple and step.model is None else limit
                parts += [heading, _beyond(found, opening, room) if found else NOT_IN_DOCUMENTS]
        return Numbering().join(parts)


def _beyond(section: Cited, summary: Cited, room: int) -> Cited:
    """The section without the lines that the summary has already quoted."""
    said = without_markers(summary)
    lines: list[str] = []
    for line in section.text.splitlines():
        bare = without_markers(section.model_copy(update={"text": line})).lstrip("- ")
        if (not bare or bare not in said) and len(line) < room:
            lines.append(line)
            room -= len(line) + 1
    text = "\n".join(lines).strip()
    citations = [citation for citation in section.citations if f"[{citation.number}]" in text]
    return Cited(text=text, citations=citations) if citations else Cited(text="See the summary.")
