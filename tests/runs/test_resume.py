"""Outages, Ctrl-C, pauses and budgets, in one process."""

import asyncio
import gc
import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph

from graphcrew import InputError, ThreadBusy, Workflow, parallel, pipeline, swarm
from support.durable import CREWS, calls, essence, named, status_of
from support.forked import until
from support.models import after, agent, routing, use
from support.research import PLAN, QUESTION


async def test_after_an_outage_a_run_goes_on_with_its_trace_and_usage(store, script, model):
    async with Workflow(CREWS["nested"]) as workflow:
        undisturbed = await workflow.run("Go")
        model.requests.clear()
        script.failing = {"inner2": 503}
        failed = await workflow.run("Go")
        assert (failed.status, failed.answer) == ("failed", "")
        assert [step.status for step in failed.steps] == ["completed", "completed", "failed"]
        assert failed.usage.model_calls == 2

    script.failing = {}
    async with Workflow(CREWS["nested"]) as workflow:
        assert await workflow.runs.get(failed.run_id) == failed
        result = await workflow.resume(failed.run_id)
        assert await workflow.resume(failed.run_id) == result

    assert essence(result) == essence(undisturbed)
    assert result.steps[:2] == failed.steps[:2]
    assert result.total_elapsed_seconds > failed.total_elapsed_seconds > 0
    assert calls(model) == {"head": 1, "inner1": 1, "inner2": 3, "tail": 1}


@pytest.mark.parametrize(("status", "tries"), [(429, 2), (500, 2), (400, 1), (401, 1), (404, 1)])
async def test_only_a_transient_error_is_retried(status, tries, script, model):
    script.failing = {"solo": status}
    async with Workflow(named("solo")) as workflow:
        assert (await workflow.run("Go")).status == "failed"
    assert calls(model) == {"solo": tries}


async def test_when_all_branches_fail_the_run_can_be_resumed(script, model):
    script.failing = {"left": 401, "right": 401}
    async with Workflow(CREWS["fan"]) as workflow:
        failed = await workflow.run("Go")
        script.failing = {}
        result = await workflow.resume(failed.run_id)
    assert (failed.status, result.status, result.path) == ("failed", "completed", ["left", "right", "merger"])


async def test_ctrl_c_keeps_a_finished_branch(store, script, model):
    async def left_has_finished():
        return (await workflow.runs.get("r")).path == ["left"]

    script.held = {"right"}
    async with Workflow(CREWS["fan"]) as workflow:
        running = asyncio.create_task(workflow.run("Go", run_id="r"))
        await script.reached("right")
        await until(left_has_finished)
        running.cancel()
        await asyncio.wait([running])
        stopped = await workflow.runs.get("r")

        script.release()
        result = await workflow.resume("r")

    assert (stopped.status, result.status) == ("interrupted", "completed")
    assert result.steps[0] == stopped.steps[0]
    assert calls(model) == {"left": 1, "right": 2, "merger": 1}


async def test_leaving_the_stream_cancels_and_closing_the_workflow_interrupts(script, model):
    script.held = {"first"}
    async with Workflow(CREWS["row"]) as workflow:
        left, kept = workflow.stream("Go", run_id="left"), workflow.stream("Go", run_id="kept")
        await anext(left), await anext(kept)
        await left.aclose()
    assert [event async for event in kept][-1].result.status == "interrupted"

    script.release()
    async with Workflow(CREWS["row"]) as workflow:
        assert await status_of(workflow.runs, "left") == "cancelled"
        assert [(await workflow.resume(run)).status for run in ("left", "kept")] == ["completed"] * 2


async def test_a_run_can_be_resumed_straight_after_a_break(store, script, model):
    script.held = {"second"}
    async with Workflow(CREWS["row"]) as workflow:
        async for event in workflow.stream("Go", run_id="r", thread_id="t"):
            if event.type == "agent_completed":
                break
        async for _ in workflow.stream("Never mind", thread_id="t"):
            break
        script.release()
        assert (await workflow.resume("r")).status == "completed"


async def test_a_step_that_failed_halfway_does_not_use_its_tool_again():
    sent = []

    def send(text: str) -> str:
        sent.append(text)
        return "Sent."

    clerk = agent("clerk", use("send", text="Hello"), ValueError("down"), "All done.", tools=[send])
    async with Workflow(clerk, max_model_calls=2) as workflow:
        failed = await workflow.run("Go")
        result = await workflow.resume(failed.run_id)

    assert (failed.status, result.answer, sent) == ("failed", "All done.", ["Hello"])
    assert (result.usage.model_calls, len(clerk.model.calls)) == (2, 3)


