"""Both directions across languages, with the official @a2a-js/sdk."""

import asyncio
import json
import shutil
import subprocess

import pytest

from graphcrew import A2AAgent, Workflow
from support.models import agent, events_of, result_of
from support.places import ROOT, require
from support.serving import PATIENCE, Gate, serving

SCRIPTS = ROOT / "tests" / "support" / "a2a_js"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def javascript_sdk():
    find = ["node", "-e", "require.resolve('@a2a-js/sdk'); require.resolve('express')"]
    require(
        shutil.which("node") and subprocess.run(find, capture_output=True, cwd=SCRIPTS).returncode == 0,
        "needs Node, with @a2a-js/sdk and express in a folder on NODE_PATH",
    )


@pytest.fixture(scope="module")
def their_server():
    with subprocess.Popen(["node", SCRIPTS / "server.cjs"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


@pytest.mark.parametrize("protocol", ["1.0", "0.3"])
async def test_their_client_sends_streams_gets_and_cancels(protocol):
    def reply(call):
        return (
            Gate()(call)
            if call.last == "Wait."
            else " ".join(m.text for m in call.messages if m.type == "human")
        )

    async with serving(agent("echo", reply)) as client:
        command = [
            "node",
            SCRIPTS / "client.cjs",
            f"{client.url}/a2a/echo",
            protocol,
            "One.",
            "Two.",
            "Wait.",
        ]
        done = await asyncio.to_thread(
            subprocess.run, command, capture_output=True, text=True, timeout=PATIENCE
        )

    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    artifacts = [
        update["artifactUpdate"]["artifact"] for update in seen["streamed"] if "artifactUpdate" in update
    ]
    assert seen["protocol"] == protocol
    assert seen["sent"]["artifacts"][0]["parts"][0]["text"] == "One."
    assert seen["fetched"]["artifacts"] == seen["sent"]["artifacts"]
    assert [artifact["name"] for artifact in artifacts] == ["answer", "citations"]
    assert artifacts[0]["parts"][0]["text"] == "One. Two."
    assert seen["streamed"][-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"
    assert seen["slow"]["status"]["state"] == "TASK_STATE_WORKING"
    assert seen["cancelled"]["status"]["state"] == "TASK_STATE_CANCELED"


@pytest.mark.parametrize("kind", ["streaming", "polling", "rest", "old"])
async def test_our_client_asks_their_server_and_follows_up(their_server, kind):
    async with Workflow(A2AAgent(f"{their_server}/{kind}")) as workflow:
        first = await workflow.run("good day")
        second = await workflow.run("once more", thread_id=first.thread_id)
        fresh = await workflow.run("anew")

    assert [first.answer, second.answer, fresh.answer] == ["1: GOOD DAY", "2: ONCE MORE", "1: ANEW"], (
        first.error
    )


async def test_their_chunks_messages_and_failures_reach_us(their_server):
    shouter = A2AAgent(f"{their_server}/streaming")
    events = await events_of(shouter, "good day")
    failed = await result_of(shouter, "fail")

    assert [event.text for event in events if event.type == "text_delta"] == ["1:", " GOOD", " DAY"]
    assert (await result_of(shouter, "hello")).answer == "Hello to you."
    assert failed.status == "failed" and "Out of ink." in failed.error


@pytest.mark.parametrize("kind", ["streaming", "polling"])
async def test_their_question_is_answered_by_a_follow_up(their_server, kind):
    async with Workflow(A2AAgent(f"{their_server}/{kind}")) as workflow:
        asked = await workflow.run("book a table")
        booked = await workflow.run("four", thread_id=asked.thread_id)

    assert asked.status == "partial" and "For how many?" in asked.answer
    assert (booked.status, booked.answer) == ("completed", "Booked for four.")
