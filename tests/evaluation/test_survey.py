"""A survey's table against a table of right values."""

from pathlib import Path

import pytest

from graphcrew import InputError
from graphcrew.evaluation.survey import Scorecard, read_right_values
from graphcrew.table import Cell, Row, Table, columns_of


def scored(kind, right, cells):
    columns = columns_of([f"Due day:{kind}=When?"])
    lines = "".join(f'{number}.md,"{value}",x\r\n' for number, value in enumerate(right))
    Path("right.csv").write_text(f"Document,due day,notes\r\n{lines}", encoding="utf-8-sig", newline="")
    rows = [Row(document=f"{number}.md", cells={"Due day": cell}) for number, cell in enumerate(cells)]
    return Scorecard.of(Table(columns=columns, rows=rows), read_right_values(Path("right.csv"), columns))


def cell(value):
    return Cell(value=value, status="not_stated" if value is None or value is False else "found")


@pytest.mark.parametrize(
    ("kind", "right", "value", "verdict"),
    [
        ("text", "New York|NY", "the State of New York", "right"),
        ("text", "York", "Yorkshire", "wrong"),
        ("text", "", "Ohio", "invented"),
        ("number", "$1,200.50", 1200.5, "right"),
        ("number", "-$5", 5, "wrong"),
        ("number", "0", None, "missed"),
        ("number", "", 0, "invented"),
        ("date", "9 April 2031", "2031-04-09", "right"),
        ("date", "2031", "2031-04-09", "right"),
        ("date", "2031-04-09", "2031", "wrong"),
        ("boolean", "TRUE", False, "missed"),
        ("boolean", "", False, "right"),
        ("boolean", "No", True, "invented"),
        ("list", "Acme; Bolt", ["Bolt Ltd", "Acme Inc."], "right"),
        ("list", "Acme; Bolt", ["Acme"], "wrong"),
        ("list", "Acme", ["Acme", "Bolt"], "wrong"),
        ("choice(Lease|Sublease)", "lease", "Sublease", "wrong"),
    ],
)
def test_a_value_is_compared_as_its_type(kind, right, value, verdict):
    assert scored(kind, [right], [cell(value)]).marks[0].verdict == verdict


def test_a_cell_that_is_unverified_or_has_no_row_is_never_right():
    cells = [cell(True), cell(True), cell(False), Cell(value=True, status="unverified"), cell(True)]
    figures = scored("boolean", ["yes", "no", "no", "yes", "?", "no"], cells).as_json()["survey"]
    assert figures["cells"] == {"right": 2, "invented": 1, "unknown": 2}
    assert (figures["accuracy"], figures["precision"], figures["recall"]) == (2 / 5, 1 / 2, 1 / 2)


@pytest.mark.parametrize(
    ("kind", "right"),
    [("date", "03/04/2031"), ("number", "1,5"), ("number", "2 million"), ("boolean", "maybe")],
)
def test_a_right_value_that_is_not_clear_is_named_with_its_row(kind, right):
    with pytest.raises(InputError, match="Row 2, Due day"):
        scored(kind, [right], [])
