import asyncio

import pytest
from starlette.responses import HTMLResponse, PlainTextResponse

from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.errors import InputError, UnreachableError
from graphcrew.settings import Settings
from support.mcp_servers import mcp_in_thread, serving
from support.places import free_port

LEADER = "Who leads Project Undertow?"


def client(**flags):
    return KnowledgeClient(Settings.load(**flags))


async def test_memory_and_http_give_the_same_evidence(example_index):
    near = client(index=example_index)
    with mcp_in_thread(example_index) as url:
        far = client(mcp_url=url.removesuffix("/mcp"))
        for search_type in ("local", "global"):
            here, there = await asyncio.gather(
                *(one.search(LEADER, search_type, limit=3) for one in (near, far))
            )
            assert here == there and len(here.sources) == 3 and here.answer == ""
    assert near.server and far.server is None


def test_one_client_serves_one_event_loop_after_another(example_index):
    shared = client(index=example_index)
    assert asyncio.run(shared.search(LEADER, "local")) == asyncio.run(shared.search(LEADER, "local"))


async def test_a_refused_argument_is_an_input_error(example_index):
    with pytest.raises(InputError, match="no passage 'missing'"):
        await client(index=example_index).call("get_passage", {"passage_id": "missing"})


async def test_a_question_in_another_encoding_is_not_blamed_on_the_server():
    with pytest.raises(InputError, match="UTF-8"):
        await client(mcp_url=f"http://127.0.0.1:{free_port()}").search("caf\udce9", "local")


async def test_langchain_tools_return_structured_content_or_the_error(example_index):
    tools = {tool.name: tool for tool in await client(index=example_index).tools()}

    async def use(name):
        call = {"type": "tool_call", "id": "1", "name": "get_entity", "args": {"entity_name": name}}
        return await tools["get_entity"].ainvoke(call)

    assert (await use("Maren Okafor")).artifact["structured_content"]["entity"]["name"] == "Maren Okafor"
    with pytest.raises(InputError, match="name is empty"):
        await use("")


async def test_a_server_that_is_down_is_a_connection_error_and_is_used_again_once_back(example_index):
    port = free_port()
    remote = client(mcp_url=f"http://ada:hidden@127.0.0.1:{port}/mcp")
    for _ in range(2):
        with pytest.raises(ConnectionError, match="graphcrew mcp") as down:
            await remote.connect()
        assert "hidden" not in str(down.value)
        with mcp_in_thread(example_index, port):
            assert (await remote.search(LEADER, "local")).sources


async def test_the_token_is_sent_and_a_wrong_one_names_the_fix(example_index):
    with mcp_in_thread(example_index, token="open-sesame") as url:
        assert (await client(mcp_url=url, token="open-sesame").search(LEADER, "local")).sources
        with pytest.raises(InputError, match="GRAPHCREW_TOKEN"):
            await client(mcp_url=url, token="wrong").connect()
        with pytest.raises(InputError, match="server chooses the engine"):
            await client(mcp_url=url, token="open-sesame", engine="graphrag").connect()


async def silent(scope, receive, send):
    while scope["type"] == "http" and (await receive())["type"] != "http.disconnect":
        pass


@pytest.mark.parametrize(
    ("app", "error", "expected"),
    [
        (HTMLResponse("<p>Hello</p>"), InputError, "not an MCP server"),
        (PlainTextResponse("", 404), InputError, "not an MCP server"),
        (PlainTextResponse("", 503), UnreachableError, "503"),
        (silent, UnreachableError, "GRAPHCREW_MCP_TIMEOUT"),
    ],
)
async def test_something_else_at_the_address_is_named(app, error, expected):
    timeout = 0.3 if app is silent else 60
    with serving(app) as address, pytest.raises(error, match=expected):
        await client(mcp_url=address, mcp_timeout=timeout).connect()


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8011", "ftp://127.0.0.1/mcp", "http://", "http://127.0.0.1:99999"]
)
async def test_an_address_that_is_none_shows_the_form(url):
    with pytest.raises(InputError, match="Write it like"):
        await client(mcp_url=url).connect()
