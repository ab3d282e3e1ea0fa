"""Swarms: routing, what each agent is told, the bounds, and the built-in one."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from graphcrew import Agent, InputError, Workflow, swarm
from support.models import (
    PlainModel,
    ToolModel,
    after,
    agent,
    events_of,
    replying,
    result_of,
    routing,
    running_tasks,
    use,
)
from support.research import FACT, QUESTION, cite
from support.scripted import ScriptedServer


async def hang(call):
    """Never replies. The loop's clock leaps ten minutes, so no test races against a short timeout."""
    loop = asyncio.get_running_loop()
    now = loop.time
    loop.time = lambda: now() + 600
    await asyncio.Event().wait()


def team():
    return [agent(name, description=f"Good at {name}.") for name in "abc"]


async def test_the_routing_model_passes_the_work_along():
    a, b, c = team()
    events = await events_of(swarm([a, b, c], entry="b", routing_model=routing("a", "c", "finish")))
    result = events[-1].result
    assert (result.status, result.path, result.answer) == ("completed", ["b", "a", "c"], "c's work")
    assert result.usage.model_dump() == {"model_calls": 6, "input_tokens": 60, "output_tokens": 30}
    assert events[0].entry_agent == "b"
    handoffs = [(e.from_agent, e.to_agent, e.message) for e in events if e.type == "handoff"]
    assert handoffs == [("b", "a", "Over to a."), ("a", "c", "Over to c.")]
    starts = [(e.description, e.handoff_message, e.iteration) for e in events if e.type == "agent_started"]
    assert starts == [
        ("Good at b.", None, 1),
        ("Good at a.", "Over to a.", 2),
        ("Good at c.", "Over to c.", 3),
    ]

    told = c.model.calls[0]
    assert told.system.endswith("- b: Good at b.\n- a: Good at a.")
    assert told.last == (
        "# Request\n\nthe task\n\n# Work so far\n\n## b\n\nb's work\n\n## a\n\na's work\n\n"
        "# History\n\n1. b\n2. a (asked: Over to a.)\n\n# Handoff from a\n\nOver to c."
    )


async def test_routing_is_structured_and_leaves_the_agents_tools_alone():
    def look_up(word: str) -> str:
        return word

    worker = agent("worker", "word " * 20_000 + "Now it is done.", tools=[look_up])
    router = ToolModel(script=replying(use("SwarmHandoffDecision", next_agent=None)))
    assert (await result_of(swarm([worker, agent("b")], routing_model=router))).status == "completed"
    assert [tool["name"] for tool in worker.model.calls[0].tools] == ["look_up"]
    (asked,) = router.calls
    assert asked.tools[0]["parameters"]["properties"]["next_agent"]["enum"] == ["worker", "b", "finish"]
    assert asked.last.endswith("Now it is done.") and len(asked.last) < 20_000


@pytest.mark.parametrize(
    "wrapping", ["Sure! @ That is all.", "```json\n@\n```", '<think>{"next_agent": "c"}? No.</think>\n@']
)
async def test_a_decision_is_read_as_models_write_it(wrapping):
    reply = AIMessage(wrapping.replace("@", '{"next_agent": "b", "message": "Two\nlines."}'))
    result = await result_of(swarm(team(), routing_model=routing(reply, "finish")))
    assert (result.path, result.usage.model_calls) == (["a", "b"], 4)


async def test_the_runs_model_routes_by_default():
    assert (await result_of(swarm(team()), model=routing("B ", "END"))).path == ["a", "b"]
    with pytest.raises(InputError, match=r"router needs a model.*routing_model"):
        await result_of(swarm(team()))


