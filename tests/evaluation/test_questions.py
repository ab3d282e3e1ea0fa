from pathlib import Path

import pytest

from graphcrew import InputError
from graphcrew.evaluation.questions import read_questions


def read(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_questions(Path(name))


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        (
            "q.jsonl",
            '\r\n{"query": "Who is Zoë?", "answers": ["A pilot", 7], "expected_route": "local"}\r\n',
            "utf-16",
        ),
        (
            "q.csv",
            'question,answers,expected_route\nWho is Zoë?,"[""A pilot"", ""7""]",entity\n',
            "utf-8-sig",
        ),
        (
            "q.json",
            '[\n {"question": "Who is Zoë?",\n  "answers": ["A pilot", 7], "expected_route": "entity"}\n]',
            "utf-8",
        ),
        ("q.csv", "question,answers,expected_route\nWho is Zoë?,\"['A pilot', '7']\",entity\n", "utf-8"),
        (
            "q.CSV",
            "Mine;;\r\nQuery;Ground truth;Expected tools\r\nWho is Zoë?;A pilot | 7;local_search\r\n;;\r\n",
            "cp1252",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(name, text, encoding):
    [question] = read(name, text, encoding)
    assert (question.question, question.answers, question.route) == (
        "Who is Zoë?",
        ["A pilot", "7"],
        "entity",
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.jsonl", '{"question": "a"}\n{"question": ', "Line 2 is not a JSON object"),
        ("q.jsonl", "[" * 100_000, "Line 1 is not a JSON object"),
        ("q.jsonl", '{"prompt": "a"}', "Line 1 has no question"),
        (
            "q.jsonl",
            '{"question": "a", "expected_route": "up"}',
            "expected_route.*'entity', 'themes' or 'both'",
        ),
        ("q.json", '[{"question": "a"}, "b"]', "Item 2 is not a JSON object"),
        ("q.jsonl", "\n", "no questions"),
        ("q.csv", "prompt,answer\na,b", "No column is named question"),
        ("q.csv", "question,answer\nWho?,Ann\nWho, then?,Bo", "Row 3 has more cells"),
    ],
)
def test_a_mistake_is_named_with_its_place(name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)
