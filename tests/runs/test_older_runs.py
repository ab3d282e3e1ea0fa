"""Runs of each workflow that the first release left paused, or was killed in the middle of."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graphcrew import Workflow, WorkflowStep
from support.research import FACT, QUESTION

# Made by the first release. Never make it again: it stands for the runs on users' disks.
STORED = Path(__file__).with_name("format-1-workflows.sql")


@pytest.mark.parametrize("status", ["paused", "interrupted"])
@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("single", ["KnowledgeCaptain"]),
        ("sequential", ["QueryAnalyzer", "KnowledgeSearcher", "ReportWriter"]),
        ("concurrent", ["EntitySearcher", "ThemesSearcher", "AnswerSynthesizer"]),
        ("handoff", ["Router", "EntityExpert", "ThemesExpert"]),
        ("swarm", ["researcher", "writer"]),
    ],
)
async def test_it_resumes_without_repeating_a_finished_step(name, path, status, model, example_index):
    Path(".graphcrew").mkdir()
    with closing(sqlite3.connect(".graphcrew/runs.sqlite")) as connection:
        connection.executescript(STORED.read_text(encoding="utf-8"))

    async with Workflow(name, index=example_index) as workflow:
        before = await workflow.runs.get(f"{name}-{status}")
        result = await workflow.resume(before.run_id)

    assert (before.status, result.status, result.path) == (status, "completed", path)
    assert (result.question, result.unsupported, bool(result.filters)) == (QUESTION, [], False)
    assert FACT in result.answer and FACT in result.citations[0].quote
    assert {step.started_at for step in before.steps} <= {step.started_at for step in result.steps}
    assert len(model.requests) == result.usage.model_calls - before.usage.model_calls


def test_a_step_keeps_what_was_once_among_its_metadata():
    contexts = {"remote": {"context_id": "c", "task_id": None}}
    metadata = {"quoted": True, "contexts": contexts, "heading": "Entity Details"}
    step = WorkflowStep(step_id="s", agent_name="a", metadata=metadata)
    assert (step.quoted, step.contexts, step.model_dump()["metadata"]) == (True, contexts, metadata)
