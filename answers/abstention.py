"""An earlier name, kept until its users have moved."""

from collections.abc import Sequence

from ..evidence import SearchResult
from .quoting import quote_answer


def missing_evidence(question: str, results: Sequence[SearchResult]) -> str | None:
    return None if quote_answer(question, results) else "Nothing in them is close to the question."
