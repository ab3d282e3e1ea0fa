"""The estimate against counts by SmolLM2's tokenizer, which spends a token on each digit."""

import pytest

from graphcrew.language.tokens import count_tokens


@pytest.mark.parametrize(
    ("text", "counted"),
    [("| 79190 | 1370.25 | 2031-03-14 |", 29), ("Spend: 4800\n\nSpend: 61000", 19)],
)
def test_figures_are_not_underestimated(text, counted):
    assert 0.85 * counted <= count_tokens(text) <= 1.2 * counted
