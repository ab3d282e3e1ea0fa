"""`graphcrew index`, on the folder that a user really has."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphcrew.answers.extractive import extractive_answer
from graphcrew.cli.index import command
from graphcrew.errors import InputError
from graphcrew.library import Library, open_library
from graphcrew.models.encoders.reranker import WordOverlap
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support import files
from support.commands import graphcrew, graphcrew_json
from support.graphrag_model import graphrag_model
from support.scripted import ScriptedServer

QUESTIONS = {
    "Who repaired the lighthouse?": ("reports/annual report.pdf", "page 2", "Maren Holt"),
    "Who approves overtime?": ("policies/Règles.docx", "Overtime", "Ivo Brandt"),
    "Who designed the new terminal?": ("talk.pptx", "slide 2", "Nadia Okafor"),
    "What is the draught of the Silver Skua?": ("fleet.xlsx", "sheet Boats, rows 1-2", "2.4"),
    "When does the ticket office close?": ("site/visit.html", "Opening hours", "at dusk"),
    "Which supplier delivers diesel?": ("suppliers.csv", "rows 1-2", "Müller Öl"),
    "What is the radio channel?": ("radio.json", "key 1", "channel: 72"),
    "Where do the puffins nest?": ("wildlife.jsonl#p1", "line 1", "Lunga Cliffs"),
    "Who founded the sailing club?": ("club.md", "History, line 1", "Zoë Marsh"),
    "What did the storm damage?": ("log.txt", "line 1", "the café roof"),
}


def mixed_folder():
    readable = {
        "reports/annual report.pdf": files.pdf(["A good year."], ["Maren Holt repaired the lighthouse."]),
        "policies/Règles.docx": files.word((1, "Overtime"), "Ivo Brandt approves all overtime."),
        "talk.pptx": files.slides(
            ("Hello", "", ""), ("Plans", "Nadia Okafor designed the new terminal.", "")
        ),
        "fleet.xlsx": files.workbook({"Boats": [["Boat", "Draught"], ["Silver Skua", 2.4]]}),
        "site/visit.html": "<h2>Opening hours</h2><p>The ticket office closes at dusk.</p>",
        "suppliers.csv": "Supplier;Delivers\r\nMüller Öl;diesel\r\n".encode("cp1252"),
        "radio.json": json.dumps({"radio": {"channel": 72}}),
        "wildlife.jsonl": json.dumps({"id": "p1", "text": "The puffins nest on Lunga Cliffs."}),
        "club.md": "## History\r\n\r\nZoë Marsh founded the sailing club.".encode("utf-8-sig"),
        "log.txt": "The storm damaged the café roof.".encode("utf-16"),
    }
    unreadable = {"locked.pdf": files.pdf(["Secret"], password="sesame"), "torn.docx": "PK", "a.zip": "PK"}
    return files.write_files(Path("docs"), {**readable, **unreadable, "~$lock.docx": "x", ".git/x.md": "x"})


def index(*arguments, env=None):
    return CliRunner().invoke(command, arguments, env=env, catch_exceptions=False)


def test_a_mixed_folder_answers_a_question_from_each_format():
    summary = json.loads(index(str(mixed_folder()), "--json").stdout)
    assert summary["documents"] == len(QUESTIONS)
    assert [skipped["path"] for skipped in summary["skipped"]] == ["a.zip", "locked.pdf", "torn.docx"]
    current = open_library(Settings.load()).current()
    for question, (document, location, fact) in QUESTIONS.items():
        best = local_search(current, question).sources[0]
        assert (best.document, best.location) == (document, location)
        assert (
            fact in extractive_answer(question, [local_search(current, question)], WordOverlap()).cited.text
        )


def test_the_summary_says_what_changed_and_what_was_skipped():
    files.write_files(Path("docs"), {"a.md": "Maren Holt steers.", "b.md": "Draft", "old.pages": "x"})
    first = index("docs", "--exclude", "b.*", "--index", "kept")
    assert first.stdout.startswith("Indexed 1 document in 1 passage.")
    assert "old.pages: This kind of file is not read. Save it as .docx." in first.stdout
    assert "Reading files" in first.stderr
    assert index("docs", "--index", "kept").stdout.startswith("Up to date: 1 document")
    assert "Left out: b.*" in index("docs", "--index", "kept", "--include", "*").stdout
    assert "Files: 1 added." in index("docs", "--index", "kept", "--exclude", "").stdout
    assert index("docs", "--index", "kept").stdout.startswith("Up to date: 2 documents")


def test_the_real_command_prints_json_alone_and_refuses_an_empty_folder():
    Path("docs").mkdir()
    refused = graphcrew("index", "docs")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "no documents to index in docs" in refused.stderr
    files.write_files(Path("docs"), {"a.md": "Maren Holt steers."})
    summary = graphcrew_json("index", "docs")
    assert (summary["passages"], summary["changes"]["added"]) == (1, ["a.md"])
    assert Path(summary["index"], "graphcrew-index.json").exists()


def test_a_model_built_index_is_changed_only_on_request():
    docs = files.write_files(Path("docs"), {"a.md": "Maren Holt steers the Silver Skua."})
    standard = ("docs", "--method", "standard", "--model", "scripted")
    with ScriptedServer(graphrag_model) as server:
        assert "tokens" in index(*standard, "--dry-run", env=server.env).stdout
        assert server.requests == []
        built = json.loads(index(*standard, "--json", env=server.env).stdout)
        assert built["usage"]["model_calls"] == len(server.requests) > 0
        assert index("docs").stdout.startswith("Up to date")

        files.write_files(docs, {"b.md": "Ivo Brandt cooks for Oban Ferries."})
        library = open_library(Settings.load(docs=docs, model="scripted", openai_base_url=server.address))
        assert (library.origin.method, library.current().meta.documents) == ("standard", 1)
        assert "stale" in library.notices[0]
        update = "graphcrew index docs --method standard --model scripted"
        assert library.notices[0].endswith(update)
        for unlike in ([], ["--model", "another"], ["--model", "scripted", "--include", "*.md"]):
            with pytest.raises(InputError, match=f"--method fast to replace.*{update}$"):
                index("docs", *unlike, env=server.env)
        assert len(server.requests) == built["usage"]["model_calls"]

        updated = json.loads(index("docs", "--model", "scripted", "--json", env=server.env).stdout)
        assert (updated["method"], updated["documents"]) == ("standard", 2)
        assert updated["cached_calls"] > 0

    assert json.loads(index("docs", "--method", "fast", "--json").stdout)["method"] == "fast"
    assert not Path(built["index"], "model-cache").exists()


@pytest.mark.parametrize("flags", [[], ["--model", "some"], ["--embedding-model", "some"]])
def test_the_fast_method_says_that_it_leaves_a_named_model_unused(flags):
    docs = files.write_files(Path("docs"), {"ferry.md": "Maren Holt runs the ferry."})
    done = CliRunner().invoke(command, [str(docs), *flags])
    assert done.exit_code == 0
    assert ("add --method standard" in done.stderr) == bool(flags)


@pytest.mark.parametrize("foreign", [False, True])
def test_format_1_and_foreign_indexes_are_given_vectors(search_models, foreign):
    stored = Path(__file__).parents[1] / "index/format-1/index"
    folder = shutil.copytree(stored, Path("kept"))
    if foreign:
        folder = files.write_files(
            Path("theirs"), {p.name: p.read_bytes() for p in stored.glob("*/*.parquet")}
        )
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "Embedding passages" in index("--index", str(folder)).stderr
    library = Library.open(Settings.load(index=folder))
    assert library.vectors.missing(library.current()) == 0
    assert not foreign or before == {path: path.read_bytes() for path in folder.iterdir()}
