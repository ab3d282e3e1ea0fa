"""A swarm's routing: after each agent, a model of its own says who is next, and the bounds are checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, Field, WithJsonSchema, create_model

from ..answers.numbering import without_markers
from ..errors import InputError
from ..evidence import Cited
from ..language.tokens import clip_to_tokens
from ..state import State, WorkflowStep, own_steps
from .asking import decide, room
from .briefs import request, work_done, work_so_far
from .budget import BoundReached
from .checks import check_count, check_seconds
from .member import Member
from .services import Model
from .step import Step, Task, Timeout, summary

FINISH = "finish"
# Models say it in their own words, whatever they are asked for.
_WORDS_FOR_FINISH = {FINISH, "end", "done", "none", "null"}
_ATTEMPTS = 2
_OUTPUT_TOKENS = 2_000  # Enough to judge where the work stands.


class SwarmHandoffDecision(BaseModel):
    """Hand the work to the next agent, or finish."""

    next_agent: str | None = Field(description=f'The name of the next agent, or "{FINISH}".')
    message: str | None = Field("", description="What that agent should do.")


@dataclass(frozen=True)
class Bounds:
    """All are counted from the steps in the state, so they hold across a resume and on any worker."""

    max_handoffs: int
    max_iterations: int
    execution_timeout: float
    node_timeout: float
    repetitive_handoff_window: int
    repetitive_handoff_min_unique_agents: int

    def __post_init__(self) -> None:
        check_count("max_handoffs", self.max_handoffs, least=0)
        check_count("max_iterations", self.max_iterations)
        check_seconds("execution_timeout", self.execution_timeout)
        check_seconds("node_timeout", self.node_timeout)
        window, unique = self.repetitive_handoff_window, self.repetitive_handoff_min_unique_agents
        check_count("repetitive_handoff_window", window, least=0)
        check_count("repetitive_handoff_min_unique_agents", unique, least=0)
        if window and not 2 <= unique <= window:
            raise InputError(
                f"repetitive_handoff_min_unique_agents is {unique}. "
                f"Give a number from 2 up to repetitive_handoff_window, which is {window}."
            )

    def forbids_handoff(self, path: Sequence[str]) -> str | None:
        """The name of the bound that one more agent after these would pass."""
        if len(path) > self.max_handoffs:
            return "max_handoffs"
        if len(path) >= self.max_iterations:
            return "max_iterations"
        window = self.repetitive_handoff_window
        if 0 < window <= len(path) and len(set(path[-window:])) < self.repetitive_handoff_min_unique_agents:
            return "repetitive_handoff_window"
        return None

    def timeout(self, state: State) -> Timeout:
        """The next step's. Time spent paused, or waiting for a resume, does not count."""
        left = self.execution_timeout - sum(step.elapsed_seconds for step in own_steps(state))
        if left <= self.node_timeout:
            return Timeout(max(left, 0), "execution_timeout")
        return Timeout(self.node_timeout, "node_timeout")


