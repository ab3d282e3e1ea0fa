import shutil
from pathlib import Path

from support.commands import graphcrew, graphcrew_json
from support.langsmith_stand_in import LangSmithStandIn
from support.places import free_port
from support.scripted import Reply, ScriptedServer


def checks_of(*arguments, **options):
    return {check["name"]: check for check in graphcrew_json("doctor", *arguments, **options)["checks"]}


def test_a_model_that_only_chats_is_not_called_healthy_and_tracing_is_named(example_index):
    with ScriptedServer(lambda request: "ready") as server, LangSmithStandIn() as traces:
        env = {**server.env, **traces.env, "LANGCHAIN_TRACING_V2": "true"}
        checks = checks_of("--index", example_index, "--model", "m", env=env, exit_code=1)
    assert [name for name, check in checks.items() if not check["ok"]] == ["Tool calls", "Structured output"]
    assert checks.keys() >= {"Index", "MCP server", "Model", "Streaming", "Embedder", "Reranker", "Runs"}
    assert "Unset LANGCHAIN_TRACING_V2" in checks["Tracing"]["detail"]


def test_a_search_model_that_is_not_here_is_no_fault_and_is_not_fetched(example_index, tmp_path):
    env = {"GRAPHCREW_RERANKER": "owner/model", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    checks = checks_of("--index", example_index, env=env)
    assert "hf download owner/model" in checks["Reranker"]["detail"] and "Tracing" not in checks


def test_a_damaged_index_and_a_damaged_runs_database_are_faults(example_index):
    shutil.copytree(example_index, "index")
    Path("index/record.sqlite").write_bytes(b"not a database" * 100)
    Path(".graphcrew").mkdir()
    Path(".graphcrew/runs.sqlite").write_bytes(b"not a database" * 100)
    checks = checks_of("--index", "index", exit_code=1)
    assert [name for name, check in checks.items() if not check["ok"]] == ["Index", "Runs"]
    assert "graphcrew index" in checks["Index"]["detail"] and "runs.sqlite" in checks["Runs"]["detail"]


def test_each_fault_has_its_fix():
    no_index = graphcrew("doctor")
    assert no_index.returncode == 1
    assert "FAIL Index" in no_index.stdout
    assert "graphcrew index" in no_index.stdout

    with ScriptedServer(lambda request: Reply(status=404)) as server:
        address = f"http://127.0.0.1:{free_port()}/mcp"
        report = graphcrew_json("doctor", "--mcp-url", address, "--model", "m", env=server.env, exit_code=1)
    mcp, model, _ = report["checks"]
    assert (mcp["ok"], model["ok"]) == (False, False)
    assert "graphcrew mcp" in mcp["detail"]
    assert "GRAPHCREW_MODEL" in model["detail"]


def test_settings_for_an_agent_that_does_not_exist_are_a_fault(example_index):
    Path("graphcrew.toml").write_text("[agents.router]\ninstructions = 'Be brief.'\n")
    done = graphcrew("doctor", "--index", example_index)
    assert done.returncode == 1
    assert "FAIL Agents: [agents.router]" in done.stdout
