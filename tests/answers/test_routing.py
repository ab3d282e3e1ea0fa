import pytest

from graphcrew.answers.routing import route


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who wrote the safety manual?", "entity"),
        ("how much is the rent", "entity"),
        ("Tell me about Ada King", "entity"),
        ("Summarize Ada King's career", "entity"),
        ("What do Ada King and Bo Chen have in common?", "entity"),
        ("How do I reset my password?", "entity"),
        ("Who first noticed the trend?", "entity"),
        ("谁负责这个项目？", "entity"),
        ("What are the main themes?", "themes"),
        ("What is this folder about?", "themes"),
        ("Give me an overview", "themes"),
        ("How do tenants feel about repairs?", "themes"),
        ("What challenges does Acme face?", "themes"),
        ("Which complaints keep coming up, and how are they handled?", "themes"),
        ("Who is Ada King, and what are the main themes?", "both"),
        ("How does Ada King fit into the bigger picture?", "both"),
    ],
)
def test_a_question_goes_to_the_search_that_can_answer_it(question, expected):
    assert route(question) == expected
