"""`graphcrew run`."""

from pathlib import Path

from support.commands import graphcrew, graphcrew_json
from support.places import ROOT
from support.scripted import ScriptedServer

CREWS = ROOT / "examples" / "crews"


def test_a_crew_with_no_knowledge_tool_runs_with_no_index():
    replies = iter(["billing", "We will refund you."])
    with ScriptedServer(lambda request: next(replies)) as server:
        done = graphcrew("run", CREWS / "helpdesk.yaml", "I paid twice.", "--model", "m", env=server.env)
    assert done.returncode == 0, done.stderr
    assert "We will refund you." in done.stdout


def test_a_budget_ends_the_run_with_status_1_and_the_work_so_far():
    arguments = CREWS / "analysts.yaml", "Open a shop?", "--model", "m", "--max-model-calls", 3
    with ScriptedServer(lambda request: "Go ahead.") as server:
        result = graphcrew_json("run", *arguments, env=server.env, exit_code=1)
    assert (result["status"], result["stop_reason"]) == ("limit_reached", "max_model_calls")
    assert (result["workflow_type"], result["answer"].count("Go ahead.")) == ("parallel", 3)


def test_a_mistake_in_the_file_is_one_line_and_status_2():
    Path("crew.yaml").write_text("pattern: swarm\nentry: writter\nagents:\n  - name: writer\n")
    done = graphcrew("run", "crew.yaml", "Write.", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        done.stderr
        == "Error: crew.yaml, line 2: Unknown agent 'writter'. Did you mean writer? Use one of: writer.\n"
    )
