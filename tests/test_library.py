"""Opening an index: ours, a model's or someone else's."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphcrew.errors import InputError
from graphcrew.ingest.build import build_index
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.files import write_files

OLD, NEW = "Maren Holt steers the ferry.", "Ivo Brandt steers the ferry."


def build(text, docs="docs"):
    return build_index(Settings.load(docs=write_files(Path(docs), {"crew.md": text})))


def answer(index):
    return local_search(index, "Who steers?").sources[0].text


def test_an_open_library_follows_updates_and_a_search_under_way_keeps_its_index():
    summary = build(OLD)
    library = open_library(Settings.load())
    under_way = library.current()
    assert library.current() is under_way
    build(NEW)
    assert (answer(under_way), answer(library.current())) == (OLD, NEW)
    shutil.rmtree(summary.index, ignore_errors=True)
    assert answer(library.current()) == NEW


def test_a_project_that_is_moved_keeps_its_index(monkeypatch, tmp_path):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    build(OLD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("here").rename("there"))
    assert answer(open_library(Settings.load()).current()) == OLD
    assert not build(OLD).written


def test_default_docs_are_never_remembered_as_the_index_last_built():
    settings = Settings.load(default_docs=write_files(Path("example"), {"a.md": OLD}))
    assert answer(open_library(settings).current()) == OLD
    with pytest.raises(InputError, match="no index yet"):
        open_library(Settings.load())


@pytest.mark.parametrize("folder", ["missing", "docs"])
def test_a_folder_with_no_index_names_the_fix(folder):
    write_files(Path("docs"), {"crew.md": OLD})
    with pytest.raises(InputError, match="graphcrew index PATH"):
        open_library(Settings.load(index=folder))


def test_skipped_files_are_mentioned_however_the_index_is_opened():
    docs = write_files(Path("docs"), {"crew.md": OLD, "torn.json": "{"})
    settings = Settings.load(docs=docs, index="kept")
    assert open_library(settings).notices == [
        "Skipped torn.json. To see why: graphcrew documents --index kept"
    ]
    write_files(docs, {"a.zip": "PK"})
    for each in (settings, Settings.load(index="kept"), Settings.load()):
        (notice,) = open_library(each).notices
        assert notice.startswith("Skipped a.zip and 1 more.")


def test_foreign_tables_are_opened_in_place_and_again_when_they_change():
    def copy_tables(text):
        tables = {path.name: path.read_bytes() for path in Path(build(text).index).glob("output/*.parquet")}
        return write_files(Path("theirs"), tables), tables

    for text in (OLD, NEW):
        theirs, tables = copy_tables(text)
        first, second = (open_library(Settings.load(index=theirs)) for _ in range(2))
        assert answer(first.current()) == text
        assert first.manifest == second.manifest
        assert {path.name: path.read_bytes() for path in theirs.iterdir()} == tables


def test_opening_unchanged_documents_loads_no_reader_or_builder():
    build(OLD)
    script = (
        "import sys; from graphcrew.library import open_library; "
        "from graphcrew.settings import Settings; "
        "open_library(Settings.load(docs='docs')); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "markitdown", "markdown_it", "chardet", "filelock", "pyarrow.parquet"}
