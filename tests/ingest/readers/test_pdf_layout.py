"""Whatever the layout, no word is lost."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew.ingest.readers.pdf.cells import Cell, Page
from graphcrew.ingest.readers.pdf.layout import arrange
from graphcrew.ingest.readers.pdf.pages import excerpts_of

WORDS = [
    "Fee",
    "Total:",
    "goes on as prose does, at length",
    "It ends.",
    "שלום",
    "2031",
    "1,093",
    "(4)",
    "1.",
]
SIGNS = ["$", "%", "•", "-", "....", "|", "\ufffe", "\xad", "\x01", "^"]
PLACES = st.tuples(
    st.sampled_from([50, 62, 150, 300, 420]),
    st.integers(0, 14).map(lambda line: 200 + 6 * line),
    st.sampled_from([6, 10, 10, 10, 16]),
    st.booleans(),
    st.sampled_from(WORDS + SIGNS),
    st.booleans(),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.lists(PLACES, max_size=25), min_size=1, max_size=3))
def test_every_word_of_any_page_is_in_some_passage(drawn):
    pages, names = [], set()
    for number, places in enumerate(drawn, 1):
        cells = []
        for at, (x, y, size, bold, text, named) in enumerate(places):
            if named:
                names.add(name := f"<{number}x{at}>")
                text = f"{text} {name}"
            cells.append(Cell(text, x, x + 0.5 * size * len(text), y, size, bold))
        pages.append(Page(number, 800, arrange(cells)))
    text = " ".join(excerpt.text for excerpt in excerpts_of(pages, {}))
    assert set(re.findall(r"<\w+>", text)) == names
