"""The two patterns with a fixed path: one after another, and all at once."""

from collections.abc import Sequence
from itertools import pairwise

from langgraph.types import Checkpointer

from ..agents.briefs import all_outputs, the_last_output
from ..agents.checks import check_count
from ..agents.node import Branch
from ..agents.subgraphs import Graph
from ..state import WorkflowType
from .wiring import FINISH_TURN, START_TURN, MemberLike, Wiring, as_member, as_members


def pipeline(
    agents: Sequence[MemberLike],
    *,
    name: str | None = None,
    description: str = "",
    checkpointer: Checkpointer = None,
) -> Graph:
    """Each agent's output is the next one's input."""
    wiring = Wiring(WorkflowType.PIPELINE, description)
    nodes = [wiring.add_member(member, the_last_output) for member in as_members(agents, repeats=True)]
    for source, target in pairwise([START_TURN, *nodes, FINISH_TURN]):
        wiring.add_edge(source, target)
    return wiring.build(name, checkpointer)


def parallel(
    agents: Sequence[MemberLike],
    *,
    synthesizer: MemberLike | None = None,
    max_concurrency: int | None = None,
    name: str | None = None,
    description: str = "",
    checkpointer: Checkpointer = None,
) -> Graph:
    """All agents get the same input at once; a synthesizer, if given, merges their outputs."""
    wiring = Wiring(WorkflowType.PARALLEL, description)
    if max_concurrency is not None:
        check_count("max_concurrency", max_concurrency)
    members = as_members(agents)
    branches = [
        wiring.add_member(member, branch=Branch(position, lambda _: len(members), max_concurrency))
        for position, member in enumerate(members)
    ]
    join = FINISH_TURN
    if synthesizer is not None:
        join = wiring.add_member(as_member(synthesizer, members), all_outputs)
        wiring.add_edge(join, FINISH_TURN)
    for branch in branches:
        wiring.add_edge(START_TURN, branch)
    wiring.add_edge(branches, join)
    return wiring.build(name, checkpointer)
