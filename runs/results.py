"""A run's result, from its graph's last state or, if it did not finish, from the steps that it took."""

from collections.abc import Sequence
from typing import Any

from ..events import RunStarted
from ..evidence import Cited
from ..nodes.turn import outcome
from ..state import State, Status, WorkflowResult, WorkflowStep

_ANSWER_FIELDS = ("answer", "citations", "unsupported", "status", "stop_reason", "error", "usage", "plan")


def finished_result(run: RunStarted, state: State, elapsed: float) -> WorkflowResult:
    fields: dict[str, Any] = {"status": "completed", "steps": state.get("steps", [])}
    fields |= {name: value for name, value in state.items() if name in _ANSWER_FIELDS}
    return _result(run, fields, elapsed)


def unfinished_result(
    run: RunStarted, steps: Sequence[WorkflowStep], status: Status, elapsed: float, error: str | None = None
) -> WorkflowResult:
    """The steps keep their outputs, but none of them passes for the answer."""
    ordered = sorted(steps, key=lambda step: step.order)
    plans = [step.metadata["plan"] for step in ordered if "plan" in step.metadata]
    fields = {"status": status, "error": error, "plan": plans[-1] if plans else None}
    return _result(run, outcome(Cited(text=""), ordered) | fields, elapsed)


def _result(run: RunStarted, fields: dict[str, Any], elapsed: float) -> WorkflowResult:
    steps = [WorkflowStep(**step) for step in fields["steps"]]
    return WorkflowResult(
        run_id=run.run_id,
        thread_id=run.thread_id,
        query=run.task,
        workflow_type=run.workflow_type,
        # A nested crew has an output, but its agents' steps stand for it in the trace.
        **fields | {"steps": [step for step in steps if step.kind != "crew"]},
        outputs={step.agent_name: step.output for step in steps if step.kind != "routing"},
        path=[step.agent_name for step in steps if step.kind == "agent"],
        total_elapsed_seconds=elapsed,
    )
