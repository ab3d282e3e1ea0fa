"""What graphcrew adds to A2A. Its server writes these and its client reads them; others may ignore them."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pydantic import BaseModel, ConfigDict, Field

from ..evidence import Citation, Usage
from ..state import Status

ANSWER_ARTIFACT = "answer"
CITATIONS_ARTIFACT = "citations"
TABLE_ARTIFACT = "table"
TOKEN_SCHEME = "graphcrew_token"
# In any `metadata`: a request's `Options`, a working task's latest event, a finished task's `Outcome`.
METADATA_KEY = "graphcrew"


class Budget(BaseModel):
    """The most that a task may spend."""

    model_config = ConfigDict(extra="forbid")

    max_tokens: int | None = Field(None, ge=1)
    max_model_calls: int | None = Field(None, ge=0)


class Options(Budget):
    """All that a request may set."""

    columns: list[dict[str, Any] | str] | None = None
    dry_run: bool | None = None


class Outcome(BaseModel):
    """How a run ended, in more detail than a task's state has."""

    status: Status
    stop_reason: str | None = None
    usage: Usage = Usage()


class Sources(BaseModel):
    """The data of the citations artifact."""

    citations: list[Citation] = []
    unsupported: list[str] = []


def as_metadata(value: BaseModel) -> dict[str, Any]:
    return {METADATA_KEY: value.model_dump(mode="json", exclude_none=True)}


def from_metadata(metadata: Struct) -> dict[str, Any]:
    ours = MessageToDict(metadata).get(METADATA_KEY)
    return ours if isinstance(ours, dict) else {}
