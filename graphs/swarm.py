"""A researcher, an analyst, a writer and an editor hand the work to each other. It needs a model."""

from langgraph.types import Checkpointer

from ..agents.subgraphs import Graph
from ..crews.swarm import swarm
from ..nodes.newsroom import ANALYST, EDITOR, RESEARCHER, WRITER
from .research import Researcher


def build(checkpointer: Checkpointer = None) -> Graph:
    """A swarm's edges lead from each agent to the router, and from there to any agent or the end."""
    return swarm(
        [Researcher(each) for each in (RESEARCHER, ANALYST, WRITER, EDITOR)],
        description="A researcher, an analyst, a writer and an editor hand the work to each other.",
        checkpointer=checkpointer,
    )


graph = build()
