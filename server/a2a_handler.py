"""A2A's operations for one workflow. The SDK parses and writes the protocol, in both versions."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from http import HTTPStatus
from typing import NoReturn

from a2a.helpers import get_message_text
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler, validate_request_params
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils import errors as a2a_errors
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE, TERMINAL_TASK_STATES
from a2a.utils.task import apply_history_length, validate_history_length, validate_page_size
from pydantic import ValidationError

from ..access.principal import current_user
from ..clients.a2a_format import METADATA_KEY, Options, from_metadata
from ..errors import InputError
from ..runs.records import UnknownRun
from ..state import WorkflowResult
from .a2a_tasks import Update, task_of, updates_of, working_task
from .dispatcher import Dispatcher
from .faults import explain
from .feed import Feed

MAX_LISTED_TASKS = 1_000


class RunHandler(RequestHandler):
    """Answers from the dispatcher and the run history, in place of the SDK's task store and queues."""

    def __init__(self, dispatcher: Dispatcher, workflow: str) -> None:
        self._dispatcher = dispatcher
        self._workflow = workflow

    @validate_request_params
    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        with self._in_a2a_terms():
            feed = await self._start(params)
            task = working_task(await feed.started(), params.message)
            if not params.configuration.return_immediately:
                finished = task_of(await feed.result())
                finished.history[0].CopyFrom(task.history[0])
                task = finished
            return apply_history_length(task, params.configuration)

    @validate_request_params
    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Task | Update]:
        with self._in_a2a_terms():
            feed = await self._start(params)
            task = working_task(await feed.started(), params.message)
            yield apply_history_length(task, params.configuration)
            async for batch in feed.batches():
                for event in batch:
                    for update in updates_of(event, task):
                        yield update

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Task | Update]:
        with self._in_a2a_terms():
            task = task_of(await self._run(params.id))
            if task.status.state in TERMINAL_TASK_STATES:
                raise a2a_errors.UnsupportedOperationError("The task has ended. Get it to read its answer.")
            yield task
            async with aclosing(await self._dispatcher.follow(params.id)) as batches:
                async for batch in batches:
                    for event in batch:
                        for update in updates_of(event, task):
                            yield update

    @validate_request_params
    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        validate_history_length(params)
        with self._in_a2a_terms():
            return apply_history_length(task_of(await self._run(params.id)), params)

    @validate_request_params
    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        with self._in_a2a_terms():
            if task_of(await self._run(params.id)).status.state not in TERMINAL_TASK_STATES:
                task = task_of(await self._dispatcher.runs.cancel(params.id))
                if task.status.state == TaskState.TASK_STATE_CANCELED:
                    return task
            raise a2a_errors.TaskNotCancelableError("The task has ended already.")

    @validate_request_params
    async def on_list_tasks(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        """With no users, callers cannot be told apart, so each must know the id of a context."""
        size = params.page_size if params.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        validate_page_size(size)
        validate_history_length(params)
        if not (params.context_id or current_user()):
            return ListTasksResponse(page_size=size)
        with self._in_a2a_terms():
            history = self._dispatcher.runs
            listed = await history.list(
                MAX_LISTED_TASKS, thread_id=params.context_id or None, workflow=self._workflow
            )
            return _page([task_of(await history.get(run.run_id)) for run in listed], params, size)

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise a2a_errors.UnsupportedOperationError("There is no extended card. Use the public one.")

    async def _refuse_push(self, params: object, context: ServerCallContext) -> NoReturn:
        """No request may name an address for this server to call."""
        raise a2a_errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _refuse_push
    on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = _refuse_push
    on_delete_task_push_notification_config = _refuse_push

    async def _start(self, params: SendMessageRequest) -> Feed:
        message = params.message
        validate_history_length(params.configuration)
        if params.configuration.HasField("task_push_notification_config"):
            raise a2a_errors.PushNotificationNotSupportedError
        if not all(part.HasField("text") for part in message.parts):
            raise a2a_errors.ContentTypeNotSupportedError("This agent reads text parts only.")
        if message.task_id:
            await self._run(message.task_id)
            raise a2a_errors.UnsupportedOperationError(
                "A task takes one message. To follow up, send its contextId with no taskId."
            )
        try:
            given = Options.model_validate(from_metadata(params.metadata))
        except ValidationError:
            raise InputError(
                f"metadata.{METADATA_KEY} may hold only the numbers max_tokens and max_model_calls, "
                "and a survey's columns and dry_run."
            ) from None
        options = given.model_dump(exclude_none=True) | {"thread_id": message.context_id or None}
        return await self._dispatcher.start(self._workflow, get_message_text(message), **options)

    async def _run(self, task_id: str) -> WorkflowResult:
        run = await self._dispatcher.runs.get(task_id)
        if run.workflow != self._workflow:
            raise a2a_errors.TaskNotFoundError
        self._dispatcher.audit("read", run_id=task_id)
        return run

    @contextmanager
    def _in_a2a_terms(self) -> Iterator[None]:
        """The SDK would send the text of any other exception to the client."""
        try:
            yield
        except a2a_errors.A2AError:
            raise
        except UnknownRun:
            self._dispatcher.audit("refused", workflow=self._workflow, status=HTTPStatus.NOT_FOUND)
            raise a2a_errors.TaskNotFoundError from None
        except Exception as error:
            status, line = explain(error)
            if status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
                self._dispatcher.audit("refused", workflow=self._workflow, status=status)
            kind = a2a_errors.InternalError if status > 422 else a2a_errors.InvalidParamsError
            raise kind(line) from None


def _page(tasks: list[Task], params: ListTasksRequest, size: int) -> ListTasksResponse:
    """A page's token is the id of its first task."""
    after = params.status_timestamp_after.ToNanoseconds()
    tasks = [
        task
        for task in tasks
        if params.status in (TaskState.TASK_STATE_UNSPECIFIED, task.status.state)
        and task.status.timestamp.ToNanoseconds() >= after
    ]
    ids = [task.id for task in tasks]
    if params.page_token and params.page_token not in ids:
        raise InputError("The pageToken is not one of this list. Start again without it.")
    first = ids.index(params.page_token) if params.page_token else 0
    return ListTasksResponse(
        tasks=[apply_history_length(task, params) for task in tasks[first : first + size]],
        next_page_token=ids[first + size] if first + size < len(ids) else "",
        page_size=size,
        total_size=len(ids),
    )
