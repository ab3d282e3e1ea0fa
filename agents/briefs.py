"""How a member's task is drawn from the state."""

from collections.abc import Sequence

from ..answers.numbering import Numbering, without_markers
from ..evidence import Citation, Cited
from ..language.tokens import count_tokens
from ..state import State, WorkflowStep, own_steps
from .step import Task
from .turn import joined

# Without a cap on outputs that their agent has since followed with another, a loop's prompts would grow
# with every round, and its cost with their square.
SUPERSEDED_TOKENS = 2_000


def request(state: State) -> Cited:
    return Cited(text=state["query"], citations=[Citation(**citation) for citation in state["given"]])


def work_done(state: State) -> list[WorkflowStep]:
    """The steps of this graph's members, without the routing between them."""
    return [step for step in own_steps(state) if step.kind != "routing"]


def the_request(state: State) -> Task:
    """The crew's own input."""
    return Task(request(state), iteration=len(own_steps(state)) + 1)


def the_last_output(state: State) -> Task:
    """The latest output, or the crew's input while there is none."""
    steps = own_steps(state)
    if not (last := next((step for step in reversed(steps) if step.output), None)):
        return the_request(state)
    background = f"Your input is {last.agent_name}'s work on this request:\n{without_markers(request(state))}"
    return Task(last.cited, background, iteration=len(steps) + 1)


def all_outputs(state: State) -> Task:
    """The crew's input, every member's output under its name, and the names of those that failed."""
    steps = own_steps(state)
    failures = [
        f"{step.agent_name} failed, so its part is missing." for step in steps if step.status == "failed"
    ]
    work = Numbering().join(["# Request", request(state), "# Work so far", joined(steps, {}), *failures])
    return Task(work, iteration=len(steps) + 1)


def work_so_far(state: State, *closing: str) -> Cited:
    """The crew's input and then the outputs in order, each under its agent's name; at first, the input."""
    if not (steps := work_done(state)):
        return request(state)
    outputs = [part for step in _current(steps) for part in (f"## {step.agent_name}", step.cited)]
    return Numbering().join(["# Request", request(state), "# Work so far", *outputs, *closing])


def _current(steps: Sequence[WorkflowStep]) -> list[WorkflowStep]:
    """Each agent's latest output, and as many of the most recent others as fit."""
    kept: list[WorkflowStep] = []
    heard: set[str] = set()
    spare = SUPERSEDED_TOKENS
    for step in reversed([step for step in steps if step.output]):
        if step.agent_name in heard and (spare := spare - count_tokens(step.output)) < 0:
            continue
        heard.add(step.agent_name)
        kept.append(step)
    return kept[::-1]
