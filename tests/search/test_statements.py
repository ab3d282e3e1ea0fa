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
        (
            "| Years ended May 31 | 2031 | 2030 |\n| Sales: |\n| Maren Holt | $25 | (19) |",
            "Maren Holt; 2031: $25; 2030: (19) (Sales)",
        ),
        (
            "| | Boats | |\n| | Owned | Leased |\n| Maren Holt | 4 | 13 |",
            "Maren Holt; Owned: 4; Leased: 13",
        ),
        ("# Born\n\n| Ada King | 1990 |\n| Maren Holt | 1985 |", "Born: Maren Holt; 1985"),
        ("We hired Maren Holt. The form is at https://x.example/maren-holt now.", "We hired Maren Holt."),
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


def test_a_fact_gives_its_own_line():
    library = library_of({"a.md": "# Crew\n\nThe boat is new.\n\nWe hired Maren Holt in May."})
    assert [each.location for each in get_entity(library.current(), "Maren Holt").facts] == ["Crew, line 5"]
