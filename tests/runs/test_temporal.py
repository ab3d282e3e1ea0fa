"""Runs on a real Temporal development server, with their state in a real PostgreSQL."""

import asyncio
import json
import os
import signal
import threading
from collections import Counter
from pathlib import Path
from typing import TypedDict

import httpx
import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from graphcrew import InputError, Runs, Worker, Workflow
from graphcrew.graphs.catalog import WORKFLOWS
from support import durable
from support.durable import CREW_FILE, CREWS, calls, essence, key_of, play, prompt_of, status_of
from support.forked import PATIENCE, command, finished, until
from support.mcp_servers import mcp_in_thread
from support.models import agent
from support.places import free_port
from support.research import FACT, QUESTION
from support.serving import STREAM, frames

pytestmark = pytest.mark.slow


@pytest.fixture
async def worker(temporal, model):
    async with Worker(list(CREWS.values()), temporal=temporal) as worker:
        yield worker


async def handle_of(address, run_id, attempt=1):
    from temporalio.client import Client

    return (await Client.connect(address)).get_workflow_handle(f"graphcrew-{run_id}-{attempt}")


async def history_of(address, run_id):
    """Temporal's own record of a run, once it has ended there."""
    handle = await handle_of(address, run_id)
    await asyncio.gather(handle.result(), return_exceptions=True)
    return (await handle.fetch_history()).events


async def test_every_pattern_gives_the_same_result_with_an_activity_for_each_step(knowledge, worker, model):
    for pattern in durable.PATTERNS:
        async with Workflow(durable.graph_of(pattern), store=False) as workflow:
            local = [event async for event in workflow.stream(QUESTION)]
        needed = Counter(map(prompt_of, model.requests))
        model.requests.clear()
        async with Workflow(durable.graph_of(pattern), temporal=worker.address) as workflow:
            remote = [event async for event in workflow.stream(QUESTION)]
        result = remote[-1].result

        assert (result.status, essence(result)) == ("completed", essence(local[-1].result)), pattern
        assert Counter(map(prompt_of, model.requests)) == needed, pattern
        assert sorted(outline(remote)) == sorted(outline(local)), pattern
        history = await history_of(worker.address, result.run_id)
        # A tool runs in its caller's activity, and branches side by side share one.
        tools = {step.step_id for step in result.steps if step.kind == "tool"}
        steps = sum(tools.isdisjoint([step.step_id, step.parent_id]) for step in result.steps)
        steps -= pattern in durable.WITH_BRANCHES
        assert steps <= activities_in(history) <= steps + 1, pattern
        assert not any(QUESTION.encode() in event.SerializeToString() for event in history)
        model.requests.clear()


def activities_in(history):
    return sum(event.HasField("activity_task_completed_event_attributes") for event in history)


def outline(events):
    return [(e.type, getattr(e, "agent_name", "")) for e in events if e.type != "text_delta"]


async def test_fifty_runs_outlast_a_killed_worker_and_a_restarted_mcp_server(temporal, model, example_index):
    answered, lost, killed = Counter(), [], threading.Event()
    counting = threading.Lock()

    def script(request):
        """From the 40th call on, the doomed worker's calls hang until it is killed."""
        with counting:
            if hangs := key_of(request) == "sk-doomed" and answered.total() >= 40:
                lost.append(request)
            else:
                answered[prompt_of(request)] += 1
        if hangs:
            killed.wait(PATIENCE)
        return play(request)

    def start_worker(key):
        flags = ("--temporal", temporal, "--slots", 4)
        return command("worker", *flags, env={"OPENAI_API_KEY": key, "GRAPHCREW_MCP_URL": url})

    async def a_search_has_failed():
        sql = "SELECT 1 FROM graphcrew_journal WHERE kind = 'step' AND body LIKE ?"
        return await workflow.runs.database.read(lambda stored: stored.rows(sql, "%graphcrew mcp%"))

    model.script, port = script, free_port()
    questions = [f"Who leads Project Undertow, as of day {number}?" for number in range(50)]
    async with Workflow("sequential", temporal=temporal) as workflow:
        url = f"http://127.0.0.1:{port}/mcp"
        with start_worker("sk-doomed") as doomed, start_worker("sk-survivor") as survivor:
            with mcp_in_thread(example_index, port):
                await doomed.says("Taking steps"), await survivor.says("Taking steps")
                running = asyncio.gather(*(workflow.run(question) for question in questions))
                await until(lambda: len(lost) == 4)  # All its slots are waiting for the model.
                doomed.kill()
                killed.set()
            await until(a_search_has_failed)
            with mcp_in_thread(example_index, port):
                results = await asyncio.wait_for(running, 2 * PATIENCE)
        listed = await workflow.runs.list(None)

    assert [(result.query, result.status) for result in results] == [(q, "completed") for q in questions]
    assert len(listed) == 50 and all(FACT in result.answer for result in results)
    assert {tuple(result.path) for result in results} == {
        ("QueryAnalyzer", "KnowledgeSearcher", "ReportWriter")
    }
    assert answered.total() == sum(result.usage.model_calls for result in results)
    assert len(model.requests) == answered.total() + 4
    assert all(prompt_of(request) in answered for request in lost)


