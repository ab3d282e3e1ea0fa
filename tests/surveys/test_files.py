import io
from types import SimpleNamespace

from openpyxl import load_workbook

from graphcrew.surveys.files import table_file
from graphcrew.table import Cell, Column, Row, Table


def saved(value, column_type, suffix):
    row = Row(document="a.md", cells={"x": Cell(value=value, status="found")})
    table = Table(columns=[Column(name="x", question="What?", type=column_type)], rows=[row])
    return table_file(SimpleNamespace(table=table), suffix)


def test_no_formula_begins_where_a_spreadsheet_splits_at_semicolons():
    assert b"a;'=1+1; -5," in saved("a;=1+1; -5", "text", ".csv")


def test_a_date_that_excel_cannot_show_stays_text():
    assert load_workbook(io.BytesIO(saved("1850-01-02", "date", ".xlsx"))).active["B2"].value == "1850-01-02"
