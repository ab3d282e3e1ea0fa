"""Serving the tools over streamable HTTP."""

import asyncio
import errno
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from mcp.server.fastmcp import FastMCP
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..access.gate import Gate
from ..errors import InputError
from ..settings import Settings
from .guard import Guard, refuse

MAX_CALLS_IN_FLIGHT = 256
_SHUTDOWN_SECONDS = 5


def http_app(server: FastMCP, settings: Settings, host: str, gate: Gate | None = None) -> ASGIApp:
    """`/mcp` and `/health`, behind the guard."""
    return Guard(mcp_app(server), settings, host, is_public=lambda path: path == "/health", gate=gate)


def mcp_app(server: FastMCP) -> ASGIApp:
    """The same with no guard, for a server that has its own and runs `server.session_manager`."""
    app = server.streamable_http_app()
    app.add_route("/health", _health)
    return _CallLimit(app)


def listen(host: str, port: int) -> socket.socket:
    """Take the port ourselves: uvicorn would log a failure and exit, with no word of the fix."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Stop its server, or choose another --port.") from None
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(
    app: ASGIApp, listener: socket.socket, on_stop: Callable[[], Awaitable[object]] | None = None
) -> None:
    """Answer requests until the process is told to stop. `on_stop` ends the work that requests wait for."""

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await asyncio.gather(super().shutdown(sockets), *([on_stop()] if on_stop else []))

    # Without this, each small reply on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app, log_config=None, server_header=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    await Server(config).serve([listener])


async def _health(_: Request) -> JSONResponse:
    return JSONResponse({"status": "ok"})


class _CallLimit:
    """Turns calls away at once when too many are waiting. A GET is an idle stream, so it is not counted."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        if self._in_flight >= MAX_CALLS_IN_FLIGHT:
            message = f"{MAX_CALLS_IN_FLIGHT} calls are in flight already. Try again shortly."
            return await refuse(429, message, {"Retry-After": "1"})(scope, receive, send)
        self._in_flight += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= 1
