"""`KnowledgeBase`, alone and under a workflow."""

import gc
import shutil
from pathlib import Path

import pytest
from langchain_core.documents import Document

from graphcrew import InputError, KnowledgeBase, Workflow
from graphcrew.graphs.single import graph
from support.mcp_servers import mcp_in_thread
from support.models import result_of
from support.research import FACT, QUESTION

MEMOS = [
    Document(
        "The harbour fee is 40 pounds.", metadata={"source": "old", "owner": "ann", "date": "2030-02-01"}
    ),
    Document(
        "The harbour fee is 55 pounds.", metadata={"source": "new", "owner": "bob", "date": "2031-06-01"}
    ),
]


def found(result):
    return sorted({passage.document for passage in result.sources})


def test_documents_in_memory_are_searched_filtered_replaced_and_deleted():
    base = KnowledgeBase()
    assert (base.documents(), base.search("harbour fee").sources) == ([], [])
    assert base.add_documents(iter(MEMOS)) == ["old", "new"]
    assert found(base.search("harbour fee")) == ["new", "old"]
    assert len(base.search("harbour fee", k=1).sources) == 1
    assert found(base.search("harbour fee", where={"owner": "ann"})) == ["old"]
    assert found(base.search("harbour fee", since="2031")) == ["new"]
    assert [(each.name, each.date) for each in base.documents(until="2030")] == [("old", "2030-02-01")]
    base.add_documents([Document("The harbour is free.", metadata={"source": "new"})])
    assert base.delete("old") == ["old"]
    assert [passage.text for passage in base.search("harbour").sources] == ["The harbour is free."]
    assert not Path(".graphcrew").exists()


def test_a_temporary_index_lasts_as_long_as_anything_uses_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    retriever = KnowledgeBase(MEMOS).as_retriever()
    gc.collect()
    assert len(retriever.invoke("harbour fee")) == 2
    del retriever
    gc.collect()
    assert list(tmp_path.glob("graphcrew-*")) == []


def test_what_was_added_outlives_the_object_and_an_update_of_the_folder():
    Path("notes").mkdir()
    KnowledgeBase("notes", index="index").add_documents(MEMOS)
    Path("notes/tide.md").write_text("High tide is at noon.")
    assert sorted(each.name for each in KnowledgeBase("notes", index="index").documents()) == [
        "new",
        "old",
        "tide.md",
    ]
    KnowledgeBase(index="fresh").add_documents(MEMOS[:1])
    assert found(KnowledgeBase(index="fresh").search("harbour fee")) == ["old"]


async def test_it_blocks_or_awaits_inside_a_running_loop(example_index):
    base = KnowledgeBase(index=example_index)
    assert base.search(QUESTION, 3).sources == (await base.asearch(QUESTION, 3)).sources
    assert FACT in base.search(QUESTION).sources[0].text


def test_a_server_is_searched_and_listed_but_not_changed(example_index):
    local = KnowledgeBase(index=example_index)
    with mcp_in_thread(example_index) as url:
        base = KnowledgeBase(mcp_url=url)
        assert base.search(QUESTION, documents="projects/") == local.search(QUESTION, documents="projects/")
        assert sorted(each.name for each in base.documents()) == sorted(
            each.name for each in local.documents()
        )
        with pytest.raises(InputError, match="cannot be changed"):
            base.add_documents(MEMOS)


async def test_a_workflow_takes_it_in_place_of_docs_and_sees_later_additions(example_index):
    base = KnowledgeBase(index=shutil.copytree(example_index, "index"))
    async with Workflow("single", docs=base) as workflow:
        assert FACT in (await workflow.run(QUESTION)).answer
        base.add_documents(MEMOS[1:])
        assert (await workflow.run("What is the harbour fee?")).citations[0].document == "new"
    assert (
        "55 pounds" in graph.invoke({"query": "What is the harbour fee?"}, context={"docs": base})["answer"]
    )
    assert "40 pounds" in (await result_of("single", "What is the harbour fee?", docs=MEMOS[:1])).answer


def test_a_loader_s_blank_documents_are_left_out_with_a_warning():
    pages = [Document(text, metadata={"source": Path("fees.pdf")}) for text in ("", "The fee is 4.")]
    base = KnowledgeBase()
    with pytest.warns(UserWarning, match=r"not added: scan\.pdf, one with no name\.$"):
        added = base.add_documents([*pages, Document(" ", metadata={"source": "scan.pdf"}), Document("")])
    assert added == base.delete(Path("fees.pdf")) == ["fees.pdf"]


async def test_an_empty_scope_never_means_everything(example_index):
    base = KnowledgeBase(index=example_index)
    with pytest.warns(UserWarning, match="No document matches the filter"):
        assert base.as_retriever(documents="nowhere/").invoke(QUESTION) == []
    async with Workflow("single", docs=base) as workflow:
        with pytest.raises(InputError, match="documents is empty"):
            await workflow.run(QUESTION, documents=[])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda base: base.search("fee", k=0), "k is 0"),
        (lambda base: base.search("fee", document="old"), "Did you mean documents"),
        (lambda base: base.search("fee", since="soon"), "not a date"),
        (lambda base: base.search(" "), "empty"),
        (lambda base: base.as_retriever(documents=[]), "documents is empty"),
        (lambda base: KnowledgeBase(["The fee is 40 pounds.\n" * 50]), "give Document"),
        (lambda base: base.add_documents(["text"]), "Give LangChain documents"),
        (lambda base: base.as_tools(["find_txt"]), "Did you mean find_text"),
        (lambda base: Workflow("single", docs=base, index="other"), "already open"),
        (lambda base: KnowledgeBase("missing"), "missing"),
        (lambda base: KnowledgeBase(rerankr="none"), "Unknown setting"),
    ],
)
def test_mistakes_are_named(mistake, message, example_index):
    with pytest.raises(InputError, match=message):
        mistake(KnowledgeBase(index=example_index))
