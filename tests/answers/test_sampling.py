import pytest

from graphcrew.answers.sampling import lists_or_counts
from graphcrew.evidence import Citation, Cited


def cited(text, *quotes):
    citations = [
        Citation(number=n, passage_id=str(n), document=f"{n}.md", location="", quote=quote, text=quote)
        for n, quote in enumerate(quotes, 1)
    ]
    return Cited(text=text, citations=citations)


@pytest.mark.parametrize(
    ("question", "answer", "is_sample"),
    [
        (
            "How many boats are insured?",
            cited("Two are [1][2].", "2. It is insured.", "It is insured."),
            True,
        ),
        ("How many boats are insured?", cited("One is [1].", "As with all boats, it is insured."), True),
        ("How many boats are insured?", cited("Twelve [1].", "Twelve small boats are insured."), False),
        ("How many people work there?", cited("About 1,500 [1].", "The workforce was 1,500."), False),
        ("Which of the boats leak?", cited("The Tern [1].", "The Tern leaks."), True),
        ("Who are all the skippers?", cited("Ada [1].", "Ada is a skipper."), True),
        ("Which boat is the fastest?", cited("The Tern [1].", "The Tern is the fastest."), False),
        ("Welche Boote sind leck?", cited("- A [1]\n- B [2]\n- C [3]", "A", "B", "C"), True),
        ("Wo liegt das Boot?", cited("Im Hafen [1][2][3].", "A", "B", "C"), False),
    ],
)
def test_lists_and_counts_are_told_from_look_ups(question, answer, is_sample):
    assert lists_or_counts(question, answer, is_written=True) == is_sample
