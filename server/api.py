"""The HTTP API. Its docstrings are the OpenAPI description."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from sse_starlette import EventSourceResponse

from ..errors import InputError
from ..events import Event
from ..evidence import MAX_QUESTION_CHARS
from ..knowledge.retrieval.lookup import EntityProfile, PassageInPlace
from ..runs.history import RunSummary
from ..runtime.turn import MAX_TASK_CHARS
from ..state import WorkflowResult
from .dispatcher import Dispatcher, Offer
from .feed import Feed
from .sse import MEDIA_TYPE, event_stream

MAX_LISTED_RUNS = 1_000


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause and the fix.")


class Catalog(BaseModel):
    workflows: list[Offer]
    default: str
    model: str | None = Field(description="Null when answers are quoted from the documents, not written.")


class RunRequest(BaseModel):
    """The documents, models and servers are the owner's to set, so no field names one."""

    # With any bound on a string, pydantic also refuses half a surrogate pair, which no store can hold.
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_TASK_CHARS)

    query: str = Field(
        description=f"A question of at most {MAX_QUESTION_CHARS:,} characters, or a crew's task."
    )
    workflow: str | None = Field(None, description="A name from /api/workflows. Default: its `default`.")
    thread_id: str | None = Field(None, description="Follow up on this thread, or start it.")
    thorough: bool = Field(False, description="For a broad question, read many more passages.")
    max_tokens: int | None = Field(None, ge=1, description="The run's budget of tokens.")
    max_model_calls: int | None = Field(None, ge=0, description="The run's budget of model calls.")
    pause_before: list[str] = Field([], description="Agents before which the run waits for approval.")


class ResumeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    plan: dict[str, Any] | None = Field(None, description="An edited copy of a paused run's `plan`.")


async def _dispatcher(request: Request) -> Dispatcher:
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher


def _problems(**descriptions: str) -> dict[int | str, dict[str, Any]]:
    return {
        HTTPStatus[name.upper()].value: {"model": Problem, "description": description}
        for name, description in descriptions.items()
    }


Served = Annotated[Dispatcher, Depends(_dispatcher)]
_UNKNOWN = _problems(not_found="There is none of that id.")
_RUNNING = _problems(
    conflict="The thread has a run in flight.",
    request_entity_too_large="The body is too large.",
    too_many_requests="Too many runs are in flight.",
) | {
    200: {"content": {MEDIA_TYPE: {}}, "description": "The result, or the events if the client accepts them."}
}

router = APIRouter(
    prefix="/api",
    responses=_problems(unauthorized="The token is missing or wrong.", unprocessable_entity="Bad input."),
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/workflows")
async def list_workflows(served: Served) -> Catalog:
    """The built-in workflows and the crews. One that cannot run here has the `reason`."""
    return Catalog(
        workflows=list(served.offers.values()), default=served.default, model=served.settings.model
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
    served: Served, limit: Annotated[int, Query(ge=1, le=MAX_LISTED_RUNS)] = 50, thread_id: str | None = None
) -> Sequence[RunSummary]:
    """The latest runs, newest first."""
    return await served.runs.list(limit=limit, thread_id=thread_id or None)


@router.get("/runs/{run_id}", responses=_UNKNOWN)
async def get_run(run_id: str, served: Served) -> WorkflowResult:
    """A run's result. One that is `running` has its steps so far."""
    return await served.runs.get(run_id)


@router.get(
    "/runs/{run_id}/events",
    response_class=EventSourceResponse,
    response_model=Event,
    status_code=200,
    responses=_UNKNOWN,
)
async def follow_run(run_id: str, served: Served) -> Response:
    """A run's events from its start to `run_completed`. Each frame's name is the event's `type`.

    For a run that is over, or in another process, the text comes in fewer and larger pieces.
    """
    return event_stream(await served.follow(run_id))


@router.post("/runs/{run_id}/cancel", responses=_UNKNOWN)
async def cancel_run(run_id: str, served: Served) -> WorkflowResult:
    """Stop a run, whichever process has it. A run that is over stays as it is."""
    return await served.runs.cancel(run_id)


@router.post("/runs/{run_id}/resume", response_model=WorkflowResult, responses=_RUNNING | _UNKNOWN)
async def resume_run(
    run_id: str, request: Request, served: Served, body: ResumeRequest | None = None
) -> Response | WorkflowResult:
    """Go on with a run that is paused, interrupted or failed, without repeating its finished steps."""
    return await _reply(await served.resume(run_id, body.plan if body else None), request)


@router.get("/entities/{name:path}", response_model=EntityProfile)
async def get_entity(name: str, served: Served) -> dict[str, Any]:
    """An entity's facts, relationships and passages. For an unknown name, `found` is false."""
    return await served.knowledge.call("get_entity", {"entity_name": name})


@router.get("/passages/{passage_id}", response_model=PassageInPlace, responses=_UNKNOWN)
async def get_passage(passage_id: str, served: Served) -> dict[str, Any]:
    """A passage in full, with the ids of its neighbours in its document."""
    try:
        return await served.knowledge.call("get_passage", {"passage_id": passage_id})
    except InputError as error:
        raise HTTPException(HTTPStatus.NOT_FOUND, str(error)) from None


async def _reply(feed: Feed, request: Request) -> Response | WorkflowResult:
    if MEDIA_TYPE in request.headers.get("accept", "").lower():
        return event_stream(feed.batches())
    return await feed.result()