async def test_a_caller_leaves_and_comes_back(worker, script, model):
    script.held = {"second"}
    async with Workflow(CREWS["row"], temporal=worker.address) as workflow:
        events = workflow.stream("Go", run_id="away")
        assert await anext(e.agent_name async for e in events if e.type == "agent_completed") == "first"
        await events.aclose()

    await script.reached("second")
    async with Runs() as runs:
        assert await status_of(runs, "away") == "running"
        script.release()
        events = [event async for event in runs.follow("away")]

    assert [e.agent_name for e in events if e.type == "agent_completed"] == ["first", "second", "third"]
    assert events[-1].result.status == "completed"
    assert calls(model) == {"first": 1, "second": 1, "third": 1}


@pytest.mark.parametrize("by", ["graphcrew", "temporal"])
async def test_a_cancelled_run_stops_and_can_be_resumed(by, worker, script, model):
    script.held = {"second"}
    async with Workflow(CREWS["row"], temporal=worker.address) as workflow:
        running = asyncio.create_task(workflow.run("Go", run_id=by))
        await script.reached("second")
        await (
            workflow.runs.cancel(by) if by == "graphcrew" else (await handle_of(worker.address, by)).cancel()
        )
        assert (await running).status == "cancelled"
        await history_of(worker.address, by)
        assert calls(model) == {"first": 1, "second": 1}

        resuming = asyncio.create_task(workflow.resume(by))
        await script.reached("second", 2)
        script.release()
        assert (await resuming).status == "completed"
    assert calls(model) == {"first": 1, "second": 2, "third": 1}


async def test_temporal_retries_a_transient_error_without_repeating_the_branch_beside_it(
    worker, script, model
):
    script.failing = {"right": 503}
    async with Workflow(CREWS["fan"], temporal=worker.address) as workflow:
        running = asyncio.create_task(workflow.run("Go"))
        await until(lambda: calls(model)["right"] > 2)  # More than the step's own retry.
        script.failing = {}
        result = await running
    assert (result.status, result.usage.model_calls) == ("completed", 3)
    assert (calls(model)["left"], calls(model)["merger"]) == (1, 1)


async def test_a_nested_crews_step_does_not_cut_off_a_slower_branch(worker, script, model):
    script.held = {"beside"}
    async with Workflow(CREWS["nested_fan"], temporal=worker.address) as workflow:
        async for event in workflow.stream("Go"):
            if event.type == "agent_completed":
                script.release()
    assert event.result.status == "completed"
    assert calls(model) == {"deep1": 1, "deep2": 1, "beside": 1}


async def test_a_permanent_fault_fails_at_once_and_leaves_no_key_in_temporal(worker, script, model):
    script.failing = {"inner2": 400}
    async with Workflow(CREWS["nested"], temporal=worker.address) as workflow:
        failed = await workflow.run("Go")
        script.failing = {}
        result = await workflow.resume(failed.run_id)

    assert (failed.status, result.status) == ("failed", "completed")
    assert "No service for ***" in failed.error
    assert calls(model) == {"head": 1, "inner1": 1, "inner2": 2, "tail": 1}
    history = b"".join(event.SerializeToString() for event in await history_of(worker.address, failed.run_id))
    assert b"No service" in history and b"-secret" not in history


async def test_pauses_plans_and_budgets_hold_across_activities(knowledge, worker, model):
    async with Workflow(CREWS["nested_fan"], temporal=worker.address) as workflow:
        result = await workflow.run("Go", pause_before=["deep2", "beside"])
        held = []
        while result.status == "paused":
            assert not calls(model).keys() & set(result.paused_before)
            held += result.paused_before
            result = await workflow.resume(result.run_id)
        assert (result.status, sorted(held)) == ("completed", ["beside", "deep2"])
        assert calls(model) == {"deep1": 1, "deep2": 1, "beside": 1}

        result = await (await workflow.with_graph(CREWS["nested"])).run("Go", max_model_calls=2)
        assert (result.status, result.usage.model_calls) == ("limit_reached", 2)

        research = await workflow.with_graph("sequential")
        paused = await research.run(QUESTION, pause_before="KnowledgeSearcher")
        result = await research.resume(paused.run_id, {"sub_questions": ["Who funds Project Undertow?"]})
        assert (result.status, result.plan["sub_questions"]) == ("completed", ["Who funds Project Undertow?"])


async def test_a_worker_keeps_to_a_runs_scope_and_verifies(knowledge, worker, model):
    async with Workflow("single", temporal=worker.address) as workflow:
        result = await workflow.run(QUESTION, documents="projects/tidal-power.md", verify=True)
    passages = result.steps[0].metadata["searches"][0]["passages"]
    assert {passage["document"] for passage in passages} == {"projects/tidal-power.md"}
    assert (result.status, result.steps[0].metadata["failed_verification"]) == ("completed", [])


