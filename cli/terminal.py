"""Printing text that came from documents, models or users."""

import json
import re
from contextlib import suppress
from typing import Any, TextIO

import click

# Control characters restyle a terminal; bidirectional overrides reorder what it shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text without anything that a terminal would act on."""
    return _UNSAFE.sub("", text)


def tell_of_tracing() -> None:
    """For a command that calls a model outside a workflow. A workflow has it among its notices."""
    from ..models.tracing import tracing_notice

    if notice := tracing_notice():
        click.echo(plain(notice), err=True)


def print_json(value: Any) -> None:
    """Print one line of JSON, with the characters that a terminal would act on escaped."""
    line = json.dumps(value, ensure_ascii=False)
    click.echo(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode())


class Unstoppable:
    """A stream that drops what is written once its reader has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(BrokenPipeError):
            return self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(BrokenPipeError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
