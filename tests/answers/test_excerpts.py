from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.excerpts import excerpts
from graphcrew.answers.writing import quoted_material
from graphcrew.evidence import Passage
from graphcrew.language.tokens import count_tokens

QUESTION = "Where was the director of Salt Road born?"
PADDING = " ".join(f"The crew ate lunch in tent {number} on most days." for number in range(30))


def passage(title, text):
    return Passage(passage_id=title, document="a.md", location="line 1", title=title, text=text, score=1)


PASSAGES = [
    passage("Salt Road", f"Salt Road is a film directed by Ilse Varga. {PADDING}"),
    passage("Catering", PADDING),
    passage("Ilse Varga", f"Ilse Varga was born in Tarnwick. {PADDING}"),
]


def test_passages_that_fit_stay_whole():
    assert excerpts(QUESTION, PASSAGES, count_tokens(quoted_material(PASSAGES))) == PASSAGES


def test_the_last_passage_keeps_its_answer():
    material = quoted_material(excerpts(QUESTION, PASSAGES, 100))
    assert material.index("directed by Ilse Varga") < material.index("born in Tarnwick")


def test_a_row_keeps_its_heading_and_its_column_names():
    table = f"{PADDING}\n\n## Winter\n\n| Boat | Fare |\n|---|---|\n| Heron | $4 |\n| Tern | $9 |"
    [kept] = excerpts("What is the Tern's fare?", [passage("Ferries", table)], 60)
    assert "Winter: Boat: Tern; Fare: $9" in kept.text.splitlines()


def test_a_best_sentence_that_is_too_long_is_cut_short():
    endless = passage("Salt Road", "The director of Salt Road was born in Tarnwick" + " and grew up" * 100)
    [kept] = excerpts(QUESTION, [endless, passage("Catering", "The crew ate lunch.")], 100)
    assert kept.text.startswith("The director of Salt Road was born in Tarnwick and grew up")


@given(st.permutations(PASSAGES), st.integers(-10, 1200))
def test_excerpts_keep_to_the_budget_and_the_order(passages, tokens):
    kept = excerpts(QUESTION, passages, tokens)
    assert count_tokens(quoted_material(kept)) <= max(tokens, 0)
    titles = [each.title for each in kept]
    assert titles == [each.title for each in passages if each.title in titles]
