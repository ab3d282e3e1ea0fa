import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.planning import plan_by_rule, still_missing
from graphcrew.evidence import Passage, SearchContext, SearchResult


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("Who leads Project Nova?", ["Who leads Project Nova?"]),
        ("When and where was Ada King born?", ["When and where was Ada King born?"]),
        ("Who runs research and development?", ["Who runs research and development?"]),
        ("What are the terms and conditions?", ["What are the terms and conditions?"]),
        (
            "Who leads Project Nova, and what does it cost?",
            ["Who leads Project Nova?", "What does Project Nova cost?"],
        ),
        (
            "What is Project Nova's budget and deadline?",
            ["What is Project Nova's budget?", "What is Project Nova's deadline?"],
        ),
        ("Compare Project Nova and Project Luna", ["What is Project Nova?", "What is Project Luna?"]),
    ],
)
def test_each_thing_asked_is_a_sub_question_that_stands_alone(question, parts):
    assert plan_by_rule(question).sub_questions == parts


def test_only_a_broad_question_is_searched_globally():
    narrow = plan_by_rule("Who leads Project Nova?")
    assert (narrow.search_type, narrow.entities_of_interest) == ("local", ["Project Nova"])
    assert plan_by_rule("What are the main themes?").search_type == "global"


def test_a_fourth_part_is_kept_with_the_third():
    parts = plan_by_rule("Who is Ada? Who is Bo? Who is Cy? Who is Di?").sub_questions
    assert parts == ["Who is Ada?", "Who is Bo?", "Who is Cy? Who is Di?"]


def found(question, text, unknown=()):
    passage = Passage(passage_id="p", document="a.md", location="line 1", text=text)
    context = SearchContext(unknown_terms=list(unknown))
    return [SearchResult(query=question, search_type="local", sources=[passage], context=context)]


def test_a_second_round_seeks_only_what_the_documents_hold_and_the_first_missed():
    question = "What is the budget of Project Nova?"
    plan = plan_by_rule(question)
    assert still_missing(plan, found(question, "Project Nova began in May.")) == ["Project Nova budget"]
    assert still_missing(plan, found(question, "Project Nova has a budget of £5.")) == []
    assert still_missing(plan, found(question, "Project Nova began in May.", ["budget"])) == []


@given(
    st.lists(
        st.sampled_from(["Who", "and", "what", "it", "Ada", "?", ";", "vs", "Bo", "？"]) | st.text(max_size=3)
    )
)
def test_any_question_has_one_to_three_sub_questions(words):
    assert 1 <= len(plan_by_rule(" ".join(["Why", *words])).sub_questions) <= 3
