"""The `[n]` markers in Markdown: how models write them, and what only looks like one."""

import re
from collections.abc import Callable, Sequence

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
_LABEL = r"(?:see )?(?:passage|source|cite|citation|ref|doc(?:ument)?)s?[ \xa0\u202f:#_]{0,2}"
_PLACE = r"(?::\d{1,4})?†[^\]】\n]{0,80}|, (?:pp?\.|pages?|lines?|rows?|slide|section) [\d.–-]{1,20}"
_WRITTEN_MARKER = re.compile(
    rf"(?P<space>(?<=\d\]), ?|[ \t]?)(?:(?P<double>\[\[)|\\?[\[【［]|(?P<round>\()(?={_LABEL}))"
    rf"(?P<numbers>[\^#]?(?:{_LABEL})?\d{{1,9}}(?:(?:,? and| ?[,;，、&–‑-]) ?(?:{_LABEL})?\d{{1,9}}){{0,30}})"
    rf"(?:{_PLACE})?(?(double)\]\]|(?(round)\)|\\?[\]】］]))",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(\d+)(?: ?[–‑-] ?(\d+))?")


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


def with_real_markers(text: str, passages: Sequence[str]) -> str:
    """Write each marker as `[n]`, one number to a pair of brackets, and drop those that name no passage."""

    def rewrite(match: re.Match[str]) -> str:
        ranges = [(int(low), int(high or low)) for low, high in _RANGE.findall(match["numbers"])]
        word = re.search(r"\w*$", match.string[max(match.start() - 30, 0) : match.end("space")], re.ASCII)
        before = word.group() if word else ""
        if ranges[0][0] == 0 and (before or len(ranges) > 1):
            return match.group()  # a[0], or the interval [0, 1]
        real = [n for low, high in ranges for n in range(max(low, 1), min(high, len(passages)) + 1)]
        copied = before + match.group()[len(match["space"]) :]
        if (before or not real) and any(copied in passage for passage in passages):
            return disarm(match.group())
        if not real:
            # "[9][1]" keeps the space before it for the marker that remains.
            return match["space"] if match.string.startswith("[", match.end()) else ""
        return match["space"] + "".join(f"[{n}]" for n in dict.fromkeys(real))

    return outside_code(text, lambda prose: _WRITTEN_MARKER.sub(rewrite, prose))
