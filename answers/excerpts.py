"""An earlier name, kept until its users have moved."""

from collections.abc import Sequence

from ..evidence import Passage
from .context import fit


def excerpts(question: str, passages: Sequence[Passage], tokens: int) -> list[Passage]:
    return fit(passages, tokens)
