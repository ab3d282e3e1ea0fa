"""A run's filters bind every tool call that it makes, wherever and whenever it makes it."""

import json

import pytest

from graphcrew import Agent, InputError, Workflow, pipeline
from graphcrew.graphs import handoff
from support.forked import finished
from support.models import ToolModel, replying, use
from support.research import QUESTION

STUDIES = "Where did the leader of Project Undertow study?"


def found_in(result):
    searches = [search for step in result.steps for search in step.metadata.get("searches", [])]
    return {passage["document"] for search in searches for passage in search["passages"]}


@pytest.mark.parametrize("name", ["single", "sequential", "concurrent", "handoff"])
async def test_a_workflow_searches_only_in_scope(name, example_index):
    async with Workflow(name, index=example_index) as workflow:
        everywhere = await workflow.run(STUDIES)
        scoped = await workflow.run(STUDIES, documents="projects/")
        nowhere = await workflow.run(STUDIES, documents=["missing/"])

    assert "people.md" in found_in(everywhere)
    assert {document.partition("/")[0] for document in found_in(scoped)} == {"projects"}
    assert scoped.filters.documents == ["projects/"]
    assert nowhere.status == "no_evidence"
    assert any("missing/" in notice for notice in nowhere.notices)


async def test_a_scope_with_no_documents_costs_no_call(example_index):
    model = ToolModel(script=replying("Canberra."))
    async with Workflow("single", index=example_index, model=model) as workflow:
        assert (await workflow.run(QUESTION, documents="missing/")).status == "no_evidence"
    assert model.calls == []


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ({}, {}),
        ({"documents": ["*"], "since": "1990", "until": "2999"}, {}),
        ({"documents": [], "where": None, "since": None, "until": ""}, {}),
        ({"where": {"Kind": ["md", "pdf"], "owner": "ann"}}, {"where": {"owner": ["ann"], "kind": ["md"]}}),
        ({"since": "2020-03", "until": "2030-06"}, {"since": "2020-03", "until": "2030-06"}),
    ],
)
async def test_a_model_deep_inside_a_crew_can_narrow_the_scope_but_not_widen_it(asked, sent, example_index):
    scope = {"documents": ["projects/"], "where": {"kind": ["md"]}, "since": "2020", "until": "2030"}
    searching = ToolModel(script=replying(use("local_search", query=STUDIES, **asked), "Done."))
    inner = pipeline([Agent("searcher", model=searching, tools=["local_search"])], name="inner")
    boss = Agent("boss", model=ToolModel(script=replying(use("inner", task="Look."), "Done.")), tools=[inner])
    async with Workflow(pipeline([pipeline([boss])]), index=example_index) as workflow:
        events = [event async for event in workflow.stream("Go", **scope)]

    calls = [event for event in events if event.type == "tool_call" and event.tool_name == "local_search"]
    assert [call.arguments for call in calls] == [{"query": STUDIES, **scope, **sent}]


async def test_a_resumed_run_keeps_its_scope(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        paused = await workflow.run(STUDIES, documents="people.md", pause_before="EntityExpert")
    async with Workflow("handoff", index=example_index) as workflow:
        result = await workflow.resume(paused.run_id)
    assert paused.filters == result.filters
    assert found_in(result) == {"people.md"}


async def test_a_bare_graph_takes_its_scope_from_its_context(example_index):
    context = {"index": str(example_index), "documents": ["people.md"]}
    state = await handoff.graph.ainvoke({"query": "Where did Maren Okafor study?"}, context=context)
    assert {source["document"] for source in state["findings"][0]["search"]["sources"]} == {"people.md"}


async def test_a_wrong_filter_is_refused_before_the_run_starts(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        with pytest.raises(InputError, match="2031-04-09"):
            await workflow.run(QUESTION, since="last week")
        assert await workflow.runs.list() == []


async def test_the_command_line_shows_the_scope_and_a_filter_that_matched_nothing(example_index):
    asking = ("ask", QUESTION, "--index", str(example_index))
    code, printed, said = await finished(*asking, "--in", "missing/", "--since", "2020")
    assert (code, printed.splitlines()[0]) == (0, "Scope: in missing/; since 2020")
    assert "missing/" in said

    _, printed, _ = await finished(*asking, "--where", "kind=md", "--json")
    assert json.loads(printed)["filters"]["where"] == {"kind": ["md"]}


async def test_a_refused_run_pauses_again_if_it_is_resumed(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        paused = await workflow.run(QUESTION, pause_before="EntityExpert")
        refused = await workflow.runs.refuse(paused.run_id)
        again = await workflow.resume(paused.run_id)
        approved = await workflow.resume(paused.run_id)
    assert [run.status for run in (refused, again, approved)] == ["cancelled", "paused", "completed"]
    assert "EntityExpert was refused" in refused.error
