"""The stream of events, which is the same for every pattern."""

import asyncio
from contextlib import aclosing

import pytest

from graphcrew import Agent, GraphBuilder, Workflow, parallel, pipeline, swarm
from support.models import after, agent, events_of, routing, running_tasks, use
from support.scripted import Reply, ScriptedServer

PATTERNS = {
    "pipeline": lambda first, second: pipeline([first, second]),
    "parallel": lambda first, second: parallel([first, second]),
    "graph": lambda first, second: (
        GraphBuilder().add_node(first).add_node(second).add_edge(first, second).build()
    ),
    "swarm": lambda first, second: swarm([first, second], routing_model=routing(second.name, "finish")),
    "tool": lambda first, second: agent("boss", use(second.name, task="x"), "done", tools=[second]),
    "nested": lambda first, second: pipeline([parallel([first, pipeline([second])])]),
}


async def test_an_agents_events_come_in_order():
    def add(a: int, b: int) -> int:
        return a + b

    events = await events_of(agent("clerk", use("add", a=2, b=3), "Five.", tools=[add]), "Add them.")
    started, _, call, result, delta, completed, _ = events
    assert [event.type for event in events] == [
        *("run_started", "agent_started", "tool_call", "tool_result"),
        *("text_delta", "agent_completed", "run_completed"),
    ]
    assert (started.task, started.entry_agent) == ("Add them.", "clerk")
    assert (call.arguments, result.call_id, result.summary) == ({"a": 2, "b": 3}, call.call_id, "5")
    assert (delta.text, completed.output, completed.usage.model_calls) == ("Five.", "Five.", 2)


async def test_parallel_agents_deltas_say_whose_they_are():
    with ScriptedServer(lambda request: Reply(request.system * 8, delay=0.1, chunks=8)) as server:
        crew = parallel([Agent("a", "A"), Agent("b", "B")])
        events = await events_of(crew, model="scripted", openai_base_url=server.env["OPENAI_BASE_URL"])
    for name in "ab":
        assert [e.text for e in events if e.type == "text_delta" and e.agent_name == name] == [
            name.upper()
        ] * 8


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_run_completed_is_last_after_a_failure(pattern):
    events = await events_of(PATTERNS[pattern](agent("first"), agent("second", ValueError("no ink"))))
    assert events[-1].result.status in ("failed", "partial")
    assert "no ink" in events[-1].result.error
    started, completed = (
        {e.step_id for e in events if e.type == t} for t in ("agent_started", "agent_completed")
    )
    assert started == completed


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_events_arrive_as_they_happen_and_a_consumer_that_leaves_stops_the_work(pattern):
    crew = PATTERNS[pattern](agent("first"), agent("second", after(600, "")))
    async with Workflow(crew) as workflow:
        before = running_tasks()
        async with aclosing(workflow.stream("the task")) as events:
            async for event in events:
                if event.type == "agent_started" and event.agent_name == "second":
                    await asyncio.sleep(0.02)
                    break
        assert running_tasks() <= before


def test_a_bare_graph_streams_the_same_events():
    events = PATTERNS["swarm"](agent("a"), agent("b")).stream({"query": "x"}, stream_mode="custom")
    turn = ["agent_started", "text_delta", "agent_completed"]
    assert [event["type"] for event in events] == [*turn, "handoff", *turn]
