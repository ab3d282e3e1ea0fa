import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from graphcrew import KnowledgeBase
from graphcrew.errors import InputError
from graphcrew.mcp_server.transport import listen
from support.commands import GRAPHCREW, graphcrew
from support.mcp_servers import mcp_command
from support.models import ToolModel, replying, result_of, use
from support.places import EXAMPLE_DOCS, require

# The other scenarios call the suite's own sample tools, prompts and resources, or need a capability that
# we do not announce.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-error",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
]


@pytest.fixture(scope="module")
def url(example_index):
    with mcp_command("--index", example_index) as address:
        yield address


async def finds_the_leader(read, write):
    async with ClientSession(read, write) as session:
        assert (await session.initialize()).serverInfo.name == "graphcrew"
        assert len((await session.list_tools()).tools) == 14
        reply = await session.call_tool("local_search", {"query": "Who leads Project Undertow?"})
    return "Maren Okafor" in reply.structuredContent["answer"]


async def test_any_client_can_search_over_http(url):
    async with streamable_http_client(url) as (read, write, session_id):
        assert await finds_the_leader(read, write)
        assert session_id() is None
    assert httpx.get(url.replace("/mcp", "/health"), timeout=None).json() == {"status": "ok"}


async def test_over_stdio_it_indexes_first_and_prints_nothing_but_the_protocol(tmp_path, caplog):
    command = StdioServerParameters(
        command=GRAPHCREW[0],
        args=[*GRAPHCREW[1:], "mcp", "--stdio", "--docs", str(EXAMPLE_DOCS)],
        cwd=tmp_path,
    )
    with (tmp_path / "errors.txt").open("w") as errors:
        async with stdio_client(command, errors) as (read, write):
            assert await finds_the_leader(read, write)
    assert "Failed to parse" not in caplog.text


async def test_a_writer_totals_a_file_that_a_watching_server_has_just_found():
    Path("shop").mkdir()
    with mcp_command("--docs", "shop", "--watch") as address:
        base = KnowledgeBase(mcp_url=address)
        Path("shop/orders.csv").write_text("id,amount\n" + "".join(f"{n},${n}.25\n" for n in range(300)))
        deadline = time.monotonic() + 60
        while not base.documents():
            assert time.monotonic() < deadline
            time.sleep(0.1)

        def answer(call):
            marker = re.search(r"(\[\d+\]) orders.csv \| SQL query", call.last)[1]
            return f"The orders total $44,925 {marker}."

        query = use("query_table", document="orders.csv", sql="SELECT sum(amount) AS total FROM t")
        model = ToolModel(script=replying(query, answer))
        result = await result_of("single", "What do the orders total?", mcp_url=address, model=model)

    assert (result.answer, result.unsupported) == ("The orders total $44,925 [1].", []), result.error
    assert "SELECT sum(amount)" in result.citations[0].text
    offered = {tool["name"] for tool in model.calls[0].tools}
    assert offered >= {"list_documents", "read_document", "find_text", "query_table"}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_mcp_projects_conformance_scenario_passes(url, scenario):
    program = shutil.which("conformance")
    require(
        program, "needs `conformance` on PATH: npm install -g @modelcontextprotocol/conformance (Node 22)"
    )

    done = subprocess.run(
        [program, "server", "--url", url, "--scenario", scenario], capture_output=True, text=True, timeout=120
    )

    assert done.returncode == 0 and ", 0 failed" in done.stdout, done.stdout + done.stderr


def test_it_refuses_to_serve_other_machines_without_a_token(tmp_path):
    done = graphcrew("mcp", "--host", "0.0.0.0", "--docs", EXAMPLE_DOCS)

    assert done.returncode == 2 and "GRAPHCREW_TOKEN" in done.stderr
    assert not (tmp_path / ".graphcrew").exists()


def test_a_port_in_use_names_the_fix():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        listen("127.0.0.1", taken.getsockname()[1])
