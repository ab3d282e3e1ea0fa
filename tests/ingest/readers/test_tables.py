"""What SQL sees of a table as people really save it."""

import csv
import io
import re
from datetime import date, datetime

import docx
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.ingest.readers.tables.delimited import read_grid
from graphcrew.ingest.readers.tables.typed import read_tables
from support import files


def table_of(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return only_table("a.csv", text.getvalue())


def only_table(name, content):
    (table,) = read_tables(name, content.encode() if isinstance(content, str) else content).tables
    return table


def last_column(name, content):
    return [row[-1] for row in only_table(name, content).rows]


def changed(data, name, *replacements):
    parts = files.members(data)
    for old, new in replacements:
        parts[name], count = re.subn(old, new, parts[name])
        assert count
    return files.package(parts)


@pytest.mark.parametrize(
    ("written", "read", "unit"),
    [
        ([" $ 1,200.50 ", " $ (45.00)", " $ -   ", "-$5", "$-6"], [1200.5, -45, 0, -5, -6], "$"),
        (["USD 1200.50", "30 USD"], [1200.5, 30], "USD"),
        (["₹1,20,000", "₹4,000"], [120_000, 4_000], "₹"),
        (["1.200,50 €", "1\xa0300,00\xa0€"], [1200.5, 1300], "€"),
        (["CHF 1’200.50", "CHF 3"], [1200.5, 3], "CHF"),
        (["１，２００．５０", "３"], [1200.5, 3], ""),
        (["10.00-", "20.00"], [-10, 20], ""),
        (["5%", "12.5%"], [0.05, 0.125], "fractions, shown as %"),
        (["$1,200.50", "pending", "$30"], ["1200.5", "pending", "30"], ""),
        (["1.10", "draft", "2.0"], ["1.10", "draft", "2.0"], ""),
        (["INV 204", "INV 205"], ["INV 204", "INV 205"], ""),
        (["$4", "EUR 5"], ["$4", "EUR 5"], ""),
        (["(4", "5"], ["(4", "5"], ""),
        (["3/4/29", "4/25/30"], [date(2029, 3, 4), date(1930, 4, 25)], ""),
        (["25.04.65", "01.02.03"], [date(1965, 4, 25), date(2003, 2, 1)], ""),
        (["25-Apr-65", "1-Feb-03"], [date(1965, 4, 25), date(2003, 2, 1)], ""),
        (["03/04/2031", "05/06/2031"], ["03/04/2031", "05/06/2031"], ""),
        (["2031年4月9日", "2031/04/10"], [date(2031, 4, 9), date(2031, 4, 10)], ""),
        (["2031-03-31T18:30:00-07:00"], [datetime(2031, 3, 31, 18, 30)], ""),
        (["$1,200", "#N/A", "#DIV/0!"], ["1200", "#N/A", "#DIV/0!"], ""),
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
        ("a,10 b,20 Total,#REF!", [10, 20]),
        ("-,$ a,10 b,25", [10, 25]),
        ("a,10 name,amount b,25", [10, 25]),
    ],
)
def test_only_true_totals_and_repeated_headers_are_left_out(lines, kept):
    table = table_of([("name", "amount"), *(line.split(",") for line in lines.split())])
    assert [row[-1] for row in table.rows] == kept


@pytest.mark.parametrize(
    ("text", "figures", "is_doubted"),
    [
        ("item;price;kg\nrope;12.50;1.250\nbuoy;8.99;2.375", [1.25, 2.375], False),
        ("Ware\tPreis\tMenge\nSeil\t12,50\t1.200\nBoje\t8,99\t850", [1200, 850], False),
        ("Ware;Menge\nSeil;1.200\nBoje;850", [1200, 850], True),
        ("item,kg\nrope,1.200\nbuoy,850", [1.2, 850], True),
        ('item,fee\nrope,"1,200"\nbuoy,850', [1200, 850], False),
    ],
)
def test_the_whole_file_settles_the_decimal_mark(text, figures, is_doubted):
    assert last_column("a.csv", text) == figures
    assert bool(only_table("a.csv", text).doubts[-1]) == is_doubted


@pytest.mark.parametrize(("delimiter", "later"), [(",", '12" pipe'), ("\t", '12" pipe'), ("\t", "pipe")])
def test_a_stray_quotation_mark_joins_no_rows(delimiter, later):
    rows = [["item", "note", "n"], ["a", '"Best buy', "10"], ["b", "plain", "20"], ["c", later, "30"]]
    assert only_table("a.csv", "\n".join(map(delimiter.join, rows))).rows == [
        [item, note, int(n)] for item, note, n in rows[1:]
    ]


def test_two_stray_marks_that_look_like_a_pair_join_no_rows_of_tabs():
    assert last_column("a.tsv", 'item\tnote\tn\na\t"Best\t10\nc\t12"\t30') == [10, 30]


@given(st.lists(st.lists(st.text('ab,"\n', min_size=1, max_size=6), min_size=3, max_size=3), max_size=6))
def test_a_well_formed_file_keeps_every_cell(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    assert [row for row in read_grid(f"sep=,\n{text.getvalue()}".encode()) if row] == rows


ORDERS = [
    ["Order", "Year", "Item", "Shipping"],
    [7, 2031, "Rope", 50],
    ["", "", "Buoy", ""],
    [8, 2031, "Flag", 9],
]


def merged_word():
    document = docx.Document(io.BytesIO(files.word([list(map(str, row)) for row in ORDERS])))
    for column in (0, 1, 3):
        document.tables[0].cell(1, column).merge(document.tables[0].cell(2, column))
    return files.saved(document)


MERGED_PAGE = (
    "<table><tr><th>Order<th>Year<th>Item<th>Shipping"
    "<tr><td rowspan=2>7<td rowspan=2>2031<td>Rope<td rowspan=2>$50<tr><td>Buoy"
    "<tr><td>8<td>2031<td>Flag<td>$9</table>"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", lambda: files.workbook({"A": ORDERS}, merged=["A2:A3", "B2:B3", "D2:D3"])),
        ("a.docx", merged_word),
        ("a.html", lambda: MERGED_PAGE),
        ("a.xls", lambda: MERGED_PAGE),
    ],
)
def test_a_merged_amount_counts_once_and_a_merged_label_for_each_row(name, content):
    table = only_table(name, content())
    assert table.columns == ORDERS[0]
    assert table.rows == [[7, 2031, "Rope", 50], [7, 2031, "Buoy", None], [8, 2031, "Flag", 9]]


def test_markdown_tables_are_named_by_their_headings():
    table = "|  | 2031 |\n|-|-|\n| **Fares** | $1,200 |\n| Fines | 10<sup>3</sup> |\n| a\\|b | ~~5~~ |\n"
    text = f"# Costs\n\nIn thousands\n\n{table}\n```\n{table}```\n\n| A | B |\n|-|-|\n| x | y |"
    first, second = read_tables("a.md", text.encode()).tables
    assert (first.name, first.columns, first.above) == ("Costs", ["column_1", "2031"], ["In thousands"])
    assert first.rows == [["Fares", "$1,200"], ["Fines", "10^3"], ["a|b", "~~5~~"]]
    assert (second.name, second.rows) == ("Costs 2", [["x", "y"]])


def open_document(*sheets):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    content = (
        f'<office:document-content {spaces}><office:automatic-styles><style:style style:name="off">'
        '<style:table-properties table:display="false"/></style:style></office:automatic-styles>'
        f"<office:body><office:spreadsheet>{''.join(sheets)}</office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    return files.package(
        {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    )


def open_sheet(name, *figures, style="on"):
    def cell(kind, value, text):
        stored = f'office:value-type="{kind}" office:value="{value}"'
        return f"<table:table-cell {stored}><text:p>{text}</text:p></table:table-cell>"

    rows = [cell("string", "", "Item") + cell("string", "", "Price")]
    rows += [cell("string", "", "Lift") + cell("float", *figure) for figure in figures]
    lines = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}" table:style-name="{style}">{lines}</table:table>'


def test_sql_sees_the_stored_value_and_a_passage_the_shown_one():
    book = open_document(open_sheet("Now", (1200, "1.200 €"), (2.449, "2 €")))
    assert last_column("a.ods", book) == [1200, 2.449]
    assert files.text_of("a.ods", book).endswith("| Lift | 1.200 € |\n| Lift | 2 € |")


def with_hidden_sheet(state):
    sheets = {name: [["Item", "Price"], ["Lift", price]] for name, price in (("Now", 240), ("Old", 190))}
    book = openpyxl.load_workbook(io.BytesIO(files.workbook(sheets)))
    book["Old"].sheet_state = state
    return files.saved(book)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", lambda: with_hidden_sheet("hidden")),
        ("a.xlsx", lambda: with_hidden_sheet("veryHidden")),
        (
            "a.ods",
            lambda: open_document(open_sheet("Old", (190, 190), style="off"), open_sheet("Now", (240, 240))),
        ),
    ],
)
def test_a_hidden_sheet_is_left_out_and_listed(name, content):
    found = files.contents_of(name, data := content())
    assert [excerpt.text for excerpt in found.bodies[0].excerpts] == ["| Item | Price |\n| Lift | 240 |"]
    assert "hidden sheet Old" in found.problems[0]
    tables, hidden = read_tables(name, data)
    assert ([table.name for table in tables], hidden) == (["Now"], ["Old"])


