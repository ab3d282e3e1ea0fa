"""Damage to an index is named and repaired, and what cannot be made again is kept or named."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphcrew.cli.index import command
from graphcrew.errors import InputError
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.files import write_files
from support.graphrag_model import graphrag_model
from support.indexes import tables_of
from support.scripted import ScriptedServer

CREW, MEMO = "Maren Holt steers the Silver Skua.", "Ivo Brandt cooks on Fridays."


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def truncate(path):
    os.truncate(path, 10)


def change_one_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def opened(place="index"):
    return open_library(Settings.load(index=place))


def best(library, question):
    return local_search(library.current(), question).sources[0].text


def index(*arguments, place="index", env=None):
    return CliRunner().invoke(command, [*arguments, "--index", place], env=env, catch_exceptions=False).output


def built(place="index"):
    write_files(Path("docs"), {"crew.md": CREW})
    library = open_library(Settings.load(docs="docs", index=place))
    library.add_documents([("memo", MEMO, {"owner": "ann"}), ("note", "Laura Fenn sings.", {})])
    library.store.database.close()
    return library.store


def run(store, *statements):
    with closing(store.database.connect()) as connection:
        for statement in statements:
            connection.rows(statement)


@pytest.mark.parametrize("damage", [zero, truncate, change_one_byte, Path.unlink])
@pytest.mark.parametrize("name", ["*.arrow", "state.json", "words/meta.json", "words/*.term"])
def test_search_structures_are_made_again_from_the_record(damage, name):
    built()
    damage(next(Path("index/search").glob(name)))
    assert best(opened(), "Who cooks?") == MEMO


def test_indexing_names_the_structures_that_it_made_again():
    built()
    zero(next(Path("index/search").glob("*.arrow")))
    assert "Repaired the damaged search structures." in index("docs")
    shutil.rmtree("index/search")
    zero(Path("index/graphcrew-index.json"))
    assert (best(opened(), "Who cooks?"), "Up to date" in index("docs")) == (MEMO, True)


@pytest.mark.parametrize("sources", [["docs"], []])
def test_a_damaged_record_is_set_aside_and_what_is_whole_is_kept(place, sources):
    store = built(place)
    tables = tables_of(place)
    run(
        store,
        "UPDATE passages SET text = 'Garbled' WHERE document != 'note'",
        "DELETE FROM parsed WHERE added = 0",
    )
    with pytest.raises(InputError, match=r"damaged.*graphcrew index --index"):
        opened(place).check()
    said = index(*sources, place=place)
    assert ("Repaired the damaged record" in said, "set aside in" in said) == (True, True)
    assert (tables_of(place), opened(place).check()) == (tables, [])


@pytest.mark.parametrize("damage", ["DELETE FROM analyses", "DELETE FROM changes", "DROP TABLE mentions"])
def test_indexing_repairs_what_only_a_search_would_read(place, damage):
    run(built(place), damage)
    assert "Repaired the damaged record" in index(place=place)
    assert best(opened(place), "Who cooks?") == MEMO


@pytest.mark.parametrize("column", ["names SET title", "files SET tag", "changes SET mark"])
def test_indexing_repairs_text_that_cannot_be_decoded(column):
    run(built(), f"UPDATE {column} = CAST(x'8181' AS TEXT)")
    assert "Repaired the damaged record" in index("docs")
    assert best(opened(), "What does Ivo Brandt do?") == MEMO


def test_added_rows_outlive_the_list_of_files(place):
    store = built(place)
    opened(place).add_documents([("crew.csv", MEMO, {"row": 1}), ("crew.csv", CREW, {"row": 2})])
    tables = tables_of(place)
    run(store, "DROP TABLE files")
    assert "Repaired the damaged record" in index(place=place)
    assert (tables_of(place), opened(place).delete("crew.csv")) == (tables, ["crew.csv"])


def test_added_documents_are_never_dropped_in_silence(place):
    run(built(place), "DELETE FROM passages WHERE document = 'memo'", "DELETE FROM parsed")
    assert "Add them again: memo." in index("docs", place=place)
    assert sorted(opened(place).current().catalog.names) == ["crew.md", "note"]


@pytest.mark.parametrize("damage", [zero, truncate, Path.unlink])
def test_a_record_that_cannot_be_read_at_all_is_built_again_from_its_sources(damage):
    built()
    damage(Path("index/record.sqlite"))
    with pytest.raises(InputError, match=r"damaged \(record.sqlite.*graphcrew index --index"):
        opened()
    assert "added from Python may be missing" in index()
    assert best(opened(), "Who steers?") == CREW


def test_asking_with_docs_repairs_and_says_so():
    built()
    zero(Path("index/record.sqlite"))
    library = open_library(Settings.load(docs="docs", index="index"))
    assert ("was damaged" in library.notices[0], best(library, "Who steers?")) == (True, CREW)


def test_a_model_built_index_is_repaired_without_its_model_or_names_the_command():
    write_files(Path("docs"), {"crew.md": CREW})
    with ScriptedServer(graphrag_model) as server:
        index("docs", "--method", "standard", "--model", "scripted", env=server.env)
    tables, store = tables_of("index"), opened().store
    run(store, "UPDATE passages SET text = 'Garbled'")
    assert "Repaired" in index("docs")
    assert tables_of("index") == tables
    store.database.close()
    zero(Path("index/record.sqlite"))
    for sources in (["docs"], []):
        with pytest.raises(InputError, match="--method standard --model scripted"):
            index(*sources)
