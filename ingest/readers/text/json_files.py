"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..contents import Body, Contents, Excerpt, UnreadableError, listed
from ..decoding import decode, label, normalize
from ..records import Record, record_bodies, record_excerpts
from .slack import is_slack_day, slack_body

_Tables = list[tuple[str, list[Any]]]

MAX_DEPTH = 100
_SHORTEST_VECTOR = 64

# Numbers stay as they were written: an id of 1.10 is not 1.1, and a long one loses no digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_ARRAY_OF_RECORDS = re.compile(r"\s*\[\s*\{")
_FRACTION = re.compile(r"-?(?:0(?:\.\d+)?|\d(?:\.\d+)?[eE]-\d+)")
TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep. Flatten it."


def read_json(data: bytes, users: bytes = b"") -> Contents:
    """Takes JSON Lines too, as each form is often saved under the other's suffix. `users` is Slack's."""
    text = decode(data)
    if not text.strip():
        return Contents([])
    try:
        whole = _parse(text)
    except json.JSONDecodeError as error:
        if not _opens_with_record(text):
            raise UnreadableError(f"It is not valid JSON ({error}). Correct it.") from None
        return _read_lines(text)
    if is_slack_day(whole):
        return Contents([slack_body(whole, _parsed_users(users))])
    if isinstance(whole, dict):
        return Contents([Body(_object_excerpts(whole))])
    return Contents(record_bodies(_rows(whole if isinstance(whole, list) else [whole]), "item"))


def read_json_lines(data: bytes) -> Contents:
    text = decode(data)
    is_array = _ARRAY_OF_RECORDS.match(text) and text.rstrip().endswith("]")
    return read_json(data) if is_array else _read_lines(text)


def _parsed_users(data: bytes) -> Any:
    """If that file is damaged, it is listed as such, and the messages are still read."""
    try:
        return _parse(decode(data))
    except (json.JSONDecodeError, UnreadableError):
        return None


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None


def _opens_with_record(text: str) -> bool:
    first, _, rest = text.lstrip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def _read_lines(text: str) -> Contents:
    rows, bad = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                rows.append(_row(number, _parse(line)))
            except (json.JSONDecodeError, UnreadableError):
                bad.append(number)
                # It keeps its place, so that mending it does not renumber the rows below.
                rows.append(Record(number, []))
    if not bad:
        return Contents(record_bodies(rows, "line"))
    lines = listed("line", bad)
    problem = f"Left out {lines}: not valid JSON, or nested too deep. Put one object on each line."
    return Contents(record_bodies(rows, "line"), (problem,))


def _row(number: int, value: Any) -> Record:
    lists = {
        _name((key,)): [normalize(item) for item in items]
        for key, items in (value.items() if isinstance(value, dict) else ())
        if isinstance(items, list) and all(isinstance(item, str) for item in items)
    }
    return Record(number, list(_fields(value, ())), lists)


def _rows(items: list[Any]) -> list[Record]:
    return [_row(number, item) for number, item in enumerate(items, 1)]


def _fields(value: Any, path: tuple[str, ...], tables: _Tables | None = None) -> Iterator[tuple[str, str]]:
    """Each plain value, named by the keys that lead to it. Lists of records go to `tables`, if given."""
    if len(path) > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path, key), tables)
        return
    name = _name(path)
    if not isinstance(value, list) or not any(isinstance(item, dict | list) for item in value):
        yield name, normalize(_plain(value))
    elif tables is not None:
        tables.append((name, value))
    else:
        for inner in value:
            yield from _fields(inner, (*path, ""))


@lru_cache(maxsize=256)
def _name(path: tuple[str, ...]) -> str:
    return label(normalize(" ".join(path)))


def _plain(value: Any) -> str:
    if isinstance(value, list):
        is_embedding = len(value) >= _SHORTEST_VECTOR and all(_is_fraction(item) for item in value)
        return "" if is_embedding else ", ".join(map(_plain, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _is_fraction(item: Any) -> bool:
    return isinstance(item, str) and _FRACTION.fullmatch(item) is not None


def _object_excerpts(whole: dict[str, Any]) -> list[Excerpt]:
    """An object's plain values together, then each list of records as a table under its key."""
    tables: _Tables = []
    own = [Record(number, list(_fields(whole[key], (key,), tables))) for number, key in enumerate(whole, 1)]
    excerpts = record_excerpts(own, "key")
    for name, items in tables:
        excerpts += record_excerpts(_rows(items), f"{name}, item", (name,))
    return excerpts
