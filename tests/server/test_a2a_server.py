"""Another agent asks over A2A, in either version of the protocol."""

from contextlib import asynccontextmanager

import httpx
import pytest
from a2a.client import ClientConfig, ClientFactory
from a2a.helpers import new_text_message
from a2a.types import GetTaskRequest, Role, SendMessageRequest, TaskState
from fastapi import FastAPI

from graphcrew import A2AAgent, Agent, InputError, mount_a2a, parallel, pipeline
from support.models import agent, result_of
from support.places import EXAMPLE_DOCS
from support.scripted import Reply, ScriptedServer
from support.serving import Gate, frames, hosting, message, old_message, rpc, serving, streamed

QUESTION = "Who leads Project Undertow?"
CARD = "/.well-known/agent-card.json"


async def call(client, name, method, **params):
    reply = (await client.post(f"/a2a/{name}", **rpc(method, **params))).json()
    return reply.get("result") or reply["error"]


async def test_each_workflow_has_a_card_for_both_versions():
    async with serving(pipeline([agent("poet")], name="my crew", description="Rhymes.")) as client:
        for name in ["single", "sequential", "concurrent", "handoff", "swarm", "my%20crew"]:
            card = (await client.get(f"/a2a/{name}{CARD}")).json()
            offered = {(way["protocolVersion"], way["url"]) for way in card["supportedInterfaces"]}
            assert offered == {("1.0", card["url"]), ("0.3", card["url"])}
            assert card["url"] == f"{client.url}/a2a/{name}"
            assert card["capabilities"]["streaming"] and card["skills"][0]["description"]
        assert (card["name"], card["description"]) == ("my crew", "Rhymes.")


async def test_the_answer_and_its_citations_are_artifacts_and_a_context_is_a_thread():
    async with serving(docs=EXAMPLE_DOCS) as client:
        task = (await call(client, "handoff", "SendMessage", message=message(QUESTION)))["task"]
        follow_up = message("And what does it cost?", contextId=task["contextId"])
        later = (await call(client, "handoff", "SendMessage", message=follow_up))["task"]
        run = (await client.get(f"/api/runs/{task['id']}")).json()
    async with serving(docs=EXAMPLE_DOCS) as restarted:
        stored = await call(restarted, "handoff", "GetTask", id=task["id"])

    answer, citations = (artifact["parts"][0] for artifact in task["artifacts"])
    assert task["status"]["state"] == "TASK_STATE_COMPLETED"
    assert "Maren Okafor" in answer["text"]
    assert (answer["text"], citations["data"]["citations"]) == (run["answer"], run["citations"])
    assert "Undertow" in later["artifacts"][0]["parts"][0]["text"]
    assert (stored["status"], stored["artifacts"]) == (task["status"], task["artifacts"])


