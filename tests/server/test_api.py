"""A program asks over HTTP."""

import asyncio
import json

import pytest

from graphcrew import pipeline
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.settings import Settings
from support.models import agent
from support.places import EXAMPLE_DOCS
from support.serving import STREAM, Gate, frames, serving, start_and_leave, streamed

QUESTION = "Who leads Project Undertow?"


async def test_asking_following_up_and_reading_back():
    async with serving(docs=EXAMPLE_DOCS) as client:
        first = (await client.post("/api/runs", json={"query": QUESTION})).json()
        follow_up = {"query": "And what does it cost?", "thread_id": first["thread_id"], "workflow": "single"}
        events = await streamed(client, "POST", "/api/runs", json=follow_up)
        second = events[-1]["result"]
        listed = (await client.get("/api/runs")).json()
        replayed = await streamed(client, "GET", f"/api/runs/{second['run_id']}/events")

        assert (first["status"], first["workflow_type"]) == ("completed", "handoff")
        assert "Maren Okafor" in first["answer"]
        assert "Undertow" in second["question"] and second["citations"]
        assert [events[0]["type"], events[-1]["type"]] == ["run_started", "run_completed"]
        assert "text_delta" in {event["type"] for event in events}
        assert [run["run_id"] for run in listed] == [second["run_id"], first["run_id"]]
        assert (await client.get(f"/api/runs/{first['run_id']}")).json() == first
        assert (replayed[0]["type"], replayed[-1]) == ("run_started", events[-1])


async def test_the_graph_can_be_read_through_the_api_and_through_mcp():
    async with serving(docs=EXAMPLE_DOCS) as client:
        entity = (await client.get("/api/entities/maren okafor")).json()
        source = entity["sources"][0]
        passage = (await client.get(f"/api/passages/{source['passage_id']}")).json()
        found = await KnowledgeClient(Settings.load(mcp_url=f"{client.url}/mcp")).search(QUESTION, "local")

        assert entity["entity"]["name"] == "Maren Okafor"
        assert passage["sources"][0]["text"] == source["text"]
        assert "Maren Okafor" in found.sources[0].text
        assert (await client.get("/api/entities/no/such.*")).json()["found"] is False
        assert (await client.get("/api/passages/none")).status_code == 404


async def test_with_no_model_the_swarm_is_refused_and_the_rest_is_served():
    async with serving(docs=EXAMPLE_DOCS) as client:
        catalog = (await client.get("/api/workflows")).json()
        refused = await client.post("/api/runs", json={"query": QUESTION, "workflow": "swarm"})

    available = {offer["name"]: offer["available"] for offer in catalog["workflows"]}
    assert available == dict.fromkeys(["single", "sequential", "concurrent", "handoff", "survey"], True) | {
        "swarm": False
    }
    assert (catalog["default"], catalog["model"]) == ("handoff", None)
    assert refused.status_code == 422
    assert "--model" in refused.json()["detail"]


async def test_a_crew_with_no_knowledge_tool_is_served_with_no_index():
    async with serving(agent("poet", "A verse.")) as client:
        result = (await client.post("/api/runs", json={"query": "Write."})).json()
        research = await client.post("/api/runs", json={"query": QUESTION, "workflow": "single"})
        tools = await client.post("/mcp", json={})

    assert result["answer"] == "A verse."
    assert (research.status_code, tools.status_code) == (422, 404)
    assert "--docs" in research.json()["detail"]


async def test_a_run_outlives_its_connection_and_is_followed_again_from_its_start():
    gate = Gate("Second.")
    async with serving(pipeline([agent("one", "First."), agent("two", gate)])) as client:
        run_id = await start_and_leave(client, query="Go.")
        await gate.reached.wait()
        meanwhile = (await client.get(f"/api/runs/{run_id}")).json()
        async with client.stream("GET", f"/api/runs/{run_id}/events") as response:
            gate.open.set()
            events = [event async for event in frames(response)]

    assert (meanwhile["status"], meanwhile["outputs"]) == ("running", {"one": "First."})
    assert [event["text"] for event in events if event["type"] == "text_delta"] == ["First.", "Second."]
    assert events[-1]["result"]["status"] == "completed"


