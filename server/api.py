"""The routes that start and read runs. Their docstrings are the OpenAPI description."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse

from ..access.principal import current_user
from ..events import Event
from ..evidence import MAX_QUESTION_CHARS
from ..runs.history import ThreadSummary
from ..runs.records import RunSummary
from ..state import WorkflowResult
from ..table import Column
from .dispatcher import Offer
from .feed import Feed
from .routing import UNKNOWN, Body, Offset, Scoped, Served, api_router, problems
from .sse import MEDIA_TYPE, event_stream

MAX_LISTED_RUNS = 1_000

Limit = Annotated[int, Query(ge=1, le=MAX_LISTED_RUNS)]


class Catalog(BaseModel):
    workflows: list[Offer]
    default: str
    model: str | None = Field(description="Null when answers are quoted from the documents, not written.")
    notices: list[str] = Field([], description="What the server's users should know.")


class Me(BaseModel):
    name: str
    label: str = Field(description="What to call the user.")
    groups: list[str]
    admin: bool


class RunRequest(Scoped):
    query: str = Field(
        "", description=f"A question of at most {MAX_QUESTION_CHARS:,} characters, or a crew's task."
    )
    workflow: str | None = Field(None, description="A name from /api/workflows. Default: its `default`.")
    thread_id: str | None = Field(None, description="Follow up on this thread, or start it.")
    thorough: bool = Field(False, description="For a broad question, read many more passages.")
    verify: bool = Field(False, description="Have the model check each sentence, and revise those that fail.")
    columns: list[Column | str] | None = Field(
        None, description="A survey's. With them, `query` is optional."
    )
    dry_run: bool = Field(False, description="Only estimate what a survey would cost.")
    max_tokens: int | None = Field(None, ge=1, description="The run's budget of tokens.")
    max_model_calls: int | None = Field(None, ge=0, description="The run's budget of model calls.")
    pause_before: list[str] = Field([], description="Agents before which the run waits for approval.")


class Verdict(Body):
    pause_id: str | None = Field(None, description="The paused result's. If that pause is over, it is a 409.")


class ResumeRequest(Verdict):
    plan: dict[str, Any] | None = Field(None, description="An edited copy of a paused run's `plan`.")


_RUNNING = problems(
    conflict="The thread has a run in flight, or the pause is over.",
    request_entity_too_large="The body is too large.",
    too_many_requests="Too many runs are in flight, or the day's tokens are spent.",
) | {
    200: {"content": {MEDIA_TYPE: {}}, "description": "The result, or the events if the client accepts them."}
}

router = api_router()


@router.get("/me")
async def get_user() -> Me | None:
    """Whose token this is. Null on a server with no users."""
    return Me(**user.model_dump()) if (user := current_user()) else None


@router.get("/workflows")
async def list_workflows(served: Served) -> Catalog:
    """The built-in workflows and the crews. One that cannot run here has the `reason`."""
    return Catalog(
        workflows=list(served.offers.values()),
        default=served.default,
        model=served.settings.model,
        notices=await served.notices(),
    )


@router.post("/runs", response_model=WorkflowResult, responses=_RUNNING)
async def start_run(body: RunRequest, request: Request, served: Served) -> Response | WorkflowResult:
    """Run a workflow to its end. With `Accept: text/event-stream`, its events come as they happen.

    The run goes on if the client leaves. A run that fails is a 200 with the status `failed`.
    """
    options = body.model_dump(exclude={"query", "workflow"}, exclude_defaults=True)
    return await _reply(await served.start(body.workflow or served.default, body.query, **options), request)


@router.get("/runs")
async def list_runs(
    served: Served, limit: Limit = 50, thread_id: str | None = None, offset: Offset = 0
) -> Sequence[RunSummary]:
    """The latest runs, newest first."""
    return await served.runs.list(limit=limit, thread_id=thread_id or None, offset=offset)


@router.get("/threads")
async def list_threads(
    served: Served, limit: Limit = 50, offset: Offset = 0, search: str = ""
) -> Sequence[ThreadSummary]:
    """The threads, last asked first. With `search`, those with a question that holds each of its words."""
    return await served.runs.threads(limit, offset=offset, search=search)


@router.get("/runs/{run_id}", responses=UNKNOWN)
async def get_run(run_id: str, served: Served) -> WorkflowResult:
    """A run's result. One that is `running` has its steps so far."""
    result = await served.runs.get(run_id)
    served.audit("read", run_id=run_id)
    return result


@router.get(
    "/runs/{run_id}/events",
    response_class=EventSourceResponse,
    response_model=Event,
    status_code=200,
    responses=UNKNOWN,
)
async def follow_run(run_id: str, served: Served) -> Response:
    """A run's events from its start to `run_completed`. Each frame's name is the event's `type`.

    For a run that is over, or in another process, the text comes in fewer and larger pieces.
    """
    return event_stream(await served.follow(run_id))


@router.post("/runs/{run_id}/cancel", responses=UNKNOWN)
async def cancel_run(run_id: str, served: Served) -> WorkflowResult:
    """Stop a run, whichever process has it. A run that is over stays as it is."""
    return await served.runs.cancel(run_id)


@router.post("/runs/{run_id}/refuse", responses=UNKNOWN | problems(conflict="The pause is over."))
async def refuse_run(run_id: str, served: Served, body: Verdict | None = None) -> WorkflowResult:
    """Turn down what a paused run waits for. It ends as `cancelled`."""
    return await served.runs.refuse(run_id, pause_id=body.pause_id if body else None)


@router.post("/runs/{run_id}/resume", response_model=WorkflowResult, responses=_RUNNING | UNKNOWN)
async def resume_run(
    run_id: str, request: Request, served: Served, body: ResumeRequest | None = None
) -> Response | WorkflowResult:
    """Go on with a run that is paused, stopped or failed, without repeating its finished steps."""
    body = body or ResumeRequest()
    return await _reply(await served.resume(run_id, body.plan, body.pause_id), request)


async def _reply(feed: Feed, request: Request) -> Response | WorkflowResult:
    if MEDIA_TYPE in request.headers.get("accept", "").lower():
        return event_stream(feed.batches())
    return await feed.result()
