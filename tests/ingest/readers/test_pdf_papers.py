"""A paper's title, its bibliography, and the headers of its tables."""

import pytest

from support.pdfs import body_of, cells, drawn, lines, lines_of, row

TITLE = "Tides in Narrow Sounds: A Survey of Ten Harbours"
PROSE = ["We measured the tide at ten harbours over one whole year."] * 8
FRONT = [
    (50, 40, "Journal of Tides", 17),
    (50, 90, "Tides in Narrow Sounds:", 16),
    (50, 110, "A Survey of Ten Harbours*", 16),
    (50, 140, "Ann Holt, Ivo Brandt, Maren Lind, Zoe Marsh and Tom Reed", 12),
]
ROWS = [["Tern", "1.5", "2.5", "3.5", "40"], ["Auk", "4.5", "5.5", "6.5", "70"]]


@pytest.mark.parametrize("given", ["untitled", "doi:10.1000/jt.2031.4", "Journal of Tides", TITLE])
def test_a_paper_has_its_printed_title(given):
    body = body_of(drawn([*FRONT, (50, 170, "Abstract"), *lines(PROSE, y=190)], title=given))
    assert body.title == TITLE
    assert not any("Sounds" in heading for excerpt in body.excerpts for heading in excerpt.headings)


def test_large_type_on_a_form_is_no_title():
    assert not body_of(drawn([(50, 90, "FORM 12-B", 16), *lines(PROSE)])).title


@pytest.mark.parametrize("heading", ["REFERENCES", "7. Bibliography", "Literaturverzeichnis"])
def test_a_bibliography_in_plain_type_is_a_section_that_an_appendix_ends(heading):
    texts = ["The tide is late.", heading, "[1] A. Holt. Tides. 2029.", "APPENDIX A", "The gauge is brass."]
    excerpts = body_of(drawn(lines(texts, step=30))).excerpts
    assert [(each.headings, each.text.split("\n")[-1]) for each in excerpts] == [
        ((), texts[0]),
        ((heading,), texts[2]),
        (("APPENDIX A",), texts[4]),
    ]


def test_names_that_are_stored_out_of_turn_take_their_places():
    names = ["Boat", "Spring", "Summer", "Autumn", "Crew"]
    header = cells([names], y=136)
    assert lines_of(drawn([*header[1:3], header[0], *header[3:], *cells(ROWS)]))[0] == row(names)


def test_each_name_of_a_header_in_two_lines_stands_over_its_own_column():
    upper, lower = ["Boat", "", "Knots", "", "Crew"], ["", "low", "mid", "top", ""]
    page = cells([upper, lower, *ROWS], width=32)
    assert lines_of(drawn(page)) == [row(line) for line in (upper, lower, *ROWS)]


def test_names_between_the_columns_are_lined_up_with_none():
    page = [(210, 136, "Calm"), (430, 136, "Storm"), *cells(ROWS)]
    assert lines_of(drawn(page))[0] == "| Calm; Storm |"


def test_rows_that_are_stored_after_a_footnote_go_back_into_their_table():
    rows = [
        [name, f"{at}.50"]
        for at, name in enumerate(["Tern", "Skua", "Puffin", "Gannet", "Fulmar", "Auk", "Shag", "Eider"])
    ]
    table, note = cells(rows), (50, 400, "Fees are for one night, and include water and power.")
    early, late = [
        [cell for cell in table if (cell[1] in (164, 234)) == is_late] for is_late in (False, True)
    ]
    assert lines_of(drawn([*early, note, *late])) == [*map(row, rows), note[2]]
