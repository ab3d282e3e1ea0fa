"""A run's budgets, shared by all of its agents."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew import Agent, Workflow, parallel, pipeline
from support.models import PlainModel, after, agent, result_of, use
from support.scripted import Reply, ScriptedServer


async def test_a_budget_of_calls_ends_the_run_with_the_work_so_far():
    result = await result_of(pipeline([agent(name) for name in "abc"]), max_model_calls=2)
    assert (result.status, result.stop_reason) == ("limit_reached", "max_model_calls")
    assert (result.answer, result.usage.model_calls) == ("b's work", 2)


async def test_each_run_has_the_whole_budget_and_may_set_its_own():
    async with Workflow(pipeline([agent("a"), agent("b")]), max_model_calls=2) as workflow:
        results = [
            await workflow.run("x"),
            await workflow.run("x"),
            await workflow.run("x", max_model_calls=1),
        ]
    assert [result.status for result in results] == ["completed", "completed", "limit_reached"]


async def test_an_agent_used_as_a_tool_draws_on_the_same_budget():
    helper = agent("helper")
    boss = agent("boss", lambda call: use("helper", task="More."), tools=[helper])
    result = await result_of(boss, max_model_calls=3)
    assert (result.status, len(boss.model.calls), len(helper.model.calls)) == ("limit_reached", 2, 1)


def test_a_bare_graph_takes_its_budget_from_the_context():
    crew = parallel([agent(name, after(0.01, "work")) for name in "abcde"])
    state = crew.invoke({"query": "x"}, context={"max_model_calls": 2})
    assert (state["status"], state["usage"]["model_calls"]) == ("limit_reached", 2)


async def test_parallel_replies_are_cut_to_fit_a_budget_of_tokens():
    def wordy(request):
        allowed = min(request.body["max_tokens"], 100)
        return Reply("abc " * (allowed - 1), finish_reason="length" if allowed < 100 else None)

    with ScriptedServer(wordy) as server:
        crew = parallel([Agent(name) for name in "abcde"])
        result = await result_of(
            crew, max_tokens=250, model="m", openai_base_url=server.env["OPENAI_BASE_URL"]
        )
    assert (result.status, result.stop_reason, len(server.requests)) == ("limit_reached", "max_tokens", 3)
    assert 200 < result.usage.total_tokens <= 250


SHAPES = st.recursive(
    st.sampled_from(["works", "works", "works", "fails"]),
    lambda inner: st.tuples(st.sampled_from([pipeline, parallel]), st.lists(inner, min_size=1, max_size=3)),
    max_leaves=7,
)


@settings(max_examples=25)
@given(shape=SHAPES, budget=st.integers(0, 5))
def test_no_nesting_or_failure_spends_more_calls_than_the_budget(shape, budget):
    async def script(call):
        await asyncio.sleep(0.001)
        if call.system.startswith("fails"):
            raise ValueError("planted")
        return "work"

    model, names = PlainModel(script=script), map(str, range(1_000))

    def made(shape):
        if isinstance(shape, str):
            return Agent(next(names), shape)
        return shape[0]([made(inner) for inner in shape[1]])

    result = asyncio.run(result_of(made(shape), model=model, max_model_calls=budget))
    assert len(model.calls) <= budget
    assert result.stop_reason != "max_model_calls" or len(model.calls) == budget


async def test_an_agent_that_is_cut_off_leaves_its_tools_work_as_the_answer():
    writer = agent("writer", use("researcher", task="Look."), tools=[agent("researcher")])
    result = await result_of(writer, max_model_calls=2)
    assert (result.status, result.answer) == ("limit_reached", "researcher's work")
