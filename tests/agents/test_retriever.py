"""Our retriever and tools in other people's programs."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import RetrieversIntegrationTests

from graphcrew import Agent, KnowledgeBase, Workflow
from support.models import ToolModel, replying, use
from support.research import FACT, QUESTION


@pytest.fixture
def base(example_index):
    return KnowledgeBase(index=example_index)


class TestLangChainsStandardSuite(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def opened(self, base):
        self.made = base.as_retriever()

    @property
    def retriever_constructor(self):
        return type(self.made)

    @property
    def retriever_constructor_params(self):
        return {"client": self.made.client}

    @property
    def retriever_query_example(self):
        return QUESTION


def test_documents_say_where_they_are_from_and_a_call_may_change_the_filters(base):
    retriever = base.as_retriever(k=2, documents="projects/")
    best = retriever.invoke(QUESTION)[0]
    assert FACT in best.page_content
    assert (best.metadata["source"], best.metadata["location"]) == ("projects/tidal-power.md", "Plan, line 5")
    assert {each.metadata["source"] for each in retriever.invoke(QUESTION, documents="people.md")} == {
        "people.md"
    }
    assert [len(each) for each in retriever.batch([QUESTION, "ferry"])] == [2, 2]


@pytest.mark.parametrize("blocking", [True, False])
async def test_the_tools_work_in_langchains_agent_and_a_bad_call_goes_back_to_its_model(base, blocking):
    calls = use("read_document", document="nothing.md"), use("local_search", query=QUESTION)
    agent = create_agent(ToolModel(script=replying(*calls, "Done.")), base.as_tools())
    given = {"messages": [("user", QUESTION)]}
    if blocking:
        state = await asyncio.to_thread(agent.invoke, given)
    else:
        state = await agent.ainvoke(given)
    refused, found = (message for message in state["messages"] if message.type == "tool")
    assert (refused.status, found.status) == ("error", "success")
    assert FACT in found.text
    assert "projects/tidal-power.md" in found.text
    assert FACT in found.artifact[0].page_content


def test_a_model_cannot_widen_the_tools_scope(base):
    search, read = base.as_tools(["local_search", "read_document"], documents="people.md")
    assert FACT not in search.invoke({"query": QUESTION, "documents": ["projects/"]})
    assert FACT not in read.invoke({"document": "projects/tidal-power.md"})


@pytest.mark.parametrize("kind", ["base", "retriever", "tools"])
async def test_in_our_run_they_are_cited_and_keep_to_its_scope(base, kind):
    tools = {"base": [base], "retriever": [base.as_retriever()], "tools": base.as_tools()}[kind]

    def script(call):
        return f"{FACT}." if call.results else use(call.tools[0]["name"], query=QUESTION)

    model = ToolModel(script=script)
    async with Workflow(Agent("a", tools=tools, model=model)) as workflow:
        result = await workflow.run(QUESTION)
        assert [each.document for each in result.citations] == ["projects/tidal-power.md"]
        assert model.calls[-1].last.count(FACT) == 1
        result = await workflow.run(QUESTION, documents="cooperative.md")
    assert FACT not in model.calls[-1].last
    assert result.notices == []
