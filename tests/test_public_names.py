"""The Python page documents exactly the public names."""

import importlib
import inspect
import re

import graphcrew
from graphcrew import Citation, KnowledgeBase, WorkflowResult
from graphcrew.runs.workflow import RunOptions
from graphcrew.state import Context
from support.places import ROOT

PAGE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


def section(heading):
    return re.split(r"\n#+ ", PAGE.partition(f"# {heading}\n")[2])[0]


def first_cells(heading):
    cells = re.findall(r"^\| (`[^|]*)\|", section(heading), re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)[^`]*`", cell)}


def test_the_table_of_names_is_what_the_package_exports():
    assert first_cells("Public names") == set(graphcrew.__all__)
    assert all(getattr(graphcrew, name) for name in graphcrew.__all__)


def test_the_tables_of_methods_and_fields_are_whole():
    methods = {name for name in vars(KnowledgeBase) if not name.startswith("_")} - {"services"}
    assert first_cells("KnowledgeBase") == methods | {"docs", "index", "mcp_url"}
    assert first_cells("Results") == set(WorkflowResult.model_fields)
    for heading, names in (
        ("Results", Citation.model_fields),
        ("Workflows", inspect.get_annotations(RunOptions)),
        ("Bare graphs", Context.model_fields),
    ):
        assert [name for name in names if f"`{name}`" not in section(heading)] == []


def test_the_manual_and_the_examples_import_only_public_names():
    files = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").rglob("*.py")]
    for file in files:
        for module, names in re.findall(r"from (graphcrew[\w.]*) import ([\w, ]+)", file.read_text("utf-8")):
            assert re.fullmatch(r"graphcrew(\.events|\.graphs\.\w+)?", module), file
            assert all(hasattr(importlib.import_module(module), n.split()[0]) for n in names.split(",")), file
