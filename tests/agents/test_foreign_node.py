"""Our graphs and agents as nodes of other people's graphs."""

import asyncio
from dataclasses import dataclass
from typing import Any, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from graphcrew import Agent, GraphcrewError, InputError, KnowledgeBase, pipeline
from graphcrew.graphs import handoff
from support.models import PlainModel, agent, replying, result_of, use
from support.research import FACT, QUESTION


class Keys(TypedDict):
    user: str
    index: Any


@dataclass
class Fields:
    user: str
    index: Any


class Model(BaseModel):
    user: str


def around(*nodes, state=MessagesState, context=None, **options):
    named = [(f"node{place}", node) for place, node in enumerate(nodes)]
    return StateGraph(state, context).add_sequence(named).add_edge(START, "node0").compile(**options)


def researcher():
    return agent("researcher", use("local_search", query=QUESTION), f"{FACT}.", tools=["local_search"])


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("schema", [Keys, Fields, Model, None])
@pytest.mark.parametrize("node", [researcher, lambda: handoff.graph], ids=["agent", "graph"])
async def test_whatever_their_context(node, schema, blocking, example_index, monkeypatch):
    context = {"user": "ann", "index": example_index} if schema else None
    if schema in (Model, None):
        monkeypatch.setenv("GRAPHCREW_INDEX", str(example_index))
    graph = around(lambda state: {"messages": [AIMessage("One moment.")]}, node(), context=schema)
    given = {"messages": [("user", QUESTION)]}
    state = graph.invoke(given, context=context) if blocking else await graph.ainvoke(given, context=context)
    assert [message.type for message in state["messages"]] == ["human", "ai", "ai"]
    assert FACT in state["messages"][-1].text
    assert FACT in state["messages"][-1].response_metadata["graphcrew"]["citations"][0]["text"]


def test_an_agent_sees_the_thread_and_the_work_of_nodes_before_it(example_index):
    editor = agent("editor", lambda call: f"{FACT} [1].")
    graph = around(researcher(), editor, checkpointer=InMemorySaver())
    config, context = {"configurable": {"thread_id": "t"}}, {"index": example_index}
    state = graph.invoke({"messages": QUESTION}, config, context=context)
    assert "- [1] projects/tidal-power.md" in state["messages"][-1].text
    graph.invoke({"messages": "Thanks."}, config, context=context)
    assert editor.model.calls[1].messages[-3].text == QUESTION


def test_a_state_of_their_own_gets_only_what_it_names():
    class Theirs(BaseModel):
        query: str
        answer: str = ""
        output: Any = "theirs"

    given = {"query": "Who?", "output": "theirs"}
    for node in (agent("a"), pipeline([agent("a")])):
        assert around(node, state=Theirs).invoke(given) == given | {"answer": "a's work"}
    typed = agent("a", {"user": "ann"}, output=Model)
    assert around(typed, state=Theirs).invoke(given)["output"] == Model(user="ann")


async def test_a_workflow_over_such_a_graph_has_the_agents_steps_and_citations(example_index):
    class Theirs(TypedDict):
        query: str
        answer: str

    result = await result_of(around(researcher(), state=Theirs), QUESTION, index=example_index)
    assert (result.answer, result.path, result.usage.model_calls) == (f"{FACT} [1].", ["researcher"], 2)
    assert FACT in result.citations[0].quote


def test_alone_it_takes_a_task_and_a_context_and_raises_when_it_fails():
    model = PlainModel(script=replying("Hello."))
    assert Agent("a").invoke("Greet me.", context={"model": model})["answer"] == "Hello."
    with pytest.raises(GraphcrewError, match="does not fit"):
        agent("a", "No.", output=Model).invoke("Who?")
    with pytest.raises(GraphcrewError, match="stopped at max_model_calls"):
        agent("a").invoke("Who?", context={"max_model_calls": 0})
    with pytest.raises(InputError, match="has neither"):
        agent("a").invoke({"topic": "tides"})
    with pytest.raises(InputError, match="context's documents is wrong"):
        agent("a").invoke("Who?", context={"documents": 3})


async def test_an_async_tool_may_block_on_a_search_in_a_blocking_run(example_index):
    async def look_up(query: str):
        return KnowledgeBase(index=example_index).search(query).sources[0].text

    caller = agent("caller", use("look_up", query=QUESTION), lambda call: call.last, tools=[look_up])
    assert FACT in (await asyncio.wait_for(asyncio.to_thread(caller.invoke, "go"), 60))["answer"]


@pytest.mark.parametrize("wrap", [lambda member: member, lambda member: pipeline([member])])
def test_what_is_not_read_of_the_messages_is_warned_of(wrap):
    picture = {"type": "image", "base64": "AA", "mime_type": "image/png"}
    messages = [("system", "Reply in French."), ("user", [{"type": "text", "text": "What is it?"}, picture])]
    with pytest.warns(UserWarning) as caught:
        wrap(agent("a")).invoke({"messages": messages})
    said = " ".join(str(each.message) for each in caught)
    assert "system messages" in said and "not its image" in said
