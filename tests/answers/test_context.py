from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.context import fit, quoted
from graphcrew.answers.numbering import Numbering
from graphcrew.evidence import Passage, SearchContext, SearchResult
from graphcrew.language.tokens import count_tokens

PASSAGES = [
    Passage(passage_id=f"p{n}", document="a.md", location="line 1", text="The tide turns. " * size)
    for n, size in enumerate((2, 40, 90))
]


def test_a_passage_is_shown_with_its_document_date_and_place():
    update = {"document": "board/q1.pdf", "date": "2031-03-04", "location": "page 7", "title": "Q1 > Costs"}
    heading = quoted(3, PASSAGES[0].model_copy(update=update)).splitlines()[1]
    assert heading == "[3] board/q1.pdf | dated 2031-03-04 | page 7 | Q1 > Costs"


@given(st.permutations(PASSAGES), st.integers(-10, 700))
def test_what_fits_keeps_to_the_budget_and_the_order(passages, tokens):
    kept = fit(passages, tokens)
    assert count_tokens("\n".join(quoted(n, each) for n, each in enumerate(kept, 1))) <= max(tokens, 0)
    assert all(whole.text.startswith(each.text) for each, whole in zip(kept, passages, strict=False))
    assert kept == passages or tokens < 600


def test_a_list_is_complete_only_if_the_search_says_so_and_all_of_it_is_shown():
    some = SearchResult(query="tide", search_type="local", sources=PASSAGES)
    every = some.model_copy(update={"context": SearchContext(complete=True)})
    numbering = Numbering()
    numbering.show(PASSAGES[:2], 4000)
    assert "not complete" in numbering.coverage([every])
    numbering.show(PASSAGES, 4000)
    assert "is complete" in numbering.coverage([every])
    assert "not complete" in numbering.coverage([some])


@given(st.integers(100, 300))
def test_a_passage_is_cut_after_a_sentence(tokens):
    assert fit(PASSAGES[2:], tokens)[0].text.endswith("turns.")
