"""Nothing outside a scope shows, and nothing is left out of one in silence."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver

from graphcrew import InputError, KnowledgeBase, Workflow, pipeline
from graphcrew.filters import Filters
from graphcrew.index.arrays import strings
from graphcrew.index.filtering import in_scope
from support.files import write_files
from support.forked import finished
from support.models import agent

FILES = {
    "open/ferry.md": "---\ndate: 2031-04-09\nowner: ann\n---\n# Ferry\n\nThe ferry leaves at nine.\n",
    "open/tea.md": "# Tea\n\nTea is at four.\n",
    "open/torn.docx": b"no zip",
    "layoffs/plan.md": "---\nowner: quillon\n---\n# Redundancies\n\nThe ferry crew leaves in May.\n",
    "layoffs/list.docx": b"no zip",
}
QUESTION = "When does the ferry leave?"


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("scope") / "docs", FILES)
    return folder


@pytest.fixture(scope="module")
def base(docs):
    return KnowledgeBase(docs, index=docs.parent / "index", home=docs.parent / "home")


@pytest.mark.parametrize("none", [(), [], set(), frozenset(), iter(())])
async def test_no_documents_never_means_all_of_them(base, none):
    async with Workflow("single", docs=base) as workflow:
        with pytest.raises(InputError, match="documents is empty"):
            await workflow.run(QUESTION, documents=none)


def test_a_filter_that_is_left_unset_in_a_call_keeps_the_retrievers(base):
    found = base.as_retriever(documents=["open/"]).invoke(QUESTION, documents=None, where={})
    assert {each.metadata["source"].partition("/")[0] for each in found} == {"open"}


@pytest.mark.parametrize(
    "filters",
    [
        {"documents": "tenants/zed/"},
        {"where": {"owner": "zed"}},
        {"documents": "open/", "where": {"title": "zed"}},
        {"documents": "layoffs/", "since": "2040"},
    ],
)
def test_a_filter_that_matches_nothing_tells_of_no_document(base, filters):
    hint = base.search(QUESTION, **filters).context.notices[0]
    assert hint.startswith(f"No document matches the filter ({Filters.of(**filters)}).")
    for outside in ("layoffs", "quillon", "Redundancies", "2031"):
        assert outside not in hint.partition(").")[2]


async def test_only_skipped_files_in_scope_are_named(base, docs):
    async with Workflow("single", docs=base) as workflow:
        everywhere, scoped = await workflow.run(QUESTION), await workflow.run(QUESTION, documents="open/")
    assert "layoffs/list.docx" in str(everywhere.notices)
    assert "open/torn.docx." in str(scoped.notices) and "layoffs" not in scoped.model_dump_json()

    for command in ("ask", "search"):
        _, printed, said = await finished(
            command, QUESTION, "--index", docs.parent / "index", "--in", "open/"
        )
        assert "open/torn.docx" in said and "layoffs" not in printed + said


async def test_documents_with_no_date_are_counted_when_a_date_leaves_them_out(base):
    async with Workflow("single", docs=base) as workflow:
        everywhere = await workflow.run("When is tea?", since="2030")
        in_folder = await workflow.run("When is tea?", until="2032", documents="open/")
    assert "2 documents have no date, and were not searched" in str(everywhere.notices)
    assert "1 document has no date" in str(in_folder.notices)


@pytest.mark.parametrize("workflow", ["single", "handoff", "sequential", "concurrent", "survey"])
@pytest.mark.parametrize("since", ["2030", "2099"])
async def test_the_answer_itself_says_that_undated_documents_were_not_searched(base, workflow, since):
    async with Workflow(workflow, docs=base) as opened:
        result = await opened.run("When is tea?", since=since)
        served = await opened.knowledge.call("local_search", {"query": "When is tea?", "since": since})
    for answer in (result.answer, served["answer"]):
        assert answer.count("2 documents have no date, and were not searched") == 1
        assert "The documents do not hold" not in answer


@pytest.mark.parametrize("nothing", [[], ""])
async def test_an_empty_scope_is_refused_over_mcp_and_a_models_blank_keeps_the_scope(base, nothing):
    async with Workflow("single", docs=base) as workflow:
        with pytest.raises(InputError, match="is empty"):
            await workflow.knowledge.call("local_search", {"query": QUESTION, "documents": nothing})
    for scope, is_shown in (({}, True), ({"documents": "open/"}, False)):
        (tool,) = base.as_tools(["list_documents"], **scope)
        assert ("layoffs" in await tool.ainvoke({"documents": nothing})) == is_shown


SCOPES = [{}, {"documents": ["open/"]}, {"documents": ["open/"]}, {"documents": ["open/", "more/"]}]


def turns_shown(model):
    """For each call, the earlier answers in its prompt."""
    prompts = [" ".join(message.text for message in call.messages) for call in model.calls]
    return [[number for number in range(4) if f"Answer {number}" in prompt] for prompt in prompts]


async def test_a_follow_up_is_told_of_no_turn_that_had_a_wider_scope():
    speaker = agent("speaker", *(f"Answer {number}" for number in range(4)))
    async with Workflow(speaker) as workflow:
        for scope in SCOPES:
            await workflow.run("Go on.", thread_id="one", **scope)
    assert turns_shown(speaker.model) == [[], [], [1], [1, 2]]


async def test_nor_is_a_bare_graphs():
    speaker = agent("speaker", *(f"Answer {number}" for number in range(4)))
    graph = pipeline([speaker]).builder.compile(checkpointer=InMemorySaver())
    for scope in SCOPES:
        await graph.ainvoke({"query": "Go on."}, {"configurable": {"thread_id": "one"}}, context=scope)
    assert turns_shown(speaker.model) == [[], [], [1], [1, 2]]


NAMES = ["policy.md", "hr/policy.md", "Notes.md", "notes.md", "hr/only.md", "a [1].md", "a 1.md", "Café.md"]


def chosen(filters, names=NAMES, dates=None):
    columns = {"name": strings(names), "file": strings(names), "date": dates and strings(dates)}
    return [name for name, is_in in zip(names, in_scope(columns, filters), strict=True) if is_in]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("start", ["", "/", "./"])
def test_a_documents_name_chooses_it_alone(name, start):
    assert chosen(Filters.of(documents=start + name)) == [name]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("POLICY.MD", ["policy.md"]),
        ("only.md", ["hr/only.md"]),
        ("**/policy.md", ["policy.md", "hr/policy.md"]),
        (Path("Cafe\u0301.md"), ["Café.md"]),
    ],
)
def test_any_other_name_is_matched_as_loosely_as_it_must_be(pattern, expected):
    assert chosen(Filters.of(documents=pattern)) == expected


PATTERNS = st.lists(st.sampled_from(["hr/", "*.md", "!hr/", "policy.md", "!notes.md"]), max_size=3)
FILTERS = st.builds(
    Filters,
    documents=PATTERNS,
    since=st.sampled_from([None, "2030", "2030-06"]),
    until=st.sampled_from([None, "2031", "2031-02"]),
)


@given(FILTERS, st.lists(FILTERS, min_size=20, max_size=20))
def test_a_scope_that_covers_another_holds_all_its_documents(wide, others):
    dates = ["2030", "2030-01-02", "2030-07", "2031-02-28", "2031-03", "", "2031", "2029"]
    for narrow in filter(wide.covers, [wide, *others]):
        assert set(chosen(narrow, dates=dates)) <= set(chosen(wide, dates=dates))
