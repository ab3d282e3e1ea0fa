"""The routes by which the page signs in. The server keeps no session: the page holds the ID token."""

import hmac
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from ..access.gate import Gate
from ..access.oidc import Attempt, Provider
from ..errors import InputError
from .routing import Body, Served

PREFIX = "/auth"
_COOKIE = "graphcrew_sign_in"
_SECONDS_TO_SIGN_IN = 600


class Ways(BaseModel):
    users: bool = Field(description="Whether each user has a token of their own.")
    provider: bool = Field(description="Whether there is an OpenID Connect provider.")


class Start(Body):
    afresh: bool = Field(False, description="Have the provider ask who is there, as after a sign-out.")


class Started(BaseModel):
    address: str = Field(description="Where the browser goes. It comes back to / with a code and a state.")


class Return(Body):
    code: str
    state: str


class SignedIn(BaseModel):
    token: str


router = APIRouter(prefix=PREFIX, generate_unique_id_function=lambda route: route.name)


@router.get("/ways")
async def ways_to_sign_in(served: Served) -> Ways:
    """It needs no token."""
    return Ways(users=served.gate is not None, provider=bool(served.gate and served.gate.provider()))


@router.post("/start")
async def start_sign_in(body: Start, request: Request, response: Response, served: Served) -> Started:
    """Begin OpenID Connect's code flow, with PKCE. A cookie ties it to this browser."""
    attempt = Attempt.new()
    address = await _provider(served.gate).sign_in_address(str(request.base_url), attempt, body.afresh)
    secure = request.url.scheme == "https"
    response.set_cookie(
        _COOKIE, ".".join(attempt), _SECONDS_TO_SIGN_IN, secure=secure, httponly=True, samesite="strict"
    )
    return Started(address=address)


@router.post("/finish")
async def finish_sign_in(body: Return, request: Request, response: Response, served: Served) -> SignedIn:
    """Exchange the provider's code for a bearer token."""
    provider, kept = _provider(served.gate), request.cookies.get(_COOKIE, "").split(".")
    if len(kept) != len(Attempt._fields) or not hmac.compare_digest(kept[0].encode(), body.state.encode()):
        raise InputError("This sign-in took too long, or began in another window. Sign in again.")
    token = await provider.redeem(body.code, str(request.base_url), Attempt(*kept))
    if served.gate and (user := await served.gate.holder_of(token)):
        served.gate.audit.record(user.name, "signed_in", label=user.label, groups=user.groups)
    response.delete_cookie(_COOKIE)
    return SignedIn(token=token)


def _provider(gate: Gate | None) -> Provider:
    if not (provider := gate and gate.provider()):
        raise HTTPException(HTTPStatus.NOT_FOUND, "This server has no OpenID Connect provider. Use a token.")
    return provider
