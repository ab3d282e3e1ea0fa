"""Indexing a folder again and again, as it changes."""

import os
import shutil
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew.errors import InputError
from graphcrew.index.tables import read_tables
from graphcrew.ingest import parsing, sources
from graphcrew.ingest.build import build_index
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.files import write_files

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
    return set(pq.read_table(Path(summary.index, "output", f"{table}.parquet"))["id"].to_pylist())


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
    monkeypatch.setattr(sources, "_SETTLED_NS", 0)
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


@pytest.mark.parametrize("copied", [False, True])
def test_deleted_text_is_gone_from_every_file_of_the_index(docs, copied):
    folder = Path(index(docs).index)
    if copied:
        folder = shutil.copytree(folder, Path("copy"))
    (docs / "fees.txt").unlink()
    index(docs, folder)
    for path in (path for path in folder.rglob("*") if path.is_file()):
        stored = (
            str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        )
        assert b"zyxwvut" not in stored.lower(), path


PEOPLE = ["Maren Holt", "Dr. Holt", "Ivo Brandt", "Oban Ferries", "the Silver Skua", "Tarn Shipyard"]
SENTENCES = st.builds(
    "{} {} {}.".format, st.sampled_from(PEOPLE), st.sampled_from(["pays", "met"]), st.sampled_from(PEOPLE)
)
TEXTS = st.lists(SENTENCES | st.sampled_from(["# Crew", "## Ivo Brandt"]), max_size=5).map("\n\n".join)
NAMES = st.sampled_from(["a.md", "b.md", "sub/a.md", "sub/c.txt", "d.csv"])
EDITS = st.one_of(
    st.tuples(st.sampled_from(["write", "append"]), NAMES, TEXTS),
    st.tuples(st.sampled_from(["rename", "copy", "delete"]), NAMES, NAMES),
)


def apply(docs, kind, name, argument):
    path = docs / name
    text = path.read_text() if path.exists() else ""
    if kind in ("write", "append"):
        write_files(docs, {name: text * (kind == "append") + "\n\n" + argument})
    if kind in ("rename", "delete"):
        path.unlink(missing_ok=True)
    if kind in ("rename", "copy"):
        write_files(docs, {argument: text})


@settings(max_examples=15)
@given(
    st.dictionaries(NAMES, TEXTS), st.lists(st.lists(EDITS, min_size=1, max_size=3), min_size=1, max_size=3)
)
def test_any_series_of_updates_equals_a_fresh_build(start, rounds):
    with tempfile.TemporaryDirectory() as scratch:
        docs = write_files(Path(scratch, "docs"), {**start, "kept.md": HARBOUR["crew/notes.md"]})
        updated, fresh = Path(scratch, "updated"), Path(scratch, "fresh")
        index(docs, updated)
        for edits in rounds:
            for edit in edits:
                apply(docs, *edit)
            summary = index(docs, updated)
        assert summary.skipped == index(docs, fresh).skipped
        one, other = (open_library(Settings.load(index=folder)).current() for folder in (updated, fresh))
        assert read_tables(one.folder) == read_tables(other.folder)
        for question in ("Who pays Maren Holt?", "who met ivo brandt", "What are the main themes?"):
            assert local_search(one, question) == local_search(other, question)
            assert global_search(one, question) == global_search(other, question)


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


def test_asking_keeps_to_the_patterns_that_the_index_was_built_with(docs):
    index(docs, exclude=["fees.*"])
    write_files(docs, {"new.md": "A new pier opens."})
    assert open_library(Settings.load(docs=docs)).manifest.rows["documents"] == 3
    assert index(docs).changes.added == ["fees.txt"]


def test_a_dry_run_writes_nothing(docs):
    summary = build_index(Settings.load(docs=docs), dry_run=True)
    assert (summary.documents, summary.passages, summary.written) == (3, 3, False)
    assert not Path(".graphcrew").exists()