@pytest.mark.parametrize(
    "invalid", ["nobody", "", {}, AIMessage("I think b."), AIMessage('{"next_agent": "b')]
)
async def test_an_invalid_decision_is_retried_once(invalid):
    router = routing(invalid, "b", invalid, invalid, "c")
    result = await result_of(swarm(team(), routing_model=router))
    assert (result.status, result.stop_reason, result.answer) == ("partial", "invalid_decision", "b's work")
    assert (result.path, result.usage.model_calls) == (["a", "b"], 6)
    assert "was not valid" in router.calls[1].last


@pytest.mark.parametrize(
    ("bounds", "reason", "turns"),
    [
        ({}, "max_iterations", 20),
        ({"max_handoffs": 0}, "max_handoffs", 1),
        ({"max_handoffs": 3}, "max_handoffs", 4),
        ({"max_iterations": 3}, "max_iterations", 3),
        (
            {"repetitive_handoff_window": 4, "repetitive_handoff_min_unique_agents": 3},
            "repetitive_handoff_window",
            4,
        ),
    ],
)
async def test_ping_pong_stops_at_a_bound_that_the_result_names(bounds, reason, turns):
    result = await result_of(swarm(team(), routing_model=routing(*"ba" * 20), **bounds))
    assert (result.status, result.stop_reason, len(result.path)) == ("limit_reached", reason, turns)
    assert result.answer == f"{result.path[-1]}'s work"


async def test_finishing_on_the_last_allowed_turn_is_complete():
    crew = swarm(team(), routing_model=routing("b", "finish"), max_handoffs=1, answer_from="a")
    result = await result_of(crew)
    assert (result.status, result.answer) == ("completed", "a's work")


@pytest.mark.parametrize("bound", ["node_timeout", "execution_timeout"])
@pytest.mark.parametrize("hung", ["agent", "router"])
async def test_a_hung_agent_or_router_times_out_and_the_answer_so_far_is_kept(bound, hung):
    router = routing("slow" if hung == "agent" else hang)
    limits = {"node_timeout": 5_000, "execution_timeout": 5_000, bound: 300}
    result = await result_of(swarm([agent("a"), agent("slow", hang)], routing_model=router, **limits))
    assert (result.status, result.stop_reason, result.answer) == ("timed_out", bound, "a's work")


async def test_a_turn_that_is_cut_short_leaves_the_agents_earlier_output():
    result = await result_of(swarm([agent("a")], routing_model=routing("a")), max_model_calls=2)
    assert (result.status, result.outputs) == ("limit_reached", {"a": "a's work"})


async def test_quick_turns_add_up_to_the_execution_timeout():
    crew = swarm([agent("a", after(0.1, "more"))], routing_model=routing("a"), execution_timeout=0.5)
    result = await result_of(crew)
    assert result.stop_reason == "execution_timeout" and len(result.path) <= 6


