"""A quote's marks lie on its printed words."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from graphcrew import InputError
from graphcrew.ingest.readers.pdf.drawing import draw_page, quoted_letters
from graphcrew.server import printed
from graphcrew.server.printed import printed_page
from support.pdfs import body_of, cells, drawn, lines, written

QUOTE = "The lamp burns oil."


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_marks_cover_the_ink_of_a_cropped_and_turned_page(rotation):
    document = pypdfium2.PdfDocument(drawn([(100, 200, QUOTE, 20)]))
    document[0].set_rotation(rotation)
    document[0].set_cropbox(40, 300, 500, 750)
    document.save(saved := io.BytesIO())

    page = printed_page(saved.getvalue(), 1, [QUOTE], QUOTE)
    picture = Image.open(io.BytesIO(base64.b64decode(page.image.partition(",")[2])))
    ink = picture.convert("L").point(lambda shade: 255 - shade).getbbox()
    [(x, y, across, down)] = page.marks
    marked = (x * page.width, y * page.height, (x + across) * page.width, (y + down) * page.height)
    assert marked == pytest.approx(ink, abs=25)


def test_a_repeated_sentence_a_broken_word_and_a_row_are_found_and_other_text_is_not():
    page = lines(
        ["North tower.", QUOTE, "South tower.", QUOTE, "It is a light-", "house of stone."], y=100, step=16
    )
    data = drawn(page + cells([["Tern", "1,093"], ["Skua", "15,318"]], y=400, step=40))

    def heights(quote, passage=""):
        return {
            round((y + down) * 800 / 4) * 4 for _, y, _, down in draw_page(data, 1, [quote], passage).marks
        }

    assert heights(QUOTE, f"South tower. {QUOTE} It is") in ({148}, {152})
    assert len(heights("It is a lighthouse of stone.")) == 2
    assert heights("Skua | 15,318") == {440}
    assert heights(QUOTE) == set()
    assert heights("The tower of London is a castle.") == set()
    with pytest.raises(InputError, match="The last is 1"):
        printed_page(data, 2, [], "")


def test_each_half_of_a_sentence_across_a_page_break_is_marked():
    halves = ["The keeper climbed the tower every night", "and trimmed the wick of the lamp until dawn."]
    data = drawn(*(lines([half]) for half in halves))
    assert [len(draw_page(data, page, [" ".join(halves)], "").marks) for page in (1, 2)] == [1, 1]


def test_a_row_is_marked_alone_among_its_like_when_the_table_is_stored_by_column():
    rows = [
        ["Day", "Boat", "Port"],
        *([f"{1 + n // 2}/5/2031", "Tern", ["Oban", "Mull"][n % 2]] for n in range(12)),
    ]
    data = drawn(sorted(cells(rows, y=100, step=14)))
    (excerpt,) = body_of(data).excerpts
    for at, quote in enumerate(excerpt.text.split("\n")):
        marks = draw_page(data, 1, [quote], excerpt.text).marks
        assert [(y + down) * 800 for _, y, _, down in marks] == pytest.approx([100 + 14 * at] * 3, abs=4)


def test_a_slow_page_is_given_up_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(printed, "_SECONDS", 2)
    black = "/G gs " + "0 0 600 800 re f " * 20_000
    slow = written(black, "/ExtGState << /G << /ca 0.5 /BM /Multiply >> >>")
    with ThreadPoolExecutor() as threads:
        drawing = threads.submit(printed_page, slow, 1, [], "")
        assert printed_page(drawn(lines([QUOTE])), 1, [QUOTE], QUOTE).marks
        assert not drawing.done()
        with pytest.raises(InputError, match="limit of 2 s"):
            drawing.result()


@given(st.lists(st.sampled_from(["the", "lamp", "oil", "15"]), min_size=1, max_size=40), st.data())
def test_any_stretch_of_a_page_is_marked_in_its_place(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quote, page = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))]), " ".join(words)
    first = len(page[: page.index(quote)].replace(" ", ""))
    found = list(quoted_letters("".join(words), [quote], page))
    assert found == [range(first, first + len(quote.replace(" ", "")))]
