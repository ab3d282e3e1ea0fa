"""The title, headings and wrapped lines of plain text."""

import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import files
from support.files import documents_of, passages_of, text_of

WORDS = "The harbour master shall keep a record of every vessel that is moored there."


def outline(text, name="a.txt"):
    return [unit.title.partition(" > ")[2] for unit in passages_of(name, text)]


def with_text(*headings, gap="\n\n"):
    return "\n\n".join(f"{heading}{gap}{WORDS}" for heading in headings)


@pytest.mark.parametrize(
    "headings",
    [
        ["CHAPTER I", "CHAPTER II"],
        ["Chapter One: The Storm", "Chapter Two: Ashore"],
        ["II", "III"],
        ["§ 3 Arbeitszeit der Arbeitnehmer", "§ 3a Ruhepausen", "§ 4 Ruhezeit"],
        ["Artículo 1. Objeto de la ley", "Artículo 2. Ámbito"],
        ["Artículo 1º.- Objeto", "Artículo 2.- Ámbito"],
        ["Article premier", "Article 2"],
        ["Article 1er : Objet", "Article 2 : Siège"],
        ["第九章 潮汐", "第十章 港口", "第十一章 船"],
        ["1 Scope", "2 Mooring Fees", "3 Notices"],
        ["2.10.1 (2031-04-09)", "2.1.10 (2030-01-02)", "2.1.1 (2029-05-06)"],
        ["1. Term", "2. Fees", "3. Notices", "EXHIBIT A"],
    ],
    ids=lambda headings: headings[0],
)
def test_a_sequence_of_numbered_lines_gives_the_headings(headings):
    assert outline(with_text(*headings)) == headings


def test_a_chapters_name_may_stand_below_its_number():
    assert outline(with_text("CHAPTER 1\n\nThe Storm", "CHAPTER 2\n\nAshore")) == [
        "CHAPTER 1 The Storm",
        "CHAPTER 2 Ashore",
    ]


@pytest.mark.parametrize("line_end", ["\n\n", "\n", " "])
def test_a_contracts_clauses_are_found_under_their_articles_even_with_no_line_ends(line_end):
    lines = [
        *("ARTICLE I BERTHS", f"1.1 Grant. {WORDS} See Section 2.2 Late Fees.", f"1.2 {WORDS}"),
        *("ARTICLE II PAYMENT", f"2.1 Fees. {WORDS}", f"2.2 Late Fees. {WORDS}"),
    ]
    assert outline(line_end.join(lines)) == [
        *("ARTICLE I BERTHS > 1.1 Grant", "ARTICLE I BERTHS > 1.2"),
        *("ARTICLE II PAYMENT > 2.1 Fees", "ARTICLE II PAYMENT > 2.2 Late Fees"),
    ]


def test_a_short_clause_is_no_caption_and_has_its_own_number():
    text = "1.1 Risk passes on unloading.\n1.2 Bills are due in 45 days.\n1.3 " + WORDS
    assert outline(text) == ["1.1", "1.2", "1.3"]


def test_lines_in_capitals_are_headings_unless_they_are_speakers_or_signatories():
    assert outline("Read this.\n\n" + with_text("BERTHS", "FUEL AND WATER")) == [
        "",
        "BERTHS",
        "FUEL AND WATER",
    ]
    assert outline(with_text("ANN", "OLAF", "ANN", "OLAF", gap="\n")) == [""]
    assert outline(f"{WORDS}\n\nSKUA LTD\nBy: Ann Lee, Director\n\nTERN LLC\nBy: Olaf Berg, its manager") == [
        ""
    ]


def test_a_plain_papers_references_are_a_section():
    cited = "References\n[1] Lee, A. Tides. 2021.\n[2] Berg, O. Winds. 2019."
    assert outline(with_text("1 Scope", "2 Method", "3 Results") + f"\n\n{cited}")[-1] == "References"
    assert outline(f"{WORDS}\n\nReferences\nThey are given on request.") == [""]


def test_a_table_of_contents_opens_no_section():
    names = ["Chapter 1. Tides", "Chapter 2. Winds", "Chapter 3. Fog"]
    assert outline("Contents\n\n" + "\n".join(names) + "\n\n" + with_text(*names)) == ["", *names]


def test_a_clause_is_not_put_under_the_section_before_its_own():
    text = with_text("1. Term", "2. Fees", "3. Dues", "3.1 Rates", "3.2 Tolls", "4.1 Notices")
    assert outline(text)[-2:] == ["3. Dues > 3.2 Tolls", "4.1 Notices"]


@pytest.mark.parametrize(
    "text",
    [
        "Buy:\n\n1. Rope\n2. Paint\n3. Two Fenders",
        "\n".join(f"{n}. {WORDS}" for n in range(1, 5)),
        with_text("1", "2", "3", "4"),
        with_text("Section 4"),
        " ".join(f"{WORDS} It is set out in Section {n}. {WORDS}" for n in range(1, 4)),
    ],
    ids=["list", "steps", "pages", "one alone", "references"],
)
def test_other_numbers_are_no_headings(text):
    assert outline(text) == [""]


