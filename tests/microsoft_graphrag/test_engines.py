"""`--engine graphrag` against the scripted server."""

import asyncio
import re
import time
from pathlib import Path

import pytest

from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.errors import GraphcrewError, InputError, UnreachableError
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.microsoft_graphrag.engines import GraphRagEngines
from graphcrew.settings import Settings
from support.graphrag_model import graphrag_model, step_of
from support.mcp_servers import mcp_in_thread
from support.places import shared_data
from support.scripted import Reply, ScriptedServer

QUESTION = "Who repairs ships at Grey Dock?"


@pytest.fixture
def notes():
    Path("docs").mkdir()
    Path("docs/dock.md").write_text("Otto Lind repairs ships at Grey Dock. Grey Dock belongs to North Ferry.")
    Path("docs/pears.md").write_text("Mara Quill grows pears at Long Acre. Long Acre supplies Cider House.")
    return {"docs": "docs"}


@pytest.fixture
def dulce():
    return {"index": shared_data("graphrag-indexes/v3-dulce")}


def engines_for(server, **more):
    settings = Settings.load(
        model="scripted", openai_base_url=f"{server.address}/v1", model_retries=0, **more
    )
    return GraphRagEngines(open_library(settings), settings)


@pytest.mark.parametrize("source", ["notes", "dulce"])
@pytest.mark.parametrize("search_type", ["local", "global", "drift", "basic"])
async def test_each_engine_answers_with_our_citations(search_type, source, request, capsys):
    with ScriptedServer(graphrag_model) as server:
        result = await engines_for(server, **request.getfixturevalue(source)).search(QUESTION, search_type)

    assert re.fullmatch(r"[^\[]+ \[1\]\.", result.answer)
    assert result.sources[0].document in ("dock.md", "pears.md", "dulce.txt")
    assert result.sources[0].location.startswith("line")
    if search_type in ("local", "basic"):
        assert result.answer.split()[1] in result.sources[0].text
    assert result.context.failures == []
    assert result.usage.model_calls == len(server.requests)
    assert result.usage.input_tokens == sum(call.prompt_tokens for call in server.requests)
    assert capsys.readouterr().err == ""


async def test_a_foreign_index_shows_its_claims_to_the_model(dulce):
    with ScriptedServer(lambda request: "So it is said [Data: Claims (1)].") as server:
        result = await engines_for(server, **dulce).search("Who is Alex Mercer?", "local", 0, "One Line")

    assert "-----claims-----" in server.requests[0].system
    assert "One Line" in server.requests[0].system
    assert result.answer == "So it is said [1]."


async def test_an_invented_reference_is_dropped_and_reported(notes):
    with ScriptedServer(lambda request: "Otto does [Data: Sources (77)].") as server:
        result = await engines_for(server, **notes).search(QUESTION, "local")

    assert result.answer == "Otto does."
    assert "sources 77" in result.context.failures[0]


async def test_failed_map_calls_are_reported(dulce):
    faults = [Reply("overloaded", status=500), "no JSON here"]

    with ScriptedServer(lambda request: faults.pop() if faults else graphrag_model(request)) as server:
        engines = engines_for(server, **dulce, context_tokens=2_000, model_concurrency=1)
        result = await engines.search("What are the themes?", "global")

    assert result.answer == "A theme [1]."
    bad_json, overloaded = result.context.failures
    assert bad_json.startswith(f"1 of {len(server.requests)} model calls failed") and "JSON" in bad_json
    assert "overloaded" in overloaded


@pytest.mark.parametrize("search_type", ["local", "global", "drift", "basic"])
async def test_a_failed_search_is_an_error_and_not_an_apology(search_type, notes):
    with (
        ScriptedServer(lambda request: Reply("overloaded", status=500)) as server,
        pytest.raises(GraphcrewError, match="overloaded"),
    ):
        await engines_for(server, **notes).search(QUESTION, search_type)


async def test_drift_starts_afresh_for_each_question(notes):
    with ScriptedServer(graphrag_model) as server:
        engines = engines_for(server, **notes)
        both = await asyncio.gather(
            engines.search(QUESTION, "drift"), engines.search("Who grows pears?", "drift")
        )

    assert [step_of(request) for request in server.requests].count("hypothesis") == 2
    assert [result.usage.model_calls for result in both] == [len(server.requests) // 2] * 2


async def test_engines_are_built_once_off_the_loop_and_follow_the_index(notes, monkeypatch):
    with ScriptedServer(graphrag_model) as server:
        engines = engines_for(server, **notes)
        await engines.search(QUESTION, "basic")
        from graphrag.query import factory

        loops, make = [], factory.get_local_search_engine

        def spy(**arguments):
            loops.append(asyncio.get_running_loop())
            return make(**arguments)

        monkeypatch.setattr(factory, "get_local_search_engine", spy)
        await engines.search(QUESTION, "local")
        await engines.search(QUESTION, "local", response_type="One Line")
        assert len(loops) == 1 and loops[0] is not asyncio.get_running_loop()

        Path("docs/bees.md").write_text("Kai Moor keeps bees at Sun Hives.")
        build_index(Settings.load(**notes))
        result = await engines.search("Who is Kai Moor?", "local")

    assert result.sources[0].document == "bees.md"
    assert not hasattr(asyncio, "_nest_patched")


async def test_a_cancelled_search_makes_no_more_calls(dulce):
    def slow(request):
        time.sleep(0.2)
        return graphrag_model(request)

    with ScriptedServer(slow) as server:
        engines = engines_for(server, **dulce, context_tokens=2_000, model_concurrency=1)
        search = asyncio.ensure_future(engines.search("What are the themes?", "global"))
        while not (server.requests or search.done()):
            await asyncio.sleep(0.01)
        search.cancel()
        await asyncio.sleep(0.6)

    assert 1 <= len(server.requests) <= 2


async def test_the_vectors_of_a_named_embedding_model_are_used(notes):
    with ScriptedServer(graphrag_model) as server:
        named = {**notes, "model": "scripted", "embedding_model": "vectors"}
        settings = Settings.load(openai_base_url=f"{server.address}/v1", **named)
        await asyncio.to_thread(build_index, settings, method="standard")
        server.embedding_requests.clear()
        result = await GraphRagEngines(open_library(settings), settings).search(QUESTION, "local")

    assert [request.body["input"] for request in server.embedding_requests] == [[QUESTION]]
    assert result.sources[0].document == "dock.md"


def test_the_engines_need_a_model(notes):
    settings = Settings.load(**notes)
    with pytest.raises(InputError, match="--model"):
        GraphRagEngines(open_library(settings), settings)


async def test_the_mcp_timeout_does_not_cut_off_a_search_by_these_engines(example_index):
    with ScriptedServer(graphrag_model) as server:
        flags = {"engine": "graphrag", "model": "scripted", "openai_base_url": f"{server.address}/v1"}
        with mcp_in_thread(example_index, **flags) as url:
            client = KnowledgeClient(Settings.load(mcp_url=url, engine="graphrag", mcp_timeout=1e-9))
            assert (await client.search("Who leads Project Undertow?", "basic")).answer
            with pytest.raises(UnreachableError, match="GRAPHCREW_MCP_TIMEOUT"):
                await client.call("list_entities", {})