async def test_a_graph_wired_by_hand_takes_an_activity_for_each_node(temporal):
    class Own(TypedDict):
        query: str
        answer: str

    def shout(state):
        return {"answer": state["query"].upper()}

    def sign(state):
        interrupt("May I sign it?")
        return {"answer": f"{state['answer']}, signed"}

    def send(state):
        return {"answer": f"{state['answer']} and sent"}

    graph = StateGraph(Own).add_sequence([shout, sign, send]).add_edge(START, "shout").compile(name="own")
    async with Worker([graph], temporal=temporal), Workflow(graph, temporal=temporal) as workflow:
        paused = await workflow.run("Go")
        result = await workflow.resume(paused.run_id)
        assert activities_in(await history_of(temporal, paused.run_id)) == 2
    assert (paused.status, result.answer) == ("paused", "GO, signed and sent")


async def test_a_step_whose_lease_is_taken_is_taken_again(worker, script, model):
    """A try that Temporal gave up for dead may wake late, and take the lease from its successor."""
    script.held = {"second"}
    async with Workflow(CREWS["row"], temporal=worker.address) as workflow:
        running = asyncio.create_task(workflow.run("Go"))
        await script.reached("second")
        await workflow.runs.database.write(
            lambda stored: stored.rows("UPDATE graphcrew_runs SET lease = 'late'")
        )
        await script.reached("second", 2)
        script.release()
        assert (await running).status == "completed"


async def test_a_run_that_temporal_lost_is_started_again_by_resume(temporal, model):
    async with Workflow(CREWS["row"], temporal=temporal) as workflow:
        assert "graphcrew worker" in (await workflow.notices())[0]
        events = workflow.stream("Go", run_id="lost")
        await anext(events)
        await events.aclose()
        await (await handle_of(temporal, "lost")).terminate()
        async with Worker([CREWS["row"]], temporal=temporal):
            assert (await workflow.resume("lost")).status == "completed"


async def test_mistakes_in_the_set_up_are_named(worker, monkeypatch):
    async with Workflow(durable.named("stranger"), temporal=worker.address) as workflow:
        assert "no crew 'stranger'" in (await workflow.run("Go")).error
    async with Workflow("single", temporal=worker.address, model=agent("a").model) as workflow:
        with pytest.raises(InputError, match="Give its name"):
            await workflow.run("Go")

    code, _, said = await finished("ask", QUESTION, "--temporal", f"127.0.0.1:{free_port()}")
    assert (code, said.count("\n")) == (1, 1) and "temporal server start-dev" in said
    monkeypatch.delenv("GRAPHCREW_DATABASE_URL")
    code, _, said = await finished("worker", "--temporal", worker.address)
    assert (code, said.count("\n")) == (2, 1) and "GRAPHCREW_DATABASE_URL" in said


async def test_ask_run_and_serve_hand_their_runs_to_a_worker(temporal, knowledge, script, model):
    Path("crew.yaml").write_text(CREW_FILE)
    keyless = {name: "" for name in os.environ if name.startswith(("OPENAI", "GRAPHCREW_MCP"))}

    async def result_of(*arguments):
        code, printed, said = await finished(*arguments, "--json", env=keyless)
        assert code == 0, said
        return json.loads(printed)

    with command("worker", "--temporal", temporal) as worker:
        assert FACT in (await result_of("ask", QUESTION, "--temporal", temporal))["answer"]

        script.held = {"second"}
        with command("run", "crew.yaml", "Go", "--temporal", temporal, "--json", env=keyless) as caller:
            await script.reached("second")
            await caller.says("is on Temporal")
            caller.send(signal.SIGINT)
            await caller.ended()
            left = json.loads(caller.stdout)
        script.release()
        assert left["status"] == "running"
        assert (await result_of("runs", "show", "--follow", left["run_id"]))["path"] == ["first", "second"]

        Path("crew.yaml").write_text(CREW_FILE.replace("<second>", "<edited>"))
        assert "edited wrote" in (await result_of("run", "crew.yaml", "Go", "--temporal", temporal))["answer"]

        with command("serve", "--port", 0, "--temporal", temporal, env=keyless) as server:
            async with httpx.AsyncClient(
                base_url=await durable.address_of(server), timeout=PATIENCE
            ) as client:
                body = {"query": QUESTION, "workflow": WORKFLOWS[0]}
                async with client.stream("POST", "/api/runs", json=body, headers=STREAM) as response:
                    events = [event async for event in frames(response)]
        assert "agent_completed" in [event["type"] for event in events]
        assert FACT in events[-1]["result"]["answer"]

        worker.send(signal.SIGTERM)
        assert await worker.ended() == 0
