"""Opening an index: ours, a model's or someone else's."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphcrew import KnowledgeBase
from graphcrew.errors import InputError
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.microsoft_graphrag.export import export_tables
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


def test_a_program_does_not_switch_the_index_that_a_bare_command_uses():
    build(OLD)
    KnowledgeBase(docs=write_files(Path("other"), {"crew.md": NEW}))
    assert answer(open_library(Settings.load()).current()) == OLD


def test_only_indexing_changes_an_indexs_sources():
    kept = build(OLD).index
    other = write_files(Path("other"), {"cook.md": NEW})
    with pytest.raises(InputError, match=r"holds .*docs, so it was left.*graphcrew index other --index"):
        open_library(Settings.load(docs=other, index=kept))
    Path("empty").mkdir()
    with pytest.raises(InputError, match="so it was left"):
        open_library(Settings.load(docs="empty", index=kept, watch=True))
    mounted = shutil.copytree("docs", "mounted")
    assert answer(open_library(Settings.load(docs=mounted, index=kept)).current()) == OLD
    assert build_index(Settings.load(docs=other, index=kept)).changes.removed == ["crew.md"]


def test_a_citation_learns_what_became_of_its_document():
    docs = write_files(Path("docs"), {"a.md": OLD, "b.md": NEW, "rows.jsonl": '{"id": 7, "text": "A row."}'})
    library = open_library(Settings.load(docs=docs))
    for old, new in [("a.md", "x.md"), ("x.md", "y.md"), ("rows.jsonl", "more.jsonl")]:
        (docs / old).rename(docs / new)
        library.refresh()
    (docs / "b.md").unlink()
    library.refresh()
    assert list(map(library.fate, ["y.md", "a.md", "rows.jsonl#7", "b.md"])) == [
        ("present", "y.md"),
        ("renamed", "y.md"),
        ("renamed", "more.jsonl#7"),
        ("deleted", "b.md"),
    ]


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
    build_index(settings)
    for each in (settings, Settings.load(index="kept"), Settings.load()):
        (notice,) = open_library(each).notices
        assert notice.startswith("Skipped a.zip and 1 more.")


def test_foreign_tables_are_opened_in_place_and_again_when_they_change():
    def copy_tables(text):
        library = open_library(Settings.load(index=build(text).index))
        tables = {
            path.name: path.read_bytes() for path in export_tables(library.store, library.current(), Path())
        }
        return write_files(Path("theirs"), tables), tables

    for text in (OLD, NEW):
        theirs, tables = copy_tables(text)
        first, second = (open_library(Settings.load(index=theirs)) for _ in range(2))
        assert answer(first.current()) == text
        assert first.current().meta == second.current().meta
        assert {path.name: path.read_bytes() for path in theirs.iterdir()} == tables


def test_opening_unchanged_documents_loads_no_reader_or_builder():
    build(OLD)
    open_library(Settings.load())
    script = (
        "import sys; from graphcrew.library import open_library; "
        "from graphcrew.settings import Settings; "
        "open_library(Settings.load(docs='docs')); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "markitdown", "markdown_it", "chardet", "pyarrow.parquet"}
