"""A model's reply, and whether it finished."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from langchain_core.messages import AIMessage
from pydantic import BaseModel, ValidationError

from ...evidence import Usage
from .failures import ABOUT_FILTERS
from .tool_calls import json_objects

Form = TypeVar("Form", bound=BaseModel)
Ending = Literal["finished", "length", "window", "filter", "refusal", "error", "unknown"]

_REASON_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
# Any other reason is a server's own word for a normal end, such as "eos".
_ENDINGS: dict[Ending, set[str]] = {
    "window": {"model_context_window_exceeded", "model_length"},
    "refusal": {"refusal"},
    "filter": {
        *("content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii", "language"),
    },
    "length": {"length", "max_tokens", "max_output_tokens", "incomplete"},
    "error": {
        *("error", "failed", "abort", "cancelled", "network_error", "insufficient_system_resource"),
        *("malformed_function_call", "malformed_tool_use", "malformed_model_output", "pause_turn"),
    },
}


@dataclass
class Reply:
    message: AIMessage  # With no inline thinking. Send it back as it is: it may hold signatures.
    usage: Usage  # Of every attempt that replied. It is an estimate where the server gives none.
    ending: Ending = "finished"
    unfinished: str | None = None  # The cause and the setting to change, unless it finished.
    counted: bool = True  # Whether the server gave the usage.
    retries: int = 0
    without: list[str] = field(default_factory=list)  # What the server has refused so far.

    @property
    def text(self) -> str:
        return str(self.message.text)

    def parsed(self, form: type[Form]) -> Form | None:
        return parse(self.text, form)


def parse(text: str, form: type[Form]) -> Form | None:
    """The first JSON object in the text that fits."""
    for value in json_objects(text):
        try:
            return form.model_validate(value)
        except (ValidationError, RecursionError):
            continue
    return None


def ending_of(message: AIMessage) -> Ending:
    about: Mapping[str, Any] = message.response_metadata
    # Gemini's compatible route adds its own reason after a colon.
    reasons = {str(about[key]).lower().partition(":")[0] for key in _REASON_KEYS if about.get(key)}
    if message.additional_kwargs.get("refusal"):
        return "refusal"
    if (about.get("prompt_feedback") or {}).get("block_reason"):
        return "filter"
    for ending, names in _ENDINGS.items():
        if reasons & names:
            return ending
    return "finished" if reasons else "unknown"


def why_unfinished(ending: Ending, limit: int | None, is_named: bool, is_empty: bool) -> str | None:
    match ending:
        case "length":
            at = f"its limit of {limit:,} tokens" if limit else "its length limit"
            when = ", before it had finished reasoning" if is_empty else ""
            setting = "GRAPHCREW_OUTPUT_TOKENS" if is_named else "the model's own max_tokens"
            return f"The model's reply was cut off at {at}{when}. Raise {setting}."
        case "window":
            return "The model's reply was cut off, as its window was full. Lower GRAPHCREW_CONTEXT_TOKENS."
        case "filter":
            return f"The model's reply was stopped by a content filter. {ABOUT_FILTERS}"
        case "refusal":
            return "The model refused to reply. Reword the question, or name another --model."
        case "error":
            return "The model's server broke off its reply with an error. Raise GRAPHCREW_MODEL_RETRIES."
        case "unknown":
            setting = "GRAPHCREW_MODEL_STREAMING=false" if is_named else "require_finish_signal=False on it"
            return (
                "The model's stream ended with no finish reason, so its reply may be cut off. "
                f"If its server never sends one, set {setting}."
            )
    return None