def test_a_word_file_with_no_heading_styles_has_its_clauses_as_sections():
    data = files.word("Article 1 Term", WORDS, "Article 2 Fees", WORDS)
    assert outline(data, "a.docx") == ["Article 1 Term", "Article 2 Fees"]


def test_a_forms_boxes_stay_with_their_question():
    lines = [line for n in range(40) for line in (f"{WORDS} Is tank {n} full?", "☐ Yes", "☒ No")]
    units = passages_of("a.docx", files.word(*lines))
    assert len(units) > 1
    assert all(unit.text.startswith(WORDS) and unit.text.endswith("?\n☐ Yes\n☒ No") for unit in units)


@pytest.mark.parametrize(
    ("name", "opening", "title"),
    [
        ("pg17.txt", "The Wreck of the Skua", "The Wreck of the Skua"),
        ("Acme supply agreement.txt", "SUPPLY AGREEMENT", "Acme supply agreement"),
        ("a.txt", "Exhibit 10.3", "a"),
        ("a.txt", "Dear Ann,", "a"),
        ("a.txt", "Things to remember", "a"),
        ("minutes/2031-04-09.txt", "", "minutes 2031-04-09"),
    ],
)
def test_a_plain_texts_title(name, opening, title):
    assert documents_of(name, f"{opening}\n\n{WORDS}")[0].title == title


PROSE = " ".join(
    f"The fee for berth {n} is at least 24 Pounds, and Ann Lee collects it weekly." for n in range(12)
)


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
@pytest.mark.parametrize("width", [60, 72, 100])
def test_a_wrapped_text_reads_like_one_that_is_not(name, width):
    kept = "Ann Lee\n4 Quay Street\n\n```\n" + textwrap.fill(PROSE[:200], width) + "\n```"
    kept += "\n\n" + "\n".join(f"{boat:{width - 6}}at sea" for boat in ("skua", "tern"))
    item = textwrap.fill(f"- {WORDS} {WORDS}", width, subsequent_indent="  ")
    wrapped = f"{textwrap.fill(PROSE, width)}\n\n{item}\n- Rope\n\n{kept}"
    assert text_of(name, wrapped) == f"{PROSE}\n\n- {WORDS} {WORDS}\n- Rope\n\n{kept}"


PIECES = [
    *(
        "",
        WORDS,
        textwrap.fill(PROSE, 70),
        "Chapter 1",
        "Chapter 2",
        "II",
        "III",
        "EXHIBIT A",
        "---",
        "# Top",
    ),
    *(f"{number} Fees. {WORDS}" for number in ("1.", "2.", "3.", "1.1", "1.2", "2.1", "§ 1", "§ 2")),
    "| a |\n|---|\n| b |",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["\n", "\n\n", " "]))
def test_no_word_of_a_plain_text_is_lost_or_repeated(pieces, gap):
    text = gap.join(pieces)
    if "|" not in text or len(text) < 1500:  # Each part of a long table repeats its header.
        assert re.findall(r"\w+", text_of("a.txt", text)) == re.findall(r"\w+", text)


def indented(*headings, text=WORDS):
    return "A note.\n\n" + "\n\n".join(
        f"{each}\n\n   {text}\n   {WORDS}\n   {WORDS}\n   Aye." for each in headings
    )


def test_a_line_at_the_margin_heads_indented_prose():
    assert outline(indented("Mooring a boat", "Paying (by card)"))[1:] == [
        "Mooring a boat",
        "Paying (by card)",
    ]
    assert set(outline(indented("Harbour rules", "Harbour rules", "Harbour rules"))) == {""}


def test_the_lists_of_indented_prose_do_not_hide_its_sections():
    headings = ["1. Boats", "2. Fees for the year", "3. Notices", "A. Tides"]
    steps = f"1. {WORDS}\n   2. {WORDS}\n   3. {WORDS}\n   4. {WORDS}"
    assert list(dict.fromkeys(outline(indented(*headings, text=steps))))[1:] == headings


def test_a_clause_may_be_only_a_list():
    text = f"{with_text('1.1 Boats', '1.2 Quays')}\n\n2.1 Fees\n\n1. {WORDS}\n\n{with_text('3.1 Notices')}"
    assert outline(text) == ["1.1 Boats", "1.2 Quays", "2.1 Fees", "3.1 Notices"]


@pytest.mark.parametrize(
    "history",
    [
        "Version 1.2 of May\nVersion 1.1 of April",
        "Version 1.4 of May.\n\nIt takes the place of the rules that were agreed as\n"
        + "\n".join(f"Version 1.{n} of a year that is long past, and before that as" for n in (3, 2, 1)),
    ],
)
def test_a_list_of_its_own_versions_makes_no_changelog(history):
    headings = ["1. Term", "2. Fees", "3. Notices"]
    assert outline(f"{history}\n\n{with_text(*headings)}")[1:] == headings