@pytest.mark.parametrize(
    ("budget", "raised", "status"),
    [
        ({"max_model_calls": 2}, {}, "limit_reached"),
        ({"max_model_calls": 2}, {"max_model_calls": 3}, "completed"),
        ({"max_tokens": 1000}, {"max_tokens": 30}, "limit_reached"),
    ],
)
async def test_a_budget_carries_on_unless_another_is_given(budget, raised, status):
    crew = pipeline([agent("a"), agent("b"), agent("c")])
    async with Workflow(crew) as workflow:
        paused = await workflow.run("Go", pause_before="c", **budget)
    async with Workflow(crew) as workflow:
        assert (await workflow.resume(paused.run_id, **raised)).status == status


async def test_a_paused_run_is_resumed_with_an_edited_plan(store, model, knowledge):
    async with Workflow("sequential") as workflow:
        paused = await workflow.run(QUESTION, pause_before=["KnowledgeSearcher", "ReportWriter"])
    assert (paused.status, paused.paused_before, paused.plan) == ("paused", ["KnowledgeSearcher"], PLAN)

    edit = {"sub_questions": ["Who funds Project Undertow?"]}
    async with Workflow("sequential") as workflow:
        for wrong, fix in [({"questions": []}, "sub_questions"), ({"search_type": 3}, "search_type")]:
            with pytest.raises(InputError, match=fix):
                await workflow.resume(paused.run_id, wrong)
        again = await workflow.resume(paused.run_id, edit)
        result = await workflow.resume(paused.run_id)
        with pytest.raises(InputError, match="Only a paused run"):
            await workflow.resume(paused.run_id, edit)

    assert (again.paused_before, again.plan) == (["ReportWriter"], PLAN | edit)
    assert (result.status, result.plan) == ("completed", PLAN | edit)
    searched = [search["query"] for search in result.steps[1].metadata["searches"]]
    assert edit["sub_questions"][0] in searched and PLAN["sub_questions"][1] not in searched
    assert [request.schema for request in model.requests].count("Plan") == 1


@pytest.mark.parametrize(
    ("pattern", "before", "stops"),
    [
        ("nested", ["inner2"], [["inner2"]]),
        ("fan", ["right"], [["right"]]),
        ("fan", ["left", "right"], [["left", "right"]]),
        ("nested_fan", ["deep2", "beside"], [["beside", "deep2"]]),
        ("loop", ["critic"], [["critic"], ["critic"]]),
        ("team", ["Writer"], [["Writer"]]),
    ],
)
async def test_a_pause_holds_each_turn_of_the_named_agents_and_repeats_nothing(pattern, before, stops, model):
    async with Workflow(CREWS[pattern]) as workflow:
        undisturbed = await workflow.run("Go")
        needed = calls(model)
        model.requests.clear()

        result = await workflow.run("Go", pause_before=before)
        assert not calls(model).keys() & set(before)
        for waiting in stops:
            assert (result.status, sorted(result.paused_before)) == ("paused", waiting)
            result = await workflow.resume(result.run_id)

    assert essence(result) == essence(undisturbed)
    assert calls(model) == needed


async def test_a_nested_crew_that_fails_after_a_resume_keeps_its_earlier_steps():
    inner = pipeline([agent("a"), pipeline([agent("b"), agent("c", ValueError("down"))])])
    async with Workflow(parallel([inner, agent("beside")])) as workflow:
        result = await workflow.resume((await workflow.run("Go", pause_before="c")).run_id)
    assert (result.status, result.path) == ("partial", ["a", "b", "c", "beside"])
    assert result.usage.model_calls == 3


async def test_a_nested_crews_clock_goes_on_after_a_stop_between_its_steps():
    """Each of its steps alone is within the bound."""
    inner = pipeline([agent(f"a{number}", after(0.2, "Work.")) for number in range(4)])
    team = swarm([inner], routing_model=routing("finish"), node_timeout=0.5)
    async with Workflow(team, pause_before=[f"a{number}" for number in range(4)]) as workflow:
        result = await workflow.run("Go")
        while result.status == "paused":
            result = await workflow.resume(result.run_id)
    assert (result.status, result.stop_reason) == ("timed_out", "node_timeout")


async def test_an_approval_outlasts_a_failure_of_its_step():
    async with Workflow(agent("a", ValueError("down"), "Done.")) as workflow:
        run_id = (await workflow.run("Go", pause_before="a")).run_id
        assert [(await workflow.resume(run_id)).status for _ in range(2)] == ["failed", "completed"]


