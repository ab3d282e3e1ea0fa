"""A search's `answer`, for callers with no agent of their own: the research graph's `write` stage, once."""

from langchain_core.messages import BaseMessage

from ..answers.numbering import Numbering
from ..answers.policy import NO_MODEL_NOTICE, final_answer
from ..answers.prompts import answer_messages
from ..answers.thorough import map_batches
from ..errors import GraphcrewError
from ..evidence import SearchResult
from ..language.tokens import count_tokens
from ..models.chat.calling import ChatClient
from ..settings import Settings

DEFAULT_RESPONSE = "Multiple Paragraphs"

_INSTRUCTIONS = "Answer the question directly. The answer's length and form: {form}."
_INSTRUCTION_TOKENS = 400
_LEAST_MATERIAL_TOKENS = 200


class Answerer:
    """What would make a workflow's run `partial` is named in the result's `context.failures`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = ChatClient(settings.model, settings) if settings.model else None

    async def answer(self, result: SearchResult, form: str) -> SearchResult:
        """The result with its answer, in which `[n]` is the nth source. `form` is a response type."""
        result = result.model_copy(deep=True)
        text: str | None = None
        numbering = Numbering()
        if self._client and result.sources:
            shown = numbering.show(result.sources, self._room(result.query), [result.query])
            material = f"{shown}\n\n{numbering.coverage([result])}"
            instructions = _INSTRUCTIONS.format(form=form)
            reply = await self._client.ask(
                answer_messages(result.query, material, instructions, self._settings.context_tokens)
            )
            text = reply.text
            result.usage += reply.usage
            result.context.failures += filter(None, [reply.unfinished])
        answer = await final_answer(text, result.query, numbering.passages, [result], self._settings)

        for source in result.sources:
            numbering.number(source)
        cited = numbering.adopt(answer.cited)
        result.answer = f"{cited.text}\n\n{NO_MODEL_NOTICE}" if answer.quoted and text is None else cited.text
        result.unsupported = cited.unsupported
        result.context.failures += filter(None, [answer.problem])
        return result

    async def answer_thoroughly(self, result: SearchResult, form: str) -> SearchResult:
        """Map over the sources in batches, then answer from the points found. It needs a model."""
        spent = []

        async def complete(messages: list[BaseMessage]) -> str:
            assert self._client is not None
            reply = await self._client.ask(messages)
            spent.append(reply.usage)
            if reply.unfinished:
                raise GraphcrewError(reply.unfinished)
            return reply.text

        points = await map_batches(result.query, result, complete, batch_tokens=self._room(result.query))
        return await self.answer(points.model_copy(update={"usage": sum(spent, result.usage)}), form)

    def _room(self, query: str) -> int:
        room = self._settings.context_tokens - _INSTRUCTION_TOKENS - count_tokens(query)
        return max(room, _LEAST_MATERIAL_TOKENS)
