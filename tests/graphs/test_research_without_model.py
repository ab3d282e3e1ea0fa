import importlib
import sqlite3

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from graphcrew import (
    ExpertHandoffWorkflow,
    InputError,
    ParallelSearchWorkflow,
    ResearchPipelineWorkflow,
    Workflow,
)
from graphcrew.graphs import handoff
from support.places import EXAMPLE_DOCS, free_port
from support.research import QUESTION

WORKFLOWS = ["single", "sequential", "concurrent", "handoff"]


@pytest.mark.parametrize("name", WORKFLOWS)
async def test_a_two_step_question_is_answered_with_verbatim_citations(name, example_index):
    async with Workflow(name, index=example_index) as workflow:
        result = await workflow.run("Where did the leader of Project Undertow study?")

    assert (result.status, result.workflow_type, result.usage.model_calls) == ("completed", name, 0)
    assert "University of Aldermouth" in result.answer
    assert "--model" in result.answer.splitlines()[-1]
    assert len(result.answer) < 1000
    assert [citation.number for citation in result.citations] == list(range(1, len(result.citations) + 1))
    assert "people.md" in {citation.document for citation in result.citations}
    for citation in result.citations:
        assert f"[{citation.number}]" in result.answer
        assert citation.quote in (EXAMPLE_DOCS / citation.document).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", WORKFLOWS)
async def test_what_the_documents_do_not_hold_is_no_evidence(name, example_index):
    async with Workflow(name, index=example_index) as workflow:
        for question in ("What is the capital of Australia?", "Who leads Project Zephyr?"):
            result = await workflow.run(question)
            assert (result.status, result.citations) == ("no_evidence", [])
            assert result.answer.startswith("The documents do not hold the answer.")


@pytest.mark.parametrize("name", WORKFLOWS)
async def test_a_follow_up_in_a_later_workflow_knows_its_subject_and_starts_clean(name, example_index):
    async with Workflow(name, index=example_index) as workflow:
        first = await workflow.run(QUESTION)
    async with Workflow(name, index=example_index) as workflow:
        second = await workflow.run("And what is its budget?", thread_id=first.thread_id)

    assert "£6.4 million" in second.answer
    assert second.query == "And what is its budget?"
    assert second.path == first.path
    assert not {step.step_id for step in first.steps} & {step.step_id for step in second.steps}


async def test_a_question_with_two_sides_goes_to_both_experts(example_index):
    async with ExpertHandoffWorkflow(index=example_index) as workflow:
        result = await workflow.run(
            "Who leads Project Tangle, and what are the cooperative's main priorities?"
        )

    assert result.steps[0].metadata["route"] == "both"
    assert result.path == ["Router", "EntityExpert", "ThemesExpert"]
    assert 0 == result.answer.index("## Entity Details") < result.answer.index("## Organizational Themes")
    numbers = {(c.number, c.passage_id) for step in result.steps for c in step.citations}
    assert len(numbers) == len(dict(numbers)) == len({passage_id for _, passage_id in numbers})


async def test_a_report_has_a_summary_and_a_section_for_each_sub_question(example_index):
    async with ResearchPipelineWorkflow(index=example_index) as workflow:
        result = await workflow.run("Who leads Project Undertow, and what is the budget of Project Petrel?")

    headings = [line[3:] for line in result.answer.splitlines() if line.startswith("## ")]
    assert len(result.plan["sub_questions"]) == 2
    assert headings == ["Executive Summary", *result.plan["sub_questions"]]
    assert "Maren Okafor" in result.answer
    assert "£11.2 million" in result.answer
    assert result.step_summary().splitlines()[2].startswith("3. ReportWriter: completed")


async def test_a_new_specialist_is_one_more_entry_in_a_list(example_index):
    money = handoff.Specialist(name="MoneyExpert", route="budget", description="Costs and funding.")
    graph = handoff.build(specialists=[*handoff.SPECIALISTS, money])
    async with Workflow(graph, index=example_index) as workflow:
        assert (await workflow.run("What is the budget of Project Petrel?")).path[1:] == ["MoneyExpert"]
        assert (await workflow.run(QUESTION)).path[1:] == ["EntityExpert"]


@pytest.mark.parametrize("name", WORKFLOWS)
async def test_a_bare_graph_runs_all_four_ways_even_inside_a_running_loop(name, example_index, monkeypatch):
    monkeypatch.setenv("GRAPHCREW_INDEX", str(example_index))
    graph, asked = importlib.import_module(f"graphcrew.graphs.{name}").graph, {"query": QUESTION}

    answers = {
        graph.invoke(asked)["answer"],
        list(graph.stream(asked, stream_mode="values"))[-1]["answer"],
        (await graph.ainvoke(asked))["answer"],
        [state async for state in graph.astream(asked, stream_mode="values")][-1]["answer"],
    }

    assert len(answers) == 1
    assert "Maren Okafor" in answers.pop()


def test_a_blocking_caller_brings_a_checkpointer_and_chat_messages(example_index):
    graph = handoff.build(checkpointer=SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False)))
    options = {"config": {"configurable": {"thread_id": "t"}}, "context": {"index": str(example_index)}}

    graph.invoke({"messages": [("user", QUESTION)]}, **options)
    state = graph.invoke({"messages": [("user", "And what is its budget?")]}, **options)

    assert [message.type for message in state["messages"]] == ["human", "ai", "human", "ai"]
    assert "£6.4 million" in state["messages"][-1].text
    assert [len(state[name]) for name in ("steps", "findings")] == [2, 1]
    assert "2009" in graph.invoke({"query": "When was the cooperative founded?"}, **options)["answer"]


async def test_an_mcp_server_that_is_down_is_a_connection_error_on_entering():
    with pytest.raises(ConnectionError, match="graphcrew mcp"):
        await ParallelSearchWorkflow(mcp_url=f"http://127.0.0.1:{free_port()}/mcp").__aenter__()


@pytest.mark.parametrize(("question", "fix"), [(" \n", "empty"), ("why " * 9000, "Shorten")])
async def test_an_empty_or_endless_question_is_refused(question, fix, example_index):
    async with ExpertHandoffWorkflow(index=example_index) as workflow:
        with pytest.raises(InputError, match=fix):
            await workflow.run(question)


async def test_a_side_with_no_answer_is_a_notice_and_leaves_the_other_whole(example_index):
    async with ExpertHandoffWorkflow(index=example_index) as workflow:
        result = await workflow.run("What are the main themes, and who is the king of Zorbia?")

    assert [step.status for step in result.steps] == ["completed", "no_evidence", "completed"]
    assert result.status == "completed" and "Project Undertow" in result.answer
    assert "do not hold" not in result.answer and "## " not in result.answer
    assert any(notice.startswith("Who is the king of Zorbia? The documents do") for notice in result.notices)
