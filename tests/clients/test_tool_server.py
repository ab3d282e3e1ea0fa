"""An agent with the tools of another MCP server."""

from pathlib import Path

import pytest
from mcp.server.fastmcp import Context, FastMCP
from mcp.types import CallToolResult

from graphcrew import Agent, ToolServer, load_crew
from support.mcp_servers import serving
from support.models import ToolModel, agent, events_of, replying, result_of, use
from support.providers import Provider
from support.scripted import Reply


def repeating_results(call):
    return " | ".join(call.results)


def shop():
    server = FastMCP("shop", stateless_http=True, log_level="CRITICAL")

    @server.tool()
    def price(item: str) -> str:
        """What an item costs."""
        if item != "rope":
            raise ValueError(f"We have no {item}.")
        return "4 pounds"

    @server.tool()
    def whoami(context: Context) -> str:
        return context.request_context.request.headers.get("authorization", "nobody")

    return server.streamable_http_app()


def warehouse():
    server = FastMCP("warehouse", stateless_http=True, log_level="CRITICAL")
    server.add_tool(lambda: [12, 34, 5], name="stock.counts")
    server.add_tool(lambda: "another", name="stock_counts")
    server.add_tool(
        lambda: CallToolResult(content=[], structuredContent={"rope": 12}), name="stock/" + "x" * 70
    )
    return server.streamable_http_app()


@pytest.fixture(scope="module")
def url():
    with serving(shop()) as address:
        yield f"{address}/mcp"


async def test_its_tools_are_called_and_their_errors_go_back_to_the_model(url, monkeypatch):
    monkeypatch.setenv("GRAPHCREW_TOKEN", "for-our-own-servers-only")
    calls = use("price", item="rope"), use("price", item="tar"), use("whoami")
    buyer = agent("buyer", *calls, repeating_results, tools=[ToolServer(url)])
    events = await events_of(buyer)
    found, missing, caller = events[-1].result.answer.split(" | ")
    assert (found, caller) == ("4 pounds", "nobody") and "We have no tar." in missing
    assert [event.failed for event in events if event.type == "tool_result"] == [False, True, False]
    assert buyer.model.calls[0].tools[0]["description"] == "What an item costs."


async def test_a_crew_file_picks_some_tools_and_names_the_tokens_variable(url):
    Path(".env").write_text("SHOP_TOKEN=sesame\n")
    tools = f"[{{mcp: '{url}', only: [whoami], token_env: SHOP_TOKEN}}]"
    Path("crew.yaml").write_text(f"pattern: pipeline\nagents: [{{name: buyer, tools: {tools}}}]")
    model = ToolModel(script=replying(use("whoami"), repeating_results))
    assert (await result_of(load_crew("crew.yaml"), model=model)).answer == "Bearer sesame"
    assert [tool["name"] for tool in model.calls[0].tools] == ["whoami"]


async def test_a_tool_that_the_server_lacks_is_named_with_those_it_has(url):
    result = await result_of(agent("buyer", tools=[ToolServer(url, only=["cost"])]))
    assert result.status == "failed" and "no tool 'cost'. Use one of: price, whoami" in result.error


async def test_a_server_that_is_down_fails_the_run_before_the_model_is_paid():
    with serving(shop()) as address:
        buyer = agent("buyer", tools=[ToolServer(f"{address}/mcp")])
    result = await result_of(buyer, step_retries=0)
    assert (result.status, buyer.model.calls) == ("failed", [])
    assert "Start it, or correct its address" in result.error


async def test_any_name_and_any_form_of_result_reach_a_model_that_is_strict_about_names(monkeypatch):
    def script(request):
        results = [message["content"] for message in request.messages if message["role"] == "tool"]
        return " | ".join(results) or Reply(tool_calls=[(name, {}) for name in request.tools])

    with serving(warehouse()) as address, Provider("m").serving(script, monkeypatch):
        result = await result_of(Agent("clerk", tools=[ToolServer(f"{address}/mcp")]), model="m")

    assert result.answer == '12\n34\n5 | another | {"rope": 12}'
    assert result.steps[0].metadata["tools"][:2] == ["stock.counts", "stock_counts"]
