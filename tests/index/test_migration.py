"""Indexes that released versions wrote. Never make them again: they stand for those on users' disks."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphcrew.cli.export import command as export
from graphcrew.errors import InputError
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.microsoft_graphrag.tables import read_tables
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity, get_passage
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.indexes import tables_of

HERE = Path(__file__).parent
STORED = ["format-1/index", "format-1/standard", "format-2/index", "format-2/standard"]


def copied(stored):
    shutil.copytree(HERE / stored, "index")
    return read_tables(next(Path("index").glob("generation-*")))


def opened():
    return open_library(Settings.load(index="index"))


def files():
    return {path: path.read_bytes() for path in Path("index").rglob("*") if path.is_file()}


def assert_whole(library, old):
    index = library.current()
    for unit in old.text_units.to_pylist():
        (passage,) = get_passage(index, unit["id"]).sources
        assert (passage.document, passage.location, passage.text) == (
            unit["document"],
            unit["location"],
            unit["text"],
        )
    found = local_search(index, "Where was the ferry that Maren Holt steers built?").sources
    assert {passage.location for passage in found[:2]} == {"Maren Holt, line 1", "Grey Skua, line 1"}
    assert find_path(index, "Maren Holt", "Lindqvist Yard").found
    assert global_search(index, "What are the main themes?").sources


@pytest.mark.parametrize("stored", STORED)
def test_it_opens_whole_with_no_source_and_no_model(stored):
    old = copied(stored)
    assert_whole(library := opened(), old)
    assert not [*Path("index").glob("generation-*"), *Path("index").glob("vectors-1")]
    if library.origin.method == "standard":
        CliRunner().invoke(
            export, ["out", "--format", "graphrag", "--index", "index"], catch_exceptions=False
        )
        new = read_tables(Path("out"))
        for name in ("entities", "relationships", "communities", "community_reports"):
            assert getattr(new, name).to_pylist() == getattr(old, name).to_pylist()
        descriptions = {
            get_entity(library.current(), title).entity.description
            for title in old.entities["title"].to_pylist()
        }
        assert descriptions == set(old.entities["description"].to_pylist())


def test_vectors_added_documents_and_patterns_are_kept():
    copied("format-2/index")
    library = opened()
    index = library.current()
    ((embedder, _),) = index.meta.embedders.items()
    assert len(index.structures.embedded(embedder)) == index.passage_count
    assert (index.catalog.info(index.catalog.find("memo.pdf")).fields, library.origin.exclude) == (
        {"owner": "ann"},
        ["drafts/"],
    )
    library.add_documents([("memo.pdf", "Laura Fenn sings.", {"page": 2, "owner": "ann"})])
    index = library.current()
    pages = [
        passage.location for passage in index.passages(index.catalog.rows(index.catalog.find("memo.pdf")))
    ]
    assert pages == ["page 1", "page 2", "page 3"]


@pytest.mark.parametrize("stored", STORED[::3])
def test_a_read_only_one_opens_and_is_left_as_it_is(stored, monkeypatch):
    old, before, access = copied(stored), files(), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "index" and access(path, mode))
    assert_whole(opened(), old)
    assert files() == before


def test_a_migration_that_is_stopped_at_any_moment_leaves_one_whole_index(monkeypatch):
    old, before, moments = copied("format-2/index"), files(), []

    def watched(change):
        def call(*arguments, **options):
            with monkeypatch.context() as unwatched:
                unwatched.setattr(os, "mkdir", mkdir)
                moments.append(shutil.copytree("index", f"at-{len(moments)}"))
            return change(*arguments, **options)

        return call

    mkdir = os.mkdir
    with monkeypatch.context() as patch:
        for name in ("replace", "rmdir", "mkdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        opened()
    for moment in moments:
        if b'"format": 2' in Path(moment, "graphcrew-index.json").read_bytes():
            assert all(Path(moment, *path.parts[1:]).read_bytes() == data for path, data in before.items())
        assert_whole(open_library(Settings.load(index=moment)), old)


def test_its_folder_updates_it_as_a_fresh_build_would():
    shutil.copytree(HERE / "format-1", ".", dirs_exist_ok=True)
    before = files()
    assert build_index(Settings.load(docs="docs", index="index"), dry_run=True).documents == 2
    assert files() == before
    summaries = [build_index(Settings.load(docs="docs", index=index)) for index in ("index", "fresh")]
    assert (bool(summaries[0].changes), tables_of("index")) == (False, tables_of("fresh"))


def test_one_damaged_copy_gives_way_to_the_other_and_two_are_named():
    old = copied("format-2/index")
    (generation,) = Path("index").glob("generation-*")
    for name in ("text_units.parquet", "search.arrow", "../graphcrew-index.json"):
        (generation / name).write_bytes(b"torn")
    shutil.copytree("index", "worse")
    assert_whole(opened(), old)
    Path("worse", generation.name, "added.json").write_bytes(b"torn")
    with pytest.raises(InputError, match=r"damaged \(added.json\)"):
        open_library(Settings.load(index="worse"))
