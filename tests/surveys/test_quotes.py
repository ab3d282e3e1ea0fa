import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.evidence import Passage
from graphcrew.surveys.quotes import Quotes


def quotes_of(*texts):
    return Quotes(
        [Passage(passage_id=str(n), document="a", location="", text=t) for n, t in enumerate(texts)]
    )


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ('THE TENANT\'S "rent"', ["The tenant’s\n   “rent”"]),
        ("is due monthly, in advance", ["is due monthly,", "in advance."]),
        (
            "The tenant's rent ... in advance. Cafe\u0301 use",
            ["The tenant’s\n   “rent”", "in advance. Café use"],
        ),
        ("每月支付", ["每月支付"]),
        ("is due weekly", []),
        ("ant's rent", []),
        ("The ... due", []),
        ("", []),
        ("...", []),
    ],
)
def test_a_quote_is_found_whatever_its_form_but_not_if_its_words_differ(quote, found):
    quotes = quotes_of("The tenant’s\n   “rent” is due monthly,", "in advance. Café use 租金每月支付一次")
    assert [each.quote.removesuffix(",") for each in quotes.find(quote)] == [
        each.removesuffix(",") for each in found
    ]


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.text())
def test_what_is_cited_is_always_verbatim(texts, other):
    for quote in (texts[0], other):
        assert all(each.quote in each.text for each in quotes_of(*texts).find(quote))
    assert quotes_of(*texts).find(texts[0]) or not any(map(str.isalnum, texts[0]))
