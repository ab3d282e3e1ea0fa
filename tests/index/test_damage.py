"""Damage to an index is named and repaired, and what cannot be made again is kept or named."""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from langchain_core.documents import Document

from graphcrew import KnowledgeBase
from graphcrew.cli.export import command as export
from graphcrew.cli.index import command
from graphcrew.errors import InputError
from graphcrew.index.database import DamagedIndexError
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.encoders import write_model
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


WELL_FORMED = [
    "UPDATE vectors SET vector = substr(vector, 1, 6)",
    "UPDATE vectors SET vector = (SELECT substr(meaning, 1, 64) FROM analyses LIMIT 1) WHERE number = 1",
    "UPDATE vectors SET vector = NULL WHERE number = 1",
    "UPDATE analyses SET meaning = substr(meaning, 1, 9) WHERE number = 1",
    "UPDATE analyses SET terms = substr(terms, 1, 3)",
    "UPDATE analyses SET terms = substr(terms, 1, 8)",
    "UPDATE analyses SET links = substr(meaning, 1, 11)",
    "UPDATE analyses SET links = NULL",
    "UPDATE names SET counts = '{'",
    "DELETE FROM names",
    "UPDATE relationships SET source = 7",
    "UPDATE mentions SET spelling = NULL",
    "UPDATE files SET problems = '['",
]


@pytest.mark.parametrize(
    "damage", [WELL_FORMED[0], *(pytest.param(each, marks=pytest.mark.slow) for each in WELL_FORMED[1:])]
)
def test_damage_that_the_database_cannot_see_is_named_and_repaired(place, damage, monkeypatch):
    monkeypatch.setenv("GRAPHCREW_EMBEDDER", str(write_model(Path("model").resolve())))
    store = built(place)
    opened(place).add_documents([("pair", "Ivo Brandt works for Maren Holt.", {})])
    tables, base = tables_of(place), KnowledgeBase(index=place)
    run(store, damage)
    shutil.rmtree(store.search_folder())

    def tool(name, **arguments):
        return lambda: base.as_tools(name)[0].invoke(arguments)

    for use in (
        tool("local_search", query="What does Ivo Brandt do?"),
        tool("global_search", query="What are the themes?"),
        tool("get_entity", entity_name="Ivo Brandt"),
        tool("map_entities"),
        lambda: opened(place),
        lambda: CliRunner().invoke(
            export, ["out", "--format", "graphrag", "--index", place], catch_exceptions=False
        ),
        lambda: base.add_documents([Document("Laura Fenn sings.", id="note")]),
    ):
        with suppress(DamagedIndexError):
            use()
    assert "Repaired the damaged record" in index(place=place)
    assert (tables_of(place), opened(place).check()) == (tables, [])
    assert best(opened(place), "Who cooks on Fridays?") == MEMO


def set_aside(store):
    if store.is_folder:
        return list(store.local.glob("damaged-*"))
    with store.database.reading() as connection:
        return connection.rows("SELECT 1 FROM pg_namespace WHERE nspname ~ 'damaged'")


def test_a_record_that_was_set_aside_goes_with_the_next_deleted_text(place):
    run(store := built(place), "DELETE FROM analyses")
    assert "until a document is next edited or deleted" in index(place=place)
    opened(place).add_documents([("more", "More.", {})])
    assert set_aside(store)
    opened(place).delete("memo")
    assert not set_aside(store)


def test_one_that_holds_what_could_not_be_read_is_kept_and_never_forgotten(place):
    run(store := built(place), "DELETE FROM passages WHERE document = 'memo'", "DELETE FROM parsed")
    index(place=place)
    with pytest.warns(UserWarning, match="deleted ones too"):
        opened(place).delete("note")
    assert set_aside(store)
    assert all("deleted ones too" in index(*sources, place=place) for sources in ([], ["docs"]))


@pytest.mark.filterwarnings("ignore:A damaged record is kept")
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
