"""What SQL sees of a table as people really save it."""

import csv
import io
from datetime import date, datetime

import pytest

from graphcrew.ingest.readers.tables.typed import read_tables


def table_of(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    (table,) = read_tables("a.csv", text.getvalue().encode())
    return table


@pytest.mark.parametrize(
    ("written", "read", "unit"),
    [
        ([" $ 1,200.50 ", " $ (45.00)", " $ -   ", "-$5", "$-6"], [1200.5, -45, 0, -5, -6], "$"),
        (["USD 1200.50", "30 USD"], [1200.5, 30], "USD"),
        (["₹1,20,000", "₹4,000"], [120_000, 4_000], "₹"),
        (["1.200,50 €", "1\xa0300,00\xa0€"], [1200.5, 1300], "€"),
        (["CHF 1’200.50", "CHF 3"], [1200.5, 3], "CHF"),
        (["10.00-", "20.00"], [-10, 20], ""),
        (["5%", "12.5%"], [5, 12.5], "%"),
        (["$1,200.50", "pending", "$30"], ["1200.5", "pending", "30"], ""),
        (["1.10", "draft", "2.0"], ["1.10", "draft", "2.0"], ""),
        (["INV 204", "INV 205"], ["INV 204", "INV 205"], ""),
        (["$4", "EUR 5"], ["$4", "EUR 5"], ""),
        (["(4", "5"], ["(4", "5"], ""),
        (["3/4/31", "4/25/31"], [date(2031, 3, 4), date(2031, 4, 25)], ""),
        (
            ["3/4/2031 12:15 AM", "4/25/2031 1:00:09 PM"],
            [datetime(2031, 3, 4, 0, 15), datetime(2031, 4, 25, 13, 0, 9)],
            "",
        ),
        (["1.2.10", "1.13.11"], ["1.2.10", "1.13.11"], ""),
    ],
)
def test_a_column_is_typed_by_all_its_cells(written, read, unit):
    table = table_of([("id", "value"), *enumerate(written, 1)])
    assert ([row[1] for row in table.rows], table.units[1]) == (read, unit)


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("a,10 b,20 c,35 Total,65", [10, 20, 35]),
        ("a,10 b,20 Subtotal,30 c,5 d,6 Subtotal,11 Total,41", [10, 20, 5, 6]),
        ("a,10 b,20 c,35 ,65", [10, 20, 35]),
        ("Shell,10 Total,20 BP,35", [10, 20, 35]),
        (",10 ,20 ,30", [10, 20, 30]),
        ("a,10 name,amount b,25", [10, 25]),
    ],
)
def test_only_true_totals_and_repeated_headers_are_left_out(lines, kept):
    table = table_of([("name", "amount"), *(line.split(",") for line in lines.split())])
    assert [row[-1] for row in table.rows] == kept
