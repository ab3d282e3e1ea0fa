"""An OpenID Connect provider: signing in by the code flow, and checking the tokens that it signs."""

import asyncio
import math
import os
import secrets
import time
from contextlib import suppress
from typing import Any, NamedTuple

import httpx
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc import jwt
from joserfc.errors import BadSignatureError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from ..errors import InputError, UnreachableError
from ..models.certificates import certificates
from .rules import Oidc

# No HMAC: with it, a public key could pass for the secret.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["Ed25519"]
_CLOCK_SKEW = 5
_TIMEOUT = 10
_KEYS_KEPT_SECONDS = 300
_SECONDS_BETWEEN_FETCHES = 1


class Attempt(NamedTuple):
    """The secrets of one sign-in, which its browser keeps meanwhile."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class Provider:
    def __init__(self, config: Oidc) -> None:
        self.config = config
        self._secret = os.environ.get(config.client_secret_env or "")
        if config.client_secret_env and not self._secret:
            raise InputError(f"{config.client_secret_env} is not set. Set it to the client's secret.")
        self._metadata: dict[str, Any] = {}
        self._keys = KeySet([])
        self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def claims(self, token: str) -> dict[str, Any] | None:
        """None unless the provider signed the token for us, and it has not expired."""
        if token.count(".") != 2:
            return None
        ours = [self.config.client_id, *filter(None, [self.config.audience])]
        checks = jwt.JWTClaimsRegistry(
            now=int(time.time()),
            leeway=_CLOCK_SKEW,
            iss={"essential": True, "value": self.config.issuer},
            aud={"essential": True, "values": ours},
            exp={"essential": True},
            sub={"essential": True},
        )
        # Providers add header fields of their own.
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        try:
            await self._refresh(_KEYS_KEPT_SECONDS)
            try:
                claims = jwt.decode(token, self._keys, registry=registry).claims
            except (InvalidKeyIdError, BadSignatureError):  # The provider may have a new key.
                await self._refresh(_SECONDS_BETWEEN_FETCHES)
                claims = jwt.decode(token, self._keys, registry=registry).claims
            checks.validate(claims)
        except (JoseError, ValueError, TypeError, RecursionError):
            return None
        return claims

    async def sign_in_address(self, back_to: str, attempt: Attempt, afresh: bool) -> str:
        """With `afresh`, the provider asks who is there even if it remembers someone."""
        async with await self._client(back_to) as client:
            address, _ = client.create_authorization_url(
                self._metadata["authorization_endpoint"],
                state=attempt.state,
                nonce=attempt.nonce,
                code_verifier=attempt.verifier,
                **({"prompt": "login"} if afresh else {}),
            )
        return str(address)

    async def redeem(self, code: str, back_to: str, attempt: Attempt) -> str:
        """The ID token for the code that the browser came back with."""
        async with await self._client(back_to) as client:
            try:
                reply = await client.fetch_token(
                    self._metadata["token_endpoint"], code=code, code_verifier=attempt.verifier
                )
            except AuthlibBaseError as error:
                raise InputError(f"The provider refused the sign-in ({error.error}). Try again.") from None
            except Exception as error:  # Authlib has its own choice of HTTP library.
                raise self._unreachable() from error
        token = str(reply.get("id_token", ""))
        if (await self.claims(token) or {}).get("nonce") != attempt.nonce:
            raise InputError("The provider's ID token is not valid for this sign-in. Try again.")
        return token

    async def _client(self, back_to: str) -> Any:
        await self._refresh(_KEYS_KEPT_SECONDS)
        return AsyncOAuth2Client(
            self.config.client_id,
            self._secret,
            scope=self.config.scope,
            redirect_uri=back_to,
            code_challenge_method="S256",
            **self._connection(),
        )

    async def _refresh(self, oldest: float) -> None:
        """Fetch the keys if the last try is older than that. While the provider is down, ours serve on."""
        if time.monotonic() - self._tried_at >= (oldest if self._keys else _SECONDS_BETWEEN_FETCHES):
            async with self._fetching:
                if time.monotonic() - self._tried_at >= _SECONDS_BETWEEN_FETCHES:
                    with suppress(httpx.HTTPError, JoseError, ValueError, LookupError, TypeError):
                        await self._fetch()
                    self._tried_at = time.monotonic()
        if not self._keys:
            raise self._unreachable()

    async def _fetch(self) -> None:
        issuer = self.config.issuer
        async with httpx.AsyncClient(**self._connection()) as http:
            reply = await http.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
            metadata = reply.raise_for_status().json()
            if metadata["issuer"] != issuer:
                raise UnreachableError(f"The provider calls itself {metadata['issuer']}. Give that issuer.")
            keys = (await http.get(metadata["jwks_uri"])).raise_for_status().json()
        self._metadata, self._keys = metadata, KeySet.import_key_set(keys)

    def _connection(self) -> dict[str, Any]:
        # Plain HTTP is for loopback only, which a proxy named in the environment cannot reach.
        by_proxy = self.config.issuer.startswith("https:")
        return {"verify": certificates(), "timeout": _TIMEOUT, "trust_env": by_proxy}

    def _unreachable(self) -> UnreachableError:
        return UnreachableError(
            f"{self.config.issuer} does not answer as an OpenID Connect provider. Check it and the issuer."
        )


def groups_in(claims: dict[str, Any], name: str) -> list[str]:
    """A name with dots is one claim, as Auth0 has them, or else a path, as Keycloak has."""
    value: Any = claims
    for part in [name] if name in claims else name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
