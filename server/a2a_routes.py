"""A workflow's A2A endpoint and its agent card."""

from collections.abc import AsyncIterable, AsyncIterator
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import quote

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    HTTPAuthSecurityScheme,
    SecurityRequirement,
    SecurityScheme,
    StringList,
)
from a2a.utils.constants import (
    AGENT_CARD_WELL_KNOWN_PATH,
    PROTOCOL_VERSION_0_3,
    PROTOCOL_VERSION_1_0,
    TransportProtocol,
)
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ..clients.a2a_format import TOKEN_SCHEME
from .a2a_handler import RunHandler
from .dispatcher import Dispatcher, Offer
from .faults import refusal
from .sse import CLOSING_SECONDS

T = TypeVar("T")

_SENDING = ("SendMessage", "SendStreamingMessage", "message/send", "message/stream")
_VERSION = version("graphcrew")


def a2a_routes(dispatcher: Dispatcher, name: str, path: str) -> list[Route]:
    [rpc] = create_jsonrpc_routes(
        RunHandler(dispatcher, name), path, enable_v0_3_compat=True, shutdown_grace_period=CLOSING_SECONDS
    )

    async def endpoint(request: Request) -> Response:
        # JSON-RPC errors come with the status 200, but proxies and clients back off only on a 429.
        if (method := await _method(request)) in _SENDING and (busy := dispatcher.busy()):
            return refusal(busy)
        response: Response = await rpc.endpoint(request)
        if method == "message/stream" and isinstance(response, EventSourceResponse):
            response.body_iterator = await _begun(response.body_iterator)
        return response

    card = card_route(dispatcher, name, path, at=path.rstrip("/") + AGENT_CARD_WELL_KNOWN_PATH)
    return [Route(path, endpoint, methods=["POST"]), card]


def card_route(dispatcher: Dispatcher, name: str, path: str, at: str) -> Route:
    """The card names the address by which it was asked for, so it is right behind a proxy too."""

    async def endpoint(request: Request) -> Response:
        url = request.base_url.replace(path=quote(request.scope.get("root_path", "") + path))
        card = _card(dispatcher.offers[name], str(url), bool(dispatcher.settings.token or dispatcher.gate))
        return JSONResponse(agent_card_to_dict(card))

    return Route(at, endpoint)


def _card(offer: Offer, url: str, needs_token: bool) -> AgentCard:
    description = offer.description or f"The graphcrew agent {offer.name}."
    card = AgentCard(
        name=offer.name,
        description=description if offer.available else f"Not available on this server. {description}",
        version=_VERSION,
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding=TransportProtocol.JSONRPC, protocol_version=protocol)
            for protocol in (PROTOCOL_VERSION_1_0, PROTOCOL_VERSION_0_3)
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=False),
        default_input_modes=["text/plain"],
        default_output_modes=["text/markdown", "text/plain", "application/json"],
        skills=[AgentSkill(id=offer.name, name=offer.name, description=description, tags=["graphcrew"])],
    )
    if needs_token:
        bearer = HTTPAuthSecurityScheme(
            scheme="bearer", description="The server's GRAPHCREW_TOKEN, or a user's."
        )
        card.security_schemes[TOKEN_SCHEME].CopyFrom(SecurityScheme(http_auth_security_scheme=bearer))
        card.security_requirements.append(SecurityRequirement(schemes={TOKEN_SCHEME: StringList()}))
    return card


async def _begun(frames: AsyncIterable[T]) -> AsyncIterator[T]:
    """In 0.3 the SDK starts a task after sending the status, by when others may have taken its place."""
    rest = aiter(frames)
    first = await anext(rest)

    async def whole() -> AsyncIterator[T]:
        yield first
        async for frame in rest:
            yield frame

    return whole()


async def _method(request: Request) -> object:
    """A body that is not JSON-RPC has none, and the SDK says what is wrong with it."""
    try:
        body = await request.json()
    except (ValueError, RecursionError):
        return None
    return body.get("method") if isinstance(body, dict) else None
