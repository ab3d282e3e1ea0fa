"""What every graph shares: the state, a turn's first and last node, and members as nodes."""

from collections.abc import Callable, Sequence

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from ..errors import InputError
from ..nodes.briefs import the_request
from ..nodes.crew import Graph, NestedCrew
from ..nodes.member import Member
from ..nodes.node import Branch, Brief, MemberNode, Update
from ..nodes.step import Timeout
from ..nodes.turn import finish_turn, start_turn
from ..state import Context, Input, State, WorkflowType

START_TURN = "start_turn"
FINISH_TURN = "finish_turn"
MAX_MEMBERS = 256

MemberLike = Member | Graph


class Wiring(StateGraph[State, Context, Input, State]):
    """A `StateGraph` that knows its members, so a `Workflow` can check what they need before it runs."""

    def __init__(self, workflow_type: WorkflowType, description: str = "", answer_from: str | None = None):
        super().__init__(State, context_schema=Context, input_schema=Input)
        self.workflow_type = workflow_type
        self.description = description
        self.members: list[Member] = []
        self._nested: dict[str, Graph] = {}

        def finish(state: State) -> Update:
            return finish_turn(state, answer_from)

        self.add_node(START_TURN, start_turn)
        self.add_node(FINISH_TURN, finish)
        self.add_edge(START, START_TURN)
        self.add_edge(FINISH_TURN, END)

    def add_member(
        self,
        member: Member,
        brief: Brief = the_request,
        *,
        branch: Branch | None = None,
        timeout: Callable[[State], Timeout] | None = None,
    ) -> str:
        """Add a node for the member, and return the node's name. A member may have several nodes."""
        node = _unused(member.name, list(self.nodes))
        self.add_node(node, MemberNode(member, brief, branch, timeout))
        self.members.append(member)
        if isinstance(member, NestedCrew):
            self._nested[node] = member.graph
        return node

    def build(self, name: str | None, checkpointer: Checkpointer = None, max_rounds: int = 0) -> Graph:
        """Compile. `max_rounds` is the most nodes that a loop of the graph may run, by its own bounds."""
        graph = self.compile(checkpointer, name=name or self.workflow_type.value)
        for node, nested in self._nested.items():
            graph.nodes[node].subgraphs = [nested]  # So that Studio draws it and `get_state` looks inside.
        # Blocking callers run branches in threads, and the default pool is too small for a wide crew.
        return graph.with_config(
            recursion_limit=max_rounds + len(self.nodes) + 2, max_concurrency=MAX_MEMBERS
        )


def as_members(given: Sequence[MemberLike], *, repeats: bool = False) -> list[Member]:
    """Check a crew's members, and wrap the graphs among them. `repeats` lets one appear more than once."""
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MAX_MEMBERS:
        raise InputError(f"A crew needs a list of 1 to {MAX_MEMBERS} members, such as [researcher, writer].")
    members: list[Member] = []
    for member in given:
        if isinstance(member, CompiledStateGraph):
            member = NestedCrew(member, _unused(member.get_name(), [other.name for other in members]))
        elif not isinstance(member, Member):
            raise InputError(f"{member!r} cannot be a member. Use an Agent, an A2AAgent or a compiled graph.")
        if member.name in (START, END, START_TURN, FINISH_TURN) or {":", "|"} & set(member.name):
            raise InputError(f"LangGraph cannot name a node '{member.name}'. Choose another, with no : or |.")
        if any(other.name == member.name and not (repeats and other is member) for other in members):
            raise InputError(f"Two members are named '{member.name}'. Give each a name of its own.")
        members.append(member)
    return members


def _unused(name: str, taken: Sequence[str]) -> str:
    candidates = (f"{name} {count}" if count > 1 else name for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
