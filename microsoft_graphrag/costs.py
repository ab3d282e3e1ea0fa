"""What a model-built index is expected to cost, what it did cost, and what failed on the way."""

from typing import Literal

from pydantic import BaseModel

from ..errors import GraphcrewError
from ..evidence import Usage

Step = Literal["extraction", "summary", "report", "embedding"]


class Estimate(BaseModel):
    """The work that is not yet paid for. Summaries and reports of a graph not yet extracted are a guess."""

    passages: int
    cached_passages: int
    model_calls: int
    input_tokens: int
    output_tokens: int

    def __str__(self) -> str:
        if not self.model_calls:
            return f"Estimate: no model calls and no tokens, as all {self.passages:,} passages are paid for."
        paid = f" ({self.cached_passages:,} already paid for)" if self.cached_passages else ""
        return (
            f"Estimate for {self.passages:,} passages{paid}: about {self.model_calls:,} model calls, "
            f"{self.input_tokens:,} input tokens and {self.output_tokens:,} output tokens."
        )


class Failure(BaseModel):
    """A piece of work that the index lacks. Indexing again retries it."""

    step: Step
    name: str
    cause: str

    def __str__(self) -> str:
        return f"The {self.step} of {self.name} failed. {self.cause}"


class BuildReport(BaseModel):
    """`usage` is what this run paid. `cached_calls` counts the replies that earlier runs had paid for."""

    usage: Usage = Usage()
    cached_calls: int = 0
    failures: list[Failure] = []


class TokenLimitError(GraphcrewError):
    """The next call could have passed the cap."""

    def __init__(self, cap: int, spent: int, next_call: int) -> None:
        super().__init__(
            f"Stopped at the limit of {cap:,} tokens: {spent:,} are spent, and the next call could take "
            f"up to {next_call:,}. What was paid for is kept: run again, or raise --max-tokens, to go on."
        )
