"""A run's result, from its graph's last state or, if it did not finish, from the steps that it took."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ..agents.member import Member, everyone
from ..agents.turn import HISTORY_CHARS, notices_of, outcome
from ..answers.numbering import Numbering
from ..evidence import Cited
from ..models.tracing import tracing_notice
from ..state import Turn, WorkflowResult, WorkflowStep
from .database import Transaction
from .journal import stored_steps
from .records import Run, RunSummary

_ANSWER_FIELDS = (
    "answer",
    "output",
    "citations",
    "unsupported",
    "status",
    "stop_reason",
    "error",
    "usage",
    "plan",
    "table",
    "coverage",
    "estimate",
    "question",
    "steps",
)


def stored_result(transaction: Transaction, run_id: str) -> WorkflowResult:
    run = Run.load(transaction, run_id)
    return run.result or unfinished_result(run, stored_steps(transaction, run_id))


def finished_result(run: Run, state: Mapping[str, Any], taken: Sequence[WorkflowStep]) -> WorkflowResult:
    """In a graph that was wired by hand, `plan`, `steps` and `status` may mean something else.

    Its steps are those `taken` by any agents of ours among its nodes.
    """
    if "turn_id" not in state:
        steps = sorted({(tuple(s.order), s.agent_name): s for s in taken}.values(), key=lambda s: s.order)
        answer, output = Cited(text=str(state.get("answer", ""))), None
        for step in steps:
            if (cited := Numbering().adopt(step.cited)).text == answer.text:
                answer, output = cited, step.structured
        return _result(run, {"status": "completed", "output": output, **outcome(answer, steps)})
    result = _result(run, {name: value for name, value in state.items() if name in _ANSWER_FIELDS})
    result.notices += filter(None, [tracing_notice()])
    return result


def with_typed_output(result: WorkflowResult, members: Sequence[Member]) -> WorkflowResult:
    """The store holds JSON. Only the agent that wrote it knows its type."""
    authors = [step.agent_name for step in result.steps if step.structured == result.output]
    for member in everyone(members) if result.output is not None else ():
        # Nested crews may share a name, and a model may have changed since the run.
        with suppress(ValidationError):
            if [member.name] == authors[-1:] and (typed := member.typed(result.output)) is not result.output:
                return result.model_copy(update={"output": typed})
    return result


def last_turn(result: WorkflowResult, state: Mapping[str, Any]) -> Turn:
    """What the thread's next run is told of this one."""
    if "turn_id" not in state:
        return Turn(question=result.query[:HISTORY_CHARS], answer=result.answer[:HISTORY_CHARS])
    turn: Turn = state["history"][-1]
    return turn


def unfinished_result(run: Run, steps: Sequence[WorkflowStep]) -> WorkflowResult:
    """The steps keep their outputs, but none of them passes for the answer."""
    ordered = sorted(steps, key=lambda step: step.order)
    plans = [step.metadata["plan"] for step in ordered if "plan" in step.metadata]
    plans += [approval["plan"] for approval in run.pause.approved.values() if approval["plan"]]
    fields = {
        "error": run.error,
        "question": next((step.metadata["question"] for step in ordered if "question" in step.metadata), ""),
        "plan": plans[-1] if plans else None,
        "paused_before": list(run.pause.waiting.values()) if run.status == "paused" else [],
        "pause_id": run.pause_id,
    }
    return _result(run, outcome(Cited(text=""), ordered) | fields)


def _result(run: Run, fields: dict[str, Any]) -> WorkflowResult:
    steps = [WorkflowStep(**step) for step in fields["steps"]]
    return WorkflowResult(
        # A nested crew has an output, but its agents' steps stand for it in the trace.
        **run.model_dump(include=set(RunSummary.model_fields))
        | fields
        | {"steps": [step for step in steps if step.kind != "crew"]},
        filters=run.config.filters,
        notices=notices_of(steps),
        outputs=_outputs(steps),
        path=[step.agent_name for step in steps if step.kind == "agent"],
        total_elapsed_seconds=run.elapsed_seconds,
    )


def _outputs(steps: Sequence[WorkflowStep]) -> dict[str, str]:
    """Each agent's last output. Where names are shared, the crew's own member wins over one inside it."""
    work = [step for step in steps if step.kind != "routing"]
    outputs = {step.agent_name: "" for step in work}
    own_last = sorted(work, key=lambda step: step.parent_id is None)
    return outputs | {step.agent_name: step.output for step in own_last if step.output}