async def test_a_run_that_was_cancelled_at_its_pause_asks_again():
    async with Workflow(agent("a", "Done.")) as workflow:
        run_id = (await workflow.run("Go", pause_before="a")).run_id
        await workflow.runs.cancel(run_id)
        assert [(await workflow.resume(run_id)).status for _ in range(2)] == ["paused", "completed"]


async def test_a_later_turn_leaves_an_unfinished_one_alone(store):
    talker = agent("talker", "First.", ValueError("down"), "Third.", "Second.")
    async with Workflow(talker) as workflow:
        results = [await workflow.run(question, thread_id="t") for question in ("One", "Two", "Three")]
        assert [message.text for message in talker.model.calls[-1].messages] == ["One", "First.", "Three"]
        assert (await workflow.resume(results[1].run_id)).answer == "Second."


async def test_a_turn_on_the_thread_does_not_change_what_a_resumed_step_is_asked():
    second = agent("b", ValueError("down"), "Done.")
    async with Workflow(pipeline([agent("a"), second])) as workflow:
        failed = await workflow.run("One", thread_id="t")
        await workflow.run("Two", thread_id="t")
        await workflow.resume(failed.run_id)
    assert second.model.calls[2].messages == second.model.calls[0].messages


async def test_of_two_resumes_at_once_one_runs_it(store, script, model):
    async with Workflow(CREWS["row"]) as one, Workflow(CREWS["row"]) as other:
        run_id = (await one.run("Go", pause_before="second")).run_id
        script.held = {"second"}
        resumes = [asyncio.create_task(workflow.resume(run_id)) for workflow in (one, other)]
        (refused,), (going,) = await asyncio.wait(resumes, return_when=asyncio.FIRST_COMPLETED)
        script.release()
        assert isinstance(refused.exception(), ThreadBusy)
        assert (await going).status == "completed"
    assert calls(model) == {"first": 1, "second": 1, "third": 1}


async def test_mistakes_are_refused_before_anything_runs():
    async with Workflow(pipeline([agent("a"), agent("b")]), pause_before="b") as workflow:
        await workflow.run("Go", run_id="r")
        for mistake, fix in [
            (workflow.run("Go", pause_before="z"), "a, b"),
            (workflow.run("Go", run_id="r"), "already a run"),
            (workflow.run("Go", thread_id="a\nb"), "printable"),
            (workflow.run("Go", thread="t"), "thread_id"),
            (workflow.run("Go", max_tokens=-1), "max_tokens"),
            (workflow.run("Go", max_model_calls="many"), "max_model_calls"),
            (workflow.resume("r", max_tokens=0), "max_tokens"),
            (workflow.resume("nope"), "runs list"),
            (workflow.resume("r", {"sub_questions": []}), "no plan"),
            ((await workflow.with_graph(parallel([agent("a"), agent("b")]))).resume("r"), "crew as it was"),
            ((await workflow.with_graph(pipeline([agent("a"), agent("c")]))).resume("r"), "crew as it was"),
        ]:
            with pytest.raises(InputError, match=fix):
                await mistake
        assert [(run.run_id, run.status) for run in await workflow.runs.list()] == [("r", "paused")]


async def test_a_graph_wired_by_hand_is_durable_whatever_its_own_fields_hold():
    class Own(TypedDict):
        query: str
        plan: list[str]
        steps: Annotated[list[str], operator.add]
        status: str
        answer: str

    done = []

    def plan(state):
        done.append("plan")
        return {"plan": ["look"], "steps": ["planned"], "status": "busy"}

    def act(state):
        done.append("act")
        if len(done) == 2:
            raise OSError("down")
        return {"answer": f"{state['query']}: {state['plan']}"}

    graph = StateGraph(Own).add_sequence([plan, act]).add_edge(START, "plan").compile()
    async with Workflow(graph) as workflow:
        failed = await workflow.run("Go")
        result = await workflow.resume(failed.run_id)

    assert (failed.error, result.status, result.answer) == ("OSError: down", "completed", "Go: ['look']")
    assert done == ["plan", "act", "act"]


def test_a_closed_workflow_leaves_no_connection_for_a_later_loop_to_trip_on(model, caplog):
    async def once():
        async with Workflow(CREWS["team"]) as workflow:
            assert (await workflow.run("Go")).status == "completed"

    async def later():
        for _ in range(3):
            gc.collect()
            await asyncio.sleep(0)

    gc.disable()
    try:
        asyncio.run(once())
        asyncio.run(later())
    finally:
        gc.enable()
    assert "Event loop is closed" not in caplog.text