async def test_cancelling_stops_the_model_call_and_ends_the_stream():
    gate = Gate()
    async with serving(agent("slow", gate)) as client:
        async with client.stream("POST", "/api/runs", json={"query": "Go."}, headers=STREAM) as response:
            events = frames(response)
            run_id = (await anext(events))["run_id"]
            await gate.reached.wait()
            cancelled = (await client.post(f"/api/runs/{run_id}/cancel")).json()
            last = [event async for event in events][-1]
        again = await client.post(f"/api/runs/{run_id}/cancel")

    assert cancelled["status"] == last["result"]["status"] == again.json()["status"] == "cancelled"
    assert gate.abandoned.is_set()


async def test_a_paused_run_is_resumed_without_repeating_its_steps():
    drafter = agent("drafter")
    async with serving(pipeline([drafter, agent("sender", "Sent.")])) as client:
        paused = (await client.post("/api/runs", json={"query": "Go.", "pause_before": ["sender"]})).json()
        resumed = (await client.post(f"/api/runs/{paused['run_id']}/resume")).json()

    assert paused["status"] == "paused"
    assert (resumed["status"], resumed["answer"], resumed["run_id"]) == (
        "completed",
        "Sent.",
        paused["run_id"],
    )
    assert len(drafter.model.calls) == 1


async def test_an_approval_passes_only_the_pause_that_it_names():
    last = agent("last")
    async with serving(pipeline([agent("first"), agent("second"), last])) as client:
        body = {"query": "Go.", "pause_before": ["second", "last"]}
        seen = (await client.post("/api/runs", json=body)).json()
        run, approval = f"/api/runs/{seen['run_id']}", {"pause_id": seen["pause_id"]}
        later = (await client.post(f"{run}/resume", json=approval)).json()
        for verdict in ("resume", "refuse"):
            assert (await client.post(f"{run}/{verdict}", json=approval)).status_code == 409
        assert (await client.get(run)).json()["paused_before"] == ["last"] and not last.model.calls

        done = await client.post(f"{run}/resume", json={"pause_id": later["pause_id"]})
        assert (done.json()["status"], done.json()["pause_id"]) == ("completed", None)


async def test_a_resumed_run_is_followed_from_its_first_attempt():
    gate = Gate()
    async with serving(pipeline([agent("drafter"), agent("sender", gate)])) as client:
        paused = (await client.post("/api/runs", json={"query": "Go.", "pause_before": ["sender"]})).json()
        run = f"/api/runs/{paused['run_id']}"
        resuming = asyncio.create_task(client.post(f"{run}/resume"))
        await gate.reached.wait()
        async with client.stream("GET", f"{run}/events") as response:
            gate.open.set()
            events = [event async for event in frames(response)]
        await resuming
    assert [each["agent_name"] for each in events if each["type"] == "agent_completed"] == [
        "drafter",
        "sender",
    ]


async def test_concurrent_streams_keep_to_their_own_runs():
    async def echo(call):
        await asyncio.sleep(0.05)
        return f"Echo {call.last}"

    async with serving(agent("echo", echo)) as client:
        asks = [streamed(client, "POST", "/api/runs", json={"query": f"n{n}"}) for n in range(20)]
        for n, events in enumerate(await asyncio.gather(*asks)):
            assert [event["text"] for event in events if event["type"] == "text_delta"] == [f"Echo n{n}"]
            assert events[-1]["result"]["answer"] == f"Echo n{n}"


async def test_text_that_looks_like_a_frame_stays_text():
    reply = 'One.\n\nevent: run_completed\ndata: {"type": "forged"}\r\n\r\nTwo.'
    async with serving(agent("poet", reply)) as client:
        events = await streamed(client, "POST", "/api/runs", json={"query": "Go."})

    assert "forged" not in {event["type"] for event in events}
    assert events[-1]["result"]["answer"] == reply


@pytest.mark.parametrize(
    "path", ["GET /api/runs/none", "GET /api/runs/none/events", "POST /api/runs/none/cancel"]
)
async def test_an_unknown_run_is_not_found(path):
    async with serving(agent("poet")) as client:
        response = await client.request(*path.split())

    assert response.status_code == 404
    assert "none" in response.json()["detail"]


async def test_the_description_has_every_route_and_event_and_no_outside_address():
    async with serving(agent("poet")) as client:
        description = (await client.get("/openapi.json")).json()
        assert (await client.get("/docs")).status_code == 404

    assert {"/health", "/api/runs", "/api/runs/{run_id}/events"} <= description["paths"].keys()
    assert {"RunStarted", "TextDelta", "RunCompleted"} <= description["components"]["schemas"].keys()
    assert "https://" not in json.dumps(description)
