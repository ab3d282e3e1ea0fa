"""What every graph shares: the state, a turn's first and last node, and members as nodes."""

import copy
import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from langchain_core.runnables import Runnable, RunnableBranch
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from ..agents.briefs import the_request
from ..agents.checks import unknown
from ..agents.crew import MAX_MEMBERS, Crew
from ..agents.foreign_graph import graph_as_member
from ..agents.member import Member
from ..agents.node import Branch, Brief, MemberNode
from ..agents.step import Timeout
from ..agents.subgraphs import Graph
from ..agents.turn import finish_turn, start_turn
from ..errors import InputError
from ..state import Context, Input, State, Stop, Update, WorkflowType

START_TURN = "start_turn"
FINISH_TURN = "finish_turn"
_RESERVED = (START_TURN, FINISH_TURN, "configurable", "checkpoint_id", "checkpoint_map", "checkpoint_ns")
_UNFIT = re.compile(r"^__|[:|]")

MemberLike = Member | Graph


class Wiring(StateGraph[State, Context, Input, State]):
    """A `StateGraph` that knows its members, so a `Workflow` can check what they need before it runs."""

    def __init__(
        self,
        workflow_type: WorkflowType,
        description: str = "",
        answer_from: str | None = None,
        *,
        uneven: bool = False,
    ) -> None:
        """`uneven` says that one branch may reach the end while another still works."""
        super().__init__(State, context_schema=Context, input_schema=Input)
        self.workflow_type = workflow_type
        self.description = description
        self.members: list[Member] = []
        self.crew_file: str | None = None  # Where another process can load the graph, to resume a run.
        self._subgraphs: dict[str, Graph] = {}

        def finish(state: State) -> Update:
            return finish_turn(state, answer_from, {member.name: member.heading for member in self.members})

        self.add_node(START_TURN, start_turn)
        self.add_node(FINISH_TURN, finish, defer=uneven)
        self.add_edge(START, START_TURN)
        self.add_edge(FINISH_TURN, END)

    def add_member(
        self,
        member: Member,
        brief: Brief = the_request,
        *,
        branch: Branch | None = None,
        timeout: Callable[[State], Timeout] | None = None,
        limit: Callable[[State], Stop | None] | None = None,
    ) -> str:
        """Add a node for the member, and return the node's name. A member may have several nodes.

        Where `limit` names a bound, the node stops the run instead of taking its step.
        """
        node = unused(member.name, self.nodes)
        action: Runnable[State, Update] = MemberNode(member, brief, branch, timeout)
        if limit:
            action = RunnableBranch(
                (lambda state: bool(limit(state)), lambda state: {"stop": limit(state)}), action
            )
        self.add_node(node, action)
        self.members.append(member)
        if member.subgraph:
            self._subgraphs[node] = member.subgraph
        return node

    @cached_property
    def last_nodes(self) -> set[str]:
        """The nodes that only the end of the turn can follow."""
        edges = [*self.edges, *((node, join) for nodes, join in self.waiting_edges for node in nodes)]
        onward = {source for source, target in edges if target != FINISH_TURN}
        return self.nodes.keys() - onward - {node for node, forks in self.branches.items() if forks}

    def build(self, name: str | None, checkpointer: Checkpointer = None, max_rounds: int = 0) -> Graph:
        """Compile. `max_rounds` is the most nodes that a loop of the graph may run, by its own bounds."""
        if name and not (isinstance(name, str) and name.isprintable()):
            raise InputError(f"name is {name!r:.80}. Give one line of text.")
        # LangGraph gives a subgraph its parent's store, even if that has none.
        stores = {
            id(inner.store): inner.store for inner in self._subgraphs.values() if inner.store is not None
        }
        if len(stores) > 1:
            raise InputError(
                "A crew's members have different stores, but they share one. Give each the same."
            )
        store = next(iter(stores.values()), None)
        graph = Crew.of(self.compile(checkpointer, store=store, name=name or self.workflow_type.value))
        for node, inner in self._subgraphs.items():
            graph.nodes[node].subgraphs = [inner]  # So that Studio draws it and `get_state` looks inside.
        return graph.with_config(recursion_limit=max_rounds + len(self.nodes) + 2)


def as_members(given: Sequence[MemberLike], *, repeats: bool = False) -> list[Member]:
    """Check a crew's members, and wrap the graphs among them. `repeats` lets one appear more than once."""
    if not isinstance(given, list | tuple) or not given:
        raise InputError("A crew needs a list of members, such as [researcher, writer].")
    members: list[Member] = []
    for member in given:
        members.append(member if repeats and member in members else as_member(member, members))
    return members


def as_member(given: MemberLike, others: Sequence[Member], name: str | None = None) -> Member:
    """Check one more member of a crew. With a `name`, it is a copy that goes by that name."""
    taken = [other.name for other in others]
    if isinstance(given, CompiledStateGraph):
        given = graph_as_member(given, name or unused(given.get_name(), taken))
    elif not isinstance(given, Member):
        raise InputError(f"{given!r:.80} cannot be a member. Use an Agent, an A2AAgent or a compiled graph.")
    elif name and name != given.name:
        given = copy.copy(given)
        given.name = name
    if given.name in _RESERVED or _UNFIT.search(given.name) or not given.name.isprintable():
        raise InputError(f"LangGraph cannot name a node {given.name!r}. Choose another, with no : or |.")
    if given.name in taken:
        raise InputError(f"Two members are named '{given.name}'. Give each a name of its own.")
    if len(others) >= MAX_MEMBERS:
        raise InputError(f"A crew has at most {MAX_MEMBERS} members. Nest one crew in another.")
    return given


def name_among(given: str | MemberLike, members: Sequence[Member], role: str) -> str:
    """The name of a member that is given by name or as itself. `role` says what it was given for."""
    names = [member.name for member in members]
    if isinstance(given, CompiledStateGraph):
        crews = (m.name for m in members if m.subgraph is given)
        given = next(crews, given.get_name())
    name = given.name if isinstance(given, Member) else given
    if name not in names:
        raise unknown(role, name, names)
    return name


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (f"{name} {count}" if count > 1 else name for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
