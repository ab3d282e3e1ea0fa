"""The graph pattern: the user names the nodes and the edges between them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, Literal, Self

from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..agents.briefs import work_done, work_so_far
from ..agents.checks import check_count, unknown
from ..agents.foreign_graph import ChatGraph
from ..agents.member import Member
from ..agents.node import Branch
from ..agents.step import Task
from ..agents.subgraphs import Graph
from ..errors import InputError
from ..state import State, Stop, WorkflowType
from .conditions import ENDS, Condition, Fork, declared_returns
from .topology import joins, reached
from .wiring import FINISH_TURN, START_TURN, MemberLike, Wiring, as_member, name_among

__all__ = ["END", "GraphBuilder"]

Node = str | MemberLike
Routes = Mapping[Any, Node] | Iterable[Node]

DEFAULT_ITERATIONS = 20
_STOPPED = "(stopped)"


class ShapeError(InputError):
    """Says which node or conditional edge is wrong, so that a crew file can give its line."""

    def __init__(self, problem: str, part: Literal["node", "fork"], node: str) -> None:
        super().__init__(problem)
        self.place = part, node


class GraphBuilder:
    """Each agent gets the request and the work so far. A node with no edge out of it ends its branch.

    A node is given by its name or as the agent itself. Every method but `build` returns the builder.
    """

    def __init__(self) -> None:
        self._members: list[Member] = []
        self._edges: dict[tuple[Node, Node], None] = {}
        self._forks: list[tuple[Node, Condition | None, Routes | None, Node | None]] = []

    def add_node(self, node: Node, agent: MemberLike | None = None) -> Self:
        """`add_node(agent)`, or `add_node("name", agent)` to give it another name in this graph."""
        if isinstance(node, str) != (agent is not None):
            raise InputError('Add a node as add_node(agent) or add_node("name", agent).')
        if isinstance(node, str):
            assert agent is not None
            self._members.append(as_member(agent, self._members, node))
        else:
            self._members.append(as_member(node, self._members))
        return self

    def add_edge(self, source: Node, target: Node) -> Self:
        """Several edges out of a node run side by side, and the node where they meet waits for them all."""
        if not isinstance(source, Hashable) or not isinstance(target, Hashable):
            raise InputError("An edge leads from one node to one node. Call add_edge once for each pair.")
        self._edges[source, target] = None
        return self

    def add_conditional_edge(
        self,
        source: Node,
        condition: Condition | Routes,
        routes: Routes | None = None,
        *,
        default: Node | None = None,
    ) -> Self:
        """After `source`, go where `condition(result)` says; `result` is the agent's `WorkflowStep`.

        The function returns a node's name or `END`, or a key of `routes`. Given routes and no function,
        the agent is told their keys and names one in its reply. Anything else goes to `default`.
        """
        if callable(condition):
            self._forks.append((source, condition, routes or declared_returns(condition) or None, default))
        else:
            self._forks.append((source, None, condition, default))
        return self

    def build(
        self,
        entry: Node | None = None,
        *,
        max_iterations: int | None = None,
        answer_from: Node | None = None,
        name: str | None = None,
        description: str = "",
        checkpointer: Checkpointer = None,
    ) -> Graph:
        """Check the graph and compile it. It starts at `entry`, or else at the first node.

        `max_iterations` bounds the agents' turns, counting those side by side as one: by default 20, or twice
        the number of nodes if that is more. The answer is the last output, or the last from `answer_from`.
        """
        if not self._members:
            raise InputError("The graph has no nodes. Add one with add_node(agent).")
        if max_iterations is None:
            max_iterations = max(DEFAULT_ITERATIONS, 2 * len(self._members))
        check_count("max_iterations", max_iterations)
        edges, forks = self._checked_edges(entry), self._checked_forks()
        self._refuse_unreachable(edges, forks)
        wiring = Wiring(
            WorkflowType.GRAPH,
            description,
            self._name(answer_from) if answer_from else None,
            uneven=any(len(targets) + (source in forks) > 1 for source, targets in edges.items()),
        )
        for position, member in enumerate(
            sorted(self._members, key=lambda m: m.name not in edges[START_TURN])
        ):
            wiring.add_member(
                member,
                partial(_brief, member, forks),
                branch=Branch(position, lambda _: 1),  # Alone, so that its failure is never passed over.
                limit=partial(_out_of_iterations, max_iterations),
            )
        _connect(wiring, edges, forks)
        return wiring.build(name, checkpointer, max_rounds=max_iterations)

    def _name(self, node: Node) -> str:
        return name_among(node, self._members, "node")

    def _target(self, node: Node) -> str:
        names = [member.name for member in self._members]
        if isinstance(node, str) and node not in names:
            if node not in ENDS:
                raise unknown("node", node, [*names, "END"])
            return FINISH_TURN
        return self._name(node)

    def _checked_edges(self, entry: Node | None) -> dict[str, list[str]]:
        edges: dict[str, list[str]] = {START_TURN: [self._name(entry)] if entry else []}
        edges |= {member.name: [] for member in self._members}
        for source, target in self._edges:
            targets = edges[START_TURN if source == START else self._name(source)]
            if (name := self._target(target)) not in targets:
                targets.append(name)
        edges[START_TURN] = edges[START_TURN] or [self._members[0].name]
        return edges

    def _checked_forks(self) -> dict[str, Fork]:
        forks: dict[str, Fork] = {}
        for node, condition, routes, default in self._forks:
            if (source := self._name(node)) in forks:
                raise ShapeError(
                    f"'{source}' has two conditional edges. Merge them into one.", "fork", source
                )
            if routes is None:
                routes = [*(member.name for member in self._members), END]
            if isinstance(routes, str) or not routes:
                raise ShapeError(
                    f"The conditional edge from '{source}' needs a function or some choices.", "fork", source
                )
            if not isinstance(routes, Mapping):
                routes = {each if isinstance(each, str) else self._name(each): each for each in routes}
            targets = {label: self._target(target) for label, target in routes.items()}
            forks[source] = fork = Fork(targets, condition, self._target(default) if default else None)
            if fork.ambiguous:
                problem = f"A reply cannot tell these choices apart: {fork.labels}. Use different words."
                raise ShapeError(problem, "fork", source)
        return forks

    def _refuse_unreachable(self, edges: Mapping[str, list[str]], forks: Mapping[str, Fork]) -> None:
        arrows = {
            node: [*edges[node], *(forks[node].arrows.values() if node in forks else ())] for node in edges
        }
        found = reached(START_TURN, arrows)
        if lost := [member.name for member in self._members if member.name not in found]:
            valid = ", ".join(member.name for member in self._members if member.name in found)
            problem = f"The node '{lost[0]}' is unreachable. Add an edge to it from one of: {valid}."
            raise ShapeError(problem, "node", lost[0])


def _connect(wiring: Wiring, edges: Mapping[str, list[str]], forks: Mapping[str, Fork]) -> None:
    endless = {node for node in edges if node in reached(node, edges)}
    waits = joins(edges, endless, chosen={node for fork in forks.values() for node in fork.arrows.values()})
    for node, sources in waits.items():
        wiring.add_edge(sources, node)
    for source, targets in edges.items():
        if fork := forks.get(source):
            arrows = fork.arrows
            if FINISH_TURN not in arrows.values():
                arrows[_STOPPED] = FINISH_TURN
            wiring.add_conditional_edges(source, _choosing(source, fork, arrows), arrows)
        if source in endless:
            wiring.add_conditional_edges(source, _unless_stopped(targets), [*targets, FINISH_TURN])
            continue
        for target in targets or ([] if fork else [FINISH_TURN]):
            if target not in waits:
                wiring.add_edge(source, target)


def _choosing(source: str, fork: Fork, arrows: Mapping[Hashable, str]) -> Callable[[State], Hashable]:
    way_out = next(label for label, node in arrows.items() if node == FINISH_TURN)

    def chosen(state: State) -> Hashable:
        if state["stop"]:
            return way_out
        return fork.follow(next(step for step in reversed(work_done(state)) if step.agent_name == source))

    return chosen


def _unless_stopped(targets: list[str]) -> Callable[[State], list[str]]:
    """A loop of plain edges needs a way out for when a bound is reached."""

    def onward(state: State) -> list[str]:
        return [FINISH_TURN] if state["stop"] else targets

    return onward


def _brief(member: Member, forks: Mapping[str, Fork], state: State) -> Task:
    done = work_done(state)
    sender = done[-1].agent_name if done else START_TURN
    name = member.name
    choices = forks[name].instructions if name in forks else ""
    work = work_so_far(state)
    if choices and isinstance(member, ChatGraph):  # Its system prompt is its own.
        work.text += f"\n\n{choices}"
    return Task(
        work,
        choices,
        iteration=len(done) + 1,
        handed_by=sender if sender in forks and name in forks[sender].arrows.values() else None,
    )


def _out_of_iterations(most: int, state: State) -> Stop | None:
    rounds = {tuple(step.order[:-1]) for step in work_done(state)}
    return Stop(status="limit_reached", reason="max_iterations") if len(rounds) >= most else None
