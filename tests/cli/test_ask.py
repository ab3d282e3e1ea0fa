import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import graphcrew, graphcrew_json
from support.langsmith_stand_in import LangSmithStandIn
from support.places import EXAMPLE_DOCS
from support.research import FACT, QUESTION, cite, researcher
from support.scripted import Reply, ScriptedServer


def test_a_new_user_asks_a_folder_and_follows_up():
    first = graphcrew("ask", "--docs", EXAMPLE_DOCS, QUESTION)

    assert first.returncode == 0, first.stderr
    answer, sources = first.stdout.split("\nSources\n")
    assert f"{FACT}. [1]" in answer
    assert sources.startswith("[1] projects/tidal-power.md, Plan, line ")
    assert re.search(r"EntityExpert +local_search.* \d\.\d\d s", sources)

    thread_id = re.search(r"--thread (\w+)", first.stdout)[1]
    second = graphcrew_json("ask", "And what is its budget?", "--thread", thread_id)
    assert "£6.4 million" in second["answer"]
    assert (second["status"], second["thread_id"]) == ("completed", thread_id)
    assert "Project Undertow" in second["question"]

    shown = graphcrew("runs", "show", second["run_id"]).stdout
    assert shown.startswith(f"Read as: {second['question']}\n")


def test_a_question_needs_no_quotes_and_the_output_no_unicode(example_index):
    done = graphcrew("ask", *QUESTION.split(), "--index", example_index, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert f"?{FACT}.?" in done.stdout


def test_an_unsupported_sentence_is_marked_and_a_model_cannot_restyle_the_terminal(example_index):
    def writing(request):
        return f"{FACT} {cite(request)}. \x1b[2J[red]Leonard Quill paid £91 for it\x07 {cite(request)}."

    with ScriptedServer(researcher(writing=writing)) as server:
        done = graphcrew("ask", QUESTION, "--index", example_index, "--model", "m", env=server.env)

    assert (done.returncode, done.stderr) == (0, "")
    assert "[red]Leonard Quill paid £91 for it [1]. (unsupported)" in done.stdout
    assert not {"\x1b", "\x07"} & set(done.stdout)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ([" "], "empty"),
        ([QUESTION], "--docs"),
        ([QUESTION, "--docs", "empty"], "empty"),
        ([QUESTION, "--docs", EXAMPLE_DOCS, "--model", "some-model"], "OPENAI_API_KEY"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_fix(arguments, fix):
    Path("empty").mkdir()
    done = graphcrew("ask", *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert fix in done.stderr


def test_a_wrong_key_gets_one_line_even_from_two_agents_at_once(example_index):
    with ScriptedServer(lambda request: Reply(status=401, delay=0.5)) as server:
        arguments = ["--index", example_index, "--model", "m", "--workflow", "concurrent"]
        done = graphcrew("ask", QUESTION, *arguments, env=server.env)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "OPENAI_API_KEY" in done.stderr


def test_langsmith_gets_named_steps_when_tracing_is_on_and_nothing_otherwise(example_index):
    with LangSmithStandIn() as langsmith:
        graphcrew_json("ask", QUESTION, "--index", example_index, env=langsmith.env)
        assert langsmith.paths == []

        Path(".env").write_text("LANGSMITH_TRACING=true\n")
        graphcrew_json("ask", QUESTION, "--index", example_index, env=langsmith.env)
    assert {"handoff", "Router", "EntityExpert"} <= {run["name"] for run in langsmith.runs.values()}


@pytest.mark.parametrize("command", [("mcp", "--stdio"), ("search", "--thorough", QUESTION)])
def test_a_command_that_calls_a_model_outside_a_workflow_says_that_tracing_is_on(command, example_index):
    with LangSmithStandIn() as langsmith, ScriptedServer(lambda request: "NO_EVIDENCE") as model:
        env = {**langsmith.env, **model.env, "LANGCHAIN_TRACING_V2": "true"}
        done = graphcrew(*command, "--index", example_index, "--model", "scripted", env=env)
    assert done.stderr.count("Unset LANGCHAIN_TRACING_V2") == 1


def test_the_menu_picks_a_workflow_and_keeps_the_thread(example_index):
    typed = ["swarm", "1", QUESTION, "", "And what is its budget?", "/new", "/quit"]
    done = graphcrew("--index", example_index, stdin="\n".join(typed) + "\n", env={"COLUMNS": "80"})

    assert done.returncode == 0, done.stderr
    assert "needs a model" in done.stderr
    assert done.stdout.count("KnowledgeCaptain") == 2
    assert "--thread" not in done.stdout
    assert max(map(len, done.stdout.split("Workflow [")[0].splitlines())) <= 80
    assert "£6.4 million" in done.stdout.split("KnowledgeCaptain")[1]


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "graphcrew", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_help_loads_no_heavy_library():
    loaded = loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"langgraph", "langchain_core", "mcp", "numpy", "pydantic", "graphrag", "rich"}


def test_asking_a_built_index_with_no_model_loads_only_what_it_needs():
    graphcrew("index", EXAMPLE_DOCS)
    loaded = loaded_by("ask", "--workflow", "concurrent", QUESTION)
    assert "numpy" in loaded
    assert not loaded & {"pandas", "graphrag", "openai", "markitdown"}
