import json
import re

import pytest
from click.testing import CliRunner

from graphcrew.cli.search import command
from graphcrew.errors import InputError
from support.commands import graphcrew
from support.graphrag_model import graphrag_model
from support.scripted import Reply, ScriptedServer

LEADER = "Who leads Project Undertow?"
THEMES = "What are the main themes in these documents?"


def search(*arguments, env=None):
    return CliRunner().invoke(command, list(map(str, arguments)), env=env, catch_exceptions=False)


def test_a_file_of_questions_gives_one_json_line_for_each(example_index, tmp_path):
    lines = [{"id": "q1", "question": LEADER}, {"query": "What is grown on the kelp farm?"}]
    (tmp_path / "q.jsonl").write_text("\n\n".join(map(json.dumps, lines)), encoding="utf-16")

    done = graphcrew("search", "--queries", "q.jsonl", "-k", 2, "--index", example_index, "--json")

    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, done.stderr) == (0, "")
    assert (first["id"], first["query"], second["query"]) == ("q1", LEADER, lines[1]["query"])
    assert len(first["passages"]) == 2 and any("Maren Okafor" in one["text"] for one in first["passages"])
    assert {"passage_id", "document", "location", "text", "score", "reached"} <= first["passages"][0].keys()


def test_global_results_are_shown_under_their_themes(example_index):
    arguments = THEMES, "--mode", "global", "--max-tokens", 2000, "--index", example_index
    record = json.loads(search(*arguments, "--json").stdout)
    shown = search(*arguments).stdout

    headings = re.findall(r"(?m)^(\S.*) \(\d+ documents?\)$", shown)
    assert headings == [theme["name"] for theme in record["context"]["themes"]] and len(headings) > 1
    assert re.findall(r"(?m)^\[(\d+)\]", shown) == [str(n + 1) for n in range(len(record["passages"]))]


def test_a_passage_shows_its_heading_or_its_rows_title_once(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("# Valves\n\nThe pump leaks.")
    (tmp_path / "docs/b.jsonl").write_text('{"id": 7, "title": "Gaskets", "text": "The pump is old."}')

    shown = search("the", "pump", "--docs", "docs").stdout

    assert (shown.count("Valves"), shown.count("Gaskets")) == (1, 1)


def test_a_misspelt_name_is_pointed_out(example_index):
    assert "Did you mean Maren Okafor" in search("Who is Marin Okafur?", "--index", example_index).stdout


@pytest.mark.parametrize("form", [[], ["--json"], ["--mode", "global"]])
def test_a_document_cannot_restyle_the_terminal(tmp_path, form):
    (tmp_path / "note.md").write_text("# Pumps \x1b[2J\n\nThe pump \x1b[31m is \x9b red \u202e.", "utf-8")

    shown = CliRunner().invoke(command, ["pump", "--docs", "note.md", *form], color=True).stdout

    assert "pump" in shown and not re.search("\x1b\\[(2J|31m)|[\x9b\u202e]", shown)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "Give one question"),
        ([" "], "empty"),
        (["a", "--queries", "q.jsonl"], "Give one question"),
        (["--queries", "q.jsonl"], "no file"),
        (["a", "--thorough", "--mode", "local"], "global search"),
        (["a"], "no index"),
    ],
)
def test_a_mistake_names_its_fix(arguments, expected):
    with pytest.raises(InputError, match=expected):
        search(*arguments)


def test_thorough_maps_reduces_and_reports_the_batch_that_failed(example_index):
    mapped = []

    def script(request):
        if "one line for each point" not in request.system:
            return "It is a cooperative [1]."
        mapped.append(request)
        return Reply("planted", status=400) if request is mapped[0] else "[1] 5: This one."

    with ScriptedServer(script) as model:
        env = model.env | {"GRAPHCREW_CONTEXT_TOKENS": "1500"}
        done = search(THEMES, "--thorough", "--model", "m", "--index", example_index, "--json", env=env)

    record = json.loads(done.stdout)
    assert done.exit_code == 1 and len(mapped) > 2 and len(model.requests) == len(mapped) + 1
    assert record["answer"].startswith("It is a cooperative") and record["usage"]["model_calls"] == len(
        mapped
    )
    (failure,) = record["context"]["failures"]
    assert re.match(rf"Batch \d of {len(mapped)} .*planted", failure) and failure in done.stderr


def test_thorough_with_no_model_says_so_and_gives_the_passages(example_index):
    done = search(THEMES, "--thorough", "--index", example_index, "--json")

    assert done.exit_code == 0 and "--model" in done.stderr and json.loads(done.stdout)["passages"]


@pytest.mark.slow
def test_graphrags_own_engine_answers_with_our_citations(example_index):
    with ScriptedServer(graphrag_model) as model:
        arguments = (
            "--engine",
            "graphrag",
            "--mode",
            "basic",
            "--model",
            "m",
            "--index",
            example_index,
            "--json",
        )
        record = json.loads(search(LEADER, *arguments, env=model.env).stdout)

    assert record["search_type"] == "basic" and record["usage"]["model_calls"] == len(model.requests) == 1
    assert "[1]" in record["answer"] and "[Data:" not in record["answer"] and record["passages"]


def test_filters_choose_the_documents_and_one_with_no_match_says_so(example_index):
    found = json.loads(search(LEADER, "--index", example_index, "--in", "reports/", "--json").stdout)
    assert {one["document"].partition("/")[0] for one in found["passages"]} == {"reports"}

    nothing = search(LEADER, "--index", example_index, "--in", "reports/", "--until", "1990")
    assert "1990" in nothing.stderr and nothing.stdout.strip() == ""
    with pytest.raises(InputError, match="not a date"):
        search(LEADER, "--index", example_index, "--since", "spring")