@pytest.mark.parametrize("code", [b"27", b"31", b"57"])
def test_an_east_asian_date_format_gives_a_date(code):
    book = files.workbook({"A": [["Boat", "Due"], ["Skua", date(2031, 4, 9)]]}, {"B2": "mm-dd-yy"})
    book = changed(book, "xl/styles.xml", (b'numFmtId="14"', b'numFmtId="%s"' % code))
    assert last_column("a.xlsx", book) == [date(2031, 4, 9)]
    assert "| Skua | 2031-04-09 |" in files.text_of("a.xlsx", book)


def test_an_escaped_line_end_is_a_line_end():
    book = files.workbook({"A": [["Boat", "Port"], ["Skua", "North_x000D_\nquay"]]})
    assert last_column("a.xlsx", book) == ["North\nquay"]
    assert "| Skua | North quay |" in files.text_of("a.xlsx", book)


def test_a_strict_workbook_reads_as_any_other():
    book = files.workbook({"A": [["Boat", "Crew"], ["Skua", 4]]})
    usual = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/(main|relationships)"
    strict = {
        name: re.sub(usual, rb"purl.oclc.org/ooxml/\1/\2", part) for name, part in files.members(book).items()
    }
    assert files.text_of("a.xlsx", files.package(strict)) == "| Boat | Crew |\n| Skua | 4 |"


