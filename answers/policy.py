"""What becomes of a model's reply, at every entry point. One that cites a shown passage is always kept."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..evidence import Cited, Passage, SearchResult
from ..models.encoders.reranker import load_reranker
from ..models.encoders.transformer import in_model_thread
from ..settings import Settings
from .citations import check_citations
from .extractive import extractive_answer, unknown_name
from .markers import MARKER, outside_code, with_real_markers
from .prompts import NO_EVIDENCE

NOT_IN_DOCUMENTS = "The documents do not hold the answer."
NO_MODEL_NOTICE = (
    "_No model wrote this: these are the closest passages. For a written answer, use `--model NAME`._"
)
_EMPTY_REPLY = "The model's reply held no answer, so passages are quoted instead."

_ECHOED_TAG = re.compile(r"</?passages?>\n?|\[cite_start\]", re.IGNORECASE)
_TOOL_CALL = re.compile(r'<\W?(?:tool|function)|\[TOOL_CALLS|\{\s*"name": ?"\w+",\s*"(?:argument|parameter)s')
_OUR_WORD = re.compile(r"[*`<\[/]{0,3}\bNO\\?_EVIDENCE\b[*`>\].:]{0,4} ?|^NO EVIDENCE\.?$", re.IGNORECASE)
# The prompt's "they hold no part of the answer", said back as a whole reply instead of our word for it.
_ECHOED_REFUSAL = re.compile(
    r"(?=.*\b(?:passages?|documents|sources|context)\b)(?:[^.,\n]{0,40}, )?[^.,\n]{0,60}(?:\bno|\bnot|n['’]t"
    r"|cannot) (?:\w+ )?(?:say|state|mention|contain|hold|provide|give|specify|find|answer|information)\b"
    r"(?:(?!\b(?:but|however|only|than)\b)[^.;\n]){0,200}\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Answer:
    """Quotations are numbered from 1 by themselves. `problem` says why an answer is partial."""

    cited: Cited
    status: Literal["completed", "no_evidence", "partial"] = "completed"
    quoted: bool = False
    problem: str = ""


def read_reply(
    reply: str, passages: Sequence[Passage], question: str = ""
) -> Cited | Literal["declined", "empty"]:
    """The checked reply, in which `[n]` is `passages[n - 1]`, or why it is no answer."""
    text = outside_code(reply, lambda prose: _ECHOED_TAG.sub("", prose)).strip()
    declines, is_topic = _OUR_WORD.search(text), any(NO_EVIDENCE in each.text.upper() for each in passages)
    text = text if is_topic else _OUR_WORD.sub("", text)
    cited = check_citations(text.strip(), passages, question=question)
    cites = cited.citations and MARKER.search(with_real_markers(text, [each.text for each in passages]))
    if (_TOOL_CALL.search(text) and not cites) or not any(map(str.isalnum, MARKER.sub("", cited.text))):
        return "declined" if declines else "empty"
    refuses = not cites if declines else not cited.citations and _ECHOED_REFUSAL.fullmatch(text)
    return "declined" if refuses else cited


async def settle(
    reply: str | None,
    question: str,
    passages: Sequence[Passage],
    results: Sequence[SearchResult],
    settings: Settings,
    limit: int | None = None,
) -> Answer:
    """With no reply, or an empty one, the answer is at most `limit` characters of quotations."""
    read = "empty" if reply is None else await asyncio.to_thread(read_reply, reply, passages, question)
    if isinstance(read, Cited) and (read.citations or not results):
        return Answer(read)
    quoting = partial(extractive_answer, question, results, limit=limit)
    quotes = None if read == "declined" else await in_model_thread(lambda: quoting(load_reranker(settings)))
    if quotes:
        if isinstance(read, Cited):  # It cites nothing, but there is evidence: it is not from memory alone.
            return Answer(read)
        return Answer(quotes, quoted=True) if reply is None else Answer(quotes, "partial", True, _EMPTY_REPLY)
    reason = "" if read == "declined" else " Nothing in them is close to the question."
    if unknown := unknown_name(question, results):
        name, similar = unknown
        reason = f' They do not mention "{name}".' + f" Similar names: {', '.join(similar)}." * bool(similar)
    return Answer(Cited(text=NOT_IN_DOCUMENTS + reason), "no_evidence")
