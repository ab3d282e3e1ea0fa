from pathlib import Path

from support.commands import graphcrew, graphcrew_json
from support.places import free_port
from support.scripted import Reply, ScriptedServer


def test_a_healthy_set_up_passes(example_index):
    with ScriptedServer(lambda request: "ready") as server:
        report = graphcrew_json("doctor", "--index", example_index, "--model", "m", env=server.env)
    assert [(check["name"], check["ok"]) for check in report["checks"]] == [
        ("Index", True),
        ("MCP server", True),
        ("Model", True),
    ]


def test_each_fault_has_its_fix():
    no_index = graphcrew("doctor")
    assert no_index.returncode == 1
    assert "FAIL Index" in no_index.stdout
    assert "graphcrew index" in no_index.stdout

    with ScriptedServer(lambda request: Reply(status=404)) as server:
        address = f"http://127.0.0.1:{free_port()}/mcp"
        report = graphcrew_json("doctor", "--mcp-url", address, "--model", "m", env=server.env, exit_code=1)
    mcp, model = report["checks"]
    assert (mcp["ok"], model["ok"]) == (False, False)
    assert "graphcrew mcp" in mcp["detail"]
    assert "GRAPHCREW_MODEL" in model["detail"]


def test_settings_for_an_agent_that_does_not_exist_are_a_fault(example_index):
    Path("graphcrew.toml").write_text("[agents.router]\ninstructions = 'Be brief.'\n")
    done = graphcrew("doctor", "--index", example_index)
    assert done.returncode == 1
    assert "FAIL Agents: [agents.router]" in done.stdout
