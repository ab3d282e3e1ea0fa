"""A PDF's text reads as its pages show it."""

import pickle
import textwrap

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from graphcrew.ingest.readers.formats import read_contents
from graphcrew.ingest.readers.office.symbols import symbol
from graphcrew.ingest.readers.pdf import reader as pdf
from graphcrew.ingest.readers.pdf.bidi import Glyph, logical_text
from support.pdfs import body_of, drawn, lines, lines_of, typeset

BOLD = "Helvetica-Bold"
STORY = (
    "The harbour board met on a wet morning to decide what should be done about the old swing bridge, which "
    "had stuck open twice in one month and left the whole of the east quay without a road. Its engineer told "
    "the members that the bearings were worn through, and that nobody had made such parts for forty years. "
    "After a long debate they agreed to ask three yards for a price, to close the bridge to lorries in the "
    "meantime, and to run a small ferry for those who work on the far side of the water until it is mended."
)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("across", [False, True])
def test_columns_of_prose_are_read_one_after_the_other(count, across):
    wrapped = textwrap.wrap(STORY, 100 // count)
    tall = -(-len(wrapped) // count)
    page = [(50 + at // tall * 520 // count, 150 + at % tall * 12, text) for at, text in enumerate(wrapped)]
    assert lines_of(drawn(sorted(page, key=lambda item: item[1]) if across else page)) == [STORY]


@pytest.mark.parametrize("step", [12, 24])
def test_paragraphs_and_list_items_are_told_from_wrapped_lines(step):
    texts = [*textwrap.wrap(STORY, 90), "Bring these:", "• a rope", "• a lamp", "Owner: Ann", "Berth: 4"]
    expected = [STORY, "Bring these:", "- a rope", "- a lamp", "Owner: Ann", "Berth: 4"]
    assert lines_of(drawn(lines(texts, step=step))) == expected


@pytest.mark.parametrize(
    ("end", "start", "elsewhere", "expected"),
    [
        ("long-", "term", "", "long-term"),
        ("re-", "sign", "Please re-sign it, or resign.", "re-sign"),
        ("2030-", "2031", "", "2030-2031"),
        ("Saltby-", "Orwick", "", "Saltby-Orwick"),
        ("har-", "bour", "The harbour is shut.", "harbour"),
        ("informa-", "tion", "", "information"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_unless_it_only_broke_a_word(end, start, elsewhere, expected):
    page = lines(
        [f"The members spoke for most of that wet morning about {end}", f"{start} matters.", elsewhere]
    )
    assert f"about {expected} matters." in lines_of(drawn(page))[0]


def test_a_sentence_over_a_page_break_is_whole_and_running_lines_are_left_out():
    wrapped = textwrap.wrap(STORY, 80)
    pages = [
        [(50, 40, "Minutes of the board"), *lines(texts), (280, 770, f"Page {number} of 3")]
        for number, texts in enumerate([wrapped[:3], wrapped[3:], ["Any other business."]], 1)
    ]
    pages[0].insert(-1, (50, 700, "1 The bridge dates from 1904.", 7))
    first, second, third = body_of(drawn(*pages)).excerpts
    head, _, tail = STORY.partition(" After")
    assert (first.location, first.text) == (
        "page 1",
        f"Minutes of the board\n\n{head}\n\n1 The bridge dates from 1904.",
    )
    assert (second.location, second.text) == ("page 2", f"After{tail}")
    assert third.text == "Any other business."


def test_a_sentence_goes_on_past_the_footnotes_of_its_column():
    wrapped = textwrap.wrap(STORY, 45)
    page = [*lines(wrapped[:6]), (50, 260, "1 The bridge dates from 1904.", 7), *lines(wrapped[6:], x=320)]
    assert lines_of(drawn(page)) == [STORY, "1 The bridge dates from 1904."]


def test_lines_that_differ_from_page_to_page_are_kept():
    pages = [
        [(50, 70, f"Invoice {n}"), (50, 300, "Mooring."), (50, 760, f"Total {n * 7}")] for n in (11, 12, 13)
    ]
    assert lines_of(drawn(*pages))[3:6] == ["Invoice 12", "Mooring.", "Total 84"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It has 12,400<super>1</super> people.", "It has 12,400^1 people."),
        ("About 10<super>3</super>, or 5 m<super>2</super>.", "About 10^3, or 5 m^2."),
        ("Some 10<super>-6</super> of it.", "Some 10^-6 of it."),
        ("It rose to 310.<super>2</super> Then it fell.", "It rose to 310.^2 Then it fell."),
        (
            "On the 21<super>st</super> it gave off CO<sub>2</sub> again.",
            "On the 21st it gave off CO2 again.",
        ),
        ("The fee is <strike>£50 a day</strike> £65.", "The fee is ~~£50 a day~~ £65."),
        ("<super>10</super>A boat is due.", "10 A boat is due."),
        ("The fee is <u>£50 a day</u>.", "The fee is £50 a day."),
        ("Take 5 μg if it is ≥ 3.", "Take 5 μg if it is ≥ 3."),
    ],
)
def test_raised_and_struck_text_keeps_its_meaning(markup, expected):
    (line,) = lines_of(typeset(markup))
    assert line.replace("\xb5", "μ") == expected


def test_a_line_that_runs_on_past_the_words_does_not_strike_them_out():
    page = [(200, 150, "Peak of 40"), lambda canvas: canvas.line(50, 653, 550, 653)]
    assert lines_of(drawn(page)) == ["Peak of 40"]


@pytest.mark.parametrize("pieces", [["Fee 1100"], list("Fee 1100")])
def test_text_printed_twice_to_look_bold_is_read_once(pieces):
    page = [
        (50 + 6 * at + shift, 150, text, 10, "Courier")
        for at, text in enumerate(pieces)
        for shift in (0, 0.3)
    ]
    assert lines_of(drawn(page)) == ["Fee 1100"]


def test_a_watermark_stays_out_of_the_sentences():
    def stamp(canvas):
        canvas.saveState()
        canvas.rotate(45)
        canvas.setFont(BOLD, 60)
        canvas.drawString(450, 250, "DRAFT COPY")
        canvas.restoreState()

    page = lines(textwrap.wrap(STORY, 80))
    assert lines_of(drawn([*page[:3], stamp, *page[3:]])) == [STORY, "DRAFT COPY"]


def test_a_form_is_read_with_its_values_beside_their_labels():
    def fields(canvas):
        form = canvas.acroForm
        form.textfield(name="vessel", x=150, y=645, height=18, value="Sea Thrift")
        form.textfield(name="pin", x=150, y=615, height=18, value="4711", fieldFlags="password")
        form.choice(name="port", x=150, y=585, height=18, value="Orwick", options=["Saltby", "Orwick"])
        form.checkbox(name="power", x=50, y=556, size=12, checked=True)
        form.checkbox(name="water", x=50, y=526, size=12)

    page = [
        *lines(["Vessel:", "PIN:", "Port:"], step=30),
        *lines(["Power", "Water"], x=70, y=240, step=30),
        fields,
    ]
    assert lines_of(drawn(page)) == ["Vessel: Sea Thrift", "PIN:", "Port: Orwick", "[x] Power", "[ ] Water"]


def test_headings_come_from_the_type_and_the_outline():
    def bookmark(canvas):
        canvas.bookmarkPage("ferry")
        canvas.addOutlineEntry("The ferry", "ferry")

    story = lines(textwrap.wrap(STORY, 90))
    excerpts = body_of(
        drawn(
            [(50, 90, "Works", 18), (50, 130, "The bridge", 10, BOLD), *story],
            [(50, 130, "The quay", 10, BOLD), *story],
            [bookmark, (50, 130, "3 The ferry"), *story],
            [(50, 130, "Money", 18), *story],
        )
    ).excerpts
    assert [excerpt.headings for excerpt in excerpts] == [
        ("Works", "The bridge"),
        ("Works", "The quay"),
        ("Works", "3 The ferry"),
        ("Money",),
    ]


@pytest.mark.parametrize(
    ("line", "date"),
    [
        ("5 May 2031", "2031-05-05"),
        ("Saltby, 5 May 2031", "2031-05-05"),
        ("Date: 2031-05-05", "2031-05-05"),
        ("Due date: 5 May 2031", None),
        ("The bridge was shut on 5 May 2031.", None),
        ("Signed by the clerk on 1 January 2000.", "2000-01-01"),
    ],
)
def test_the_date_is_a_dateline_or_a_stamp_that_the_text_confirms(line, date):
    body = body_of(drawn(lines(["Notice", line], step=30)))
    assert (body.date, body.fields) == (date, {"created": "2000-01-01"})


@pytest.mark.parametrize(
    ("given", "title"),
    [("Tide tables", "Tide tables"), ("untitled", ""), ("Microsoft Word - v2.docx", ""), ("scan_01.jpg", "")],
)
def test_the_title_and_author_are_kept_unless_a_program_made_them_up(given, title):
    body = body_of(drawn(lines(["High water is at noon."]), title=given, author="Ann Holt"))
    assert (body.title, body.fields["author"]) == (title, "Ann Holt")


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (["ם", "ו", "ל", "ש", " ", "1", "2", ".", "5", " ", "ר", "י", "ח", "מ"], "מחיר 12.5 שלום"),
        (["م", "ال", "س"], "سلام"),
        ([*"Open API", " ", *"הפשב", " ", *"בותכ", " ", *"הזה"], "הזה כתוב בשפה Open API"),
        ([*"We say ", *"םולש", *" to them"], "We say שלום to them"),
    ],
)
def test_right_to_left_glyphs_are_put_in_reading_order(shown, expected):
    glyphs = [Glyph(letter, 5 * at, 0, 5 * at + 5) for at, glyph in enumerate(shown) for letter in glyph]
    assert logical_text(sorted(glyphs, key=lambda glyph: -glyph.left), 10) == expected


def test_the_private_codes_of_symbol_fonts_become_what_they_show():
    assert symbol("\uf06d", b"ABCDEF+SymbolMT") + symbol("\uf0fe", b"Wingdings-Regular") == "μ☑"
    assert symbol("\uf0fe", b"Wingdings2") == "\uf0fe"


def test_a_file_read_in_parts_gives_the_same_passages():
    data = drawn(*([(50, 40, "Log"), (50, 150, f"On day {n} the wind rose.")] for n in range(90)))
    ranges = pdf.page_ranges(data)
    parts = [pickle.dumps(pdf.read_pages(data, pages)) for pages in ranges]
    assert len(parts) > 1
    assert pdf.join_pages([pickle.loads(part) for part in parts]) == pdf.read_pdf(data)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: typeset("Secret", password="sesame"), "password"),
        (lambda: drawn([]), "no text"),
        (lambda: b"%PDF-1.4 cut off", "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, cause):
    contents = read_contents("a.pdf", make())
    assert not contents.bodies
    assert cause in contents.problems[0]


def test_a_file_with_a_broken_ending_keeps_its_text():
    assert lines_of(typeset("Zoë Marsh").partition(b"\nxref")[0] + b"\ntrailer << /Root 4 0 R >>") == [
        "Zoë Marsh"
    ]


@pytest.mark.parametrize("footer_x", [50, 290, 520])
def test_a_footer_that_is_stored_first_does_not_change_the_order_of_the_columns(footer_x):
    wrapped = textwrap.wrap(STORY, 50)
    page = [(footer_x, 770, "Draft"), *lines(wrapped[:6]), *lines(wrapped[6:], x=320)]
    assert lines_of(drawn(page)) == [STORY, "Draft"]


def justified(texts, x, width):
    for at, text in enumerate(texts):
        words = text.split()
        gap = (width - sum(stringWidth(word, "Helvetica", 10) for word in words)) / max(len(words) - 1, 1)
        left = x
        for word in words:
            yield left, 150 + 12 * at, word
            left += stringWidth(word, "Helvetica", 10) + gap


def test_narrow_justified_columns_are_no_table():
    wrapped = textwrap.wrap(STORY, 22)
    page = [*justified(wrapped[:12], 50, 115), *justified(wrapped[12:], 200, 115)]
    assert " ".join(lines_of(drawn(page))) == STORY


def test_letters_that_are_drawn_twice_in_two_fonts_are_read_once():
    text, page = "Coffee costs 1100", []
    for at, letter in enumerate(text):
        x = 50 + stringWidth(text[:at], "Helvetica", 10)
        page += [(x, 150, letter), (x, 150, letter, 10.1, "Helvetica-Oblique")] if letter != " " else []
    assert lines_of(drawn(page)) == [text]


def test_one_word_spelled_both_ways_does_not_cost_the_others_their_hyphens():
    ends = [("co", "operate"), ("placebo", "controlled"), *((f"x{c}z", "ray") for c in "aeiou")]
    texts = [
        line for a, b in ends for line in (f"All of the boats that are in the port are {a}-", f"{b} now.")
    ]
    assert "placebo-controlled" in " ".join(lines_of(drawn(lines([*texts, "They cooperate."]))))
