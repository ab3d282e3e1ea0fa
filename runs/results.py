"""A run's result, from its graph's last state or, if it did not finish, from the steps that it took."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..evidence import Cited
from ..nodes.turn import outcome
from ..state import WorkflowResult, WorkflowStep
from .database import Transaction
from .journal import stored_steps
from .records import Run, RunSummary

_ANSWER_FIELDS = ("answer", "citations", "unsupported", "status", "stop_reason", "error", "usage", "plan")


def stored_result(transaction: Transaction, run_id: str) -> WorkflowResult:
    run = Run.load(transaction, run_id)
    return run.result or unfinished_result(run, stored_steps(transaction, run_id))


def finished_result(run: Run, state: Mapping[str, Any]) -> WorkflowResult:
    fields: dict[str, Any] = {"status": "completed", "steps": state.get("steps", [])}
    fields |= {name: value for name, value in state.items() if name in _ANSWER_FIELDS}
    return _result(run, fields)


def unfinished_result(run: Run, steps: Sequence[WorkflowStep]) -> WorkflowResult:
    """The steps keep their outputs, but none of them passes for the answer."""
    ordered = sorted(steps, key=lambda step: step.order)
    plans = [step.metadata["plan"] for step in ordered if "plan" in step.metadata]
    plans += [approval["plan"] for approval in run.pause.approved.values() if approval["plan"]]
    fields = {
        "error": run.error,
        "plan": plans[-1] if plans else None,
        "paused_before": list(run.pause.waiting.values()) if run.status == "paused" else [],
    }
    return _result(run, outcome(Cited(text=""), ordered) | fields)


def _result(run: Run, fields: dict[str, Any]) -> WorkflowResult:
    steps = [WorkflowStep(**step) for step in fields["steps"]]
    return WorkflowResult(
        # A nested crew has an output, but its agents' steps stand for it in the trace.
        **run.model_dump(include=set(RunSummary.model_fields))
        | fields
        | {"steps": [step for step in steps if step.kind != "crew"]},
        outputs={step.agent_name: step.output for step in steps if step.kind != "routing"},
        path=[step.agent_name for step in steps if step.kind == "agent"],
        total_elapsed_seconds=run.elapsed_seconds,
    )
