"""A run as A2A sees it: the run is the task, and its thread is the context.

Nothing else is stored, so a task is as durable as the run history, and shared wherever that is.
"""

from datetime import UTC, datetime
from typing import Any

from a2a.helpers import new_data_artifact, new_text_artifact, new_text_message
from a2a.types import (
    Artifact,
    Message,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)

from ..clients.a2a_format import (
    ANSWER_ARTIFACT,
    CITATIONS_ARTIFACT,
    METADATA_KEY,
    TABLE_ARTIFACT,
    Outcome,
    Sources,
    as_metadata,
)
from ..events import Event, RunCompleted, RunStarted, TextDelta
from ..state import Status, WorkflowResult

Update = TaskStatusUpdateEvent | TaskArtifactUpdateEvent

STATES: dict[Status, TaskState] = {
    "running": TaskState.TASK_STATE_WORKING,
    "paused": TaskState.TASK_STATE_INPUT_REQUIRED,
    "completed": TaskState.TASK_STATE_COMPLETED,
    "no_evidence": TaskState.TASK_STATE_COMPLETED,
    "partial": TaskState.TASK_STATE_FAILED,  # A client that reads only the state would take it for whole.
    "limit_reached": TaskState.TASK_STATE_FAILED,
    "timed_out": TaskState.TASK_STATE_FAILED,
    "failed": TaskState.TASK_STATE_FAILED,
    "interrupted": TaskState.TASK_STATE_FAILED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
}


def working_task(run: RunStarted, message: Message) -> Task:
    status = TaskStatus(state=TaskState.TASK_STATE_WORKING, timestamp=datetime.now(UTC))
    task = Task(id=run.run_id, context_id=run.thread_id, status=status, history=[message])
    task.history[0].MergeFrom(Message(task_id=run.run_id, context_id=run.thread_id))
    return task


def task_of(run: WorkflowResult) -> Task:
    return Task(
        id=run.run_id,
        context_id=run.thread_id,
        status=_status(run),
        artifacts=_artifacts(run),
        history=[_message(run, "query", run.query, Role.ROLE_USER)],
        metadata=_outcome(run),
    )


def updates_of(event: Event, task: Task) -> list[Update]:
    """Drafts go out as status messages: an artifact holds only the answer, once its citations are checked."""
    whose: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
    if isinstance(event, RunStarted):
        return []
    if isinstance(event, RunCompleted):
        run = event.result
        artifacts = [TaskArtifactUpdateEvent(artifact=a, last_chunk=True, **whose) for a in _artifacts(run)]
        return [*artifacts, TaskStatusUpdateEvent(status=_status(run), metadata=_outcome(run), **whose)]
    draft = new_text_message(event.text, **whose) if isinstance(event, TextDelta) else None
    return [
        TaskStatusUpdateEvent(
            status=TaskStatus(state=TaskState.TASK_STATE_WORKING, message=draft),
            metadata={METADATA_KEY: event.model_dump(mode="json", exclude={"text", "step", "output"})},
            **whose,
        )
    ]


def _status(run: WorkflowResult) -> TaskStatus:
    reason = _reason(run)
    return TaskStatus(
        state=STATES[run.status],
        message=_message(run, run.status, reason, Role.ROLE_AGENT) if reason else None,
        timestamp=datetime.fromtimestamp(run.started_at + run.total_elapsed_seconds, UTC),
    )


def _reason(run: WorkflowResult) -> str | None:
    resume = f"Its owner can go on with `graphcrew runs resume {run.run_id}`."
    if run.status == "interrupted":
        return f"The server stopped before the task was done. {resume}"
    if run.status == "paused":
        return f"The task waits for approval. {resume}"
    return f"Stopped at {run.stop_reason}." if run.stop_reason else run.error


def _artifacts(run: WorkflowResult) -> list[Artifact]:
    if not run.answer:
        return []
    sources = Sources(citations=run.citations, unsupported=run.unsupported).model_dump()
    artifacts = [
        new_text_artifact(ANSWER_ARTIFACT, run.answer, "text/markdown", artifact_id=ANSWER_ARTIFACT),
        new_data_artifact(CITATIONS_ARTIFACT, sources, "application/json", artifact_id=CITATIONS_ARTIFACT),
    ]
    if run.table or run.estimate:
        data = run.model_dump(mode="json", include={"table", "coverage", "estimate"})
        artifacts.append(
            new_data_artifact(TABLE_ARTIFACT, data, "application/json", artifact_id=TABLE_ARTIFACT)
        )
    return artifacts


def _outcome(run: WorkflowResult) -> dict[str, object]:
    return as_metadata(Outcome(status=run.status, stop_reason=run.stop_reason, usage=run.usage))


def _message(run: WorkflowResult, label: str, text: str, role: Role) -> Message:
    message = new_text_message(text, context_id=run.thread_id, task_id=run.run_id, role=role)
    message.message_id = f"{run.run_id}-{label}"  # The same each time that the task is read.
    return message
