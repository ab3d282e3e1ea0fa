"""A file of questions, as JSON Lines or CSV, with whatever is known of their right answers."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS
from ..ingest.readers.contents import UnreadableError
from ..ingest.readers.decoding import decode
from ..ingest.readers.tables.delimited import read_grid

MAX_FILE_BYTES = 200_000_000
_QUESTION_FIELDS = ("question", "query")
_ROUTE_OF_SEARCH = {"local": "entity", "global": "themes"}

Route = Literal["entity", "themes", "both"]


class Question(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    question: str = Field(
        validation_alias=AliasChoices(*_QUESTION_FIELDS), min_length=1, max_length=MAX_QUESTION_CHARS
    )
    id: str | None = None
    answers: list[str] = Field([], validation_alias=AliasChoices("answers", "ground_truth", "answer"))
    gold_ids: list[str] = []
    expected_route: Route | None = None
    expected_tools: list[str] = []
    answerable: bool = True

    @field_validator("answers", "gold_ids", "expected_tools", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return as_list(value)

    @field_validator("expected_tools")
    @classmethod
    def _split_names(cls, tools: list[str]) -> list[str]:
        return [name for each in tools for name in re.findall(r"[\w.-]+", each)]

    @field_validator("expected_route", mode="before")
    @classmethod
    def _as_route(cls, value: Any) -> Any:
        word = str(value).strip().lower()
        return _ROUTE_OF_SEARCH.get(word, word)

    @property
    def route(self) -> Route | None:
        """The expected route, as given or as the expected tools imply it."""
        return self.expected_route or route_of_tools(self.expected_tools)


def as_list(value: Any) -> Any:
    """A cell holds several values as a JSON list, as pandas writes a list, or with | between them."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if value.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value.strip())
    return [part for part in value.split("|") if part.strip()]


def route_of_tools(tools: list[str]) -> Route | None:
    local, broad = "local_search" in tools, "global_search" in tools
    return "both" if local and broad else "entity" if local else "themes" if broad else None


def read_records(path: Path, keys: tuple[str, ...]) -> list[tuple[str, dict[str, Any]]]:
    """Each row of a JSON Lines or CSV file, after its place. A CSV file's header has one of the `keys`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give a JSON Lines or CSV file of {keys[0]}s.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Split it.")
    read = _table_rows if path.suffix.lower() in (".csv", ".tsv") else _json_rows
    try:
        return list(read(path.read_bytes(), keys))
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None


def read_questions(path: Path) -> list[Question]:
    try:
        questions = [_question(place, fields) for place, fields in read_records(path, _QUESTION_FIELDS)]
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
    if not questions:
        raise InputError(f'{path} has no questions. Write one on each line: {{"question": "..."}}')
    return questions


def _json_rows(data: bytes, keys: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    text = decode(data)
    if text.lstrip().startswith("[") and isinstance(items := _parsed(text), list):
        rows = ((f"Item {number}", item) for number, item in enumerate(items, 1))
    else:
        rows = ((f"Line {n}", _parsed(line)) for n, line in enumerate(text.split("\n"), 1) if line.strip())
    for place, fields in rows:
        if not isinstance(fields, dict):
            raise UnreadableError(f'{place} is not a JSON object. Write it as {{"{keys[0]}": "..."}}')
        yield place, fields


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _table_rows(data: bytes, keys: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    header: list[str] = []
    for number, cells in enumerate(read_grid(data), 1):
        if not header:
            header = cells if set(map(field_name, cells)) & set(keys) else []
        elif any(map(str.strip, cells[len(header) :])):
            raise UnreadableError(f"Row {number} has more cells than the header. Put its text in quotes.")
        elif any(map(str.strip, cells)):
            yield f"Row {number}", dict(zip(header, cells, strict=False))
    if not header:
        raise UnreadableError(f"No column is named {' or '.join(keys)}. Add a header row.")


def field_name(name: str) -> str:
    return "_".join(name.lower().split())


def _question(place: str, fields: dict[str, Any]) -> Question:
    given = {
        field_name(name): value
        for name, value in fields.items()
        if value is not None and not (isinstance(value, str) and not value.strip())
    }
    if not given.keys() & set(_QUESTION_FIELDS):
        raise UnreadableError(f"{place} has no question. Give it in a field named question or query.")
    try:
        return Question.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise UnreadableError(f"{place}, field {first['loc'][0]}: {first['msg']}. Correct it.") from None
