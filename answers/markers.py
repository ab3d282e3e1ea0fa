"""The `[n]` markers in Markdown: where they stand, and what only looks like one."""

import re
from collections.abc import Callable

MARKER = re.compile(r"\[(\d{1,9})\]")

# Each alternative stops at its own opening character, which keeps a long line linear.
_LITERAL = re.compile(
    r"^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|``[^`\n]+(?:`[^`\n]+)*``|`[^`\n]+`"
    r"|\[\d+\]\((?:\w+://|[#/])[^\s()]*\)"
    r"|(?<=\]\()[^\s()]+(?=\))|https?://[^\s\[\]]+",
    re.MULTILINE,
)
_BRACKETED_NUMBERS = re.compile(r"[\[【]\^?(\d[\d,;\s–-]{0,40})[\]】]")


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each stretch of text that is neither code nor a link's address."""
    pieces, position = [], 0
    for literal in _LITERAL.finditer(text):
        pieces += [change(text[position : literal.start()]), literal.group()]
        position = literal.end()
    return "".join([*pieces, change(text[position:])])


def blank_code(text: str) -> str:
    """The text at the same length, with code and addresses turned to spaces."""
    return _LITERAL.sub(lambda literal: re.sub(r"[^\n]", " ", literal.group()), text)


def disarm(text: str) -> str:
    """Show a document's own bracketed numbers as ⟦12⟧, so that none passes for a citation."""
    return outside_code(text, lambda prose: _BRACKETED_NUMBERS.sub(r"⟦\1⟧", prose))
