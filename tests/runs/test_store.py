"""What is stored: its history, its size, its format, and no key."""

import re
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI

from graphcrew import InputError, Runs, Workflow, pipeline
from graphcrew.runs.database import FORMAT
from graphcrew.runs.history import check_store
from graphcrew.settings import Settings
from support.durable import CREWS, calls, graph_of, named
from support.models import Agent, PlainModel, agent
from support.research import FACT, PLAN, QUESTION

STORE = Path(".graphcrew/runs.sqlite")
# Made by the first release. Never make it again: it stands for the runs on users' disks.
FORMAT_1 = Path(__file__).with_name("format-1.sql")


def stored_bytes():
    return b"".join(path.read_bytes() for path in STORE.parent.rglob("*") if path.is_file())


def execute(sql):
    with closing(sqlite3.connect(STORE)) as connection, connection:
        return connection.execute(sql).fetchall()


async def test_runs_are_listed_followed_and_pruned(store):
    async with Workflow(pipeline([agent("a"), agent("b")], name="pair")) as workflow:
        live = [event async for event in workflow.stream("One", run_id="done", thread_id="t")]
        await workflow.run("Two", run_id="waits", pause_before="b")

    async with Runs() as runs:
        assert [(run.run_id, run.query, run.status) for run in await runs.list()] == [
            ("waits", "Two", "paused"),
            ("done", "One", "completed"),
        ]
        for wanted in ({"thread_id": "t"}, {"status": "completed", "workflow": "pair"}):
            assert [run.run_id for run in await runs.list(**wanted)] == ["done"]
        assert len(await runs.list(1)) == 1
        with pytest.raises(InputError, match="interrupted"):
            await runs.list(status="crashed")
        assert [event async for event in runs.follow("done")] == live
        assert (await runs.cancel("done")).status == "completed"

        with pytest.raises(InputError, match="timedelta"):
            await runs.prune(7)
        assert await runs.prune() == 0
        assert await runs.prune(timedelta(0)) == 1
        assert [run.run_id for run in await runs.list()] == ["waits"]
        assert await runs.prune(timedelta(0), unfinished=True) == 1
        for table in ("graphcrew_runs", "graphcrew_journal", "checkpoints"):
            assert not await runs.database.read(lambda stored, t=table: stored.rows(f"SELECT * FROM {t}"))
    for closed in (runs, Runs()):
        with pytest.raises(RuntimeError, match="async with"):
            await closed.list()


async def test_threads_are_paged_and_searched_in_any_script(store, monkeypatch):
    monkeypatch.setattr("graphcrew.runs.history._READ_AT_ONCE", 2)
    asked = [("a", "Où est l'ÉCLUSE?"), ("b", "100% sure?"), ("a", "And the ferry?"), ("c", "The ferry")]
    async with Workflow(agent("a")) as workflow:
        for thread_id, query in asked:
            await workflow.run(query, thread_id=thread_id)

        async def threads(*limit, **options):
            return [(t.title, t.query, t.turns) for t in await workflow.runs.threads(*limit, **options)]

        everything = await threads()
        assert everything == [
            ("The ferry", "The ferry", 1),
            ("Où est l'ÉCLUSE?", "And the ferry?", 2),
            ("100% sure?", "100% sure?", 1),
        ]
        assert await threads(2) + await threads(2, offset=2) == everything
        assert await threads(search="écluse où") == [("Où est l'ÉCLUSE?", "Où est l'ÉCLUSE?", 2)]
        assert await threads(search="%") == everything[2:]
        assert [run.query for run in await workflow.runs.list(None, offset=3)] == [asked[0][1]]


async def test_checking_a_store_counts_its_runs_and_creates_nothing(store):
    assert (await check_store(Settings.load())).startswith("no runs yet")
    assert not list(Path().iterdir())
    async with Workflow(agent("a")) as workflow:
        await workflow.run("Go")
        assert (await check_store(Settings.load())).startswith("1 run in")


@pytest.mark.parametrize("harm", ["cut", "zeroed", "garbled"])
async def test_a_damaged_store_is_named_with_the_fix(harm):
    async with Workflow(agent("a")) as workflow:
        await workflow.run("A question", run_id="one")
    data = STORE.read_bytes()
    harmed = {
        "cut": data[: len(data) // 3],
        "zeroed": data[:8192].ljust(len(data), b"\0"),
        "garbled": data.replace(b'"A question"', b"\xff" * 12),
    }
    STORE.write_bytes(harmed[harm])

    with pytest.raises(InputError, match=r"runs\.sqlite is damaged.*move it away"):
        await check_store(Settings.load())
    with pytest.raises(InputError, match=r"runs\.sqlite is damaged.*move it away"):
        async with Runs() as runs:
            await runs.get("one")


async def test_too_old_an_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    for opening in (check_store(Settings.load()), Runs().__aenter__()):
        with pytest.raises(InputError, match=r"needs 3\.24"):
            await opening


async def test_a_running_run_is_never_pruned(script, model):
    script.held = {"first"}
    async with Workflow(CREWS["row"]) as workflow:
        events = workflow.stream("Go")
        await anext(events)
        assert await workflow.runs.prune(timedelta(0), unfinished=True) == 0
        script.release()
        assert [event async for event in events][-1].result.status == "completed"


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text().map(lambda text: f"<{text}>"))
@example(text="<\0 ' %s ? \\u0000 \U0001f600>")
async def test_any_text_comes_back_from_the_store(store, text):
    echo = [Agent(name, model=PlainModel(script=lambda call: call.last)) for name in "ab"]
    async with Workflow(pipeline(echo)) as workflow:
        undisturbed = await workflow.run(text)
        paused = await workflow.run(text, pause_before="b")
        result = await workflow.resume(paused.run_id)
        assert await workflow.runs.get(paused.run_id) == result
    assert (result.status, result.query, result.outputs["a"]) == ("completed", text, text)
    assert result.answer == undisturbed.answer


