"""From a step's search results to its cited answer: written by its model or, with none, quoted."""

import asyncio
from collections.abc import Sequence
from functools import partial

from ..answers.abstention import missing_evidence
from ..answers.citations import check_citations
from ..answers.excerpts import excerpts
from ..answers.numbering import Numbering
from ..answers.quoting import quote_answer
from ..answers.writing import NOT_IN_DOCUMENTS, answer_messages, declines, says_nothing
from ..errors import InputError
from ..evidence import Cited, SearchResult
from ..language.tokens import clip_to_tokens, count_tokens
from ..runtime.asking import ask, room
from ..runtime.searching import interleaved, theme_list
from ..runtime.step import Step

_THEME_LINE_TOKENS = 30


async def answer(step: Step, question: str, results: Sequence[SearchResult], brief: str = "") -> Cited:
    """At most one model call. `brief` is what the model should know besides the passages."""
    if results and all(result.answer for result in results):
        # GraphRAG's own engines have written it already, and were paid for it.
        return Numbering().join(check_citations(r.answer, r.sources, question=question) for r in results)
    passages = [*step.sources.passages, *interleaved(results)]
    if step.model is None or not passages:
        return await quotations(step, question, results)
    themes = sum(len(result.context.themes) for result in results)
    space = room(step, answer_messages(question, "", step.instructions)) - themes * _THEME_LINE_TOKENS
    brief = clip_to_tokens(brief, max(space // 2, 1))
    if len(results) == 1 and not (themes or brief or step.sources.passages):
        material = await asyncio.to_thread(step.sources.show, passages, space, partial(excerpts, question))
    else:  # Every search, theme and cited passage has a claim to the room.
        material = step.sources.show(passages, space - count_tokens(brief))
    if not material:
        raise InputError(
            f"No passage fits beside the question in {step.settings.context_tokens} tokens. "
            "Shorten the question, or raise GRAPHCREW_CONTEXT_TOKENS."
        )
    material = "\n\n".join(filter(None, [material, theme_list(step, results), brief]))
    reply = await ask(step, answer_messages(question, material, step.instructions), stream=True)
    return await settle(step, question, results, reply.text)


async def settle(step: Step, question: str, results: Sequence[SearchResult], reply: str) -> Cited:
    """Check a model's reply, and decide whether it is an answer at all."""
    if declines(reply):
        return nothing_found(step, missing_evidence(question, results))
    cited = await asyncio.to_thread(step.sources.checked, reply.strip(), question)
    if says_nothing(cited.text):
        step.fall_short(["The model's reply held no answer, so passages are quoted instead."])
        return await quotations(step, question, results)
    # A model may answer from its own memory what the documents never speak of.
    if (cited.unsupported or not cited.citations) and (reason := missing_evidence(question, results)):
        step.metadata["discarded_reply"] = reply
        return nothing_found(step, reason)
    return cited


async def quotations(
    step: Step, question: str, results: Sequence[SearchResult], limit: int | None = None
) -> Cited:
    quoted = await asyncio.to_thread(quote_answer, question, results, limit)
    if quoted is None:
        return nothing_found(step, missing_evidence(question, results))
    if step.model is None:
        step.metadata["quoted"] = True
    return quoted


def nothing_found(step: Step, reason: str | None) -> Cited:
    if step.status == "completed":
        step.status = "no_evidence"
    return Cited(text=f"{NOT_IN_DOCUMENTS} {reason or ''}".strip())
