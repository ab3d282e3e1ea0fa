import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.evidence import Passage
from graphcrew.surveys.changes import changes_between

LONG = "The tenant keeps the garden tidy and clears the gutters every autumn."


def changes(old, new):
    sides = [
        [
            Passage(passage_id=f"{side}{n}", document=side, location="", title=f"T > {h}", text=t)
            for n, (h, t) in enumerate(own)
        ]
        for side, own in (("a", old), ("b", new))
    ]
    return [
        (c.kind, c.section, c.before and c.before.quote, c.after and c.after.quote)
        for c in changes_between(*sides)
    ]


def test_moving_renumbering_and_restyling_are_no_change():
    old = [("1. Care", f"{LONG} Keys are kept **safe**."), ("2. Rent", "It's due monthly.")]
    new = [("1. Rent", f"It’s due monthly. {LONG}"), ("2. Care", "Keys are kept safe.")]
    assert changes(old, new) == []


def test_figures_signs_and_short_lines_that_swap_sections_are_changes():
    old = [("Flat", "The fee is $1.50."), ("Shop", "The fee is $15.0."), ("Cold", "Keep it at -5 degrees.")]
    new = [("Flat", "The fee is $15.0."), ("Shop", "The fee is $1.50."), ("Cold", "Keep it at 5 degrees.")]
    assert changes(old, new) == [("changed", a[0], a[1], b[1]) for a, b in zip(old, new, strict=True)]


def test_a_renamed_section_is_aligned_by_its_words():
    old = [("Animals", "No cats are allowed. Fish need no consent."), ("Gone", "Nobody smokes.")]
    new = [("Pets", "No dogs are allowed. Fish need no consent."), ("Keys", "There are two.")]
    assert changes(old, new) == [
        ("changed", "Pets", "No cats are allowed.", "No dogs are allowed."),
        ("removed", "Gone", "Nobody smokes.", None),
        ("added", "Keys", None, "There are two."),
    ]


sentences = st.lists(st.sampled_from(["rent", "pets", "keys", "not", "due"]), min_size=1, max_size=10).map(
    lambda words: f"{' '.join(words).capitalize()}."
)


@given(st.lists(sentences, max_size=8), st.lists(sentences, max_size=8))
def test_no_sentence_that_only_one_side_has_is_missed(old, new):
    found = changes(*([("S", "\n\n".join(side))] for side in (old, new)))
    assert {before for _, _, before, _ in found} >= set(old) - set(new)
    assert {after for _, _, _, after in found} >= set(new) - set(old)
    assert old != new or not found


@pytest.mark.parametrize(
    "texts",
    [
        ("The fee is ¥100 a year.", "The fee is ₹100 a year."),
        ("The result was (1,500) euros.", "The result was 1,500 euros."),
        ("| Rent | 900 | |", "| Rent | | 900 |"),
    ],
)
def test_a_figures_currency_sign_and_column_are_no_typography(texts):
    sides = ([Passage(passage_id=text, document="a.md", location="", text=text)] for text in texts)
    assert [change.kind for change in changes_between(*sides)] == ["changed"]
