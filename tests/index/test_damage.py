"""Damage to any file of an index is named and repaired, and ends no program that has it open."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphcrew.cli.index import command
from graphcrew.errors import InputError
from graphcrew.index.tables import read_tables
from graphcrew.ingest.build import build_index
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.files import write_files
from support.graphrag_model import graphrag_model
from support.scripted import ScriptedServer

CREW, MEMO = "Maren Holt steers the Silver Skua.", "Ivo Brandt cooks on Fridays."
MANIFEST = "graphcrew-index.json"


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def truncate(path):
    os.truncate(path, 10)


def change_one_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def file_of(name):
    return Path("index", name) if name == MANIFEST else next(Path("index").glob(f"generation-*/{name}"))


def opened():
    return open_library(Settings.load(index="index"))


def best(library, question):
    return local_search(library.current(), question).sources[0].text


def index(*arguments, env=None):
    return (
        CliRunner().invoke(command, [*arguments, "--index", "index"], env=env, catch_exceptions=False).stdout
    )


@pytest.fixture
def library():
    write_files(Path("docs"), {"crew.md": CREW})
    library = open_library(Settings.load(docs="docs", index="index"))
    library.add_documents([("memo", MEMO, {"owner": "ann"})])
    return library


@pytest.mark.parametrize("sources", [["docs"], []])
def test_each_damaged_file_is_named_and_repaired(library, sources):
    tables = read_tables(library.tables_folder())
    for damage, name in [
        (zero, "search.arrow"),
        (change_one_byte, "analysis.arrow"),
        (truncate, "catalog.arrow"),
        (Path.unlink, "themes.arrow"),
        (zero, "text_units.parquet"),
        (change_one_byte, "readings.parquet"),
        (truncate, "added.json"),
        (zero, "sources.json"),
        (zero, MANIFEST),
    ]:
        damage(file_of(name))
        assert best(library, "Who steers?") == CREW
        with pytest.raises(InputError, match=rf"damaged \({name}\).*graphcrew index --index"):
            opened().check()
        said = index(*sources)
        assert f"Repaired the damaged {name}." in said
        assert "Up to date" not in said
        assert read_tables(opened().tables_folder()) == tables


def test_asking_with_docs_repairs_and_says_so(library):
    zero(file_of("search.arrow"))
    again = open_library(library.settings)
    assert again.notices == ["The index was damaged (search.arrow), and is repaired."]
    assert best(again, "Who cooks?") == MEMO


def test_added_documents_are_never_dropped_in_silence(library):
    for name in ("added.json", "documents.parquet"):
        zero(file_of(name))
    with pytest.raises(InputError, match="both copies of the documents that were added"):
        index("docs")


def test_a_model_built_index_is_repaired_without_its_model():
    write_files(Path("docs"), {"crew.md": CREW})
    with ScriptedServer(graphrag_model) as server:
        index("docs", "--method", "standard", "--model", "scripted", env=server.env)
    tables = read_tables(opened().tables_folder())
    for name in ("search.arrow", "sources.json", "readings.parquet", MANIFEST):
        zero(file_of(name))
        assert "Up to date" not in index("docs")
        assert read_tables(opened().tables_folder()) == tables
        assert index("docs").startswith("Up to date")
    zero(file_of("entities.parquet"))
    with pytest.raises(InputError, match=r"damaged \(entities.parquet\).*--model scripted"):
        index("docs")
    with pytest.raises(InputError, match=r"needs its documents.*--method standard --model scripted"):
        index()


@pytest.mark.parametrize("name", ["search.arrow", "entities.parquet"])
def test_damage_in_format_1_is_found_without_checksums(name):
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    zero(file_of(name))
    with pytest.raises(InputError, match=rf"damaged \({name}\)"):
        opened()
    assert "Repaired" in index()
    assert "Lindqvist Yard" in best(opened(), "Where was the Grey Skua built?")
    assert not build_index(Settings.load(docs="docs", index="index")).changes
