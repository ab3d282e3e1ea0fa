"""What a server refuses, and what it keeps to itself."""

import asyncio
import json
import mimetypes

import pytest

from graphcrew.runs.history import Runs
from support.models import agent
from support.places import EXAMPLE_DOCS
from support.serving import Gate, message, old_message, rpc, serving, start_and_leave

ASK = {"query": "Go."}
CARD = "/.well-known/agent-card.json"


async def test_with_a_token_only_health_the_cards_and_the_page_are_open():
    async with serving(agent("poet"), token="s3cret") as client:
        for path in ["/", "/page/app.js", "/health", CARD, f"/a2a/poet{CARD}"]:
            assert (await client.get(path)).status_code == 200, path
        assert (await client.head("/health")).status_code == 200
        for path in ["/api/runs", "/api/workflows", "/openapi.json", f"/api/entities/a{CARD}"]:
            assert (await client.get(path)).status_code == 401, path
        for path in ["/api/runs", "/mcp", "/a2a/poet"]:
            wrong = await client.post(path, json=ASK, headers={"Authorization": "Bearer guess"})
            assert wrong.status_code == 401, path
        allowed = await client.post("/api/runs", json=ASK, headers={"Authorization": "Bearer s3cret"})
        assert allowed.json()["status"] == "completed"
        assert "s3cret" not in (await client.get(CARD)).text


async def test_another_website_cannot_drive_the_server():
    poet = agent("poet")
    async with serving(poet) as client:
        for path in ["/api/runs", "/a2a/poet", "/mcp"]:
            assert (
                await client.post(path, json=ASK, headers={"Origin": "https://x.test"})
            ).status_code == 403
            assert (await client.post(path, json=ASK, headers={"Host": "x.test"})).status_code == 421
        assert not poet.model.calls
        assert (await client.post("/api/runs", json=ASK, headers={"Origin": client.url})).status_code == 200


async def test_the_page_loads_only_its_own_files():
    async with serving(agent("poet")) as client:
        page = await client.get("/")
        assert "default-src 'self'" in page.headers["content-security-policy"]
        assert (await client.get("/page/%2e%2e/app.py")).status_code == 404


async def test_the_pages_files_keep_their_types_whatever_the_system_says(monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):  # As Windows's registry may have them.
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    async with serving(agent("poet")) as client:
        replies = [await client.get(path) for path in ("/page/app.js", "/page/layout.css", "/")]
    types = [reply.headers["content-type"].partition(";")[0] for reply in replies]
    assert types == ["text/javascript", "text/css", "text/html"]


async def test_a_bad_request_gets_one_line_that_names_its_fault():
    faults = [
        *(({**ASK, name: "x"}, name) for name in ["docs", "index", "model", "mcp_url", "openai_base_url"]),
        ({**ASK, "workflow": "../crew.yaml"}, "handoff"),
        ({**ASK, "max_tokens": 0}, "max_tokens"),
        ({**ASK, "pause_before": ["nobody"]}, "nobody"),
        ({**ASK, "thread_id": "t" * 10_000}, "thread"),
        ({"query": " "}, "empty"),
        ({"query": "why " * 6_000}, "20,000"),
        ({"query": 7}, "query"),
        ({}, "empty"),
        ([], "JSON object"),
    ]
    async with serving(docs=EXAMPLE_DOCS) as client:
        for body, named in faults:
            response = await client.post("/api/runs", json=body)
            assert response.status_code == 422, body
            assert named in response.json()["detail"] and len(response.text) < 300
        headers = {"Content-Type": "application/json"}
        for content in ['{"query": ', "[" * 100_000, b"\xff"]:
            assert (await client.post("/api/runs", content=content, headers=headers)).status_code in (
                400,
                422,
            )
        for path in ["/api/runs", "/a2a/handoff", "/mcp"]:
            large = await client.post(path, json={"query": "x" * 2_000_000})
            assert large.status_code == 413 and "1,048,576 bytes" in large.json()["detail"]
        assert (await client.get("/api/runs")).json() == []


@pytest.mark.parametrize("text", ["half \ud83d", "nul \x00"])
async def test_characters_that_storage_may_refuse_never_break_the_server(text):
    async with serving(agent("poet")) as client:
        for body in (
            {"query": text},
            {**ASK, "thread_id": text},
            {**ASK, "workflow": text},
            {**ASK, text: 1},
        ):
            headers = {"Content-Type": "application/json"}
            response = await client.post("/api/runs", content=json.dumps(body), headers=headers)
            assert response.status_code in (200, 422), body
        assert (await client.get("/api/runs")).status_code == 200


async def test_past_the_limit_of_runs_comes_a_429_until_one_ends():
    gate = Gate()
    async with serving(agent("slow", gate), max_runs=2) as client:
        asks = [asyncio.create_task(client.post("/api/runs", json=ASK)) for _ in range(5)]
        finished = asyncio.as_completed(asks)
        refused = [await next(finished) for _ in range(3)]
        refused.append(await client.post("/a2a/slow", **rpc("SendMessage", message=message("Go."))))
        still_reading = await client.post("/a2a/slow", **rpc("GetTask", id="none"))
        gate.open.set()
        accepted = [await rest for rest in finished]

        assert {(response.status_code, response.headers["retry-after"]) for response in refused} == {
            (429, "1")
        }
        assert still_reading.json()["error"]["code"] == -32001
        assert [response.json()["status"] for response in accepted] == ["completed"] * 2
        assert (await client.post("/api/runs", json=ASK)).status_code == 200


@pytest.mark.parametrize("method", ["SendMessage", "SendStreamingMessage", "message/send", "message/stream"])
async def test_a_burst_of_tasks_past_the_limit_gets_429s_too(method):
    gate, said = Gate(), old_message if "/" in method else message
    async with serving(agent("slow", gate), max_runs=2) as client:
        asks = [client.post("/a2a/slow", **rpc(method, message=said("Go."))) for _ in range(8)]
        finished = asyncio.as_completed(asks)
        refused = [(await next(finished)).status_code for _ in range(6)]
        gate.open.set()
        accepted = [(await rest).text for rest in finished]

    assert refused == [429] * 6
    assert all("Done." in reply for reply in accepted)


async def test_a_thread_runs_one_question_at_a_time():
    async with serving(agent("slow", Gate())) as client:
        await start_and_leave(client, **ASK, thread_id="one")
        assert (await client.post("/api/runs", json={**ASK, "thread_id": "one"})).status_code == 409


async def test_errors_show_no_key_and_no_traceback(monkeypatch):
    key = "sk-very-secret-key"
    monkeypatch.setenv("OPENAI_API_KEY", key)

    async def broken(*_):
        raise RuntimeError(f"bad {key}")

    async with serving(agent("poet", RuntimeError(f"bad {key}"))) as client:
        failed = await client.post("/api/runs", json=ASK)
        failed_task = await client.post("/a2a/poet", **rpc("SendMessage", message=message("Go.")))
        monkeypatch.setattr(Runs, "get", broken)
        unforeseen_task = await client.post("/a2a/poet", **rpc("GetTask", id="any"))
        unforeseen = await client.get("/api/runs/any")

    assert (failed.json()["status"], unforeseen.status_code) == ("failed", 500)
    for response in (failed, failed_task, unforeseen, unforeseen_task):
        assert "RuntimeError" in response.text
        assert key not in response.text and "Traceback" not in response.text