@pytest.mark.parametrize(
    ("value", "style", "unit"), [(0.15, "0%", "fractions, shown as %"), (15, '0"%"', "%")]
)
def test_a_percent_sign_that_is_only_a_label_makes_no_fraction(value, style, unit):
    book = files.workbook({"A": [["Boat", "Rate"], ["Skua", value]]}, {"B2": style})
    assert only_table("a.xlsx", book).units[1] == unit


def test_last_years_table_does_not_bear_this_years_name():
    rows = [["In euros", None, "H1 2031"], [None, "Sales", "Profit"], ["Fares", 9, 2], [], []]
    rows += [["In euros", None, "H1 2030"], [None, "Sales", "Profit"], ["Fares", 8, 1]]
    book = files.workbook({"Results 2031": rows})
    assert [unit.title for unit in files.passages_of("a.xlsx", book)] == ["a > Results 2031", "a > H1 2030"]
    earlier = read_tables("a.xlsx", book).tables[1]
    assert (earlier.columns[1:], earlier.above) == (["Sales", "Profit"], ["| In euros |  | H1 2030 |"])
    assert earlier.name == "Results 2031: H1 2030"


def test_a_heading_merged_over_columns_is_part_of_each_name():
    rows = [["Item", "Plan", None, "Actual"], [None, "H1", "H2", "H1", "H2"], ["Rent", 1, 2, 3, 4]]
    book = files.workbook({"Budget": rows}, merged=["B1:C1", "D1:E1"])
    assert only_table("a.xlsx", book).columns == ["Item", "Plan H1", "Plan H2", "Actual H1", "Actual H2"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Host", "Password", "Port"], ["quay", 48151623, 22]],
        [["Setting", "Value"], ["Port", "22"], ["Password", "s3a48151623!"]],
        [["Host", "Address"], ["quay", "ftp://ann:s3a48151623@quay.test:22/"]],
    ],
)
def test_a_secret_reaches_no_query(rows):
    table = only_table("a.xlsx", files.workbook({"A": rows}))
    assert "48151623" not in repr(table)
    assert "22" in repr(table.rows)
