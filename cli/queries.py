"""The file of questions that `search --queries` reads."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError

_FORM = 'Write one on each line, like {"question": "Who leads it?"}.'


def read_queries(path: Path) -> list[dict[str, Any]]:
    """Each line's `query`, with its `id` if it has one. Every line is checked before any is searched for."""
    from ..knowledge.reading.contents import UnreadableError
    from ..knowledge.reading.text import decode
    from ..knowledge.search.question import check_question

    try:
        lines = decode(path.read_bytes()).split("\n")
    except UnreadableError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    queries = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                queries.append(_query(line))
                check_question(queries[-1]["query"])
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not queries:
        raise InputError(f"{path} holds no questions. {_FORM}")
    return queries


def _query(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(f"It is not JSON. {_FORM}") from None
    question = row.get("question") or row.get("query") if isinstance(row, dict) else None
    if not isinstance(question, str):
        raise InputError(f"It has no text in a field `question` or `query`. {_FORM}")
    return ({"id": row["id"]} if "id" in row else {}) | {"query": question}
