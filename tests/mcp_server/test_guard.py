"""No request here leaves the process: addresses are only the text of headers."""

import asyncio
from types import SimpleNamespace

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from graphcrew.errors import InputError
from graphcrew.mcp_server.guard import MAX_BODY_BYTES, Guard
from graphcrew.mcp_server.transport import MAX_CALLS_IN_FLIGHT, http_app
from graphcrew.settings import Settings

BEARER = {"Authorization": "Bearer open-sesame"}


def client_of(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1:8011")


async def status(headers=None, *, host="127.0.0.1", path="/mcp", content=b"", **flags):
    guard = Guard(PlainTextResponse("in"), Settings.load(**flags), host, lambda path: path == "/health")
    async with client_of(guard) as client:
        return (await client.post(path, headers=headers, content=content)).status_code


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Host": "LOCALHOST:8011"}, 200),
        ({"Host": "[::1]:8011"}, 200),
        ({"Origin": "http://127.0.0.1:8011"}, 200),
        ({"Origin": "http://localhost:8011"}, 200),
        ({"Host": "other.example:8011"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Host": "[broken"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_only_this_machines_names_and_our_own_pages_get_in(headers, expected):
    assert await status(headers) == expected


async def test_a_proxys_name_can_be_allowed():
    proxied = {"Host": "kb.example", "Origin": "https://kb.example"}
    assert await status(proxied, allowed_hosts=["KB.example"]) == 200
    assert await status(proxied | {"Origin": "https://other.example"}, allowed_hosts=["*"]) == 403


async def test_with_a_token_set_only_public_paths_go_without():
    assert await status(token="open-sesame") == 401
    assert await status({"Authorization": "Bearer open"}, token="open-sesame") == 401
    assert await status({"Authorization": "Bearer é".encode()}, token="open-sesame") == 401
    assert await status(BEARER, token="open-sesame\n") == 200
    assert await status(path="/health", token="open-sesame") == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "kb.example"])
@pytest.mark.parametrize("token", [None, "  "])
async def test_off_loopback_it_will_not_start_without_a_token(host, token):
    with pytest.raises(InputError, match="GRAPHCREW_TOKEN"):
        await status(host=host, token=token)


async def test_off_loopback_it_answers_to_addresses_but_not_to_strange_names():
    everywhere = {"host": "0.0.0.0", "token": "open-sesame"}
    assert await status(BEARER | {"Host": "192.0.2.7:8011"}, **everywhere) == 200
    assert await status(BEARER | {"Host": "other.example:8011"}, **everywhere) == 421


async def test_a_large_body_is_refused_whether_or_not_it_states_its_length():
    async def pieces():
        for _ in range(3):
            yield b"x" * (MAX_BODY_BYTES // 2)

    assert await status(content=b"x" * MAX_BODY_BYTES) == 200
    assert await status(content=b"x" * (MAX_BODY_BYTES + 1)) == 413
    assert await status(content=pieces()) == 413


async def test_calls_past_the_limit_are_turned_away_until_others_finish():
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return PlainTextResponse("done")

    server = SimpleNamespace(
        streamable_http_app=lambda: Starlette(routes=[Route("/mcp", slow, methods=["POST"])])
    )
    async with client_of(http_app(server, Settings.load(), "127.0.0.1")) as client:
        calls = [asyncio.create_task(client.post("/mcp")) for _ in range(MAX_CALLS_IN_FLIGHT + 1)]
        assert (await next(asyncio.as_completed(calls))).status_code == 429
        release.set()
        assert [reply.status_code for reply in await asyncio.gather(*calls)].count(200) == MAX_CALLS_IN_FLIGHT
        assert (await client.post("/mcp")).status_code == 200
