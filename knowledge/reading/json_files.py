"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from .contents import Body, Contents, Excerpt, UnreadableError
from .rows import Row, row_bodies, table_excerpts
from .text import decode, normalize, one_line

MAX_DEPTH = 100
_BAD_LINES_NAMED = 5
_SHORTEST_VECTOR = 64

# Numbers stay as they were written: an id of 1.10 is not 1.1, and a long one loses no digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep. Flatten it."


def read_json(data: bytes) -> Contents:
    """Either form under either suffix, as each is often saved under the other's."""
    text = decode(data)
    if not text.strip():
        return Contents([])
    try:
        whole = _parse(text)
    except json.JSONDecodeError as error:
        if not _opens_with_record(text):
            raise UnreadableError(f"It is not valid JSON ({error}). Correct it.") from None
        return _read_lines(text)
    if isinstance(whole, list):
        return Contents(row_bodies([_row(number, item) for number, item in enumerate(whole, 1)], "item"))
    return Contents([Body(list(_outline(whole, ())))])


def read_json_lines(data: bytes) -> Contents:
    text = decode(data)
    return read_json(data) if text.lstrip()[:2].strip() in ("[", "[{") else _read_lines(text)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None


def _opens_with_record(text: str) -> bool:
    first, _, rest = text.lstrip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def _read_lines(text: str) -> Contents:
    rows, bad = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                rows.append(_row(number, _parse(line)))
            except json.JSONDecodeError:
                bad.append(number)
    if not bad:
        return Contents(row_bodies(rows, "line"))
    named = ", ".join(map(str, bad[:_BAD_LINES_NAMED]))
    more = f" and {len(bad) - _BAD_LINES_NAMED} more" if len(bad) > _BAD_LINES_NAMED else ""
    problem = f"Left out line {named}{more}: not valid JSON. Put one whole object on each line."
    return Contents(row_bodies(rows, "line"), (problem,))


def _row(number: int, value: Any) -> Row:
    return Row(number, list(_fields(value, ())))


def _fields(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each plain value, named by the keys that lead to it."""
    if len(path) > MAX_DEPTH:
        raise UnreadableError(_TOO_DEEP)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path, key))
    elif isinstance(value, list) and _holds_containers(value):
        for inner in value:
            yield from _fields(inner, (*path, ""))
    else:
        yield one_line(normalize(" ".join(path))), normalize(_plain(value))


def _plain(value: Any) -> str:
    if isinstance(value, list):
        is_embedding = len(value) >= _SHORTEST_VECTOR and all(_is_fraction(item) for item in value)
        return "" if is_embedding else ", ".join(map(_plain, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _is_fraction(item: Any) -> bool:
    return isinstance(item, str) and item.lstrip("-")[1:2] in (".", "e") and item[-1].isdecimal()


def _holds_containers(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(isinstance(member, dict | list) for member in members)


def _outline(value: Any, path: tuple[str, ...]) -> Iterator[Excerpt]:
    """An object's plain values together, then each list of records as a table under its key."""
    if not isinstance(value, dict):
        yield from table_excerpts([_row(1, value)], "item")
        return
    own: list[Row] = []
    tables: list[Excerpt] = []
    for key, inner in value.items():
        name = one_line(normalize(key))
        if isinstance(inner, list) and _holds_containers(inner):
            rows = [_row(number, item) for number, item in enumerate(inner, 1)]
            tables += table_excerpts(rows, f"{name}, item", (*path, name))
        else:
            own.append(Row(len(own) + len(tables) + 1, list(_fields(inner, (key,)))))
    yield from table_excerpts(own, "key", path)
    yield from tables
