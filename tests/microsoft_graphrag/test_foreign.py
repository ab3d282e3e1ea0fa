"""Indexes that Microsoft GraphRAG built."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphcrew import ExpertHandoffWorkflow, ParallelSearchWorkflow, ResearchPipelineWorkflow
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.errors import InputError
from graphcrew.library import open_library
from graphcrew.microsoft_graphrag.foreign import read_foreign
from graphcrew.search.local import local_search
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.commands import graphcrew_json
from support.places import shared_data


def copy_of(name, folder="theirs"):
    Path(folder).mkdir(parents=True)
    for table in shared_data(f"graphrag-indexes/{name}").glob("*.parquet"):
        shutil.copyfile(table, Path(folder, table.name))
    return Path(folder)


def opened(path):
    return open_library(Settings.load(index=path)).current()


def rewrite(path, change):
    pq.write_table(pa.Table.from_pylist(change(pq.read_table(path).to_pylist())), path)


def files_in(folder):
    return {path: (path.is_dir() or path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "person", "document"),
    [
        ("v2-dulce", "Jordan Hayes", "dulce.txt"),
        ("v3-dulce", "Jordan Hayes", "dulce.txt"),
        ("v3-carol", "Fezziwig", "a-christmas-carol.txt"),
    ],
)
def test_it_is_searched_in_place_and_left_unchanged(name, person, document):
    folder = copy_of(name)
    before = files_in(folder)

    index = opened(folder)

    best = local_search(index, f"Who is {person}?").sources[0]
    assert person in best.text and best.document == document
    assert global_search(index, "What are the main themes?").context.themes
    assert files_in(folder) == before


def test_asking_from_inside_the_project_leaves_it_unchanged(monkeypatch, tmp_path):
    project = copy_of("v3-dulce", "project/output").parent.resolve()
    before = files_in(project)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.chdir(project)

    asked = graphcrew_json("ask", "Who is Jordan Hayes?", "--index", ".")

    assert [run["run_id"] for run in graphcrew_json("runs", "list")] == [asked["run_id"]]
    monkeypatch.chdir("output")
    assert opened(".").passage_count == 5
    assert files_in(project) == before


@pytest.mark.parametrize("name", ["v2-dulce", "v3-dulce"])
async def test_every_tool_and_workflow_cites_its_passages(name):
    folder = shared_data(f"graphrag-indexes/{name}")
    client = KnowledgeClient(Settings.load(index=folder))

    entity = await client.call("get_entity", {"entity_name": "Jordan Hayes"})
    path = await client.call("find_path", {"source": "Jordan Hayes", "target": "Sam Rivera"})
    passage = await client.call("get_passage", {"passage_id": entity["sources"][0]["passage_id"]})
    assert {found["sources"][0]["document"] for found in (entity, path, passage)} == {"dulce.txt"}
    assert "ALEX MERCER" in str(await client.call("list_entities", {"entity_type": "person"}))
    for workflow_class in (ResearchPipelineWorkflow, ParallelSearchWorkflow, ExpertHandoffWorkflow):
        async with workflow_class(index=folder) as workflow:
            result = await workflow.run("Who is Jordan Hayes?")
        assert result.status == "completed"
        assert result.citations[0].document == "dulce.txt"


@pytest.mark.parametrize("name", ["v2-dulce", "v3-dulce", "v3-carol"])
def test_each_passage_is_located_on_the_line_where_it_starts(name):
    tables = read_foreign(shared_data(f"graphrag-indexes/{name}"))
    lines = tables.documents["text"][0].as_py().split("\n")

    for unit in tables.text_units.to_pylist():
        opening = unit["text"].removeprefix("title: a-christmas-carol.txt.\n").lstrip().split("\n")[0]
        assert opening in lines[int(unit["location"].removeprefix("line ")) - 1]


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ("", "output"),
        ("output_storage:\n  base_dir: built/tables\n", "built/tables"),
        ("output:\n  base_dir: 'built\\tables'\n", "built/tables"),
        ("not: [valid", "output"),
    ],
)
def test_a_project_folder_leads_to_its_output(settings, folder):
    copy_of("v2-dulce", f"project/{folder}")
    Path("project/settings.yaml").write_text(settings, encoding="utf-16")

    assert opened("project").passage_count == 5


def test_a_project_that_was_never_indexed_says_so():
    Path("project").mkdir()
    Path("project/settings.yaml").write_text("extract_graph:\n  max_gleanings: 1\n")

    with pytest.raises(InputError, match="Run `graphrag index`"):
        opened("project")


@pytest.mark.parametrize("folder", ["old", "old/output", "old/output/20240812-101500/artifacts"])
def test_an_old_format_is_named_with_the_way_forward(folder):
    copy_of("v0-dulce", folder)

    with pytest.raises(InputError, match=r"GraphRAG 0\.x index.*graphcrew index PATH"):
        opened("old")


def test_version_1_is_told_from_version_0():
    Path("old").mkdir()
    pq.write_table(pa.table({"id": ["a"], "title": ["A"]}), "old/create_final_entities.parquet")

    with pytest.raises(InputError, match=r"GraphRAG 1\.x index"):
        opened("old")


def test_a_damaged_or_missing_table_is_named():
    folder = copy_of("v3-dulce")
    (folder / "relationships.parquet").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match=r"relationships\.parquet.*not a whole Parquet file"):
        opened(folder)

    (folder / "text_units.parquet").unlink()
    with pytest.raises(InputError, match=r"has no text_units\.parquet"):
        opened(folder)


@pytest.mark.parametrize("with_reports", [True, False])
def test_nulls_repeats_and_loose_ends_are_put_right(with_reports):
    folder = copy_of("v2-dulce")
    nulls = dict.fromkeys(["type", "description", "text_unit_ids"])
    rewrite(folder / "entities.parquet", lambda rows: [rows[0] | nulls, *rows[1:], rows[0] | {"id": "again"}])
    rewrite(folder / "relationships.parquet", lambda rows: [*rows, rows[0] | {"target": "NOBODY"}])
    rewrite(folder / "text_units.parquet", lambda rows: [*rows, rows[0]])
    rewrite(folder / "documents.parquet", lambda rows: [*rows, rows[0] | {"id": "other"}])
    rewrite(
        folder / "communities.parquet",
        lambda rows: [row | {"entity_ids": [*row["entity_ids"], "again"]} for row in rows],
    )
    if not with_reports:
        (folder / "community_reports.parquet").unlink()

    tables = read_foreign(folder)

    assert (len(tables.entities), len(tables.relationships), len(tables.text_units)) == (18, 54, 5)
    assert tables.entities["text_unit_ids"][0].as_py()
    assert set(tables.text_units["document"].to_pylist()) == {"dulce.txt#1"}
    assert global_search(opened(folder), "What are the main themes?").sources
