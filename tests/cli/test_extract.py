import csv
import datetime
import json
import os
import pty
import subprocess

import pytest
from openpyxl import load_workbook

from graphcrew import InputError
from graphcrew.surveys.files import read_columns
from support.commands import GRAPHCREW, graphcrew, graphcrew_json
from support.scripted import ScriptedServer
from support.surveying import LEASES, WHICH, readings, surveyor, write_documents

COLUMNS = [
    {"name": "rent", "question": "What is the rent?", "type": "number", "category": "ignored"},
    {"name": "signed", "question": "When was it signé?", "type": "date"},
]


@pytest.fixture
def source(tmp_path):
    docs = write_documents(tmp_path / "docs", LEASES | {"=cmd.md": "Note: =HYPERLINK(1)\x1b[31m"})
    return ["--docs", docs, "--model", "scripted"]


def test_extract_estimates_then_saves_a_table_with_no_live_formula(tmp_path, source):
    (tmp_path / "columns.jsonl").write_text("\n".join(map(json.dumps, COLUMNS)))
    extract = ["extract", "--columns", "columns.jsonl", "--column", "note=Any note?", *source]

    with ScriptedServer(surveyor()) as server:
        estimate = graphcrew_json(*extract, "--dry-run", env=server.env)["estimate"]
        assert not server.requests
        done = graphcrew(*extract, "--out", "table.csv", env=server.env)
        again = graphcrew_json(*extract, "--out", "table.xlsx", env=server.env)

    assert (done.returncode, estimate["model_calls"], again["usage"]["model_calls"]) == (
        0,
        len(server.requests),
        0,
    )
    assert "Estimate for 5 documents: about 3 model calls" in done.stderr
    assert "1,250.5 EUR" in done.stdout and "Read 5 of 5" in done.stdout and "\x1b" not in done.stdout
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        odd, elm, *_ = csv.DictReader(file)
    assert (odd["document"], odd["note"][:12]) == ("'=cmd.md", "'=HYPERLINK(")
    assert [elm[f"rent{each}"] for each in ("", " (unit)", " (quote)")] == ["900", "EUR", "Rent: 900 EUR"]
    assert elm["rent (place)"].endswith("line 3")
    cells = [cell for row in load_workbook(tmp_path / "table.xlsx").active for cell in row]
    assert {"=cmd.md", 1250.5, datetime.datetime(2031, 4, 9)} <= {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}


@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT])
def test_the_table_is_saved_though_nothing_reads_the_output(tmp_path, source, stderr):
    unread, output = os.pipe()
    os.close(unread)
    with ScriptedServer(surveyor()) as server, os.fdopen(output) as stdout:
        extract = [*GRAPHCREW, "extract", "--column", "rent=What is the rent?", "--out", "table.csv", *source]
        done = subprocess.run(extract, env=os.environ | server.env, stdout=stdout, stderr=stderr)
    assert "900" in (tmp_path / "table.csv").read_text() and b"Traceback" not in (done.stderr or b"")


def test_names_are_whole_when_the_output_is_no_terminal(tmp_path):
    name = "leases/" + "a lease of the flat at the top of Elm Street " * 3 + "signed.md"
    docs = write_documents(tmp_path / "docs", {name: "Rent: 900 EUR"})
    assert name in graphcrew("extract", "--column", "rent=What is the rent?", "--docs", docs).stdout


def test_a_wrong_destination_is_refused_before_anything_is_read(source):
    done = graphcrew("extract", "--column", "a=Why?", "--out", "table.pdf", *source)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and ".xlsx" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("is_list", [False, True])
def test_a_file_of_columns_is_read_as_editors_save_it(tmp_path, encoding, is_list):
    lines = "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in COLUMNS)
    (path := tmp_path / "columns").write_bytes(
        (json.dumps(COLUMNS, indent=2) if is_list else lines).encode(encoding)
    )
    assert read_columns(path) == COLUMNS


@pytest.mark.parametrize("data", [b"", b"name,question\n", b'{"name": "caf\xe9"}', b"[" * 100_000])
def test_a_file_that_holds_no_columns_is_named(tmp_path, data):
    (path := tmp_path / "columns.txt").write_bytes(data)
    with pytest.raises(InputError, match=r"columns\.txt"):
        read_columns(path)


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", "completed"), (b"n\n", "partial")])
def test_a_terminal_is_asked_before_a_costly_survey(source, typed, status):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    with ScriptedServer(surveyor()) as server:
        done = subprocess.run(
            [*GRAPHCREW, "ask", WHICH, "--json", *map(str, source)],
            env=os.environ | server.env | {"GRAPHCREW_SURVEY_TOKENS": "100", "TERM": "dumb"},
            stdin=theirs,
            stderr=theirs,
            stdout=subprocess.PIPE,
            timeout=180,
        )
    shown = os.read(ours, 100_000).decode()
    os.close(ours)
    os.close(theirs)

    assert "reading 5 documents: about 4 model calls" in shown
    assert (json.loads(done.stdout)["status"], bool(readings(server))) == (status, status == "completed")
