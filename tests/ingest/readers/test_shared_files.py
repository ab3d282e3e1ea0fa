"""Public files of every kind, and small ones made after bug reports, read to their right values."""

import importlib

import pytest

from graphcrew.ingest.readers.pdf import ocr
from support.places import ROOT, require, shared_data


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("reading")


@pytest.mark.parametrize(("folder", "needs_ocr"), [("formats", False), ("formats", True), ("faults", False)])
def test_the_files_read_as_they_are_shown(benchmark, folder, needs_ocr):
    require(ocr.is_installed() or not needs_ocr, "needs the ocr extra")
    wrong = {
        name: benchmark.misreadings(case, paths)
        for name, case, paths in getattr(benchmark, folder)(shared_data(folder).parent)
        if case.get("needs_ocr", False) == needs_ocr
    }
    assert wrong
    assert {name: found for name, found in wrong.items() if found} == {}


def test_no_passage_of_a_filing_has_a_figure_for_a_column_name(benchmark):
    texts = benchmark.passages(shared_data("real/filings/documents/BESTBUY_2024Q2_10Q.pdf"))
    assert benchmark.FIGURE_AS_NAME.search("Cash and cash equivalents: Total assets; $: $; 1,093: 15,318")
    assert not any(map(benchmark.FIGURE_AS_NAME.search, texts))
    assert any("| Total assets | $15,318 |" in text and "$ in millions" in text for text in texts)
