import json
import logging
import re

import pytest
from mcp.shared.memory import create_connected_server_and_client_session

from graphcrew.mcp_server.server import create_server
from graphcrew.settings import Settings
from support.scripted import Reply, ScriptedServer

LEADER = "Who leads Project Undertow?"
THEMES = "What are the main themes in these documents?"


@pytest.fixture(scope="module")
def server(example_index):
    return create_server(Settings(index=example_index, model=None, engine="graphcrew", _env_file=None))


def with_model(index, model):
    flags = {name.lower(): value for name, value in model.env.items()}
    return create_server(Settings.load(index=index, model="scripted", model_retries=0, **flags))


async def reply_to(server, tool, **arguments):
    """Through the SDK's own client, which checks each result against the tool's output schema."""
    async with create_connected_server_and_client_session(server) as session:
        return await session.call_tool(tool, arguments)


async def call(server, tool, **arguments):
    reply = await reply_to(server, tool, **arguments)
    assert not reply.isError, reply.content
    assert json.loads(reply.content[0].text) == reply.structuredContent
    return reply.structuredContent


async def test_described_read_only_tools_need_only_the_query_or_name(server):
    tools = await server.list_tools()

    assert {tool.name: tool.inputSchema.get("required", []) for tool in tools} == {
        "local_search": ["query"],
        "global_search": ["query"],
        "search_knowledge_graph": ["query"],
        "list_entities": [],
        "get_entity": ["entity_name"],
        "get_passage": ["passage_id"],
        "find_path": ["source", "target"],
        "map_entities": [],
        "list_documents": [],
        "read_document": ["document"],
        "find_text": ["text"],
        "query_table": ["document"],
        "search_documents": [],
        "compare_documents": ["first", "second"],
    }
    for tool in tools:
        assert len(tool.description) > 80 and tool.outputSchema
        assert tool.annotations.readOnlyHint == ("start_typing" not in tool.inputSchema["properties"])
        assert all(argument["description"] for argument in tool.inputSchema["properties"].values())
        assert tool.inputSchema["properties"].keys() >= {"documents", "where", "since", "until"}


@pytest.mark.parametrize(("tool", "query"), [("local_search", LEADER), ("global_search", THEMES)])
async def test_with_no_model_each_quotation_is_in_the_source_with_its_number(server, tool, query):
    result = await call(server, tool, query=query)

    quotations = re.findall(r"([^\n]+?)\W*\[(\d+)\]", result["answer"])
    assert quotations and "No model wrote this" in result["answer"]
    for quotation, number in quotations:
        last_words = re.findall(r"\w+", quotation)[-3:-1]
        assert all(word in result["sources"][int(number) - 1]["text"] for word in last_words)


async def test_one_tool_runs_either_search(server):
    local = await call(server, "search_knowledge_graph", query=LEADER, limit=2)
    broad = await call(
        server, "search_knowledge_graph", query=THEMES, search_type="global", community_level=0
    )

    assert (local["search_type"], len(local["sources"])) == ("local", 2)
    assert "Maren Okafor" in local["answer"]
    assert broad["search_type"] == "global" and broad["context"]["themes"]


async def test_an_unknown_subject_gets_no_quotations(server):
    result = await call(server, "local_search", query="Who leads Project Zephyr?")

    assert result["answer"].startswith("The documents do not hold the answer.")
    assert "Project Zephyr" in result["context"]["unknown_names"]


async def test_the_model_writes_once_in_the_form_asked_for_and_is_checked(example_index):
    written = "Maren Okafor leads Project Undertow [1][99]. Boris Quill paid £77 million for it [1]."
    with ScriptedServer(lambda request: written) as model:
        server = with_model(example_index, model)
        evidence = await call(server, "local_search", query=LEADER, response_type="evidence")
        assert (evidence["answer"], model.requests) == ("", [])
        result = await call(server, "local_search", query=LEADER, response_type="Single Paragraph")

    (request,) = model.requests
    assert "Single Paragraph" in request.system and result["sources"][0]["text"] in request.last
    assert (
        result["answer"].startswith("Maren Okafor leads Project Undertow [")
        and "[99]" not in result["answer"]
    )
    assert ["Boris Quill" in sentence for sentence in result["unsupported"]] == [True]
    assert result["usage"]["model_calls"] == 1 and result["usage"]["input_tokens"] == request.prompt_tokens


async def test_a_refused_key_is_named_but_not_shown(example_index):
    with ScriptedServer(lambda request: Reply("Bad key sk-scripted-secret", status=401)) as model:
        reply = await reply_to(with_model(example_index, model), "global_search", query=THEMES)

    assert reply.isError and "OPENAI_API_KEY" in reply.content[0].text
    assert "sk-scripted" not in reply.content[0].text


async def test_a_client_walks_from_a_list_to_an_entity_a_path_and_a_passage(server):
    people = await call(server, "list_entities", entity_type="person", limit=50)
    assert not people["entities"] and "no type yet" in people["notices"][0]
    everyone = await call(server, "list_entities", limit=50)
    assert "Ingrid Halloran" in [entity["name"] for entity in everyone["entities"]]

    profile = await call(server, "get_entity", entity_name="maren okafor")
    path = await call(server, "find_path", source="Maren Okafor", target="Project Undertow")
    assert path["path"] == ["Maren Okafor", "Project Undertow"]

    passage = await call(server, "get_passage", passage_id=profile["sources"][0]["passage_id"])
    assert passage["sources"] == profile["sources"][:1]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("local_search", {"query": " "}, "empty"),
        ("local_search", {}, "query: Field required"),
        ("local_search", {"query": "x" * 20_001}, "at most 20000 characters"),
        ("global_search", {"query": "x", "community_level": -1}, "community_level"),
        ("search_knowledge_graph", {"query": "x", "search_type": "fuzzy"}, "'local', 'global'"),
        ("search_knowledge_graph", {"query": "x", "search_type": "drift"}, "--engine graphrag"),
        ("list_entities", {"limit": 0}, "limit"),
        ("get_entity", {"entity_name": ""}, "empty"),
        ("get_passage", {"passage_id": "no-such-id"}, "no passage 'no-such-id'"),
        ("ask", {}, "Use: local_search, global_search"),
    ],
)
async def test_a_mistake_gets_one_short_line(server, tool, arguments, expected):
    reply = await reply_to(server, tool, **arguments)

    (block,) = reply.content
    assert reply.isError and expected in block.text
    assert "\n" not in block.text and len(block.text) < 300


async def test_an_unforeseen_error_keeps_its_text_on_the_server(server, monkeypatch):
    def fail(*_, **__):
        raise OSError("/home/someone/private")

    monkeypatch.setattr("graphcrew.mcp_server.searching.local_search", fail)
    reply = await reply_to(server, "local_search", query=LEADER)

    assert reply.isError and "OSError" in reply.content[0].text and "private" not in reply.content[0].text


def test_the_applications_logging_is_left_alone(example_index, monkeypatch):
    root = logging.getLogger()
    monkeypatch.setattr(root, "handlers", [])
    level = root.level

    create_server(Settings.load(index=example_index))

    assert (root.handlers, root.level) == ([], level)
