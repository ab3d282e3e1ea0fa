"""The examples, as programs, as crew files and in `langgraph dev`, with a scripted model."""

import re
import runpy

import pytest

from graphcrew import load_crew
from support.dev_server import dev_server
from support.examples import PRINTED, run_example
from support.models import result_of
from support.places import ROOT
from support.research import FACT, QUESTION, cite
from support.scripted import ScriptedServer, call

CREWS = ROOT / "examples" / "crews"
CITED, ADVICE = f"{FACT} [1].", "Here is my advice."
# Each example's steps, its answer and its model calls. docs/patterns.md gives the same counts.
EXPECTED = {
    "briefing": (["researcher", "writer", "reviewer"], CITED, 4),
    "analysts": (["market", "finance", "risk", "chair"], ADVICE, 4),
    "helpdesk": (["triage", "billing"], ADVICE, 2),
    "article": (["researcher", "swarm_router", "writer", "swarm_router", "editor", "swarm_router"], CITED, 7),
    "newsletter": (["writer", "researcher"], CITED, 4),
}


def script(request):
    if request.schema:
        last = re.search(r"Latest output, from (\w+)", request.last)[1]
        return {"next_agent": {"researcher": "writer", "writer": "editor", "editor": "finish"}[last]}
    if request.tools and request.messages[-1]["role"] == "user":
        return call(request.tools[0], query=QUESTION)
    if request.system.startswith("Classify"):
        return "billing"
    if marker := cite(request):
        return f"{FACT} {marker}."
    return request.last if request.tools else ADVICE


@pytest.fixture
def model(monkeypatch):
    with ScriptedServer(script) as server:
        for name, value in (server.env | {"GRAPHCREW_MODEL": "scripted"}).items():
            monkeypatch.setenv(name, value)
        yield server


def test_every_example_is_tested():
    assert (
        {path.stem for path in CREWS.glob("*.py")}
        == {path.stem for path in CREWS.glob("*.yaml")}
        == set(EXPECTED)
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_the_program_runs(name, model, example_index, monkeypatch, capsys):
    monkeypatch.setenv("GRAPHCREW_HOME", str(example_index.parent / "examples-home"))
    monkeypatch.chdir(ROOT)
    runpy.run_path(str(CREWS / f"{name}.py"), run_name="__main__")
    answer, summary = capsys.readouterr().out.rsplit("\n\n", 1)
    assert (re.findall(r"\. (\w+): completed", summary), answer, len(model.requests)) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
async def test_the_crew_file_does_the_same(name, model, example_index):
    result = await result_of(load_crew(CREWS / f"{name}.yaml"), QUESTION, index=example_index)
    steps = [step.agent_name for step in result.steps]
    assert (steps, result.answer, result.usage.model_calls) == EXPECTED[name]
    assert [FACT in citation.quote for citation in result.citations] == [True] * (result.answer == CITED)


@pytest.mark.slow
def test_each_opens_and_runs_in_the_dev_server(model, tmp_path):
    with dev_server(tmp_path, "examples/crews/langgraph.json", model.env) as studio:
        ids = {each["graph_id"]: each["assistant_id"] for each in studio.assistants.search()}
        assert set(ids) == set(EXPECTED)
        for name, expected in EXPECTED.items():
            assert expected[0][0] in {node["id"] for node in studio.assistants.get_graph(ids[name])["nodes"]}
            state = studio.runs.wait(None, name, input={"query": QUESTION}, context={"model": "scripted"})
            steps = [step["agent_name"] for step in state["steps"]]
            assert (steps, state["answer"], state["usage"]["model_calls"]) == expected


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_each_program_for_other_peoples_code_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHCREW_HOME", str(tmp_path))
    monkeypatch.chdir(ROOT)
    assert run_example(path) == PRINTED[path.stem]
