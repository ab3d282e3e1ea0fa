from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.context import prompt_cost
from graphcrew.answers.excerpts import condensed
from graphcrew.evidence import Link, Passage

QUESTION = "Where was the skipper of the Heron born?"
FILLER = " The paint was renewed in spring, as the board had asked." * 12
PASSAGES = [
    Passage(passage_id=f"p{n}", document=f"{n}.md", location="line 1", text=text)
    for n, text in enumerate(
        [
            f"The Heron has a skipper.{FILLER} That is Ada Okoro.",
            f"Lunch is at noon.{FILLER}",
            f"She sings.{FILLER} She was born in Tarnwick.",
        ]
    )
]
PASSAGES[2].via = Link(passage_id="p0", entity="Ada Okoro")


def test_a_small_budget_keeps_both_hops():
    first, _, last = condensed(PASSAGES, [QUESTION], 150)
    assert first.text == "The Heron has a skipper.\n…\nThat is Ada Okoro."
    assert last.text == "She was born in Tarnwick."


@given(st.permutations(PASSAGES), st.integers(0, 900))
def test_excerpts_are_verbatim_and_keep_to_the_budget_and_the_order(passages, tokens):
    kept, whole = condensed(passages, [QUESTION], tokens), {each.passage_id: each for each in passages}
    ids = [each.passage_id for each in kept]
    assert sum(map(prompt_cost, kept)) <= tokens
    assert ids == [id_ for id_ in whole if id_ in ids]
    assert all(each.is_within(whole[each.passage_id].text) for each in kept)
