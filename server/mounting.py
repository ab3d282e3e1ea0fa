"""Serving an agent or a graph over A2A from a user's own app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette

from ..agents.member import Member
from ..agents.subgraphs import Graph
from ..errors import InputError
from ..mcp_server.guard import Guard
from .a2a_routes import a2a_routes
from .dispatcher import Dispatcher


def mount_a2a(app: Starlette, agent: Member | Graph | str, path: str | None = None, **options: Any) -> None:
    """Add an A2A endpoint at `path`, by default /a2a/NAME, and its card to a Starlette or FastAPI app.

    `agent` and `options` are those of `Workflow`, which opens and closes with the app's lifespan.
    The endpoint is inside the app's middleware, and needs GRAPHCREW_TOKEN if that is set, or with
    `access=FILE` a user's token.
    """
    if not isinstance(app, Starlette):
        raise InputError("mount_a2a needs a Starlette or FastAPI app. Mount any other app inside one.")
    dispatcher = Dispatcher([agent], **options)
    name = dispatcher.default
    path = "/" + (f"a2a/{name}" if path is None else path.strip("/"))
    endpoint, card = a2a_routes(dispatcher, name, path)
    # Which names the app answers to is its owner's business, unless the settings list some.
    hosts = {"allowed_hosts": dispatcher.settings.allowed_hosts or ["*"]}
    endpoint.app = Guard(
        endpoint.app, dispatcher.settings.model_copy(update=hosts), "localhost", gate=dispatcher.gate
    )
    app.router.routes[:0] = [endpoint, card]  # Ahead of any route or mount that takes every path.
    own_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[Any]:
        async with own_lifespan(app) as state, dispatcher:
            yield state

    app.router.lifespan_context = lifespan
