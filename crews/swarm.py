"""The swarm pattern: no fixed path. After each agent, a routing model hands off or finishes."""

from collections.abc import Hashable, Sequence
from functools import partial

from langgraph.types import Checkpointer

from ..agents.checks import check_model_given
from ..agents.services import Model
from ..agents.subgraphs import Graph
from ..agents.swarm_router import FINISH, Bounds, SwarmRouter
from ..state import State, WorkflowType
from .wiring import FINISH_TURN, START_TURN, MemberLike, Wiring, as_members, name_among, unused


def swarm(
    agents: Sequence[MemberLike],
    *,
    entry: str | MemberLike | None = None,
    routing_model: Model | None = None,
    max_handoffs: int = 20,
    max_iterations: int = 20,
    execution_timeout: float = 900,
    node_timeout: float = 300,
    repetitive_handoff_window: int = 0,
    repetitive_handoff_min_unique_agents: int = 0,
    answer_from: str | MemberLike | None = None,
    name: str | None = None,
    description: str = "",
    checkpointer: Checkpointer = None,
) -> Graph:
    """Start at `entry`, or the first agent. With no `routing_model`, the run's model routes.

    The answer is the last output, or the last from `answer_from` if that agent had a turn.
    """
    team = as_members(agents)
    first = name_among(entry or team[0], team, "entry")
    team.sort(key=lambda member: member.name != first)
    names = [member.name for member in team]
    check_model_given("routing_model", routing_model)
    bounds = Bounds(
        max_handoffs,
        max_iterations,
        execution_timeout,
        node_timeout,
        repetitive_handoff_window,
        repetitive_handoff_min_unique_agents,
    )
    router = SwarmRouter(unused("swarm_router", names), team, routing_model, bounds)
    finish = unused(FINISH, names)
    routes: dict[Hashable, str] = {finish: FINISH_TURN} | {name: name for name in names}

    def decided(state: State) -> str:
        return finish if state["stop"] or not state["next"] else state["next"][0]

    author = name_among(answer_from, team, "agent") if answer_from else None
    wiring = Wiring(WorkflowType.SWARM, description, author)
    for member in team:
        wiring.add_member(member, partial(router.brief, member), timeout=bounds.timeout)
        wiring.add_edge(member.name, router.name)
    wiring.add_member(router, timeout=bounds.timeout)
    wiring.add_edge(START_TURN, first)
    wiring.add_conditional_edges(router.name, decided, routes)
    return wiring.build(name, checkpointer, max_rounds=2 * max_iterations)
