"""Indexing a folder again and again, as it changes."""

import os
import shutil
from pathlib import Path

import pytest

from graphcrew.errors import InputError
from graphcrew.ingest import listing, parsing
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.files import write_files
from support.indexes import tables_of

HARBOUR = {
    "crew/notes.md": "# Crew\n\nMaren Holt steers the Silver Skua for Oban Ferries.",
    "boats/notes.md": "# Boats\n\nThe Silver Skua was built by Tarn Shipyard.",
    "fees.txt": "Zyxwvut Quokka collects the mooring fees at Port Ellen.",
}


@pytest.fixture
def docs(tmp_path):
    return write_files(tmp_path / "docs", HARBOUR)


def index(docs, index=None, **options):
    return build_index(Settings.load(docs=docs, index=index, **options))


def best(question, **source):
    return local_search(open_library(Settings.load(**source)).current(), question).sources[0]


def ids(summary, table):
    return set(getattr(tables_of(summary.index), table)["id"].to_pylist())


def test_changes_are_found_by_content(docs):
    write_files(docs, {"old.md": "The old pier is shut."})
    index(docs)
    (docs / "fees.txt").rename(docs / "dues.txt")
    (docs / "old.md").unlink()
    write_files(docs, {"new.md": "A new pier opens.", "crew/notes.md": "Ivo Brandt steers now."})
    os.utime(docs / "boats/notes.md", (1, 1))
    assert index(docs).changes.model_dump() == {
        "added": ["new.md"],
        "edited": ["crew/notes.md"],
        "renamed": {"fees.txt": "dues.txt"},
        "removed": ["old.md"],
    }
    assert best("Who collects the fees?").document == "dues.txt"
    assert best("Who steers?").document == "crew/notes.md"
    assert best("Who built the Skua?").document == "boats/notes.md"


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of last change")
def test_an_edit_that_keeps_the_size_and_the_time_is_found(docs, monkeypatch):
    monkeypatch.setattr(listing, "_SETTLED_NS", 0)
    index(docs)
    path = docs / "fees.txt"
    before = path.stat()
    path.write_text(HARBOUR["fees.txt"].replace("Ellen", "Allen"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index(docs).changes.edited == ["fees.txt"]


def test_nothing_is_written_or_read_again_without_need(docs, monkeypatch):
    write_files(docs, {"torn.json": "{"})
    first = index(docs)
    monkeypatch.delattr(parsing, "read_contents")
    again = index(docs)
    assert not again.written
    assert again.skipped == first.skipped != []
    (docs / "fees.txt").rename(docs / "dues.txt")
    assert index(docs).written


def test_untouched_passages_and_entities_keep_their_ids(docs):
    first = index(docs)
    passages, entities = ids(first, "text_units"), ids(first, "entities")
    write_files(
        docs, {"a.md": "Ivo Brandt joins.", "crew/notes.md": "# News\n\nNone.\n\n" + HARBOUR["crew/notes.md"]}
    )
    second = index(docs)
    assert len(passages - ids(second, "text_units")) == 1, "only the passage whose title changed"
    assert entities <= ids(second, "entities")


def test_deleted_text_is_gone_from_every_file_of_the_index(docs):
    library = open_library(Settings.load(docs=docs))
    library.cells.put([("fees.txt", "who", "Zyxwvut")])
    assert library.cells.get([("fees.txt", "who")]) == {("fees.txt", "who"): "Zyxwvut"}
    (docs / "fees.txt").rename(docs / "zyxwvut.txt")
    library.refresh()
    (docs / "zyxwvut.txt").unlink()
    library.refresh()
    for path in (path for path in library.store.local.rglob("*") if path.is_file()):
        assert b"zyxwvut" not in path.read_bytes().lower(), path


def test_cells_outlive_a_change_to_another_row_of_their_file():
    def rows(second):
        return {"rows.jsonl": f'{{"id": 1, "text": "One."}}\n{{"id": 2, "text": "{second}"}}'}

    library = open_library(Settings.load(docs=write_files(Path("docs"), rows("Two."))))
    keys = [("rows.jsonl#1", "k"), ("rows.jsonl#2", "k")]
    library.cells.put((*key, "paid") for key in keys)
    write_files(Path("docs"), rows("Deux."))
    library.refresh()
    assert list(library.cells.get(keys)) == keys[:1]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_homes_and_indexes_are_private_and_ignored_by_git(docs):
    for folder in (Path(index(docs, "kept").index), Path(".graphcrew")):
        assert (folder.stat().st_mode & 0o777, (folder / ".gitignore").read_text()) == (0o700, "*\n")


def test_gitignore_is_obeyed_until_the_index_is_told_not_to(docs):
    write_files(docs, {".gitignore": "*.txt"})
    assert "1 file that .gitignore names" in index(docs).notices[0]
    assert (index(docs, ignore=False).files, index(docs).files, index(docs, ignore=True).files) == (3, 3, 2)
    write_files(docs, {".gitignore": "*"})
    with pytest.raises(InputError, match="--no-ignore"):
        index(docs)


@pytest.mark.parametrize("left", [None, {}, {"torn.pdf": "%PDF"}])
def test_a_source_that_is_gone_or_empty_never_wipes_the_index(docs, left):
    index(docs)
    shutil.rmtree(docs)
    if left is not None:
        docs.mkdir()
        write_files(docs, left)
    with pytest.raises(InputError, match=r"no folder or file|no documents"):
        index(docs)
    assert best("Who collects the fees?").document == "fees.txt"


def test_a_folder_that_is_not_our_index_is_never_written_to(docs):
    mine = write_files(Path("mine"), {"output/thesis.txt": "Years of work."})
    for taken in (mine, docs, docs / "fees.txt"):
        with pytest.raises(InputError, match="not a graphcrew index"):
            index(docs, taken)
    assert [path.name for path in mine.rglob("*")] == ["output", "thesis.txt"]


def test_our_own_folders_inside_the_source_are_left_out(docs):
    for place in (None, docs / "first", docs / "second"):
        summary = index(docs, place, home=docs / "home")
        assert (summary.files, summary.skipped) == (3, [])


def test_sources_of_the_same_name_get_their_own_indexes(docs):
    other = write_files(Path("other/docs"), {"a.md": "Ivo Brandt collects stamps."})
    assert index(docs).index != index(other).index
    assert best("Who collects?").document == "a.md"
    assert best("Who collects?", docs=docs).document == "fees.txt"


def test_a_single_file_is_a_source(docs):
    assert best("Who collects the fees?", docs=docs / "fees.txt").document == "fees.txt"


def test_an_index_keeps_its_patterns_until_they_are_cleared(docs):
    index(docs, exclude=["fees.*"])
    write_files(docs, {"new.md": "A new pier opens."})
    assert open_library(Settings.load(docs=docs)).current().meta.documents == 3
    assert not index(docs).changes
    assert index(docs, exclude=[""]).changes.added == ["fees.txt"]


def test_a_dry_run_writes_nothing(docs):
    summary = build_index(Settings.load(docs=docs), dry_run=True)
    assert (summary.documents, summary.passages, summary.written) == (3, 3, False)
    assert not Path(".graphcrew").exists()
