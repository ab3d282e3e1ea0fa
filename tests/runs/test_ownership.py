"""A run's user, on each store and on Temporal's workers, which never see the access file."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graphcrew import Runs, Worker, Workflow
from graphcrew.runs import database
from support.models import agent
from support.team import ASK_SALARY, GROUPS, ask, team, write_access

FIGURE = "918,273"


async def test_a_released_store_opens_and_its_runs_are_the_admins():
    Path(".graphcrew").mkdir()
    with closing(sqlite3.connect(".graphcrew/runs.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
        stored = {run_id for (run_id,) in connection.execute("SELECT run_id FROM graphcrew_runs")}
    async with team() as users:
        assert (await users.ann.get("/api/threads")).json() == []
        assert {run["run_id"] for run in (await users.root.get("/api/runs")).json()} == stored
        for run_id in stored:
            assert (await users.root.get(f"/api/runs/{run_id}")).is_success


@pytest.mark.slow
async def test_a_released_postgresql_store_opens_and_its_runs_go_on(postgres):
    import psycopg

    # A dump of what the first release wrote. Never make it again.
    with psycopg.connect(postgres) as connection:
        connection.execute(Path(__file__).with_name("format-1-postgres.sql").read_text(encoding="utf-8"))
    async with team() as users:
        assert (await users.ann.get("/api/threads")).json() == []
        assert (await users.ann.get("/api/runs/done")).status_code == 404
        listed = {run["run_id"]: run["status"] for run in (await users.root.get("/api/runs")).json()}
        assert listed == {"done": "completed", "waits": "paused"}
        assert FIGURE in (await users.root.get("/api/runs/done")).json()["citations"][0]["quote"]
        assert "agent_completed" in (await users.root.get("/api/runs/done/events")).text
        assert "27 days" in (await users.root.post("/api/runs/waits/resume")).json()["answer"]
        assert (await ask(users.ann, ASK_SALARY, thread_id="pay"))["status"] == "completed"


async def test_a_store_is_brought_up_from_format_1_and_keeps_users_runs(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "FORMAT", 1)
        patch.setattr(database, "_MIGRATIONS", database._MIGRATIONS[:1])
        async with Runs():
            pass
    write_access(groups={"staff": GROUPS["staff"] | {"daily_tokens": 1000}})
    async with team(agent("poet")) as users:
        run = await ask(users.ann, ASK_SALARY, workflow="single", thread_id="one")
        assert [(await ask(users.bob, "Go.", thread_id="one"))["status"] for _ in "12"] == ["completed"] * 2
        write_access(users={"ann": ["staff"]}, groups={"staff": GROUPS["staff"] | {"daily_tokens": 30}})
        assert "spent" in (await ask(users.bob, "Go."))["detail"]
        assert "withheld" in (await users.ann.get(f"/api/runs/{run['run_id']}")).json()["answer"]
        assert [thread["turns"] for thread in (await users.ann.get("/api/threads")).json()] == [1]


async def test_a_run_that_the_owner_resumes_keeps_its_users_rights():
    async with team() as users:
        paused = await ask(users.bob, ASK_SALARY, pause_before=["EntityExpert"])
    async with Workflow("handoff", docs="docs") as workflow:
        resumed = await workflow.resume(paused["run_id"])
        assert FIGURE in (await workflow.run(ASK_SALARY)).answer
    assert resumed.status == "no_evidence" and "hr/" not in resumed.model_dump_json()


@pytest.mark.slow
async def test_a_worker_acts_as_the_runs_user(temporal):
    async with team(temporal=temporal) as users, Worker(temporal=temporal):
        anns, bobs = await ask(users.ann, ASK_SALARY), await ask(users.bob, ASK_SALARY)
        write_access(users={"ann": ["staff"]})
        withheld = (await users.ann.get(f"/api/runs/{anns['run_id']}")).json()
    assert FIGURE in anns["answer"] and FIGURE not in json.dumps(withheld)
    assert bobs["status"] == "no_evidence" and "hr/" not in json.dumps(bobs)