async def test_no_key_is_stored_even_when_the_server_quotes_it(script, model, knowledge, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.env["OPENAI_BASE_URL"].replace("//", "//me:url-secret@"))
    monkeypatch.setenv("GRAPHCREW_MCP_URL", f"{knowledge}?key=query-secret")
    for name in ("GRAPHCREW_TOKEN", "AZURE_OPENAI_API_KEY", "LANGSMITH_API_KEY"):
        monkeypatch.setenv(name, "another-secret")
    async with Workflow("sequential") as workflow:
        assert (await workflow.run(QUESTION, pause_before="ReportWriter")).status == "paused"
    monkeypatch.setenv("OPENAI_BASE_URL", model.env["OPENAI_BASE_URL"])
    script.failing = {"inner2": 400}
    async with Workflow(CREWS["nested"]) as workflow:
        assert "No service for ***" in (await workflow.run("Go")).error
    own = ChatOpenAI(model="m", api_key="sk-own-secret").bind(temperature=0)
    async with Workflow(named("inner2", model=own)) as workflow:
        assert "No service for ***" in (await workflow.run("Go")).error

    assert b"No service for" in stored_bytes()
    assert b"-secret" not in stored_bytes()


@pytest.mark.parametrize(
    ("pattern", "before"),
    [
        ("sequential", "ReportWriter"),
        ("concurrent", "AnswerSynthesizer"),
        ("team", "Writer"),
        ("nested", "tail"),
    ],
)
async def test_no_class_of_ours_is_stored_by_its_path(pattern, before, model, knowledge):
    async with Workflow(graph_of(pattern)) as workflow:
        assert (await workflow.run(QUESTION, pause_before=before)).status == "paused"
    assert not re.findall(rb"graphcrew\.[a-z]+", stored_bytes())


async def test_storage_grows_in_line_with_a_threads_turns():
    sizes = []
    async with Workflow(agent("talker", "A long answer. " * 200)) as workflow:
        for turn in range(1, 31):
            await workflow.run(f"Question {turn}", thread_id="t")
            if turn % 10 == 0:
                [(used,)] = execute(
                    "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
                )
                sizes.append(used)
    assert 0 < sizes[2] - sizes[1] <= 1.2 * (sizes[1] - sizes[0])


async def test_an_unfinished_runs_storage_grows_in_line_with_its_steps(store):
    async def size_after(steps):
        crew = pipeline([agent(f"a{number}", "Words. " * 300) for number in range(steps + 1)])
        async with Workflow(crew) as workflow:
            run_id = (await workflow.run("Go", pause_before=f"a{steps}")).run_id
            thread = {"configurable": {"thread_id": run_id}}
            return await workflow.runs.database.read(lambda s: len(repr(list(s.checkpoints.list(thread)))))

    assert await size_after(12) < 2.2 * await size_after(6)


async def test_runs_stored_by_the_first_release_still_open_and_resume(model, example_index):
    STORE.parent.mkdir()
    with closing(sqlite3.connect(STORE)) as connection:
        connection.executescript(FORMAT_1.read_text(encoding="utf-8"))

    async with Workflow(CREWS["nested"]) as workflow:
        listed = {run.run_id: run.status for run in await workflow.runs.list()}
        done = await workflow.runs.get("done")
        events = [event.type async for event in workflow.runs.follow("done")]
        result = await workflow.resume("waits")

    assert listed == {"done": "completed", "waits": "paused", "searched": "paused"}
    assert (done.path, done.usage.model_calls) == (["head", "inner1", "inner2", "tail"], 4)
    assert events.count("agent_completed") == 4
    assert (result.status, result.path, result.usage.model_calls) == ("completed", done.path, 4)
    assert calls(model) == {"inner2": 1, "tail": 1}

    async with Workflow("sequential", index=example_index) as workflow:
        report = await workflow.resume("searched")
    assert (report.status, report.plan, calls(model)[None]) == ("completed", PLAN, 1)
    assert FACT in report.citations[0].quote


async def test_a_newer_format_is_refused_and_left_as_it_is(store):
    async with Runs() as runs:
        await runs.database.write(
            lambda stored: stored.rows("UPDATE graphcrew_format SET version = ?", FORMAT + 1)
        )
    for _ in range(2):
        with pytest.raises(InputError, match=f"format {FORMAT + 1}.*Upgrade graphcrew"):
            await Runs().__aenter__()
    with pytest.raises(InputError, match="Upgrade graphcrew"):
        await check_store(Settings.load())


async def test_a_store_that_cannot_be_used_says_why():
    Path("file").write_text("Not a folder.")
    STORE.parent.mkdir()
    STORE.write_text("Not a database. " * 100)
    for options, fix in [
        ({}, "damaged"),
        ({"home": "file"}, "GRAPHCREW_HOME"),
        ({"database_url": "mysql://me:secret@127.0.0.1/runs"}, "postgresql://"),
    ]:
        with pytest.raises(InputError, match=fix) as refusal:
            await Runs(**options).__aenter__()
        assert "secret" not in str(refusal.value)


async def test_without_a_store_nothing_is_written():
    async with Workflow(agent("a"), store=False) as workflow:
        paused = await workflow.run("Go", pause_before="a")
        assert (await workflow.resume(paused.run_id)).status == "completed"
    assert not list(Path().iterdir())
