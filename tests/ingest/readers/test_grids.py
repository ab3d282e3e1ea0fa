"""Tables in CSV files and sheets: a column is named only under a marked header, and no row is broken."""

import io
import re
import tracemalloc
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from graphcrew.ingest.readers.contents import UnreadableError
from graphcrew.ingest.readers.office.number_formats import shown
from graphcrew.ingest.readers.tables.typed import read_tables
from support import files
from support.files import contents_of, passages_of, text_of

FLEET = [["Boat", "Port", "Crew"], ["Skua", "Oban", 4], ["Tern", "Skye", 6]]
NAMED = "Boat: Skua; Port: Oban; Crew: 4\n\nBoat: Tern; Port: Skye; Crew: 6"
WHOLE = "| Boat | Port | Crew |\n| Skua | Oban | 4 |\n| Tern | Skye | 6 |"


def sheet_with(rows, change):
    book = openpyxl.load_workbook(io.BytesIO(files.workbook({"Fleet": rows})))
    change(book.active)
    return files.saved(book)


@pytest.mark.parametrize(
    "text",
    [
        "Boat,Port,Crew\nSkua,Oban,4\nTern,Skye,6",
        "Boat;Port;Crew;;\n\nSkua;Oban;4;;\n;;;;\n\nTern;Skye;6;;\n",
        "sep=|\nBoat|Port|Crew\nSkua|Oban|4\nTern|Skye|6\n",
        "\tBoat\tPort\tCrew\n\tSkua\tOban\t4\n\tTern\tSkye\t6\n",
        'The fleet\n\nBoat, Port, Crew\n"Skua", "Oban", 4\nTern, Skye, 6\n',
    ],
)
def test_names_above_a_column_of_figures_are_a_csv_files_header(text):
    assert text_of("a.csv", text).endswith(NAMED)


@pytest.mark.parametrize(
    "lines",
    [
        ["Zoë,Pilot,Oban", "René,Cook,Skye"],
        ["Tern,7,8", "Skua,1,2"],
        ["Port,Oban", "Berths,40", "Cranes,3"],
        ["kind,count", "text,4", "image,2"],
        ["Boat,2030,,2031", ",In,Out,In,Out", "Skua,1,2,3,4"],
        ["Boat,Port,Crew", "Skua,Oban,4", "Shed,Area,Rent", "Loft,140,900"],
    ],
)
def test_in_doubt_each_row_stays_whole_on_a_line(lines):
    assert text_of("a.csv", "\n".join(lines)).split("\n") == [f"| {n.replace(',', ' | ')} |" for n in lines]


def embolden(sheet):
    for cell in sheet[1]:
        cell.font = Font(bold=True)


@pytest.mark.parametrize(
    ("mark", "text"),
    [
        (lambda sheet: None, WHOLE),
        (embolden, NAMED),
        (lambda sheet: setattr(sheet, "freeze_panes", "A2"), NAMED),
        (lambda sheet: setattr(sheet.auto_filter, "ref", "A1:C3"), NAMED),
        (lambda sheet: sheet.add_table(Table(displayName="Fleet", ref="A1:C3")), NAMED),
        (lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True), WHOLE),
    ],
)
def test_a_sheets_columns_are_named_only_under_a_marked_header(mark, text):
    assert text_of("a.xlsx", sheet_with(FLEET, mark)) == text


def test_every_passage_of_a_long_table_has_its_caption_unit_and_years_and_knows_its_rows():
    top = [["Fares"], [], ["In thousands of euros"], [None, 2030, 2031], []]
    rows = [[f"Route r{n}", n, n + 1] if n % 20 else [] for n in range(6, 300)]
    units = passages_of("a.xlsx", files.workbook({"Fares": top + rows}))
    assert len(units) > 3
    for unit in units[1:]:
        numbers = re.findall(r"Route r(\d+)", unit.text)
        assert re.match(r"Fares\s+In thousands of euros\s+\|  \| 2030 \| 2031 \|\n\| Route", unit.text)
        assert unit.location == f"sheet Fares, rows {numbers[0]}-{numbers[-1]}"


SHEDS = [["Shed", "Area", "Rent"], ["Loft", 140, 900], ["Store", 60, 450]]


@pytest.mark.parametrize(
    "rows",
    [
        [*FLEET, [], *SHEDS],
        [*FLEET, ["Buildings"], *SHEDS],
        [[*boat, None, *shed] for boat, shed in zip(FLEET, SHEDS, strict=True)],
    ],
)
def test_tables_below_or_beside_each_other_keep_their_own_headers(rows):
    book = files.workbook({"Assets": rows})
    boats, sheds = passages_of("a.xlsx", book)
    assert boats.text == WHOLE
    assert sheds.text.endswith("| Shed | Area | Rent |\n| Loft | 140 | 900 |\n| Store | 60 | 450 |")
    assert [(table.name, table.columns, table.rows) for table in read_tables("a.xlsx", book).tables] == [
        ("Assets", FLEET[0], FLEET[1:]),
        ("Assets 2", SHEDS[0], SHEDS[1:]),
    ]


