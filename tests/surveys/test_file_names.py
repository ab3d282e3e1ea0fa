import pytest

from graphcrew.surveys.file_names import named_in

NAMES = ["a/terms.md", "b/terms.md", "a/terms-2017.md", "Q3 report (final).pdf", "people.md"]


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("Compare terms-2017.md with b/terms.md.", ["a/terms-2017.md", "b/terms.md"]),
        ("Summarize q3 report (final).PDF", ["Q3 report (final).pdf"]),
        ("Summarize terms-2017", ["a/terms-2017.md"]),
        ("What do the terms say about people?", []),
    ],
)
def test_files_are_found_as_they_are_written(question, named):
    assert named_in(question, NAMES) == named
