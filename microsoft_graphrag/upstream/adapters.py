"""Our models in the shapes that GraphRAG calls."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import litellm
from graphrag_llm.tokenizer import Tokenizer
from graphrag_llm.types import LLMChoiceChunk, LLMChoiceDelta, LLMCompletionChunk
from graphrag_llm.utils import create_completion_response
from pydantic import BaseModel, ValidationError

from ..meter import CallFailed, Messages

# Takes the messages and OpenAI's `response_format`, and returns the reply's text.
Ask = Callable[[Messages, dict[str, Any] | None], Awaitable[str]]


class BundledTokenizer(Tokenizer):
    """The vocabulary inside LiteLLM's wheel. `<|endoftext|>` in a document is ordinary text to it."""

    def __init__(self) -> None:
        self._encoding: Any = litellm.encoding  # type: ignore[attr-defined]

    def encode(self, text: str) -> list[int]:
        return list(self._encoding.encode_ordinary(text))

    def decode(self, tokens: list[int]) -> str:
        return str(self._encoding.decode(tokens))


TOKENIZER = BundledTokenizer()


class Completion:
    """The part of `LLMCompletion` that GraphRAG's extractors and engines use.

    Their sampling options are left out, since reasoning models refuse them.
    """

    tokenizer = TOKENIZER

    def __init__(self, ask: Ask, **_: Any) -> None:
        self._ask = ask

    async def completion_async(
        self,
        messages: str | Messages,
        response_format: type[BaseModel] | None = None,
        response_format_json_object: bool = False,
        stream: bool = False,
        **_: Any,
    ) -> Any:
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        form: dict[str, Any] | None = {"type": "json_object"} if response_format_json_object else None
        if response_format:
            schema = {"name": response_format.__name__, "schema": response_format.model_json_schema()}
            form = {"type": "json_schema", "json_schema": schema}
        text = await self._ask(messages, form)
        if stream:
            return _one_chunk(text)
        response = create_completion_response(text)
        if response_format:
            response.formatted_response = parse_reply(text, response_format)
        return response


def parse_reply(text: str, form: type[BaseModel]) -> BaseModel:
    """The reply's JSON object, whatever fence or preamble a model put around it."""
    try:
        return form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        raise CallFailed("The reply was not the JSON that was asked for.") from None


async def _one_chunk(text: str) -> AsyncIterator[LLMCompletionChunk]:
    choice = LLMChoiceChunk(index=0, delta=LLMChoiceDelta(content=text))
    yield LLMCompletionChunk(id="", choices=[choice], created=0, model="", object="chat.completion.chunk")
