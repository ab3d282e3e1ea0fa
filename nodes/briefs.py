"""How a member's task is drawn from the state."""

from ..answers.numbering import Numbering
from ..evidence import Citation, Cited
from ..state import State, own_steps
from .step import Task
from .turn import joined


def request(state: State) -> Cited:
    return Cited(text=state["query"], citations=[Citation(**citation) for citation in state["given"]])


def the_request(state: State) -> Task:
    """The crew's own input."""
    return Task(request(state), iteration=len(own_steps(state)) + 1)


def the_last_output(state: State) -> Task:
    """The output of the member before, or the crew's input for the first."""
    if not (steps := own_steps(state)):
        return the_request(state)
    background = f"Your input is {steps[-1].agent_name}'s work on this request:\n{state['query']}"
    return Task(steps[-1].cited, background, iteration=len(steps) + 1)


def all_outputs(state: State) -> Task:
    """The crew's input, every member's output under its name, and the names of those that failed."""
    steps = own_steps(state)
    failures = [
        f"{step.agent_name} failed, so its part is missing." for step in steps if step.status == "failed"
    ]
    work = Numbering().join(["# Request", request(state), "# Work so far", joined(steps), *failures])
    return Task(work, iteration=len(steps) + 1)
