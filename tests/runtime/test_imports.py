import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import graphcrew


@pytest.mark.parametrize("folder", ["nodes", "runtime", "graphs"])
def test_no_modules_import_each_other_in_a_circle(folder):
    """Imports inside a function, or for types alone, count too."""
    imports = {
        path.stem: {
            node.module
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom) and node.level == 1
        }
        for path in (Path(graphcrew.__file__).parent / folder).glob("*.py")
    }
    assert set(TopologicalSorter(imports).static_order()) >= imports.keys()  # A circle raises CycleError.
