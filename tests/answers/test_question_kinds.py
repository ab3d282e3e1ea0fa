import pytest

from graphcrew import Workflow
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


@pytest.mark.parametrize(
    ("question", "is_list"), [("Which reports mention the storm?", True), ("When was the storm?", False)]
)
async def test_a_list_that_is_drawn_from_a_search_says_that_it_is_a_sample(example_index, question, is_list):
    async with Workflow("single", index=example_index) as workflow:
        result = await workflow.run(question)
    assert result.citations and ("This is a sample" in result.answer) == is_list
