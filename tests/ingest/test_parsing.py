"""Files are read in other processes, and again when the readers have changed."""

import subprocess
from pathlib import Path

from graphcrew.ingest import listing, parallel_analysis, parsing, updating
from graphcrew.ingest.workers import Workers
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.settings import Settings
from support.files import pdf, write_files
from support.graphrag_model import graphrag_model
from support.indexes import tables_of
from support.scripted import ScriptedServer

FILES = {f"{name}.md": f"Maren Holt steers the ferry to {name}." for name in ("Oban", "Mull", "Tiree")}


def tables(index):
    return tables_of(build_index(Settings.load(docs="docs", index=index)).index)


def test_workers_give_the_same_index_and_a_small_folder_starts_none(monkeypatch):
    write_files(Path("docs"), FILES)
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        alone = tables("alone")
    monkeypatch.setattr(parsing, "_BYTES_FOR_A_WORKER", 1)
    monkeypatch.delattr(parsing, "read_contents")
    monkeypatch.setattr(parsing, "_cores", lambda: 2)
    monkeypatch.setattr(parallel_analysis, "_PASSAGES_ALONE", 0)
    monkeypatch.setattr(parallel_analysis, "_PASSAGES_IN_A_CALL", 1)
    monkeypatch.delattr(parallel_analysis, "analyse")
    assert tables("together") == alone


def test_a_long_pdf_is_shared_among_workers_and_reads_the_same(monkeypatch):
    pages = ([f"Maren Holt made crossing number {number}."] for number in range(100))
    write_files(Path("docs"), {"log.pdf": pdf(*pages), "torn.pdf": "%PDF"})
    whole = tables("whole")
    monkeypatch.setattr(parsing, "_BYTES_FOR_A_WORKER", 1)
    monkeypatch.setattr(parsing, "_cores", lambda: 2)
    calls, call = [], Workers.call
    monkeypatch.setattr(Workers, "call", lambda *given: calls.append(given[2].__name__) or call(*given))
    assert tables("in parts") == whole
    assert (calls.count("_join_pages"), calls.count("_encoded")) == (1, 1)


def test_a_reader_that_crashes_loses_only_its_file_and_is_retried_only_by_indexing(monkeypatch):
    crash = "import os, sys; sys.setprofile(lambda at, *_: at.f_code.co_name == 'read_contents' and "
    crash += "at.f_locals['name'] == 'Mull.md' and os._exit(139))"
    monkeypatch.syspath_prepend(write_files(Path("site"), {"sitecustomize.py": crash}))
    monkeypatch.setattr(parsing, "_BYTES_FOR_A_WORKER", 1)
    monkeypatch.setattr(parsing, "_MOST_WORKERS", 1)
    monkeypatch.setattr(listing, "_SETTLED_NS", 0)
    settings = Settings.load(docs=write_files(Path("docs"), FILES))
    summary = build_index(settings)
    (skipped,) = summary.skipped
    assert (summary.documents, skipped.path) == (2, "Mull.md")
    assert "crashed" in skipped.reason
    # A watching server would otherwise run the reader at every look.
    assert not open_library(settings).refresh().written
    Path("site/sitecustomize.py").write_text("")
    assert build_index(settings).documents == 3


def test_a_model_built_index_is_read_again_only_on_request(monkeypatch):
    docs = write_files(Path("docs"), FILES)
    with ScriptedServer(graphrag_model) as server:
        settings = Settings.load(docs=docs, model="scripted", openai_base_url=server.address)
        build_index(settings, method="standard")
        monkeypatch.setattr(updating, "READER_VERSION", updating.READER_VERSION + 1)
        read, real = [], parsing.read_contents
        monkeypatch.setattr(
            parsing, "read_contents", lambda name, *rest: read.append(name) or real(name, *rest)
        )
        assert not build_index(settings).written
        write_files(docs, {"new.md": "Ivo Brandt cooks."})
        assert (build_index(settings).outdated, read) == (True, ["new.md"])
        assert (build_index(settings, reread=True).outdated, len(read)) == (False, 5)
