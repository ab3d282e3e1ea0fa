"""What becomes of a model's reply, at every entry point. One that cites a shown passage is always kept."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..evidence import Cited, Passage, SearchResult
from ..models.encoders.reranker import load_reranker
from ..models.encoders.transformer import in_model_thread
from ..settings import Settings
from .citations import check_citations
from .confidence import absent_words, unknown_name
from .extractive import Quotations, extractive_answer
from .markers import MARKER, outside_code, with_real_markers
from .prompts import NO_EVIDENCE
from .support import draws_on

NOT_IN_DOCUMENTS = "The documents do not hold the answer."
_NOT_IN_THOSE_SEARCHED = "The documents that were searched do not hold the answer."
_UNDATED = " not searched. Drop the dates to include them."
NO_MODEL_NOTICE = (
    "_No model wrote this: these are the closest passages. For a written answer, use `--model NAME`._"
)
_NOTHING_CLOSE = "Nothing in them is close to the question."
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
# It often repeats the question, whose words are in a passage too, and the check would then cite that.
_OWN_REFUSAL = re.compile(
    r"(?:[^.,\n]{0,20}, (?:but )?)?I(?: (?:do not|don['’]t|cannot|can['’]t) (?:know|tell|say|find|answer)"
    r"|(?: am|['’]m) not sure)\b(?:(?!\b(?:but|however|only|than)\b)[^.,;:\n]){0,200}\.?",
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
    has_our_word = _OUR_WORD.search(text)
    if not _is_the_topic(passages):
        text = _OUR_WORD.sub("", text)
    cited = check_citations(text.strip(), passages, question=question)
    cites = cited.citations and MARKER.search(with_real_markers(text, [each.text for each in passages]))
    is_blank = not any(map(str.isalnum, MARKER.sub("", cited.text)))
    if is_blank or (_TOOL_CALL.search(text) and not cites):
        return "declined" if has_our_word else "empty"
    if has_our_word:
        return cited if cites else "declined"
    if not cites and _OWN_REFUSAL.fullmatch(text) and not any(text in each.text for each in passages):
        return "declined"
    return "declined" if not cited.citations and _ECHOED_REFUSAL.fullmatch(text) else cited


async def final_answer(
    reply: str | None,
    question: str,
    passages: Sequence[Passage],
    results: Sequence[SearchResult],
    settings: Settings,
    limit: int | None = None,
) -> Answer:
    """With no reply, or an empty one, the answer is at most `limit` characters of quotations."""

    async def quotations() -> Quotations | None:
        multilingual = any(result.context.multilingual for result in results)
        return await in_model_thread(
            lambda: extractive_answer(question, results, load_reranker(settings, multilingual), limit)
        )

    if reply is None:
        quotes = await quotations()
        if quotes is None:
            return _not_found(question, results, _NOTHING_CLOSE)
        if quotes.doubt:
            return Answer(_under(quotes.doubt, quotes.cited), "no_evidence", quoted=True)
        return Answer(quotes.cited, quoted=True)

    read = await asyncio.to_thread(read_reply, reply, passages, question)
    if read == "declined":
        return _not_found(question, results)
    if read == "empty":
        quotes = await quotations()
        if quotes is None:
            return _not_found(question, results, _NOTHING_CLOSE)
        return Answer(quotes.cited, "partial", quoted=True, problem=_EMPTY_REPLY)
    if read.citations and _OUR_WORD.match(reply.strip()) and not _is_the_topic(passages):
        return Answer(_under(NOT_IN_DOCUMENTS, read), "no_evidence")
    if read.citations or not results:
        return Answer(read)
    # It cites nothing. It stands if it draws on the passages and they are close, and so is not from memory.
    if not await asyncio.to_thread(draws_on, read.text, passages, question):
        return _not_found(question, results)
    return Answer(read) if await quotations() else _not_found(question, results, _NOTHING_CLOSE)


def undated_notice(count: int) -> str:
    """For the documents that a filter by date has left out for having none."""
    some = "1 document has no date, and was" if count == 1 else f"{count:,} documents have no date, and were"
    return some + _UNDATED


def with_undated(answer: str, notices: Sequence[str]) -> str:
    """The answer with any `undated_notice` under it, since many readers are given its text alone."""
    lines = [f"_{notice}_" for notice in notices if notice.endswith(_UNDATED)]
    if not (answer and lines):
        return answer
    return "\n\n".join([answer.replace(NOT_IN_DOCUMENTS, _NOT_IN_THOSE_SEARCHED), lines[0]])


def _under(line: str, cited: Cited) -> Cited:
    return cited.model_copy(update={"text": f"{line}\n\n{cited.text}"})


def _is_the_topic(passages: Sequence[Passage]) -> bool:
    """Whether a document itself has our word for a refusal."""
    return any(NO_EVIDENCE in passage.text.upper() for passage in passages)


def _not_found(question: str, results: Sequence[SearchResult], reason: str = "") -> Answer:
    if unknown := unknown_name(question, results):
        name, similar = unknown
        reason = f'They do not mention "{name}".'
        reason += f" Similar names: {', '.join(similar)}." if similar else ""
    elif reason:
        reason = f"{reason} {absent_words(question, results)}"
    return Answer(Cited(text=f"{NOT_IN_DOCUMENTS} {reason}".strip()), "no_evidence")
