"""A fact can be read alone, and its words can be found in its passage."""

import pytest

from graphcrew.search.lookup import get_entity
from support.names import library_of


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("| Name | Desk |\n|---|---|\n| Ivo Brandt | 4 |\n| Maren Holt | 13 |", "Name: Maren Holt; Desk: 13"),
        (
            "## 2031\n\n| Name | Desk |\n| Ivo Brandt | 4 |\n| Maren Holt | 13 |",
            "Name: Maren Holt; Desk: 13 (2031)",
        ),
        ("# Pairs\n\n| Ada King | Ivo Brandt |\n| Maren Holt | Oda Lund |", "Pairs: Maren Holt; Oda Lund"),
        ("We hired [**Maren Holt**](https://x.example/a_b) for `ops`.", "We hired Maren Holt for ops."),
        (
            "Ada King joined in May. Maren Holt is her mentor.",
            "Ada King joined in May. Maren Holt is her mentor.",
        ),
        ("# Ada King\n\nMaren Holt is her mentor.", "Ada King: Maren Holt is her mentor."),
        (
            "# Meeting 12\n\n## Present\n\n* Ivo Brandt\n* Maren Holt\n* Ada King",
            "Meeting 12 > Present: Maren Holt",
        ),
    ],
)
def test_a_fact_stands_alone(text, fact):
    profile = get_entity(library_of({"a.md": text, "b.md": "We pay Maren Holt."}).current(), "Maren Holt")
    (found,) = [each for each in profile.facts if each.document == "a.md"]
    assert found.text == fact
    assert "Maren Holt" in found.quote and found.quote in text
