"""What every HTTP request must pass before it reaches a server of ours."""

import hmac
import ipaddress
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..access.gate import Gate
from ..access.principal import Forbidden, acting_as
from ..errors import GraphcrewError, InputError
from ..settings import Settings

MAX_BODY_BYTES = 1024 * 1024
# Keys of a request's ASGI scope: its principal, and a function that records a refusal inside a 200.
PRINCIPAL, REFUSED = "graphcrew.principal", "graphcrew.refused"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"

_REFUSALS = (401, 403, 404, 429)  # What a user may not read is not found.
_LOGGED_PATH_CHARS = 300


class Guard:
    """ASGI middleware that checks the Host, the Origin, the bearer token and the size of the body.

    `host` is the address that the server listens on. Paths for which `is_public` is true need no token.
    `max_body` gives a request's limit in bytes. With a `gate`, the app acts for the token's user.
    """

    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        host: str,
        is_public: Callable[[str], bool] = lambda _: False,
        max_body: Callable[[Scope], int] = lambda _: MAX_BODY_BYTES,
        gate: Gate | None = None,
    ) -> None:
        if gate is None:
            require_token(settings, host)
        self._gate = gate
        self._app = app
        self._max_body = max_body
        self._token = settings.token
        self._is_public = is_public
        self._allowed = {name.lower() for name in settings.allowed_hosts}
        self._on_loopback = is_loopback(host)
        self._own_names = {host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif refusal := self._refusal(Headers(scope=scope)):
            await refusal(scope, receive, send)
        elif self._is_public(scope["path"]):
            await self._within_limit(scope, receive, send)
        elif self._gate:
            await self._as_user(self._gate, scope, receive, send)
        elif self._is_the_token(_bearer(scope)):
            await self._within_limit(scope, receive, send)
        else:
            message = "Send the server's GRAPHCREW_TOKEN as a bearer token."
            await refuse(401, message, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    async def _as_user(self, gate: Gate, scope: Scope, receive: Receive, send: Send) -> None:
        user = None

        def refused(**details: object) -> None:
            path = scope["path"][:_LOGGED_PATH_CHARS]
            gate.audit.record(user and user.name, "refused", method=scope.get("method"), path=path, **details)

        async def recording(message: Message) -> None:
            if message.get("status") in _REFUSALS:
                refused(status=message["status"])
            await send(message)

        app: ASGIApp = self._within_limit
        try:
            if scope["path"].startswith(RESOURCE_METADATA):
                app = _resource_metadata(gate, scope)
            elif user := await gate.holder_of(_bearer(scope)):
                scope.update({PRINCIPAL: gate.admit(user), REFUSED: refused})
            else:
                app = _challenge(gate, scope)
        except GraphcrewError as error:
            app = refuse(403 if isinstance(error, Forbidden) else 503, str(error))
        with acting_as(scope.get(PRINCIPAL)):
            await app(scope, receive, recording)

    async def _within_limit(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The library's own refusal is plain text that names no limit."""
        too_large = False
        limit = self._max_body(scope)

        async def unless_too_large(message: Message) -> None:
            nonlocal too_large
            if message.get("status") == 413:
                too_large = Headers(raw=message["headers"]).get("content-type") != "application/json"
            if not too_large:
                await send(message)

        await RequestBodyLimitMiddleware(self._app, limit)(scope, receive, unless_too_large)
        if too_large:
            await refuse(413, f"The body is too large. Keep it to {limit:,} bytes.")(scope, receive, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        if not self._answers_to(_name_and_port(f"//{host}")[0]):
            return refuse(421, "This server does not answer to that name. Add it to GRAPHCREW_ALLOWED_HOSTS.")
        if "origin" in headers and not self._is_own_page(headers["origin"], host):
            return refuse(403, "Pages of other websites may not call this server.")
        return None

    def _answers_to(self, name: str) -> bool:
        if is_loopback(name) or self._allowed & {name, "*"}:
            return True
        # Another website can point its own name at this machine, but it cannot pose as a bare address.
        return not self._on_loopback and (name in self._own_names or _address(name) is not None)

    def _is_own_page(self, origin: str, host: str) -> bool:
        name, port = _name_and_port(origin)
        own_name, own_port = _name_and_port(f"//{host}")
        same_machine = name == own_name or (is_loopback(name) and is_loopback(own_name))
        return (same_machine and port == own_port) or name in self._allowed

    def _is_the_token(self, given: str) -> bool:
        if self._token is None:
            return True
        expected = self._token.get_secret_value().strip().encode()
        return bool(given) and hmac.compare_digest(given.encode("latin-1"), expected)


def _bearer(scope: Scope) -> str:
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _challenge(gate: Gate, scope: Scope) -> JSONResponse:
    """An MCP client finds the provider by the address in the header."""
    details = ['error="invalid_token"'] if _bearer(scope) else []
    if gate.provider():
        resource = "/mcp" if scope["path"] == "/mcp" else ""
        details.append(f'resource_metadata="{_origin(scope)}{RESOURCE_METADATA}{resource}"')
    message = "The token is missing, wrong or expired. Sign in, or send your own as a bearer token."
    return refuse(401, message, {"WWW-Authenticate": f"Bearer {', '.join(details)}".strip()})


def _resource_metadata(gate: Gate, scope: Scope) -> JSONResponse:
    """RFC 9728."""
    resource = scope["path"].removeprefix(RESOURCE_METADATA)
    if not (provider := gate.provider()) or resource not in ("", "/mcp"):
        return refuse(404, "This server has no OpenID Connect provider for that. Send your own token.")
    return JSONResponse(
        {
            "resource": _origin(scope) + resource,
            "authorization_servers": [provider.config.issuer],
            "scopes_supported": provider.config.scope.split(),
            "bearer_methods_supported": ["header"],
        }
    )


def _origin(scope: Scope) -> str:
    return str(Request(scope).base_url).rstrip("/")


def require_token(settings: Settings, host: str) -> None:
    """Refuse to serve other machines without a token. Call it before any slow start-up work."""
    if not (is_loopback(host) or (settings.token and settings.token.get_secret_value().strip())):
        raise InputError(
            f"Other machines could read your documents at {host or 'every address'}. "
            "Set GRAPHCREW_TOKEN to a long secret, give --access, or use --host 127.0.0.1."
        )


def bearer_header(settings: Settings) -> dict[str, str]:
    """The header with which our own clients pass the guard."""
    token = settings.token.get_secret_value().strip() if settings.token else ""
    if not (token.isascii() and token.isprintable()):
        raise InputError("GRAPHCREW_TOKEN cannot be sent in a header. Use printable ASCII characters only.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": message}, status, headers)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _name_and_port(url: str) -> tuple[str, int | None]:
    """An address that is malformed has the empty name, which no check accepts."""
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None
