"""One message to a remote A2A agent, followed to its end, with each way that it can fail put in a line."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from http import HTTPStatus
from typing import Self, cast

import httpx
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.client.errors import AgentCardResolutionError
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
)
from a2a.utils.constants import (
    AGENT_CARD_WELL_KNOWN_PATH,
    INTERRUPTED_TASK_STATES,
    TERMINAL_TASK_STATES,
    TransportProtocol,
)

from ..access.principal import Forbidden, current_rights, note_result
from ..errors import GraphcrewError, InputError, UnreachableError
from ..mcp_server.guard import bearer_header, is_loopback
from ..models.certificates import certificates
from ..settings import Settings
from .a2a_format import TOKEN_SCHEME

_CONNECT_SECONDS = 10
_CANCEL_SECONDS = 5
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.05, 2


class Exchange:
    """Use it with `async with`: leaving it early cancels the remote task.

    A token goes only to the origin of `url`, whatever the card or a redirect says. With none given,
    GRAPHCREW_TOKEN goes to a graphcrew server that asks for it, on this machine or one of `allowed_hosts`.
    """

    def __init__(self, url: str, token: str | None, settings: Settings) -> None:
        self.task = Task()  # As far as the remote has told it.
        self._url = httpx.URL(url)
        self._address = url
        self._settings = settings
        self._credentials = {"Authorization": f"Bearer {token}"} if token else {}
        self._client: Client | None = None

    async def __aenter__(self) -> Self:
        if current_rights():
            raise Forbidden("A remote agent cannot keep to a user's rights. Choose a workflow that has none.")
        await note_result("a2a", {})
        self._http = httpx.AsyncClient(
            verify=await asyncio.to_thread(certificates),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            follow_redirects=True,
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=not is_loopback(self._url.host),
            event_hooks={"request": [self._authorise], "response": [self._check_response]},
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        async with aclosing(self._http):
            if self._client and self.task.id and not self._settled:
                with suppress(Exception):  # The remote may be the reason for leaving.
                    async with asyncio.timeout(_CANCEL_SECONDS):
                        await self._client.cancel_task(CancelTaskRequest(id=self.task.id))

    async def finish(self, request: SendMessageRequest, on_update: Callable[[StreamResponse], None]) -> None:
        """Send the message, and wait until its task ends or needs input.

        Called again after a transient error, it goes on with the task that the remote has accepted.
        """
        try:
            client = self._client = self._client or await self._connect(bool(request.message.task_id))
            if not self.task.id:
                updates = cast("AsyncGenerator[StreamResponse]", client.send_message(request))
                async with aclosing(updates):
                    async for update in updates:
                        self._apply(update)
                        on_update(update)
                        # The first frame of a task that goes on may still show it waiting for this input.
                        if self._settled and not update.HasField("task"):
                            break
            pause = _FIRST_POLL_SECONDS
            while not self._settled:
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_POLL_SECONDS)
                self.task = await client.get_task(GetTaskRequest(id=self.task.id))
        except GraphcrewError:
            raise
        except Exception as error:
            raise self._explained(error) from None

    @property
    def _settled(self) -> bool:
        return self.task.status.state in TERMINAL_TASK_STATES | INTERRUPTED_TASK_STATES

    async def _connect(self, continuing: bool) -> Client:
        card = await A2ACardResolver(self._http, self._address).get_agent_card()
        own_hosts = {name.lower() for name in self._settings.allowed_hosts}
        is_own_host = is_loopback(self._url.host) or self._url.host in own_hosts
        if not self._credentials and is_own_host and TOKEN_SCHEME in card.security_schemes:
            self._credentials = bearer_header(self._settings)
        config = ClientConfig(
            httpx_client=self._http,
            # A blocking call gives no task id to cancel until it is over.
            polling=not (card.capabilities.streaming or continuing),
            supported_protocol_bindings=[TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON],
        )
        return ClientFactory(config).create(card)

    def _apply(self, update: StreamResponse) -> None:
        match update.WhichOneof("payload"):
            case "task":
                self.task = update.task
            case "message":
                done = TaskStatus(state=TaskState.TASK_STATE_COMPLETED, message=update.message)
                self.task.MergeFrom(Task(context_id=update.message.context_id))
                self.task.status.CopyFrom(done)
            case "status_update":
                news = update.status_update
                self.task.MergeFrom(Task(id=news.task_id, context_id=news.context_id, metadata=news.metadata))
                self.task.status.CopyFrom(news.status)
            case "artifact_update":
                self._add_artifact(update.artifact_update)

    def _add_artifact(self, chunk: TaskArtifactUpdateEvent) -> None:
        known = next((a for a in self.task.artifacts if a.artifact_id == chunk.artifact.artifact_id), None)
        if known is None:
            self.task.artifacts.append(chunk.artifact)
        elif chunk.append:
            known.parts.extend(chunk.artifact.parts)
        else:
            known.CopyFrom(chunk.artifact)

    async def _authorise(self, request: httpx.Request) -> None:
        if _origin(request.url) == _origin(self._url):
            request.headers.update(self._credentials)
        else:
            request.headers.pop("Authorization", None)

    async def _check_response(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == HTTPStatus.UNAUTHORIZED:
            raise InputError(self._missing_token(response.request.url))
        if status == HTTPStatus.MISDIRECTED_REQUEST:
            raise InputError(f"{self._address} refuses that name. Add it to its GRAPHCREW_ALLOWED_HOSTS.")
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise InputError(f"The task is too large for {self._address}. Give it a shorter one.")
        if status == HTTPStatus.TOO_MANY_REQUESTS or response.is_server_error:
            raise UnreachableError(f"The A2A agent at {self._address} answered {status}. Try again shortly.")

    def _missing_token(self, asked: httpx.URL) -> str:
        if _origin(asked) != _origin(self._url):
            return (
                f"{self._address} points to {asked.scheme}://{asked.netloc.decode()}, which needs a token. "
                "A token goes only to the address that it was given for, so use that address."
            )
        if self._credentials:
            return f"The A2A agent at {self._address} refused the token. Give it its own."
        return (
            f"The A2A agent at {self._address} needs a token. Give `token=` (`token_env` in a crew file), or "
            "for your own graphcrew server set GRAPHCREW_TOKEN and list its host in GRAPHCREW_ALLOWED_HOSTS."
        )

    def _explained(self, error: Exception) -> GraphcrewError:
        if isinstance(fault := error.__cause__, httpx.TransportError):
            return UnreachableError(
                f"Cannot reach the A2A agent at {self._address} ({_line(fault)}). "
                "Start it, or correct its address."
            )
        if isinstance(error, AgentCardResolutionError):
            return InputError(
                f"There is no agent card at {self._address}{AGENT_CARD_WELL_KNOWN_PATH}. "
                "Give the agent's address, like http://127.0.0.1:8010/a2a/handoff."
            )
        return GraphcrewError(f"The A2A agent at {self._address} gave an error: {_line(error)}.")


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, "localhost" if url.host in ("127.0.0.1", "::1") else url.host, url.port


def _line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
