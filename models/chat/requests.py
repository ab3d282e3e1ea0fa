"""One request to a model, in the richest way that its server has not refused."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel

from ...settings import Settings
from .failures import Failure
from .providers import Named
from .tool_calls import (
    ToolSpec,
    accepted_names,
    history_in_words,
    renamed_calls,
    renamed_tools,
    tools_in_words,
)

Schema = type[BaseModel] | dict[str, Any]
ANY_OBJECT: dict[str, Any] = {"title": "Reply", "type": "object"}

_ABOUT_FORM = r"response_format|schema|json|tool_choice|structured|grammar|format"
# What a request may use, and the words by which a refusal points at it. The first that fits is given up.
_FEATURES = {
    "chat completions": r"v1/responses|responses api|not a chat model|operation (does not|is unsupp)",
    "tool history": r"thought.?signature|reasoning_content|thinking.{0,3} block",
    "usage in streams": r"stream_options|include_usage",
    "our reply limit": r"tokens",
    "the limit's usual name": r"max_completion_tokens",
    "temperature": r"temperature",
    "system messages": r"role.*(system|developer)|(system|developer)'? (role|message|instruction|prompt)",
    "whole replies": r"only supports? stream|non-stream|stream.{0,20} must be (set to )?true",
    "streaming": r"\bstream",
    "JSON schema": _ABOUT_FORM,
    "JSON mode": _ABOUT_FORM,
    "tools": r"tool|function|reasoning_content",
    "the Responses API": r"responses",
}
_NEEDS_RESPONSES = re.compile(r"(gpt-|o\d).*-(pro|codex|deep-research)\b|codex-")
_VERSION = re.compile(r"gpt-(\d)(?!\d)(?:\.(\d+))?")
_OWN_SCHEMA_MODE = {"langchain_anthropic", "langchain_google_genai", "langchain_ollama"}
_FAKE_STREAM = GenericFakeChatModel._stream


@dataclass(frozen=True)
class Wanted:
    messages: Sequence[BaseMessage]
    tools: Sequence[ToolSpec] = ()
    schema: Schema | None = None
    max_tokens: int | None = None
    stream: bool = False


@dataclass
class Request:
    """`named` is None for a model that was given as an object, whose own options stand."""

    wanted: Wanted
    model: BaseChatModel
    named: Named | None
    settings: Settings
    refused: Collection[str]

    uses: set[str] = field(default_factory=set)
    limit: int | None = None
    tools_in_words: bool = False

    def __post_init__(self) -> None:
        wanted = self.wanted
        self.messages = list(wanted.messages)
        self.names = accepted_names(wanted.tools)
        self.streams = self._streams()
        if self.named:
            self.limit = wanted.max_tokens or self.settings.output_tokens
            if not self.limit and self.named.default_limit and self._may_use("our reply limit"):
                self.limit = self.named.default_limit
        is_ours = self.named is not None and self.named.provider in ("openai", "azure", "deepseek")
        self.runnable: Runnable[Any, Any] = self._for_openai() if is_ours else self._for_integration()
        if (
            self.messages[0].type == "system"
            and len(self.messages) > 1
            and not self._may_use("system messages")
        ):
            system, first, *rest = self.messages
            self.messages = [HumanMessage(f"{system.text}\n\n{first.text}"), *rest]

    def blamed(self, failure: Failure) -> str | None:
        """What to do without, if the failure is a refusal of something that this request uses."""
        if failure.kind == "too_long":
            # vLLM refuses a request whose prompt and limit do not fit its window together.
            counts_the_reply = re.search("requested|completion|max_tokens|output", failure.detail)
            return "our reply limit" if counts_the_reply and "our reply limit" in self.uses else None
        if failure.kind not in ("refused", "missing"):
            return None
        if failure.status in (404, 405, 501) and "the Responses API" in self.uses:
            return "the Responses API"
        detail = failure.detail
        if self.named:  # Its name may hold one of the words.
            detail = re.sub(rf"(?<!\w){re.escape(self.named.model)}(?!\w)", "", detail)
        for feature, words in _FEATURES.items():
            if feature in self.uses and re.search(words, detail, re.IGNORECASE):
                return feature
        # Some servers refuse a schema with no word of why.
        forms = self.uses & {"JSON schema", "JSON mode"}
        return forms.pop() if forms and failure.kind == "refused" else None

    def _may_use(self, feature: str) -> bool:
        if feature not in self.refused:
            self.uses.add(feature)
        return feature not in self.refused

    def _streams(self) -> bool:
        wanted = self.wanted
        # LangChain's model for tests loses its tool calls when it streams.
        loses_calls = wanted.tools and getattr(type(self.model), "_stream", None) is _FAKE_STREAM
        if wanted.stream and self.settings.model_streaming and not loses_calls and self._may_use("streaming"):
            return True
        return not self._may_use("whole replies")

    def _for_openai(self) -> Runnable[Any, Any]:
        """Options go in `extra_body`, untouched. `ChatOpenAI` would rename `max_tokens`, the only name that
        Ollama knows, and would raise on cut-off JSON, which loses the reply and its usage."""
        assert self.named
        responses = self.named.provider != "deepseek" and self._takes_responses(self.named.model.lower())
        update: dict[str, Any] = {"use_responses_api": responses, "disable_streaming": not self.streams}
        body: dict[str, Any] = {}
        if responses:
            # OpenAI would keep the passages, which it does not for chat completions.
            update |= {"store": False, "include": ["reasoning.encrypted_content"]}
        else:
            update["stream_usage"] = self.streams and self._may_use("usage in streams")
        if self.limit and responses:
            body["max_output_tokens"] = max(self.limit, 16)  # The least that it takes.
        elif self.limit:
            is_new = self.named.at_openai_or_azure == self._may_use("the limit's usual name")
            body["max_completion_tokens" if is_new else "max_tokens"] = self.limit
        if self.settings.temperature is not None and self._may_use("temperature"):
            body["temperature"] = self.settings.temperature
        if form := self._response_format():
            flat = {"type": form["type"], **form.get("json_schema", {})}
            body |= {"text": {"format": flat}} if responses else {"response_format": form}
        return self._with_tools(self.model.model_copy(update=update)).bind(extra_body=body)

    def _takes_responses(self, name: str) -> bool:
        version = _VERSION.match(name)
        # From gpt-5.6 on, chat completions refuse tools unless reasoning is turned off.
        for_tools = self.wanted.tools and version and (int(version[1]), int(version[2] or 0)) >= (5, 6)
        needed = for_tools or _NEEDS_RESPONSES.match(name) or "chat completions" in self.refused
        if needed and self._may_use("the Responses API"):
            return True
        if not needed:
            self.uses.add("chat completions")
        return False

    def _response_format(self) -> dict[str, Any] | None:
        if (schema := self.wanted.schema) is None:
            return None
        assert self.named
        if schema is not ANY_OBJECT and self.named.provider != "deepseek" and self._may_use("JSON schema"):
            loose = _json_schema(schema)
            strict = _strict(loose)
            form = {"name": loose["title"], "schema": strict or loose, "strict": bool(strict)}
            return {"type": "json_schema", "json_schema": form}
        self._ask_for_json(schema)
        return {"type": "json_object"} if self._may_use("JSON mode") else None

    def _for_integration(self) -> Runnable[Any, Any]:
        model = self.model
        if self.named:
            fields = type(model).model_fields
            update: dict[str, Any] = {"disable_streaming": True} if not self.streams else {}
            limits = [name for name in ("max_tokens", "max_output_tokens", "num_predict") if name in fields]
            if self.limit and limits:
                update[limits[0]] = self.limit
            if self.settings.temperature is not None and self._may_use("temperature"):
                update["temperature"] = self.settings.temperature
            model = model.model_copy(update=update)
        # `ChatOpenAI` asks for the usage only at OpenAI's own address.
        if (
            self.streams
            and getattr(model, "stream_usage", False) is None
            and self._may_use("usage in streams")
        ):
            if isinstance(model, RunnableBinding | RunnableWithFallbacks):
                return self._with_form(model).bind(stream_usage=True)
            model = model.model_copy(update={"stream_usage": True})
        return self._with_form(model)

    def _with_form(self, model: BaseChatModel) -> Runnable[Any, Any]:
        if (schema := self.wanted.schema) is None:
            return self._with_tools(model)
        if schema is not ANY_OBJECT and not self.wanted.tools and self._may_use("JSON schema"):
            try:
                if packages_of(model) & _OWN_SCHEMA_MODE and not self.streams:
                    plain = _json_schema(schema)
                    return model.with_structured_output(plain, method="json_schema", include_raw=True)
                return model.bind_tools([schema], tool_choice="any")
            except (NotImplementedError, ValueError):
                self.uses.remove("JSON schema")
        self._ask_for_json(schema)
        return self._with_tools(model)

    def _with_tools(self, model: BaseChatModel) -> Runnable[Any, Any]:
        tools = self.wanted.tools
        self.tools_in_words = bool(tools) and not self._may_use("tools")
        self.messages = [renamed_calls(message, self.names) for message in self.messages]
        has_results = any(message.type == "tool" for message in self.messages)
        if has_results and (self.tools_in_words or not self._may_use("tool history")):
            self.messages = history_in_words(self.messages)
        if self.tools_in_words:
            self._instruct(tools_in_words(renamed_tools(tools, self.names)))
        elif tools:
            return model.bind_tools(renamed_tools(tools, self.names))
        return model

    def _ask_for_json(self, schema: Schema) -> None:
        fitting = (
            "" if schema is ANY_OBJECT else f" that fits this schema: {json.dumps(_json_schema(schema))}"
        )
        self._instruct(f"Reply with one JSON object{fitting}.")

    def _instruct(self, words: str) -> None:
        own = f"{self.messages.pop(0).text}\n\n" if self.messages[0].type == "system" else ""
        self.messages.insert(0, SystemMessage(own + words))


def packages_of(model: object) -> set[str]:
    """The packages that the model's class and its bases come from."""
    if isinstance(model, RunnableBinding):
        return packages_of(model.bound)
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def _json_schema(schema: Schema) -> dict[str, Any]:
    if isinstance(schema, dict):
        schema = {name: value for name, value in dereference_refs(schema).items() if name != "$defs"}
    function = convert_to_openai_tool(schema)["function"]
    return {"title": re.sub(r"[^a-zA-Z0-9_-]", "_", function["name"]), **function["parameters"]}


def _strict(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema as strict mode wants it: closed objects, all fields required. None if it cannot be."""

    def closed(part: dict[str, Any]) -> dict[str, Any]:
        part = {name: value for name, value in part.items() if name != "default"}
        is_open = part.get("type") == "object" and (
            "properties" not in part or part.get("additionalProperties")
        )
        if is_open or not part.keys() & {"type", "anyOf", "enum"}:
            raise ValueError
        if "properties" in part:
            fields = {name: closed(each) for name, each in part["properties"].items()}
            part |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in part:
            part["items"] = closed(part["items"])
        if "anyOf" in part:
            part["anyOf"] = [closed(each) for each in part["anyOf"]]
        return part

    try:
        return closed(schema)
    except ValueError:
        return None
