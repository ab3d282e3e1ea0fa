"""A researcher, an analyst, a writer and an editor hand the work to each other. It needs a model."""

from langgraph.types import Checkpointer

from ..nodes.newsroom import ANALYST, EDITOR, RESEARCHER, WRITER
from ..runtime.crew import Graph
from .swarming import swarm


def build(checkpointer: Checkpointer = None) -> Graph:
    return swarm(
        [RESEARCHER, ANALYST, WRITER, EDITOR],
        description="A researcher, an analyst, a writer and an editor hand the work to each other.",
        checkpointer=checkpointer,
    )


graph = build()
