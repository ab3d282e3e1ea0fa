"""One MCP session over streamable HTTP, with each way that it can fail put in a line."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

import anyio
import httpx
from mcp import ClientSession, types
from mcp.client.streamable_http import streamable_http_client

from ..errors import GraphcrewError, InputError, UnreachableError, root_cause
from ..mcp_server.guard import is_loopback
from ..models.certificates import certificates

T = TypeVar("T")

_EXAMPLE = "http://127.0.0.1:8011/mcp"
_CONNECT_SECONDS = 10


class Fixes(NamedTuple):
    """What to tell the user, who knows our own server and another's by different settings."""

    token: str
    host: str
    timeout: str
    address: str


class SessionPerCall:
    """The one method of a session that the LangChain adapter uses."""

    def __init__(self, call: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]) -> None:
        self._call = call

    async def call_tool(self, name: str, arguments: dict[str, Any], **_: Any) -> types.CallToolResult:
        return await self._call(name, arguments)


class RemoteServer:
    """An MCP server at an address. Making one reads certificates from disk, so do it off the event loop."""

    def __init__(self, url: str, headers: dict[str, str], timeout: float, fixes: Fixes) -> None:
        self._url = _endpoint(url)
        self._headers = headers
        self._timeout = timeout
        self._fixes = fixes
        self._certificates = certificates()
        self.address = str(self._url.copy_with(userinfo=b"", query=None))

    async def exchange(self, exchange: Callable[[ClientSession], Awaitable[T]], extra_time: float = 0) -> T:
        """Open a session, run `exchange` on it and close it, all within the timeout and `extra_time`."""
        timeout = self._timeout + extra_time
        try:
            with anyio.fail_after(timeout):
                async with (
                    self._http_client() as http,
                    streamable_http_client(str(self._url), http_client=http) as (read, write, _),
                    ClientSession(read, write) as session,
                ):
                    await session.initialize()
                    return await exchange(session)
        except Exception as error:
            raise self._explained(root_cause(error), timeout) from None

    def _http_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            headers=self._headers,
            verify=self._certificates,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=not is_loopback(self._url.host),
            event_hooks={"response": [self._check_response]},
        )

    async def _check_response(self, response: httpx.Response) -> None:
        """The SDK would wait in silence after a reply that is not MCP, such as a web page."""
        status = response.status_code
        if response.request.method != "POST" or response.is_redirect or status == HTTPStatus.ACCEPTED:
            return
        if status == HTTPStatus.UNAUTHORIZED:
            raise InputError(f"{self.address} needs its token. {self._fixes.token}")
        if status == HTTPStatus.MISDIRECTED_REQUEST:
            raise InputError(f"{self.address} refuses that name. {self._fixes.host}")
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise InputError(f"The request is too large for {self.address}. Ask a shorter question.")
        if status == HTTPStatus.TOO_MANY_REQUESTS or response.is_server_error:
            raise UnreachableError(f"The MCP server at {self.address} answered {status}. Try again shortly.")
        kind = response.headers.get("content-type", "")
        if response.is_error or not kind.startswith(("application/json", "text/event-stream")):
            raise InputError(
                f"{self.address} is not an MCP server (HTTP {status}). Its address is like {_EXAMPLE}."
            )

    def _explained(self, error: BaseException, timeout: float) -> BaseException:
        if isinstance(error, GraphcrewError):
            return error
        if isinstance(error, TimeoutError):
            return UnreachableError(
                f"The MCP server at {self.address} did not answer within {timeout:g} s. {self._fixes.timeout}"
            )
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        return UnreachableError(
            f"Cannot reach the MCP server at {self.address} ({cause}). {self._fixes.address}"
        )


def _endpoint(url: str) -> httpx.URL:
    """The address as people type it: `/mcp` may be left off."""
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise InputError(f"The MCP address is not a web address. Write it like {_EXAMPLE}.")
    return parsed.copy_with(path="/mcp") if parsed.path == "/" else parsed
