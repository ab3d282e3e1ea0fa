import pytest

from support.dev_server import dev_server
from support.research import FACT, QUESTION, researcher
from support.scripted import ScriptedServer

WORKFLOWS = ["single", "sequential", "concurrent", "handoff"]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with (
        ScriptedServer(researcher()) as model,
        dev_server(tmp_path_factory.mktemp("dev"), env=model.env) as client,
    ):
        yield client


@pytest.mark.parametrize("name", WORKFLOWS)
def test_every_graph_answers_from_the_bundled_example_with_no_model(studio, name):
    state = studio.runs.wait(None, name, input={"query": QUESTION})
    assert (state["status"], state["usage"]["model_calls"]) == ("completed", 0)
    assert FACT in state["answer"]


def test_a_chat_follows_up_on_its_thread(studio):
    thread_id = studio.threads.create()["thread_id"]
    for question in (QUESTION, "And what is its budget?"):
        state = studio.runs.wait(
            thread_id, "handoff", input={"messages": [{"role": "user", "content": question}]}
        )

    assert [message["type"] for message in state["messages"]] == ["human", "ai", "human", "ai"]
    assert "£6.4 million" in state["messages"][-1]["content"]
    assert [step["agent_name"] for step in state["steps"]] == ["Router", "EntityExpert"]


def test_the_model_is_a_field_of_the_context(studio):
    state = studio.runs.wait(None, "single", input={"query": QUESTION}, context={"model": "scripted"})
    assert (state["answer"], state["usage"]["model_calls"]) == (f"{FACT} [1].", 1)


def test_a_survey_takes_its_columns_from_the_context(studio):
    context = {"columns": ["lead=Who leads it?"], "documents": "projects/"}
    state = studio.runs.wait(None, "survey", input={"query": "Leaders"}, context=context)
    assert [row["cells"]["lead"]["status"] for row in state["table"]["rows"]] == ["quoted"] * 3


def test_studio_can_draw_the_graphs_and_their_forms(studio):
    ids = {each["graph_id"]: each["assistant_id"] for each in studio.assistants.search()}
    assert set(ids) == {*WORKFLOWS, "swarm", "survey"}

    edges = studio.assistants.get_graph(ids["handoff"])["edges"]
    labelled = {edge["data"]: edge["target"] for edge in edges if edge.get("conditional")}
    assert labelled.items() >= {"entity": "EntityExpert", "themes": "ThemesExpert"}.items()
    schemas = studio.assistants.get_schemas(ids["handoff"])
    assert set(schemas["input_schema"]["properties"]) == {"query", "messages"}
    assert {"model", "index"} <= set(schemas["context_schema"]["properties"])
