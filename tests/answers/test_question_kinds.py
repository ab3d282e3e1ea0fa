import pytest

from graphcrew.answers.question_kinds import survey_kind


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Which minutes record a vote?", "table"),
        ("How many emails mention the outage?", "table"),
        ("For each project, what is the budget?", "table"),
        ("Please summarise people.md", "summary"),
        ("What changed between a1.pdf and b2.pdf?", "comparison"),
        ("How did the kelp farm develop?", "timeline"),
        ("Which ferry is the fastest?", None),
        ("How many turbines are planned?", None),
        ("???", None),
    ],
)
def test_a_questions_kind_goes_by_its_form(question, kind):
    assert survey_kind(question) == kind
