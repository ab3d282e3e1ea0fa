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


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("Summarize policy.md", ["policy.md"]),
        ("Summarize POLICY.md", ["policy.md"]),
        ("What changed between notes.md and Notes.md?", ["notes.md", "Notes.md"]),
        ("Summarize log.jsonl", ["log.jsonl"]),
        ("Summarize log.jsonl#2", ["log.jsonl#2"]),
    ],
)
def test_a_whole_name_means_that_document_alone(question, named):
    names = ["hr/policy.md", "policy.md", "Notes.md", "notes.md", "log.jsonl#1", "log.jsonl#2"]
    assert named_in(question, names) == named
