"""An agent and its tools: functions, LangChain tools, knowledge tools and other agents."""

import asyncio
import threading
from contextlib import aclosing

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from graphcrew import Agent, InputError, Workflow, parallel, pipeline
from support.models import PlainModel, after, agent, events_of, result_of, use
from support.research import FACT, QUESTION, cite
from support.scripted import ScriptedServer


def repeating_results(call):
    return " | ".join(call.results)


def double(number: int) -> int:
    """Twice the number."""
    return 2 * number


async def greet(name: str) -> str:
    return f"Hello, {name}."


@tool
def shout(text: str) -> str:
    """The text in capitals."""
    return text.upper()


async def test_functions_and_langchain_tools_are_tools_and_need_no_index():
    calls = use("double", number=21), use("greet", name="Ada"), use("shout", text="hi")
    clerk = agent("clerk", *calls, repeating_results, tools=[double, greet, shout])
    assert (await result_of(clerk)).answer == "42 | Hello, Ada. | HI"
    assert clerk.model.calls[0].tools[0]["description"] == "Twice the number."


async def test_a_bad_call_goes_back_to_the_model_and_shows_in_the_events():
    calls = use("double", number="many"), use("dubble", number=1)
    events = await events_of(agent("clerk", *calls, repeating_results, tools=[double]))
    result = events[-1].result
    assert "valid integer" in result.answer and "Did you mean double?" in result.answer
    assert [event.failed for event in events if event.type == "tool_result"] == [True, True]
    assert len(result.steps[0].metadata["tool_errors"]) == 2


async def test_a_model_that_keeps_calling_tools_must_answer_on_its_last_turn():
    clerk = agent(
        "clerk", lambda c: use("double", number=2) if c.tools else c.last, tools=[double], max_turns=3
    )
    result = await result_of(clerk)
    assert result.usage.model_calls == 3
    assert result.answer.count("Result of double:\n4") == 2


async def test_any_langchain_chat_model_will_do():
    broken = PlainModel(script=lambda call: 1 / 0)
    crew = parallel(
        [
            Agent("a", model=FakeListChatModel(responses=["One."])),
            Agent("b", model=broken.with_fallbacks([PlainModel(script=lambda call: "Two.")])),
        ]
    )
    assert (await result_of(crew)).outputs == {"a": "One.", "b": "Two."}


async def test_a_model_that_cannot_call_tools_is_named():
    result = await result_of(Agent("clerk", model=PlainModel(script=str), tools=[double]))
    assert result.error == "The model of clerk cannot call tools. Give it one that can."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": ["local_serch"]}, "Did you mean local_search\\? Use one of: local_search, global_search"),
        ({"tools": "local_search"}, "must be a list"),
        ({"tools": [lambda text: text]}, "has no name"),
        ({"tools": [double, Agent("double")]}, "two tools named 'double'"),
        ({"tools": ["http://127.0.0.1:8011/mcp"]}, "give ToolServer"),
        ({"instructions": ["Be brief."]}, "must each be one string"),
        ({"max_turns": 0}, "max_turns is 0"),
    ],
)
def test_a_wrong_agent_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Agent("clerk", **options)


async def test_an_agent_as_a_tool_shows_in_the_outer_run():
    researcher = agent("researcher", lambda call: f"Facts on {call.last}")
    ask = researcher.as_tool("ask", "Finds facts.")
    writer = agent(
        "writer", use("ask", task="tides"), use("ask", query="waves"), repeating_results, tools=[ask]
    )
    result = await result_of(writer)
    assert result.answer == "Facts on tides | Facts on waves"
    outer, *inner = result.steps
    assert [(s.agent_name, s.kind, s.parent_id) for s in inner] == [("researcher", "tool", outer.step_id)] * 2
    assert (result.path, result.usage.model_calls, outer.usage.model_calls) == (["writer"], 5, 3)
    assert writer.model.calls[0].tools[0]["description"] == "Finds facts."


def researcher_of(name, words):
    def reply(call):
        call.text = "\n".join(call.results)
        return f"{words} {cite(call, words)}."

    return agent(name, lambda call: use("local_search", query=call.last), reply, tools=["local_search"])


