"""Signing in with a real provider, and what is checked in its tokens."""

import base64
import hashlib
import json
from datetime import timedelta

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

from graphcrew.access import oidc
from graphcrew.access.rules import Oidc
from support.identity import provider, trust
from support.team import ASK_SALARY, ask, client_of, mcp, team


async def authorized(address, who):
    """What the provider sends the browser back with."""
    async with httpx.AsyncClient(trust_env=False) as browser:
        return dict(httpx.URL((await browser.post(address, data={"sub": who})).headers["location"]).params)


async def sign_in(users, who):
    address = (await users.nobody.post("/auth/start", json={})).json()["address"]
    return (await users.nobody.post("/auth/finish", json=await authorized(address, who))).json()["token"]


async def token_from(issuer, client_id="crew"):
    back = "http://127.0.0.1/"
    query = {"client_id": client_id, "redirect_uri": back, "response_type": "code", "scope": "openid"}
    code = (await authorized(httpx.URL(f"{issuer}/oauth2/authorize", params=query), "ann"))["code"]
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": back}
    async with httpx.AsyncClient(trust_env=False) as client:
        return (await client.post(f"{issuer}/oauth2/token", data=form, auth=(client_id, "s"))).json()[
            "id_token"
        ]


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@pytest.fixture(scope="module")
def issuer():
    with provider() as issuer:
        yield issuer


async def test_people_sign_in_and_get_the_rights_of_their_groups(issuer, monkeypatch):
    trust(issuer, monkeypatch)
    async with team() as users:
        await ask(users.ann, ASK_SALARY)
        ann, bob, eve = [client_of(users.url, await sign_in(users, who)) for who in ("ann", "bob", "eve")]
        async with ann, bob, eve:
            me = (await ann.get("/api/me")).json()
            assert (me["label"], me["groups"]) == ("ann@example.org", ["staff", "hr"])
            assert (await ann.get("/api/runs")).json() == []  # The file's ann is someone else.
            assert "918,273" in (await ask(ann, ASK_SALARY))["answer"]
            assert "hr/" not in (await mcp(bob, "tools/call", name="list_documents")).text
            assert (await eve.get("/api/workflows")).status_code == 403

            trust(issuer, monkeypatch, groups_claim="realm.roles")
            assert (await bob.get("/api/me")).json()["groups"] == ["hr"]


async def test_a_sign_in_is_tied_to_its_browser_by_state_nonce_and_pkce(issuer, monkeypatch):
    trust(issuer, monkeypatch)
    sent, fetch_token = [], oidc.AsyncOAuth2Client.fetch_token
    monkeypatch.setattr(
        oidc.AsyncOAuth2Client,
        "fetch_token",
        lambda *own, **form: sent.append(form) or fetch_token(*own, **form),
    )
    async with team() as users:
        browser = users.nobody
        others, own = [
            httpx.URL((await browser.post("/auth/start", json={})).json()["address"]) for _ in "12"
        ]
        stolen = await authorized(others, "ann")
        assert "another window" in (await browser.post("/auth/finish", json=stolen)).text
        swapped = await browser.post("/auth/finish", json=stolen | {"state": own.params["state"]})
        assert "not valid for this sign-in" in swapped.text
        wrong = await browser.post("/auth/finish", json={"code": "wrong", "state": own.params["state"]})
        assert "refused" in wrong.text
        assert (await browser.post("/auth/finish", json=await authorized(own, "bob"))).is_success

    # This provider takes no notice of PKCE, so its check is made here.
    challenge = encoded(hashlib.sha256(sent[-1]["code_verifier"].encode()).digest())
    assert (own.params["code_challenge"], own.params["code_challenge_method"]) == (challenge, "S256")


async def test_signature_audience_issuer_and_expiry_are_checked(issuer):
    ours = oidc.Provider(Oidc(issuer=issuer, client_id="crew", audience="api"))
    token = await token_from(issuer)
    claims = await ours.claims(token)
    assert claims["sub"] == (await ours.claims(await token_from(issuer, "api")))["sub"] == "ann"

    header, payload, signature = token.split(".")
    wrong = {
        "audience": await token_from(issuer, "another-app"),
        "issuer": await token_from(issuer.replace("127.0.0.1", "localhost")),
        "edited": f"{header}.{encoded(json.dumps(claims | {'groups': ['admins']}).encode())}.{signature}",
        "unsigned": f"{encoded(json.dumps({'alg': 'none'}).encode())}.{payload}.",
        "own key": jwt.encode({"alg": "RS256"}, claims, RSAKey.generate_key()),
        "secret": jwt.encode({"alg": "HS256"}, claims, OctKey.generate_key()),
        "no JSON": "a.b.é",
        "no object": f"{encoded(b'[1]')}.{payload}.{signature}",
    }
    assert [name for name, each in wrong.items() if await ours.claims(each)] == []

    with provider(access_token_max_age=timedelta(minutes=-1)) as late:
        assert await oidc.Provider(Oidc(issuer=late, client_id="crew")).claims(await token_from(late)) is None


async def test_a_new_key_is_followed_and_an_outage_is_outlasted(monkeypatch):
    monkeypatch.setattr(oidc, "_SECONDS_BETWEEN_FETCHES", 0)
    with provider() as issuer:
        ours, old = oidc.Provider(Oidc(issuer=issuer, client_id="crew")), await token_from(issuer)
        assert await ours.claims(old)
    with monkeypatch.context() as patch:
        patch.setattr(oidc, "_KEYS_KEPT_SECONDS", 0)
        assert await ours.claims(old)
    with provider(httpx.URL(issuer).port):
        assert await ours.claims(await token_from(issuer))
        assert await ours.claims(old) is None


async def test_an_mcp_client_is_told_where_to_sign_in(issuer, monkeypatch):
    from mcp.client.auth.utils import extract_resource_metadata_from_www_auth
    from mcp.shared.auth import ProtectedResourceMetadata

    trust(issuer, monkeypatch)
    async with team() as users:
        address = extract_resource_metadata_from_www_auth(await mcp(users.nobody, "tools/list"))
        metadata = ProtectedResourceMetadata.model_validate((await users.nobody.get(address)).json())
    assert str(metadata.resource) == f"{users.url}/mcp"
    assert [str(each).rstrip("/") for each in metadata.authorization_servers] == [issuer]
