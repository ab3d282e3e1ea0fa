"""Other people's graphs as our members and workflows."""

from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from graphcrew import END, GraphBuilder, InputError, KnowledgeBase, Workflow, parallel, pipeline
from graphcrew.graphs import single
from support.models import ToolModel, agent, replying, result_of, use
from support.research import FACT, QUESTION


def echo(state):
    return {"messages": [AIMessage(" / ".join(message.text for message in state["messages"]).upper())]}


def chat(*nodes, state=MessagesState, **options):
    named = [(f"node{place}", node) for place, node in enumerate(nodes or [echo])]
    return StateGraph(state).add_sequence(named).add_edge(START, "node0").compile(**options)


async def test_a_plain_graph_is_a_workflow_with_a_thread():
    async with Workflow(chat(name="echo")) as workflow:
        first = await workflow.run("one")
        second = await workflow.run("two", thread_id=first.thread_id)
    assert (first.status, first.answer, first.path) == ("completed", "ONE", ["echo"])
    assert second.answer == "ONE / ONE / TWO"


def test_it_is_a_member_and_a_tool_for_a_blocking_caller_too():
    crew = pipeline([agent("writer"), parallel([chat(), chat()])], checkpointer=InMemorySaver())
    state = crew.invoke({"query": "go"}, {"configurable": {"thread_id": "t"}})
    assert state["answer"] == "## LangGraph\n\nWRITER'S WORK\n\n## LangGraph 2\n\nWRITER'S WORK"
    caller = agent("caller", use("echo", task="hi"), lambda call: call.last, tools=[chat(name="echo")])
    assert pipeline([caller]).invoke({"query": "go"})["answer"] == "HI"


async def test_it_is_told_the_choices_of_its_edge():
    def choose(state):
        return {"messages": [AIMessage("billing" if "billing" in state["messages"][-1].text else "no idea")]}

    builder = GraphBuilder().add_node("triage", chat(choose)).add_node(agent("billing"))
    result = await result_of(builder.add_conditional_edge("triage", ["billing", END]).build())
    assert result.path == ["triage", "billing"]


async def test_langchains_agent_is_counted_budgeted_and_cited(example_index):
    def theirs():
        model = ToolModel(script=replying(use("local_search", query=QUESTION), f"{FACT}. Olga Brandt helps."))
        return create_agent(model, KnowledgeBase(index=example_index).as_tools(), name="theirs")

    result = await result_of(theirs(), QUESTION)
    assert (result.answer, result.unsupported) == (f"{FACT} [1]. Olga Brandt helps.", ["Olga Brandt helps."])
    assert (result.usage.model_calls, result.usage.total_tokens) == (2, 30)
    assert result.steps[0].metadata["tools"] == ["local_search"]
    result = await result_of(theirs(), QUESTION, max_model_calls=1)
    assert (result.status, result.stop_reason, result.usage.model_calls) == (
        "limit_reached",
        "max_model_calls",
        1,
    )


async def test_our_parts_inside_it_are_counted_once_and_keep_their_citations(example_index):
    result = await result_of(chat(agent("ours")))
    assert (result.answer, result.usage.model_calls) == ("ours's work", 1)
    result = await result_of(chat(single.graph), QUESTION, index=example_index)
    assert FACT in result.citations[0].quote
    assert "Sources:" not in result.answer


async def test_it_pauses_and_resumes_where_it_was():
    ran = []

    def ask(state):
        interrupt("May I?")
        return {}

    async with Workflow(chat(lambda state: ran.append(1), ask, echo)) as workflow:
        paused = await workflow.run("go")
        result = await workflow.resume(paused.run_id)
    assert (paused.status, result.answer, ran) == ("paused", "GO", [1])


async def test_its_store_is_kept():
    def recall(state, runtime):
        return {"messages": [AIMessage(runtime.store.get(("user",), "name").value["is"])]}

    (store := InMemoryStore()).put(("user",), "name", {"is": "Ann"})
    assert (await result_of(pipeline([pipeline([chat(recall, store=store)])]))).answer == "Ann"


async def test_a_graph_that_says_nothing_fails():
    result = await result_of(chat(lambda state: {}))
    assert (result.status, "added no message" in result.error) == ("failed", True)


def test_what_cannot_be_honoured_is_warned_of_or_refused():
    class Other(TypedDict):
        topic: str

    for graph in (single.build(checkpointer=InMemorySaver()), chat(checkpointer=InMemorySaver())):
        with pytest.warns(UserWarning, match="checkpointer of .* is not used"):
            Workflow(graph)
    with pytest.warns(UserWarning, match="context_schema"):
        Workflow(create_agent(ToolModel(script=None), context_schema=Other))
    with pytest.raises(InputError, match="takes topic and gives no `answer`"):
        Workflow(chat(lambda state: {}, state=Other))
    with pytest.raises(InputError, match="Use pause_before"):
        pipeline([chat(interrupt_before=["node0"])])
    with pytest.raises(InputError, match="different stores"):
        pipeline([chat(store=InMemoryStore()), chat(store=InMemoryStore())])
