import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.followups import is_follow_up, resolve_by_rule

WHO_LEADS = ("Who leads Project Undertow?", "**Plan:** Maren Okafor leads Project Undertow. [1]")


@pytest.mark.parametrize(
    ("question", "standalone"),
    [
        ("and what does it cost?", "What does Project Undertow cost?"),
        ("What is its budget?", "What is Project Undertow's budget?"),
        ("When did that start?", "When did Project Undertow start?"),
        ("Who funds that project?", "Who funds Project Undertow?"),
        ("Where did she study?", "Where did Maren Okafor study?"),
        ("Who is her apprentice?", "Who is Maren Okafor's apprentice?"),
        ("Who reports to her?", "Who reports to Maren Okafor?"),
        ("What about Project Petrel?", "Who leads Project Petrel?"),
        ("And Project Petrel?", "Who leads Project Petrel?"),
        ("what about project petrel", "Who leads project petrel?"),
        ("And the budget?", "The budget (Project Undertow)?"),
        ("What is the budget?", "What is the budget (Project Undertow)?"),
        ("Tell me more", "Tell me about Project Undertow."),
        ("Does Sunniva Reyes work on it?", "Does Sunniva Reyes work on Project Undertow?"),
    ],
)
def test_a_follow_up_gets_its_subject_from_the_turn_before(question, standalone):
    assert is_follow_up(question)
    assert resolve_by_rule(question, [WHO_LEADS]) == standalone


@pytest.mark.parametrize(
    ("earlier", "question", "standalone"),
    [
        (("Who heads the Ferry team?", "Bo Chen. [1]"), "and the Shore team?", "Who heads the Shore team?"),
        (("Where did the CTO study?", "At sea. [1]"), "How old is he?", "How old is the CTO?"),
        (
            ("what is project petrel's budget", "**Project Petrel › Plan:** Budget: £11 million [1]"),
            "who leads it",
            "Who leads Project Petrel",
        ),
    ],
)
def test_the_earlier_subject_may_be_a_team_an_office_or_in_lower_case(earlier, question, standalone):
    assert resolve_by_rule(question, [earlier]) == standalone


@pytest.mark.parametrize(
    "question",
    [
        "Who leads Project Petrel?",
        "And who leads Project Petrel?",
        "Who is the treasurer?",
        "What is the capital of Australia?",
        "Who is Tomas Brandvold and where was he born?",
        "What are the main themes in these documents?",
        "Is it possible to take a car on the ferry?",
        "How long does it take to reach the mainland?",
        "Who runs IT?",
    ],
)
def test_a_new_question_is_left_alone(question):
    assert not is_follow_up(question)
    assert resolve_by_rule(question, [WHO_LEADS]) == question


def test_it_still_means_the_project_after_a_turn_about_its_leader():
    earlier = [
        WHO_LEADS,
        ("Where did Maren Okafor study?", "She studied at the University of Aldermouth. [1]"),
    ]
    assert resolve_by_rule("What does it cost?", earlier) == "What does Project Undertow cost?"


def test_she_still_means_the_leader_after_a_turn_about_the_project():
    earlier = [WHO_LEADS, ("What does Project Undertow cost?", "Budget: £6.4 million [1]")]
    assert resolve_by_rule("Where did she study?", earlier) == "Where did Maren Okafor study?"


def test_a_subject_with_no_name_is_carried_over_too():
    earlier = [("who runs the kelp farm?", "Priscilla Nakamura does. [1]")]
    assert resolve_by_rule("what does it cost?", earlier) == "What does the kelp farm cost?"


@given(
    st.text(max_size=40), st.text(max_size=40), st.sampled_from(["and it?", "her", "What about X?", "why"])
)
def test_any_earlier_turn_gives_a_question(asked, answer, question):
    assert resolve_by_rule(question, [(f"Why {asked} tides?", answer)]).strip()
    assert resolve_by_rule(question, []) == question