async def test_citations_of_two_inner_agents_join_in_one_numbering(example_index):
    founding = "The islanders founded the cooperative in 2009"
    writer = agent(
        "writer",
        use("one", task=QUESTION),
        use("two", task="When was the cooperative founded?"),
        lambda call: "\n\n".join(reversed(call.results)),
        tools=[researcher_of("one", FACT), researcher_of("two", founding)],
    )
    result = await result_of(writer, index=example_index)
    one, two = (
        f"{words} [{c.number}]." for words in (FACT, founding) for c in result.citations if words in c.quote
    )
    assert [citation.number for citation in result.citations] == [1, 2]
    assert [step.output for step in result.steps] == [f"{two}\n\n{one}", one, two]


async def test_passages_follow_a_draft_down_a_pipeline_and_to_a_checker(example_index):
    checker = agent("checker", "Fine.")
    writer = agent("writer", use("checker", task=f"Check: {FACT} [1]."), f"{FACT} [1][7].", tools=[checker])
    result = await result_of(pipeline([researcher_of("one", FACT), writer]), QUESTION, index=example_index)
    assert result.answer == f"{FACT} [1]."
    assert result.citations[0].text in checker.model.calls[0].last


async def test_a_crew_can_be_a_tool():
    crew = pipeline(
        [agent("a", lambda call: call.last), agent("b", lambda call: call.last * 2)], name="twice"
    )
    boss = agent("boss", use("twice", task="x"), use("twice", task="y"), repeating_results, tools=[crew])
    result = await result_of(boss)
    assert (result.answer, result.usage.model_calls) == ("xx | yy", 7)


async def test_a_failed_inner_agent_makes_the_answer_partial():
    helper = agent("helper", ValueError("no ink"))
    result = await result_of(agent("boss", use("helper", task="x"), "I did without.", tools=[helper]))
    assert result.status == "partial"
    assert result.answer.endswith("boss: helper failed: ValueError: no ink")


async def test_an_agent_that_calls_itself_stops_at_the_depth_bound():
    looper = agent("looper", lambda call: use("looper", task="Again."), tools=[double])
    looper.tools.append(looper.as_tool())
    result = await result_of(looper)
    assert (result.status, result.stop_reason, result.usage.model_calls) == ("limit_reached", "max_depth", 9)


async def test_outside_a_run_it_is_a_plain_langchain_tool():
    echo = agent("Echo Chamber", lambda call: call.last).as_tool()
    assert echo.name == "Echo_Chamber"
    assert echo.invoke("one") == "one"
    assert await echo.ainvoke({"task": "two"}) == "two"
    with pytest.raises(InputError, match="letters, digits"):
        agent("a").as_tool("two words")


async def test_an_agent_called_from_a_blocking_function_is_part_of_the_run_and_stops_with_it():
    helper, returned = agent("helper", "Once.", after(600, "")).as_tool(), threading.Event()

    def consult() -> str:
        try:
            return helper.invoke("first") + helper.invoke("second")
        finally:
            returned.set()

    boss = agent("boss", use("consult"), tools=[consult])
    async with Workflow(boss) as workflow, aclosing(workflow.stream("x")) as events:
        started = (event.agent_name async for event in events if event.type == "agent_started")
        assert [await anext(started) for _ in range(3)] == ["boss", "helper", "helper"]
    assert await asyncio.to_thread(returned.wait, 20)


async def test_a_crew_as_a_tool_shows_in_the_outer_run():
    desk = pipeline([agent("aide"), agent("clerk")]).as_tool("desk", "Looks things up.")
    boss = agent("boss", use("desk", task="Look."), repeating_results, tools=[desk])
    result = await result_of(boss)
    assert (result.answer, result.usage.model_calls) == ("clerk's work", 4)
    assert {"aide", "clerk"} < {step.agent_name for step in result.steps}
    assert boss.model.calls[0].tools[0]["description"] == "Looks things up."


async def test_langchains_stock_test_model_can_call_a_tool():
    class Fake(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    clerk = Agent("clerk", model=Fake(messages=iter([use("double", number=21), "Done."])), tools=[double])
    assert [event.summary for event in await events_of(clerk) if event.type == "tool_result"] == ["42"]


async def test_a_model_object_at_another_address_reports_its_true_usage():
    with ScriptedServer(lambda request: "Done.") as server:
        model = ChatOpenAI(model="m", base_url=f"{server.address}/v1", api_key="a-key")
        result = await result_of(Agent("clerk", model=model), "word " * 100)
        await model.root_async_client.close()
    assert result.usage.input_tokens == server.requests[0].prompt_tokens