class SwarmRouter(Member):
    """A step of its own, so that a failed decision never repeats the agent's work before it."""

    kind = "routing"
    description = "Chooses the next agent, or finishes."
    instructions = (
        "You coordinate a team. After each agent's turn, hand the work to the agent who should go next, "
        "or finish if the latest output is a complete answer to the request. Do not do the work yourself."
    )

    def __init__(self, name: str, team: Sequence[Member], model: Model | None, bounds: Bounds) -> None:
        self.name = name
        self.model = model
        self.built_in = all(member.built_in for member in team)
        self._team = team
        self._bounds = bounds
        choices = WithJsonSchema({"type": "string", "enum": [*(member.name for member in team), FINISH]})
        self._schema = create_model(
            SwarmHandoffDecision.__name__,
            __base__=SwarmHandoffDecision,
            __doc__=SwarmHandoffDecision.__doc__,
            next_agent=(Annotated[str | None, choices], SwarmHandoffDecision.model_fields["next_agent"]),
        )

    @property
    def needs_model(self) -> bool:
        return True

    async def work(self, step: Step) -> Cited:
        step.update["next"] = []
        target, message = await self._decide(step)
        step.metadata.update({"route": target or FINISH, "message": message})
        if target is None:
            return Cited(text=FINISH)
        if bound := self._bounds.forbids_handoff([done.agent_name for done in work_done(step.state)]):
            raise BoundReached(bound)
        step.update["next"] = [target]
        return Cited(text=f"{target}: {message}" if message else target)

    async def _decide(self, step: Step) -> tuple[str | None, str]:
        """The next agent's name, or None to finish, and the message for it."""
        names = [member.name for member in self._team]
        form = (
            'Reply with JSON alone: {"next_agent": "NAME", "message": "what that agent should do"}. '
            f"NAME is one of: {', '.join(names)}, {FINISH}."
        )
        system, correction = f"{step.instructions}\n\nThe team:\n{_roster(self._team)}\n\n{form}", ""
        for _ in range(_ATTEMPTS):
            if decision := await decide(step, _prompt(step, system, correction), self._schema):
                named = FINISH if decision.next_agent is None else decision.next_agent.strip()
                alike = [name for name in names if name.casefold() == named.casefold()]
                if alike and decision.next_agent is not None:
                    return named if named in alike else alike[0], decision.message or ""
                if named.casefold() in _WORDS_FOR_FINISH:
                    return None, decision.message or ""
            invalid = summary(step.last_reply)
            step.metadata.setdefault("invalid_replies", []).append(invalid)
            correction = f"Your last reply was not valid: {invalid}\n{form}"
        problem = "The routing model twice named no valid next agent, so the swarm stopped early."
        raise BoundReached("invalid_decision", "partial", problem=problem)

    def brief(self, member: Member, state: State) -> Task:
        """An agent's task: the request, what the others have found, the handoffs so far, and its peers."""
        peers = _roster([peer for peer in self._team if peer is not member])
        background = "You are one of a team, whose next agent is chosen after your turn. Do your own part."
        background += f" Your peers:\n{peers}" if peers else ""
        if not (done := work_done(state)):
            return Task(request(state), background)
        sender, message = done[-1].agent_name, _message(own_steps(state)[-1])
        handoff = f"# Handoff from {sender}\n\n{message}" if message else ""
        work = work_so_far(state, f"# History\n\n{_history(state)}", handoff)
        return Task(work, background, message, len(done) + 1, handed_by=sender)


def _message(decision: WorkflowStep) -> str:
    """What a routing step asked of the next agent, whose name holds no colon."""
    return decision.output.partition(": ")[2]


def _prompt(step: Step, system: str, correction: str) -> list[BaseMessage]:
    """The latest output, without passages: routing stays cheap however much work has been done."""
    last = work_done(step.state)[-1]
    history = f"# History\n\n{_history(step.state)}"
    share = min(room(step, [SystemMessage(system), HumanMessage(history + correction)]) // 2, _OUTPUT_TOKENS)
    parts = [
        f"# Request\n\n{_abridged(without_markers(step.task.input), share)}",
        history,
        f"# Latest output, from {last.agent_name}\n\n{_abridged(without_markers(last.cited), share)}",
        correction,
    ]
    return [SystemMessage(system), HumanMessage("\n\n".join(filter(None, parts)))]


def _abridged(text: str, tokens: int) -> str:
    """Its start and its end, which is where an agent says what is left to do."""
    half = len(clip_to_tokens(text, max(tokens, 100))) // 2
    return text if len(text) <= 2 * half + 1 else f"{text[:half]}\n[…]\n{text[-half:]}"


def _history(state: State) -> str:
    """The agents that have had a turn, each with what it was asked for."""
    lines: list[str] = []
    asked = ""
    for step in own_steps(state):
        if step.kind == "routing":
            asked = " ".join(summary(_message(step)).split())
        else:
            lines.append(f"{len(lines) + 1}. {step.agent_name}" + (f" (asked: {asked})" if asked else ""))
    return "\n".join(lines)


def _roster(members: Sequence[Member]) -> str:
    return "\n".join(f"- {member.name}: {member.description}".removesuffix(": ") for member in members)
