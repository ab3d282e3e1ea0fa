"""Another MCP server's tools, for an agent."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import httpx
from mcp import McpError

from ..errors import GraphcrewError, InputError, UnreachableError, root_cause

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

T = TypeVar("T")


class ToolServer:
    """An MCP server at a streamable HTTP address. In an agent's `tools`, it stands for all that it offers.

    `only` picks some by name. `token` is sent as a bearer token; GRAPHCREW_TOKEN never is.
    """

    def __init__(
        self, url: str, *, only: Sequence[str] | None = None, token: str | None = None, timeout: float = 60
    ) -> None:
        try:
            parsed = httpx.URL(url.strip())
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InputError("An MCP server's address is a web address, like http://127.0.0.1:8000/mcp.")
        self._url = str(parsed)
        self._only = only
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout = timeout
        self.address = str(parsed.copy_with(userinfo=b"", query=None))

    async def tools(self) -> "list[BaseTool]":
        """The tools as the server lists them now. Each call opens a session of its own."""
        from langchain_mcp_adapters.tools import load_mcp_tools

        listing = load_mcp_tools(
            None,
            connection={"transport": "streamable_http", "url": self._url, "headers": self._headers},
            tool_interceptors=[self._intercept],
            handle_tool_errors=False,
        )
        offered = {tool.name: tool for tool in await self._bounded(listing)}
        for name in self._only or ():
            if name not in offered:
                raise InputError(f"{self.address} has no tool '{name}'. Use one of: {', '.join(offered)}.")
        return [offered[name] for name in self._only or offered]

    async def _intercept(self, request: Any, handler: Callable[[Any], Awaitable[T]]) -> T:
        return await self._bounded(handler(request))

    async def _bounded(self, exchange: Awaitable[T]) -> T:
        """The SDK waits for ever on a silent server, and buries its errors in groups."""
        try:
            async with asyncio.timeout(self._timeout):
                return await exchange
        except Exception as error:
            raise self._explained(root_cause(error)) from None

    def _explained(self, error: BaseException) -> BaseException:
        server = f"The MCP server at {self.address}"
        match error:
            case TimeoutError():
                return UnreachableError(f"{server} did not answer within {self._timeout:g} s.")
            case httpx.HTTPStatusError() if error.response.status_code in (401, 403):
                return InputError(
                    f"{server} refused us (HTTP {error.response.status_code}). Check its token."
                )
            case httpx.HTTPStatusError():
                return UnreachableError(f"{server} answered HTTP {error.response.status_code}.")
            case httpx.TransportError():
                return UnreachableError(f"{server} cannot be reached. Start it, or correct its address.")
            case McpError():
                return GraphcrewError(f"{server} refused the request ({error}). Check its address.")
        return error
