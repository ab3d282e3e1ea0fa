"""Terms, sentences, names and token counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.language.names import name_key, name_spans
from graphcrew.language.sentences import sentence_spans
from graphcrew.language.terms import terms
from graphcrew.language.tokens import clip_to_tokens, count_tokens

PIECES = [
    "Ada",
    "King",
    "Dr.",
    "of",
    "the",
    "is",
    " ",
    " ",
    ". ",
    "\n",
    "\r\n",
    "- ",
    "# ",
    "|",
    "東京",
    "。",
    "é",
    "カメラ",
]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


def cut(spans, text):
    return [text[start:end] for start, end in spans(text)]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("ZOE'S running", "Zoë’s runs"),
        ("ｆｅｒｒｙ", "the ferries"),
        ("lodz", "Łódź"),
        ("cafe\u0301", "café"),
    ],
)
def test_case_accents_width_and_endings_do_not_matter(typed, written):
    assert terms(typed) == terms(written) != []


def test_words_of_other_scripts_and_of_programmers_stay_whole():
    assert terms("हिन्दी C++ C# C") == ["हिन्दी", "c++", "c#", "c"]
    assert set(terms("東京")) <= set(terms("私は東京に住む"))


def test_sentences_end_at_stops_and_markdown_lines_but_not_at_abbreviations():
    text = (
        "## Crew\n- Dr. J. Holt steers. She is 40.\n\n| Boat | No. 4. Skua |\n|---|---|\n船は白い。海は青い。"
    )
    assert cut(sentence_spans, text) == [
        "Crew",
        "Dr. J. Holt steers.",
        "She is 40.",
        "| Boat | No. 4. Skua |",
        "船は白い。",
        "海は青い。",
    ]


def test_a_wrapped_line_does_not_end_its_sentence():
    first = "The harbour master said on the radio that the morning ferry\r\nOban Star was late."
    assert cut(sentence_spans, f"{first} Nobody minded.") == [first, "Nobody minded."]


def test_a_short_or_bold_line_goes_on_when_its_words_do_and_a_list_does_not():
    for one in (
        "Put the key in\n`box.txt` at night.",
        "**Everything that is left in that folder is shown**\nby default.",
        "It runs slower (eg. 20 times) than usual.",
    ):
        assert cut(sentence_spans, one) == [one]
    assert cut(sentence_spans, "oars\nrope\nPlan A\nFlares") == ["oars", "rope", "Plan A", "Flares"]


def test_names_keep_their_joiners_and_lose_openers_possessives_and_dates():
    text = "In March the Bank of England's governor met Dr. Zoë O'Brien and Vincent van Gogh."
    assert cut(name_spans, text) == ["Bank of England", "Dr. Zoë O'Brien", "Vincent van Gogh"]


def test_spellings_of_a_name_share_a_key():
    assert name_key("Dr. Zoë Holt") == name_key("ZOE HOLT") != name_key("Zoe Holts")
    assert name_key("The Tarn Shipyard, Inc.") == name_key("tarn shipyard")


@given(TEXTS)
def test_spans_are_in_order_and_never_overlap(text):
    for spans in (sentence_spans(text), name_spans(text)):
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges)
        assert all(text[start:end].strip() for start, end in spans)


@given(TEXTS, st.integers(0, 30))
def test_clipped_text_is_a_start_that_fits(text, budget):
    clipped = clip_to_tokens(text, budget)
    assert text.startswith(clipped)
    assert count_tokens(clipped) <= budget
    assert clipped == text or count_tokens(text) > budget
