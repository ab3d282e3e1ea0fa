import json
import signal
import sys
from pathlib import Path

import pytest

from graphcrew import InputError, Runs, Workflow
from support.durable import CREW_FILE, Script, calls
from support.forked import command, finished
from support.models import agent
from support.places import EXAMPLE_DOCS
from support.research import QUESTION
from support.scripted import Reply, ScriptedServer


async def as_json(*arguments, exit_code=0, env=None):
    code, printed, said = await finished(*arguments, "--json", env=env)
    assert code == exit_code, said
    return json.loads(printed)


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
async def test_a_stopped_crew_is_listed_shown_resumed_and_pruned(stop):
    Path("crew.yaml").write_text(CREW_FILE)
    script = Script()
    script.held = {"second"}
    with ScriptedServer(script) as server:
        with command("run", "crew.yaml", "Say \x1b[2Jhello", "--model", "m", env=server.env) as process:
            await script.reached("second")
            process.send(stop)
            await process.ended()
            advice = process.stderr
        script.release()

        _, table, _ = await finished("runs", "list")
        run_id, *_ = row = table.splitlines()[1].split()
        assert row[3:6] == ["pair", "interrupted", "Say"] and "\x1b" not in table
        if stop == signal.SIGINT:
            assert advice == f"The run was interrupted. Finish it with `graphcrew runs resume {run_id}`.\n"
        assert (await as_json("runs", "show", run_id, exit_code=1))["outputs"]["first"].startswith(
            "first wrote"
        )

        result = await as_json("runs", "resume", run_id, env=server.env)

    assert (result["status"], result["usage"]["model_calls"]) == ("completed", 2)
    assert calls(server) == {"first": 1, "second": 2}
    assert await as_json("runs", "prune", "--older-than", 0) == {"deleted": 1}


@pytest.mark.slow
async def test_the_fix_for_a_prompt_that_was_too_long_reaches_the_resumed_run():
    def script(request):
        return Reply("Over the context length.", status=400) if request.prompt_tokens > 1000 else "Done."

    Path("notes.txt").write_text(
        "".join(f"Project Undertow has a turbine {n}. " * 9 + "\n\n" for n in range(99))
    )
    with ScriptedServer(script) as server:
        ask = (
            "ask",
            "What has Project Undertow?",
            "--docs",
            "notes.txt",
            "--workflow",
            "single",
            "--model",
            "m",
        )
        failed = await as_json(*ask, exit_code=1, env=server.env)
        assert "GRAPHCREW_CONTEXT_TOKENS" in failed["error"]
        await as_json(
            "runs", "resume", failed["run_id"], env=server.env | {"GRAPHCREW_CONTEXT_TOKENS": "700"}
        )


async def test_a_plan_is_approved_from_a_file_or_an_editor(monkeypatch):
    pauses = ["--pause-before", "KnowledgeSearcher", "--pause-before", "ReportWriter"]
    code, _, said = await finished(
        "ask", QUESTION, "--docs", EXAMPLE_DOCS, "--workflow", "sequential", *pauses
    )
    assert code == 3 and "Paused before KnowledgeSearcher" in said and "sub_questions" in said
    [run] = await as_json("runs", "list", "--status", "paused")

    Path("plan.json").write_text("{sub_questions: 1}")
    code, _, said = await finished("runs", "resume", run["run_id"], "--plan", "plan.json")
    assert code == 2 and "not JSON" in said

    # As Windows PowerShell saves it.
    Path("plan.json").write_text('{"sub_questions": ["What is the budget of Undertow?"]}', encoding="utf-16")
    await as_json("runs", "resume", run["run_id"], "--plan", "plan.json", exit_code=3)
    code, _, again = await finished("runs", "resume", run["run_id"], "--pause", "1")
    assert code == 2 and "answered already" in again
    monkeypatch.setenv("VISUAL", "sed -i.old s/budget/whole\\ budget/")
    result = await as_json("runs", "resume", run["run_id"], "--edit")

    assert result["plan"]["sub_questions"] == ["What is the whole budget of Undertow?"]
    assert "£6.4 million" in result["answer"]


async def test_looking_makes_no_home_and_a_mistake_gets_one_line():
    assert await finished("runs", "list") == (0, "No runs.\n", "")
    assert not list(Path().iterdir())
    async with Workflow(agent("a")) as workflow:
        await workflow.run("Go", run_id="r", pause_before="a")

    for arguments, fix in [(["show", "nope"], "runs list"), (["resume", "r"], "workflow.resume")]:
        code, printed, said = await finished("runs", *arguments)
        assert (code, printed, said.count("\n")) == (2, "", 1) and fix in said
    assert await finished("runs", "cancel", "r") == (0, "The run is cancelled.\n", "")


async def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "graphcrew.runs.postgres", raising=False)
    with pytest.raises(InputError, match=r"pip install .*psycopg"):
        Runs(database_url="postgresql://127.0.0.1/runs")
