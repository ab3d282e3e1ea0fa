"""Everything that `graphcrew serve` answers, behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import GraphcrewError
from ..mcp_server.guard import MAX_BODY_BYTES, Guard, refuse
from ..mcp_server.transport import mcp_app
from . import api, corrections_api, knowledge_api, map_api, sign_in, table_api
from .a2a_routes import a2a_routes, card_route
from .dispatcher import Dispatcher
from .faults import refusal

PAGE = Path(__file__).parent / "page"

# Python would ask Windows's registry, where other programs often make .js plain text.
_MEDIA_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # Whatever a document or a model puts on the page, it can run no script and load nothing from elsewhere.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def create_app(dispatcher: Dispatcher, host: str) -> ASGIApp:
    """The app of an open dispatcher. `host` is the address that it will listen on."""
    tools = dispatcher.knowledge.server

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with tools.session_manager.run() if tools else nullcontext():
            yield

    # FastAPI's documentation pages load their scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(
        title="graphcrew", version=version("graphcrew"), docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.state.dispatcher = dispatcher
    for kind in (GraphcrewError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)

    # The guard checks the token; this only puts it in the description.
    bearer = [Depends(HTTPBearer(auto_error=False))] if dispatcher.settings.token or dispatcher.gate else []
    for routes in (api, knowledge_api, table_api, map_api, corrections_api):
        app.include_router(routes.router, dependencies=bearer)
    app.include_router(sign_in.router)
    app.add_api_route("/health", health)
    app.add_api_route("/health", health, methods=["HEAD"], include_in_schema=False)
    app.add_route("/", _page, include_in_schema=False)
    app.mount("/page", _PageFiles(directory=PAGE))
    app.router.routes.append(Route("/mcp", mcp_app(tools) if tools else _no_tools(dispatcher)))
    for name in dispatcher.offers:
        app.router.routes += a2a_routes(dispatcher, name, f"/a2a/{name}")
    default = dispatcher.default
    app.router.routes.append(
        card_route(dispatcher, default, f"/a2a/{default}", at=AGENT_CARD_WELL_KNOWN_PATH)
    )

    def max_body(scope: Scope) -> int:
        """An upload's body holds the form around its file."""
        uploads = dispatcher.uploads if scope["path"] == "/api/documents" else None
        return MAX_BODY_BYTES + (uploads.max_bytes if uploads else 0)

    return _with_headers(Guard(app, dispatcher.settings, host, _is_public, max_body, dispatcher.gate))


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response


async def health() -> dict[str, str]:
    """Answers while the server is up. It needs no token."""
    return {"status": "ok"}


async def _page(_: Request) -> Response:
    return FileResponse(PAGE / "index.html", media_type="text/html")


async def _refuse(_: Request, error: Exception) -> Response:
    return refusal(error)


def _no_tools(dispatcher: Dispatcher) -> Response:
    if dispatcher.settings.mcp_url:
        return refuse(HTTPStatus.NOT_FOUND, "This server searches through another's MCP tools. Use that one.")
    return refuse(HTTPStatus.NOT_FOUND, "This server has no index. Start it with --docs or --index.")


def _is_public(path: str) -> bool:
    is_card = path.endswith(AGENT_CARD_WELL_KNOWN_PATH) and path.startswith(("/a2a/", "/.well-known/"))
    return is_card or path in ("/", "/health") or path.startswith(("/page/", f"{sign_in.PREFIX}/"))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
