"""Logs and other very long plain text, read a piece at a time and cut between lines."""

from collections.abc import Iterable, Iterator

from ..contents import Body, Contents, Excerpt
from ..decoding import decoded_lines
from ..passages import ENOUGH, LARGEST, size, split_prose


def read_log(data: bytes) -> Contents:
    excerpts = [Excerpt((), f"line {number}", text) for number, text in _passages(decoded_lines(data))]
    return Contents([Body(excerpts)])


def _passages(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each after the number of its first line. An indented line, as of a stack trace, stays if it fits."""
    run: list[str] = []
    first = used = 0
    for number, line in enumerate(lines, 1):
        length = size(line) + 1
        if run and (used + length > LARGEST or (used >= ENOUGH and not line.startswith((" ", "\t")))):
            yield first, "\n".join(run).strip()
            run, used = [], 0
        if length > LARGEST:
            yield from ((number, line[start:end]) for start, end in split_prose(line))
        elif run or line.strip():
            first = first if run else number
            run.append(line)
            used += length
    if run:
        yield first, "\n".join(run).strip()