async def test_a_stream_has_drafts_as_status_and_only_the_answer_as_an_artifact():
    async with serving(pipeline([agent("one", "Draft."), agent("two", "Final.")], name="crew")) as client:
        stream = await streamed(
            client, "POST", "/a2a/crew", **rpc("SendStreamingMessage", message=message("Go."))
        )

    first, *middle, answer, _, last = [frame["result"] for frame in stream]
    said = [update["statusUpdate"]["status"].get("message") for update in middle]
    assert first["task"]["status"]["state"] == "TASK_STATE_WORKING"
    assert [draft["parts"][0]["text"] for draft in said if draft] == ["Draft.", "Final."]
    assert answer["artifactUpdate"]["artifact"]["parts"][0]["text"] == "Final."
    assert last["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"


async def test_a_reply_that_was_cut_short_fails_its_task_and_keeps_its_text(monkeypatch):
    with ScriptedServer(lambda request: Reply("The budget is £6", finish_reason="length")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        async with serving(Agent(name="clerk", instructions="Count."), model="m") as client:
            task = (await call(client, "clerk", "SendMessage", message=message("Go.")))["task"]

    assert task["status"]["state"] == "TASK_STATE_FAILED"
    assert "limit" in task["status"]["message"]["parts"][0]["text"]
    assert task["artifacts"][0]["parts"][0]["text"].startswith("The budget is £6")


async def test_a_partial_run_is_not_reported_as_completed():
    crew = parallel([agent("sales", "Sales rose."), agent("costs", RuntimeError("No ledger."))], name="both")
    async with serving(crew) as client:
        task = (await call(client, "both", "SendMessage", message=message("Go.")))["task"]

    assert task["status"]["state"] == "TASK_STATE_FAILED"
    assert "costs" in task["status"]["message"]["parts"][0]["text"]
    assert "Sales rose." in task["artifacts"][0]["parts"][0]["text"]


async def test_the_official_client_finds_the_agent_and_reads_its_task():
    async with serving(agent("poet", "A verse.")) as http:
        client = await ClientFactory(ClientConfig(httpx_client=http)).create_from_url(f"{http.url}/a2a/poet")
        request = SendMessageRequest(message=new_text_message("Go.", role=Role.ROLE_USER))
        updates = [update async for update in client.send_message(request)]
        task = await client.get_task(GetTaskRequest(id=updates[0].task.id))

    assert updates[-1].status_update.status.state == task.status.state == TaskState.TASK_STATE_COMPLETED
    assert task.artifacts[0].parts[0].text == "A verse."


async def test_a_client_of_protocol_0_3_sends_streams_gets_and_cancels():
    async with serving(agent("poet", "A verse."), agent("slow", Gate())) as client:
        task = await call(client, "poet", "message/send", message=old_message("Go."))
        stream = await streamed(
            client, "POST", "/a2a/poet", **rpc("message/stream", message=old_message("Go."))
        )
        hurried = {"message": old_message("Go."), "configuration": {"blocking": False}}
        slow = await call(client, "slow", "message/send", **hurried)

        assert task["artifacts"][0]["parts"] == [{"kind": "text", "text": "A verse."}]
        assert (await call(client, "poet", "tasks/get", id=task["id"]))["status"]["state"] == "completed"
        assert [frame["result"].get("final") for frame in stream].count(True) == 1
        assert stream[-1]["result"]["status"]["state"] == "completed"
        assert (await call(client, "slow", "tasks/cancel", id=slow["id"]))["status"]["state"] == "canceled"


async def test_a_task_outlives_its_stream_and_can_be_subscribed_to():
    gate = Gate()
    async with serving(agent("slow", gate)) as client:
        async with client.stream(
            "POST", "/a2a/slow", **rpc("SendStreamingMessage", message=message("Go."))
        ) as left:
            task_id = (await anext(frames(left)))["result"]["task"]["id"]
        await gate.reached.wait()
        async with client.stream("POST", "/a2a/slow", **rpc("SubscribeToTask", id=task_id)) as response:
            gate.open.set()
            updates = [frame["result"] async for frame in frames(response)]
        late = await call(client, "slow", "CancelTask", id=task_id)

    assert updates[0]["task"]["status"]["state"] == "TASK_STATE_WORKING"
    assert updates[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"
    assert late["code"] == -32002


async def test_a_caller_lists_only_the_context_that_it_knows():
    async with serving(agent("poet"), agent("other")) as client:
        sent = [
            (await call(client, "poet", "SendMessage", message=message("Go.", contextId=context)))["task"][
                "id"
            ]
            for context in ["mine", "theirs", "mine"]
        ]
        newest = await call(client, "poet", "ListTasks", contextId="mine", pageSize=1)
        rest = await call(client, "poet", "ListTasks", contextId="mine", pageToken=newest["nextPageToken"])

        assert [task["id"] for task in newest["tasks"] + rest["tasks"]] == [sent[2], sent[0]]
        assert (await call(client, "poet", "ListTasks"))["tasks"] == []
        assert (await call(client, "other", "GetTask", id=sent[0]))["code"] == -32001


async def test_what_the_agent_cannot_take_is_refused_with_the_protocols_error():
    async with serving(agent("poet")) as client:
        done = (await call(client, "poet", "SendMessage", message=message("Go.")))["task"]
        push = {"taskPushNotificationConfig": {"url": f"{client.url}/health"}}
        for params, code in [
            ({"message": message(" ")}, -32602),
            ({"message": message("Go.", parts=[{"url": "notes.txt"}])}, -32005),
            ({"message": message("Go.", taskId="none")}, -32001),
            ({"message": message("Go.", taskId=done["id"])}, -32004),
            ({"message": message("Go."), "configuration": push}, -32003),
            ({"message": message("Go."), "metadata": {"graphcrew": {"docs": "notes"}}}, -32602),
        ]:
            assert (await call(client, "poet", "SendMessage", **params))["code"] == code, params
        assert "--docs" in (await call(client, "single", "SendMessage", message=message("Go.")))["message"]
        assert len((await client.get("/api/runs")).json()) == 1


async def test_agents_and_graphs_are_mounted_on_a_users_own_app(monkeypatch):
    monkeypatch.setenv("GRAPHCREW_TOKEN", "s3cret")
    life = []

    @asynccontextmanager
    async def lifespan(app):
        life.append("up")
        yield
        life.append("down")

    app = FastAPI(lifespan=lifespan)
    app.add_api_route("/{anything:path}", lambda: "mine")
    mount_a2a(app, agent("lawyer", "Objection."))
    mount_a2a(app, pipeline([agent("judge", "Overruled.")]), "/court/")

    async with hosting(app) as url, httpx.AsyncClient(base_url=url, trust_env=False, timeout=None) as client:
        result = await result_of(pipeline([A2AAgent(f"{url}/a2a/lawyer"), A2AAgent(f"{url}/court{CARD}")]))
        assert (await client.get("/home")).json() == "mine"
        assert (await client.post("/court", **rpc("SendMessage", message=message("Go.")))).status_code == 401

    assert result.outputs == {"lawyer": "Objection.", "court": "Overruled."}
    assert life == ["up", "down"]


async def test_a_mounted_agent_says_so_when_the_apps_lifespan_has_not_run():
    app = FastAPI()
    mount_a2a(app, agent("lawyer"))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://firm.test") as client:
        error = await call(client, "lawyer", "SendMessage", message=message("Go."))

    assert "lifespan" in error["message"]
    with pytest.raises(InputError, match="Starlette"):
        mount_a2a(object(), agent("lawyer"))
