"""A PDF's rows stay whole and in order, and no column is given a name."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.platypus import Table

from support.pdfs import body_of, cells, drawn, lines, lines_of, row, typeset, wrapping_table

FLEET = [
    ["Boat", "Berth", "Length", "Fee"],
    ["Tern", "A4", "12", "40"],
    ["Fulmar", "B2", "18", "65"],
    ["Little Auk", "C7", "9", "30"],
]
STAFF = [["Name", "Post"], ["Ann Holt", "Pilot"], ["Bo Lund", "Clerk"], ["Cy Marsh", "Diver"]]
ORDERS = {
    "by row": lambda cell: (cell[1], cell[0]),
    "by column": lambda cell: (cell[0], cell[1]),
    "bottom up": lambda cell: (-cell[1], cell[0]),
    "last column first": lambda cell: (-cell[0], cell[1]),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("step", [12, 20])
@pytest.mark.parametrize("rows", [FLEET, STAFF])
def test_rows_are_whole_in_whatever_order_their_cells_are_stored(rows, step, order):
    page = [
        (50, 120, "Here it is."),
        *sorted(cells(rows, step=step), key=ORDERS[order]),
        (50, 260, "The end."),
    ]
    assert lines_of(drawn(page)) == ["Here it is.", *map(row, rows), "The end."]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(st.integers(0, 10**7), min_size=n, max_size=n), min_size=2, max_size=12)
    ),
    st.sampled_from(sorted(ORDERS)),
    st.integers(11, 30),
)
def test_any_table_of_figures_reads_back_as_it_was_drawn(figures, order, step):
    rows = [[f"Item {chr(65 + at)}", *(f"{n:,}" for n in line)] for at, line in enumerate(figures)]
    assert lines_of(drawn(sorted(cells(rows, step=step), key=ORDERS[order]))) == list(map(row, rows))


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("turn", range(3))
def test_a_cell_that_wraps_stays_in_its_row(align, turn):
    rows = [
        ["Work", "Yard", "Cost"],
        ["Blasting and painting of the hull below the Plimsoll line, twice", "Saltby", "1,200"],
        ["Rigging", "Orwick Marine Services and Sons", "300"],
        ["Survey", "Saltby", "90"],
    ]
    rows = [line[turn:] + line[:turn] for line in rows]
    assert lines_of(typeset(wrapping_table(rows, [110] * 3, align))) == list(map(row, rows))


def test_empty_cells_keep_the_others_in_their_columns():
    rows = [["", "2030", "2031"], ["Dues", "", "15"], ["Fines", "7", ""], ["Total", "7", "15"]]
    assert lines_of(drawn(cells(rows))) == list(map(row, rows))


def test_currency_signs_set_apart_join_their_figures():
    rows = [["Cash", "$", "1,093", "$", "840"], ["Stock", "", "12", "", "14"]]
    assert lines_of(drawn(cells(rows, width=70))) == ["| Cash | $1,093 | $840 |", "| Stock | 12 | 14 |"]


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize(
    "rows",
    [
        [["Account", "2031", "2030"], *([f"Berth {n}", f"{n * 37:,}", f"({n})"] for n in range(150))],
        [["Member", "Boat", "Port"], *([f"Skipper {n}", f"Tern {n}", "Saltby"] for n in range(150))],
    ],
)
def test_every_passage_of_a_long_table_has_its_caption_unit_and_header(rows, repeated):
    table = Table(rows, [150] * 3, repeatRows=repeated)
    excerpts = body_of(typeset("Harbour accounts", "In thousands of euros", table)).excerpts
    head = f"Harbour accounts\n\nIn thousands of euros\n\n{row(rows[0])}\n"
    assert len({excerpt.location for excerpt in excerpts}) > 2
    assert all(excerpt.text.startswith(head) for excerpt in excerpts)
    assert [line for e in excerpts for line in e.text.removeprefix(head).split("\n")] == list(
        map(row, rows[1:])
    )


def test_a_second_table_does_not_get_the_years_of_the_first():
    first = [["", "2031", "2030"], *([f"Dues of berth number {n}", "1,500", "1,400"] for n in range(5))]
    second = [["", "2029", "2028"], *([f"Fines of berth {n}", "2,500,000", "2,400,000"] for n in range(50))]
    excerpts = body_of(drawn(cells(first + second, y=50, step=12, width=170))).excerpts
    assert "| | 2029 | 2028 |" in excerpts[-1].text
    assert "2031" not in excerpts[-1].text


def test_labels_and_a_row_of_dashes_do_not_end_a_table():
    labels = [["Commitments (note 13)"], ["Equity"], ["Members' equity"]]
    rows = [["", "2031", "2030"], ["Debt", "16", "13"], *labels, ["Shares", "-", "-"], ["Total", "9", "8"]]
    assert lines_of(drawn(cells(rows, width=150))) == list(map(row, rows))


@pytest.mark.parametrize(("line", "continues"), [("Fleet (continued)", True), ("Visitors", False)])
def test_a_table_under_a_new_caption_does_not_get_the_header_of_the_page_before(line, continues):
    first = [(50, 130, "Fleet"), *cells(FLEET[:3]), (50, 220, "Fees are in euros.")]
    last = body_of(drawn(first, [(50, 130, line), *cells(FLEET[2:])])).excerpts[-1]
    assert (row(FLEET[0]) in last.text) == continues


def test_tables_side_by_side_are_not_fused():
    beside = [(x + 280, y, text) for x, y, text in cells(STAFF)]
    fees = [line[:1] + line[-1:] for line in FLEET]
    assert lines_of(drawn(cells(fees) + beside)) == list(map(row, fees + STAFF))


def test_the_labels_of_a_chart_beside_a_table_stay_out_of_its_rows():
    axis = lines(["9.00", "8.00", "7.00", "6.00", "5.00"], x=520, y=146, step=9)
    assert lines_of(drawn(cells(FLEET) + axis))[:4] == list(map(row, FLEET))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_table_on_a_turned_page_is_read_upright(degrees):
    def turn(canvas):
        canvas.translate(300, 400)
        canvas.rotate(degrees)
        canvas.translate(-300, -400)

    assert lines_of(drawn([turn, *cells(FLEET, y=350)])) == list(map(row, FLEET))


def test_ruled_lines_part_cells_that_nearly_touch():
    tight = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
    tight += [(side, (0, 0), (-1, -1), 1.5) for side in ("LEFTPADDING", "RIGHTPADDING")]
    assert lines_of(typeset(Table(FLEET, style=tight))) == list(map(row, FLEET))


def test_a_browsers_header_and_footer_do_not_interrupt_a_table():
    rows = [["Berth", "Fee"], *([f"Berth {n}", f"{n * 3}"] for n in range(100))]
    pages = [
        [
            *[(30, 25, "5/5/31, 9:00", 8), (160, 25, "Fees", 8)],
            *cells(rows[start : start + 51], y=45),
            *[(30, 780, "intranet/fees", 8), (550, 780, f"{number}/2", 8)],
        ]
        for number, start in [(1, 0), (2, 51)]
    ]
    last = body_of(drawn(*pages)).excerpts[-1]
    assert (last.location, last.text) == ("page 2", "\n".join(map(row, rows[:1] + rows[51:])))


def test_a_column_that_is_empty_in_every_row_keeps_its_place():
    rows = [["Boat", "Paid", "Refund", "Due"], ["Skua", "40", "", "5"], ["Tern", "50", "", "6"]]
    assert lines_of(drawn(cells(rows))) == list(map(row, rows))


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_label_that_spans_rows_stands_in_the_first_of_them(align):
    rows = [["Region", "Town", "Sales"], ["North", "Wick", "1"], ["", "Thurso", "2"], ["South", "Rye", "3"]]
    rows += [["", "Deal", "4"], ["", "Hove", "5"]]
    style = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 5)), ("VALIGN", (0, 0), (-1, -1), align)]
    assert lines_of(typeset(Table(rows, style=style))) == list(map(row, rows))


def test_cells_that_stand_midway_between_two_rows_are_in_both():
    page = cells([["Masts", "Decks", "Rig", "Knots"]])
    for y, masts, decks, knots in [(170, "3", "2", ("11.5", "9.5")), (200, "4", "1", ("12.5", "8.5"))]:
        page += [(50, y + 6, masts), (160, y + 6, decks)]
        page += cells([["", "", "Gaff", knots[0]], ["", "", "Lug", knots[1]]], y=y, step=13)
    assert lines_of(drawn(page))[2:] == [
        *("| 3 | 2 | Lug | 9.5 |", "| 4 | 1 | Gaff | 12.5 |", "| 4 | 1 | Lug | 8.5 |")
    ]


def test_figures_that_wrap_in_a_centred_row_stay_in_it():
    rows = [["Port", "Effect", "Boats"], ["East", "0.45<br/>(0.02)", "12"], ["West", "0.31<br/>(0.04)", "9"]]
    expected = [row([text.replace("<br/>", " ") for text in each]) for each in rows]
    assert lines_of(typeset(wrapping_table(rows, [90, 90, 90], "MIDDLE"))) == expected


def test_a_heading_ends_a_table_and_the_next_takes_no_caption_from_above_it():
    staff = [["Name", "Role"], ["Ann", "Pilot"]]
    fees = [["Boat", "Fee"], *([f"The boat in berth number {at}", "40"] for at in range(48))]
    page = [*cells(staff, y=60), (50, 100, "Fees", 16), *cells(fees, y=120, step=13, width=200)]
    assert body_of(drawn(page)).excerpts[-1].text.startswith("Fees\n\n| Boat | Fee |")
    page = [(50, 70, "2. Second duty"), *page[4:]]
    assert body_of(drawn(page)).excerpts[-1].text.startswith("Fees\n\n| Boat | Fee |")


def test_a_caption_that_ends_a_paragraph_is_not_said_twice():
    prose = "We have no arrangements that are off the balance sheet, and do not mean to enter into any. "
    text = " ".join(
        lines_of(
            typeset(
                prose + "Our debts were as follows ($ in millions):",
                Table([["Leases", "40"], ["Bonds", "50"]]),
            )
        )
    )
    assert text.count("in millions") == text.count("no arrangements") == 1
