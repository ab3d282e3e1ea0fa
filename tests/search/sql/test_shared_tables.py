"""The public cases, each with the figure that a spreadsheet gives."""

import json

from graphcrew.search.sql import sandbox
from graphcrew.search.sql.prepared import prepare
from support.places import shared_data


def test_each_figure_is_a_spreadsheets():
    folder = shared_data("tables")
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
    figures = {}
    for case in cases:
        (table,) = prepare(case["file"], (folder / "files" / case["file"]).read_bytes(), None).tables
        figures[case["file"]] = sandbox.run(table.parquet, case["sql"], 0).get("rows", [[None]])[0][0]
    assert cases
    assert figures == {case["file"]: case["right"] for case in cases}
