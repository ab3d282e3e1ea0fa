"""`graphcrew serve` as an operator runs it."""

import asyncio
import signal
import sys
import threading
from pathlib import Path

import httpx
import pytest

from support.commands import graphcrew
from support.scripted import ScriptedServer
from support.serving import PATIENCE, STREAM, frames, message, rpc, served

CREW = """
pattern: pipeline
agents:
  - {name: drafter, instructions: Draft.}
  - {name: editor, instructions: Edit.}
"""


@pytest.fixture
def model():
    """Its editor waits until `model.open` is set."""

    def script(request):
        if "Edit." not in request.system:
            return "Drafted."
        server.reached.set()
        server.open.wait(PATIENCE)
        return "Edited."

    Path("desk.yaml").write_text(CREW)
    with ScriptedServer(script) as server:
        server.reached, server.open = threading.Event(), threading.Event()
        yield server
        server.open.set()


def desk(model):
    return served("--crew", "desk.yaml", "--model", "scripted", env=model.env)


def client_of(server):
    return httpx.AsyncClient(base_url=server.url, timeout=PATIENCE, trust_env=False)


@pytest.mark.slow
async def test_a_task_is_not_left_working_after_a_crash_and_can_be_resumed(model):
    with desk(model) as crashing, desk(model) as survivor:
        async with client_of(crashing) as first, client_of(survivor) as second:
            hurried = rpc("SendMessage", message=message("Go."), configuration={"returnImmediately": True})
            task_id = (await first.post("/a2a/desk", **hurried)).json()["result"]["task"]["id"]
            assert model.reached.wait(PATIENCE)
            async with second.stream("POST", "/a2a/desk", **rpc("SubscribeToTask", id=task_id)) as response:
                crashing.kill()
                updates = [frame["result"] async for frame in frames(response)]
            task = (await second.post("/a2a/desk", **rpc("GetTask", id=task_id))).json()["result"]
            model.open.set()
            resumed = (await second.post(f"/api/runs/{task_id}/resume")).json()

    assert "Not available: single" in survivor.said
    assert updates[0]["task"]["status"]["state"] == "TASK_STATE_WORKING"
    assert updates[-1]["statusUpdate"]["status"]["state"] == task["status"]["state"] == "TASK_STATE_FAILED"
    assert (resumed["status"], resumed["answer"]) == ("completed", "Edited.")
    assert sum("Draft." in request.system for request in model.requests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a process these signals")
@pytest.mark.parametrize("stop", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGTERM])
async def test_stopping_the_server_ends_each_stream_with_its_result(model, stop):
    with desk(model) as server:
        async with (
            client_of(server) as client,
            client.stream("POST", "/api/runs", json={"query": "Go."}, headers=STREAM) as response,
        ):
            assert await asyncio.to_thread(model.reached.wait, PATIENCE)
            server.send_signal(stop)
            events = [event async for event in frames(response)]
        server.wait(PATIENCE)
        assert server.stderr.read().count("\n") <= 2  # Only the rest of the greeting.

    assert events[-1]["result"]["status"] == "interrupted"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["--host", "0.0.0.0"], "GRAPHCREW_TOKEN"), (["--crew", "desk.yaml", "--docs", "missing"], "model")],
)
def test_a_server_that_cannot_start_says_why_in_one_line(arguments, named):
    Path("desk.yaml").write_text(CREW)
    done = graphcrew("serve", "--port", "0", *arguments)

    assert done.returncode == 2
    assert named in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.slow
async def test_a_watched_folder_is_searched_as_it_is_now():
    Path("notes").mkdir()
    with served("--docs", "notes", "--watch") as server:
        Path("notes/ferry.md").write_text("The ferry leaves at noon.")
        async with client_of(server) as client, asyncio.timeout(PATIENCE):
            while not (
                found := (await client.post("/api/search", json={"query": "ferry"})).json()["sources"]
            ):
                await asyncio.sleep(0.2)

    assert found[0]["document"] == "ferry.md"
