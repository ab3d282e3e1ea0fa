"""What one request and its reply carry that LangChain's messages have no place for."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

# Where a message keeps its fields, in `additional_kwargs`, so that they outlive a checkpoint.
ECHO = "echo"


@dataclass
class Exchange:
    to_send: list[dict[str, Any]]  # For each of the request's assistant messages, the fields to send back.
    received: dict[str, Any] = field(default_factory=dict)
    reasons_apart: bool = False  # Whether the server gives reasoning in a field of its own.


current_exchange: ContextVar[Exchange | None] = ContextVar("current_exchange", default=None)