async def test_a_resume_after_a_routing_failure_repeats_no_agent_and_keeps_the_count():
    a, b, _ = members = team()
    router = routing("b", ValueError("down"), "a")
    crew = swarm(members, routing_model=router, max_handoffs=2, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "one"}}
    with pytest.raises(ValueError, match="down"):
        await crew.ainvoke({"query": "the task"}, config)
    assert (await crew.ainvoke(None, config))["stop_reason"] == "max_handoffs"
    assert (len(a.model.calls), len(b.model.calls)) == (2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entry": "d"}, "Unknown entry 'd'. Use one of: a, b, c"),
        ({"answer_from": "d"}, "Unknown agent 'd'"),
        ({"max_handoffs": -1}, "max_handoffs is -1"),
        ({"node_timeout": "5m"}, "Give a number of seconds"),
        ({"repetitive_handoff_window": 4}, "from 2 up to repetitive_handoff_window"),
        ({"routing_model": Agent("router")}, "Give a model's name"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        swarm(team(), **options)


TROUBLE = [ValueError("planted"), hang]
DECISIONS = st.sampled_from([*"aaabbc" * 3, *["nobody", {}, AIMessage("?")] * 2, "finish", *TROUBLE])
REPLIES = st.sampled_from([*["work"] * 20, "", *TROUBLE])


@seed(1)
@settings(max_examples=60)
@given(
    decisions=st.lists(DECISIONS, min_size=1, max_size=10),
    replies=st.lists(REPLIES, min_size=1, max_size=8),
    handoffs=st.sampled_from([20, 5, 2, 1, 0]),
    iterations=st.sampled_from([8, 5, 3, 2, 1]),
    window=st.sampled_from([0, 2, 3]),
    calls=st.sampled_from([99, 12, 5, 2, 1]),
)
def test_no_decisions_or_failures_escape_a_bound_or_lose_the_last_event(
    decisions, replies, handoffs, iterations, window, calls
):
    router, model = routing(*decisions), PlainModel(script=replying(*replies))
    crew = swarm(
        [Agent(name, model=model) for name in "abc"],
        routing_model=router,
        max_handoffs=handoffs,
        max_iterations=iterations,
        repetitive_handoff_window=window,
        repetitive_handoff_min_unique_agents=2,
    )

    async def run():
        # A hung call that no bound stopped would fail here, 30 seconds after its leap.
        async with asyncio.timeout(630):
            events = await events_of(crew, max_model_calls=calls, store=False)
        return events, running_tasks() - {asyncio.current_task()}

    events, left_running = asyncio.run(run())
    kinds, result = [event.type for event in events], events[-1].result
    assert not left_running
    assert kinds[0] == "run_started" and kinds.count("run_completed") == 1
    assert kinds.count("agent_started") == kinds.count("agent_completed") == len(result.path)
    assert [(e.from_agent, e.to_agent) for e in events if e.type == "handoff"] == list(pairwise(result.path))
    assert len(result.path) <= min(handoffs + 1, iterations)
    assert len(router.calls) + len(model.calls) <= calls
    assert all(step.usage.model_calls <= 2 for step in result.steps)
    if window:
        passed = [result.path[end - window : end] for end in range(window, len(result.path))]
        assert all(len(set(turns)) >= 2 for turns in passed)
    met = {
        "max_handoffs": len(result.path) == handoffs + 1,
        "max_iterations": len(result.path) == iterations,
        "max_model_calls": len(router.calls) + len(model.calls) == calls,
        "repetitive_handoff_window": window and len(set(result.path[-window:])) == 1,
    }
    if result.status == "limit_reached":
        assert met[result.stop_reason]
    if result.status == "timed_out":
        assert result.stop_reason == "node_timeout"
    if result.status != "failed" and any(step.output == "work" for step in result.steps):
        assert result.answer.startswith("work")


async def test_the_swarm_workflow_says_that_it_needs_a_model(example_index):
    with pytest.raises(InputError, match=r"needs a model.*--model"):
        await result_of("swarm", QUESTION, index=example_index)


async def built_in_swarm(question, reply, index):
    route = iter(["analyst", "writer", "editor", "finish"])
    with ScriptedServer(
        lambda request: {"next_agent": next(route)} if request.schema else reply(request)
    ) as s:
        async with Workflow(
            "swarm", index=index, model="m", openai_base_url=s.env["OPENAI_BASE_URL"]
        ) as crew:
            return await crew.run(question)


async def test_the_swarm_workflow_carries_citations_from_the_researcher_to_the_editor(example_index):
    result = await built_in_swarm(QUESTION, lambda request: f"{FACT} {cite(request)}.", example_index)
    assert (result.status, result.path) == ("completed", ["researcher", "analyst", "writer", "editor"])
    assert (result.answer, result.unsupported, result.usage.model_calls) == (f"{FACT} [1].", [], 8)
    assert FACT in result.citations[0].quote


async def test_the_swarm_workflow_does_not_answer_from_memory(example_index):
    result = await built_in_swarm("What is the capital of Australia?", lambda _: "Canberra.", example_index)
    assert result.status == "no_evidence" and "Canberra" not in result.answer