def test_a_header_does_not_name_what_follows_an_empty_row():
    text = text_of("a.xlsx", sheet_with([*FLEET, [], ["Rent", "monthly", 900]], embolden))
    assert text == f"{WHOLE}\n| Rent | monthly | 900 |"


def test_a_section_that_opens_with_dashes_stays_under_the_tables_header():
    rows = [["In euros", "30 Jun", "31 Dec"], ["Fares", 1, 2], [], ["Costs"], ["Fines", "—", "n/a"]]
    units = passages_of("a.xlsx", files.workbook({"A": rows + [[f"Cost {n}", n, n] for n in range(200)]}))
    assert len(units) > 2
    assert all(unit.text.startswith("| In euros | 30 Jun | 31 Dec |\n") for unit in units)


def test_an_empty_column_between_figures_is_only_spacing():
    rows = [["Boat", "In", None, "Out", "Net"], ["Skua", 1, None, "—", 3], ["Tern", 4, None, "—", 6]]
    assert "| Tern | 4 | — | 6 |" in text_of("a.xlsx", files.workbook({"Fleet": rows}))


def test_a_cell_merged_over_rows_counts_for_each():
    rows = [["Port", "Boat", "Crew"], ["Oban", "Skua", 4], [None, "Tern", 6], [None, "Auk", 2]]
    text = text_of("a.xlsx", files.workbook({"Fleet": rows}, merged=["A2:A3"]))
    assert text.split("\n")[2:] == ["| Oban | Tern | 6 |", "|  | Auk | 2 |"]


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (15, '0"%"', "15%"),
        (15, "0\\%", "15%"),
        (1 / 3, "0.0%", "33.3%"),
        (1234.5, "[$CHF-807] #,##0.00", "CHF 1,234.50"),
        (12, '"R$" 0.00', "R$ 12.00"),
        (3, 'General" kg"', "3 kg"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (5, '"$"#,##0_);("$"#,##0)', "$5"),
        (-5, '"$"#,##0_);("$"#,##0)', "($5)"),
        (-5, "0;[Red]0", "-5"),
        (-5, "€0.00", "-€5.00"),
        (-0.001, "0.0", "0.0"),
        (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"??_);_(@_)', "$-"),
        (1234567, '0.0,,"m"', "1.2m"),
        (1500, '[>=1000000]0,,"M";[>=1000]0.0,"K";0', "1.5K"),
        (1234567, "#,##0,", "1,235"),
        (12_000_000, '"$"0,,"m"', "$12m"),
        ("forty", '@" kg"', "forty kg"),
        (time(0, 1, 29, 860_000), "mm:ss.00", "01:29.86"),
        (2.675, "0.00", "2.68"),
        (1.5, "# ?/?", "1 1/2"),
        (0.000123, "0.00E+00", "1.23E-04"),
        (42, "0000", "0042"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (0.1 + 0.2, "General", "0.3"),
        (1200, "@", "1200"),
        (True, "General", "TRUE"),
        (timedelta(hours=37.5), "[h]:mm", "37:30"),
        (time(16, 5), "h:mm AM/PM", "16:05"),
        (date(2031, 3, 9), "[$-409]d mmm yy", "2031-03-09"),
        (date(2031, 3, 1), "mmm-yy", "2031-03"),
        (datetime(2031, 3, 9, 4, 5), "dd/mm/yyyy hh:mm", "2031-03-09 04:05"),
    ],
)
def test_a_value_is_written_as_its_cell_shows_it(value, style, text):
    assert text_of("a.xlsx", files.workbook({"A": [["Is", value]]}, {"B1": style})) == f"| Is | {text} |"


@given(st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,;%/E+-"\\[]$<=1 _*@', max_size=12))
def test_no_format_stops_the_reading(value, style):
    assert isinstance(shown(value, style), str)


def test_struck_and_raised_text_and_comments_are_kept():
    def change(sheet):
        sheet["A1"].font = Font(strike=True)
        sheet["B1"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "3"))
        sheet["A1"].comment = Comment("Old price", "Ann")

    assert text_of("a.xlsx", sheet_with([[50, 1]], change)) == "| ~~50~~ | 10^3 |\n\nComment on A1: Old price"


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_reported(stored):
    parts = files.members(files.workbook({"Costs": [["Rope", 4], ["Total", "=SUM(B1:B1)"]]}))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = re.sub(rb"<v ?/>|<v></v>", stored, parts[sheet])
    found = contents_of("a.xlsx", files.package(parts))
    assert "| Total | (not calculated) |" in found.bodies[0].excerpts[0].text
    assert "B2 of sheet Costs" in found.problems[0]
    parts[sheet] = parts[sheet].replace(stored, b"<v>4</v>")
    assert contents_of("a.xlsx", files.package(parts)).problems == ()


@pytest.mark.parametrize("extra", ["note", "text"])
def test_a_surveys_long_column_names_do_not_multiply_its_size(extra):
    names = [f"Question {n}: how far do you agree that {'the ferry is on time and ' * 6}" for n in range(100)]
    rows = [f"R{n},Fine,{','.join(str((n + k) % 5) for k in range(100))}" for n in range(200)]
    survey = "\n".join([",".join(["id", extra, *names]), *rows])
    contents_of("a.csv", "warm,up")
    tracemalloc.start()
    found = contents_of("a.csv", survey)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150 * len(survey)
    assert len(repr(found)) < 20 * len(survey)
    assert "R199" in repr(found)
    assert names[99].strip() in " ".join(text_of("a.csv", survey).split())


def test_each_passage_of_a_row_that_is_cut_opens_with_its_identifier():
    units = passages_of("a.csv", f"Ticket,Days,Story\nT-7,4,{'The pump failed again. ' * 400}")
    assert len(units) > 3
    assert all(unit.text.startswith("Ticket: T-7") for unit in units)


CELLS = st.sampled_from(["", "", "7", "2031", "(1.5)"]) | st.from_regex(r"w[a-z]{5}", fullmatch=True)


@given(st.lists(st.lists(CELLS, max_size=7), max_size=12))
def test_no_cell_is_lost_whatever_the_layout(rows):
    text = "sep=,\n" + "\n".join(map(",".join, rows))
    assert set(re.findall(r"\w+", text)) - {"sep"} == set(re.findall(r"\w+", text_of("a.csv", text)))
    assert all(
        len(row) == len(t.columns) for t in read_tables("a.csv", text.encode()).tables for row in t.rows
    )


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        (
            'Fleet,2031\n\nCode,Fee,Due,fee\n007,"$1,200.50",2031-04-09,n/a\n010,($3),,2',
            ["Code", "Fee", "Due", "fee_4"],
            [["007", 1200.5, date(2031, 4, 9), None], ["010", -3.0, None, 2]],
        ),
        ("Boot;Preis\nSkua;1.200\nTern;3,5", ["Boot", "Preis"], [["Skua", 1200.0], ["Tern", 3.5]]),
        ("Boat,Fee\nSkua,$4\nTern,€5", ["Boat", "Fee"], [["Skua", "$4"], ["Tern", "€5"]]),
        ("Boat,Fee\nSkua,\nTern,5", ["Boat", "Fee"], [["Skua", None], ["Tern", 5]]),
        ("Boat,Fee\n,€\nTern,5", ["Boat", "Fee"], [["Tern", 5]]),
        (
            "A,B,C\n03/04/2031,03/04/2031,9 Apr 2031\n25/04/2031,,10.04.2031",
            ["A", "B", "C"],
            [
                [date(2031, 4, 3), date(2031, 4, 3), date(2031, 4, 9)],
                [date(2031, 4, 25), None, date(2031, 4, 10)],
            ],
        ),
        ("Tern,7\nSkua,1", ["column_1", "column_2"], [["Tern", 7], ["Skua", 1]]),
        ("Boat\nSkua\nTern", ["Boat"], [["Skua"], ["Tern"]]),
    ],
)
def test_a_table_for_queries_has_typed_cells(text, columns, rows):
    (table,) = read_tables("a.csv", text.encode()).tables
    assert (table.name, table.columns, table.rows) == ("table", columns, rows)


@pytest.mark.parametrize(("name", "cause"), [("a.pdf", "only from"), ("a.xlsx", "damaged")])
def test_a_file_with_no_table_gives_its_cause(name, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_tables(name, b"Words")


def test_a_heading_that_spans_columns_stands_above_each():
    rows = [["Item", "Plan", None, "Actual"], [None, "H1", "H2", "H1", "H2"], ["Rent", 1, 2, 3, 4]]
    book = files.workbook({"Budget": rows}, merged=["B1:C1", "D1:E1"])
    assert text_of("a.xlsx", book).startswith("| Item | Plan | Plan | Actual | Actual |\n|  | H1 | H2 |")


@pytest.mark.parametrize(("style", "text"), [("mmmm", "April"), ("mmm;@", "Apr"), ("dddd", "Wednesday")])
def test_a_date_that_shows_only_a_name_reads_as_that_name(style, text):
    assert shown(datetime(2031, 4, 9), style) == text
