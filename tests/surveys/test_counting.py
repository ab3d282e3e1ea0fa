import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.surveys.counting import figures, judged
from graphcrew.surveys.plan import SurveyPlan
from graphcrew.surveys.values import typed
from graphcrew.table import Cell, Column, Row


def column(kind, name="a"):
    return Column(name=name, question="?", type=kind)


def rows_of(*cells):
    return [Row(document=str(n), cells={"a": cell}) for n, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("number", "$1,250.50", (1250.5, "USD")),
        ("number", "£4.5 million", (4_500_000, "GBP")),
        ("number", "-3 %", (-3, "%")),
        ("number", "80 m2", (80, "m2")),
        ("number", "1.250,50", None),
        ("number", "1,25", None),
        ("number", "10 to 20", None),
        ("number", "1 200 EUR", None),
        ("number", "5k", None),
        ("date", "9 April 2031", ("2031-04-09", "")),
        ("date", "2031-02-30", None),
        ("boolean", "maybe", None),
    ],
)
def test_a_value_has_its_columns_form_or_is_refused(kind, text, value):
    if value:
        assert typed(text, column(kind)) == value
    else:
        with pytest.raises(ValueError, match=text):
            typed(text, column(kind))


@pytest.mark.parametrize(
    ("kind", "held", "operator", "value", "matches"),
    [
        ("text", "State of New York", "is", "new york", True),
        ("text", "Yorkshire", "is", "York", False),
        ("list", ["Ada Lee", "Bo"], "is", "Ada", True),
        ("list", ["Ada Lee", "Bo"], "above", "2", False),
        ("number", 10, "at_least", "10 days", True),
        ("date", "2031-04-09", "is", "2031", True),
        ("date", "2031-04-09", "above", "2031", False),
        ("date", "2031", "below", "2031-06-01", None),
        ("date", "2030", "below", "2031-06-01", True),
    ],
)
def test_conditions(kind, held, operator, value, matches):
    plan = SurveyPlan(kind="table", conditions=[{"column": "a", "operator": operator, "value": value}])
    assert judged(rows_of(Cell(value=held, status="found")), [column(kind)], plan)[0].matches is matches


def test_amounts_are_summed_exactly_and_never_across_units():
    amounts = [(0.1, "EUR", "found"), (0.2, "EUR", "found"), (5, "USD", "found"), (99, "EUR", "unverified")]
    rows = rows_of(*(Cell(value=value, unit=unit, status=status) for value, unit, status in amounts))
    plan = SurveyPlan(kind="table", totals=[{"function": "sum", "column": "a"}])

    assert "Sum of a: 0.3 EUR, over 2 documents; 5 USD, over 1 document." in figures(
        rows, [column("number")], plan
    )


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["found", "unverified", "not_read", "quoted"]))))
def test_a_cell_that_is_not_known_is_neither_yes_nor_no(cells):
    def matches(value):
        plan = SurveyPlan(kind="table", conditions=[{"column": "a", "value": value}])
        rows = rows_of(*(Cell(value=held, status=status) for held, status in cells))
        return [row.matches for row in judged(rows, [column("boolean")], plan)]

    assert matches("yes") == [held if status == "found" else None for held, status in cells]
    assert matches("no") == [not held if status == "found" else None for held, status in cells]
