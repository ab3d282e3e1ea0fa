"""A search's `answer`, for callers with no agent of their own: written by the model, or else quoted."""

import asyncio
from functools import cached_property

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from ..answers.abstention import missing_evidence
from ..answers.citations import check_citations
from ..answers.numbering import Numbering
from ..answers.quoting import quote_answer
from ..answers.thorough import map_batches
from ..answers.writing import (
    NO_MODEL_NOTICE,
    NOT_IN_DOCUMENTS,
    answer_messages,
    declines,
    quoted_material,
    says_nothing,
    within,
)
from ..errors import GraphcrewError
from ..evidence import SearchResult, Usage
from ..language.tokens import count_tokens
from ..models.chat import chat_model, explain_model_error
from ..settings import Settings

DEFAULT_RESPONSE = "Multiple Paragraphs"

_INSTRUCTIONS = "Answer the question directly. The answer's length and form: {form}."
_INSTRUCTION_TOKENS = 300
_LEAST_MATERIAL_TOKENS = 200


class Answerer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def answer(self, result: SearchResult, form: str) -> SearchResult:
        """The result with its answer, in which `[n]` is the nth source. `form` is a response type."""
        if not (self._settings.model and result.sources):
            return result.model_copy(update={"answer": await asyncio.to_thread(_quoted, result)})
        shown = within(result.sources, self._room(result.query))
        messages = answer_messages(result.query, quoted_material(shown), _INSTRUCTIONS.format(form=form))
        reply, usage = await self._ask(messages)
        answered = result.model_copy(update={"answer": NOT_IN_DOCUMENTS, "usage": result.usage + usage})
        if not declines(reply):
            cited = await asyncio.to_thread(check_citations, reply, shown, question=result.query)
            answered.answer, answered.unsupported = cited.text, cited.unsupported
        return answered

    async def answer_thoroughly(self, result: SearchResult, form: str) -> SearchResult:
        """Map over the sources in batches, then answer from the points found. It needs a model."""
        spent = []

        async def complete(messages: list[BaseMessage]) -> str:
            reply, usage = await self._ask(messages)
            spent.append(usage)
            return reply

        points = await map_batches(result.query, result, complete, batch_tokens=self._room(result.query))
        return await self.answer(points.model_copy(update={"usage": sum(spent, result.usage)}), form)

    def _room(self, query: str) -> int:
        room = self._settings.context_tokens - _INSTRUCTION_TOKENS - count_tokens(query)
        return max(room, _LEAST_MATERIAL_TOKENS)

    @cached_property
    def _model(self) -> BaseChatModel:
        return chat_model(self._settings.model or "", self._settings)

    async def _ask(self, messages: list[BaseMessage]) -> tuple[str, Usage]:
        name = self._settings.model or ""
        model = await asyncio.to_thread(lambda: self._model)
        try:
            reply = await model.ainvoke(messages)
        except Exception as error:
            raise GraphcrewError(explain_model_error(error, name, self._settings)) from None
        if says_nothing(reply.text):
            raise GraphcrewError(f"The model {name} gave an empty reply. Run `graphcrew doctor` to check it.")
        usage = Usage(model_calls=1)
        if counted := reply.usage_metadata:
            usage.input_tokens, usage.output_tokens = counted["input_tokens"], counted["output_tokens"]
        return reply.text, usage


def _quoted(result: SearchResult) -> str:
    cited = quote_answer(result.query, [result])
    if cited is None:
        return f"{NOT_IN_DOCUMENTS} {missing_evidence(result.query, [result]) or ''}".rstrip()
    numbering = Numbering()
    for source in result.sources:
        numbering.number(source)
    return f"{numbering.adopt(cited).text}\n\n{NO_MODEL_NOTICE}"
