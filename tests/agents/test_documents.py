"""Other people's retrievers and tools give numbered, cited and checked passages."""

from typing import Annotated

import pytest
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import InjectedToolCallId, create_retriever_tool, tool

from graphcrew import Workflow
from support.models import agent, result_of, use

FEE = Document("The harbour fee is 40 pounds.", metadata={"source": "fees.pdf", "page": 3})
SECRET = Document("The safe opens with 7781.")


class Shelf(BaseRetriever):
    held: list[Document] = [FEE]  # noqa: RUF012

    def _get_relevant_documents(self, query):
        return self.held


def plain(query: str):
    return [FEE]


async def scored(query: str):
    return {"hits": [(FEE, 0.9)], "total": 1}


@tool(response_format="content_and_artifact")
def with_artifact(query: str):
    """Search."""
    return "One found.", [FEE]


def formatting(query: str):
    return f"Found: {Shelf(held=[FEE, SECRET]).invoke(query)[0].page_content}"


def searching(call):
    return use(call.tools[0]["name"], query="fee")


KINDS = {
    "retriever": Shelf(),
    "chain": Shelf() | (lambda documents: documents[:1]),
    "retriever tool": create_retriever_tool(Shelf(), "shelf", "Search."),
    "function": plain,
    "async pairs": scored,
    "artifact": with_artifact,
    "formatted": formatting,
}


@pytest.mark.parametrize("kind", KINDS)
async def test_true_facts_are_cited_and_false_ones_marked(kind):
    reply = "The harbour fee is 40 pounds [1]. Olga Brandt set it in 1987 [1]."
    reader = agent("reader", searching, reply, tools=[KINDS[kind]])
    result = await result_of(reader)
    assert [(c.document, c.location, c.quote) for c in result.citations] == [
        ("fees.pdf", "page 3", FEE.page_content)
    ]
    assert result.unsupported == ["Olga Brandt set it in 1987 [1]."]
    shown = reader.model.calls[-1].last
    assert "[1] fees.pdf" in shown
    assert shown.count(FEE.page_content) == 1
    assert "7781" not in shown


async def test_two_retrievers_share_one_numbering_and_a_scope_that_they_ignore_is_reported():
    calls = use("search_documents", query="fee"), use("search_documents_2", query="safe")
    reader = agent("reader", *calls, "The safe opens with 7781 [2].", tools=[Shelf(), Shelf(held=[SECRET])])
    async with Workflow(reader) as workflow:
        result = await workflow.run("the task", since="2031")
    assert (result.answer, result.citations[0].document) == (
        "The safe opens with 7781 [1].",
        "search_documents_2",
    )
    assert "no scope applies" in result.notices[0]


async def test_other_results_reach_the_model_as_langchain_writes_them():
    @tool
    def own_id(call_id: Annotated[str, InjectedToolCallId]):
        """Gives its call's id."""
        return call_id

    values = [{"é": 1}, [{"type": "boat"}], [{"type": "text", "text": "A block."}], None]
    wanted = ['{"é": 1}', '[{"type": "boat"}]', "A block.", "null"]

    def value(place: int):
        return values[place]

    calls = [use("own_id"), *(use("value", place=place) for place in range(len(values)))]
    caller = agent("caller", *calls, "Done.", tools=[own_id, value])
    await result_of(caller)
    assert caller.model.calls[-1].results == [calls[0].tool_calls[0]["id"], *wanted]


async def test_a_pdf_loader_s_first_page_is_page_1():
    first = Document(FEE.page_content, metadata={"source": "fees.pdf", "page": 0, "total_pages": 9})
    replies = use("search_documents", query="fee"), "The harbour fee is 40 pounds [1]."
    result = await result_of(agent("a", *replies, tools=[Shelf(held=[first])]))
    assert result.citations[0].location == "page 1"


def test_a_tool_that_needs_an_injected_runtime_is_warned_of():
    def whoami(runtime: ToolRuntime, call_id: Annotated[str, InjectedToolCallId]) -> str:
        return runtime.context.user

    with pytest.warns(UserWarning, match="whoami needs `runtime` injected") as caught:
        agent("a", tools=[whoami])
    assert len(caught) == 1
