"""Chosen statements as Markdown, each under the heading that it needs and with its `[n]`."""

import re
from collections.abc import Sequence
from itertools import groupby

from ..evidence import Cited, Passage
from ..language.terms import terms
from .citations import citation
from .relevance import Candidate
from .statements import Statement

Section = tuple[str, Sequence[Candidate]]

_GAP = 8
_SUBTITLE = re.compile(r" [-–—|] .*")
_BLOCK_SYNTAX = re.compile(r"^(?=[#>+-]|~~~|```)|(?<=^\d)(?=[.)] )|(?<=^\d\d)(?=[.)] )")


def lay_out(sections: Sequence[Section]) -> Cited:
    """A section with a title is one list. One without has a block for each passage, in the order given."""
    numbers: dict[str, int] = {}
    quoted: dict[str, tuple[Passage, list[Statement]]] = {}
    blocks = []
    for title, chosen in sections:
        lines = [title] if title and chosen else []
        for passage, statements in _by_passage(chosen):
            marker = f"[{numbers.setdefault(passage.passage_id, len(numbers) + 1)}]"
            quoted.setdefault(passage.passage_id, (passage, []))[1].extend(statements)
            for _, run in groupby(statements, key=lambda statement: statement.headings):
                if title:
                    lines += _listed(list(run), marker)
                else:
                    blocks.append(_block(list(run), marker))
        if lines:
            blocks.append("\n".join(lines))
    citations = [
        citation(numbers[key], passage, passage.text[min(s.start for s in used) : max(s.end for s in used)])
        for key, (passage, used) in quoted.items()
    ]
    return Cited(text="\n\n".join(blocks), citations=citations)


def _by_passage(chosen: Sequence[Candidate]) -> list[tuple[Passage, list[Statement]]]:
    groups: dict[str, tuple[Passage, list[Statement]]] = {}
    for candidate in chosen:
        groups.setdefault(candidate.passage.passage_id, (candidate.passage, []))[1].append(
            candidate.statement
        )
    return [(passage, sorted(own, key=lambda one: one.start)) for passage, own in groups.values()]


def _block(statements: list[Statement], marker: str) -> str:
    label = _label(statements[0])
    lines = _lines(statements, marker)
    if len(lines) == 1 and statements[0].kind != "code":
        return f"**{label}:** {lines[0]}" if label else _BLOCK_SYNTAX.sub("\\\\", lines[0])
    return "\n".join([*([f"**{label}**"] if label else []), *map(_bullet, lines)])


def _listed(statements: list[Statement], marker: str) -> list[str]:
    label = _label(statements[0])
    return [_bullet(f"{label}: {line}" if label else line) for line in _lines(statements, marker)]


def _bullet(line: str) -> str:
    return "- " + _BLOCK_SYNTAX.sub("\\\\", line).replace("\n", "\n  ")


def _lines(statements: list[Statement], marker: str) -> list[str]:
    """A line for each item, and for each run of sentences. Items that share a lead state it once."""
    lines: list[str] = []
    previous = None
    for statement in statements:
        text = _code(statement.text, marker) if statement.kind == "code" else f"{statement.text} {marker}"
        if previous and previous.kind == statement.kind == "sentence" and _same_voice(previous, statement):
            lines[-1] += f" {text}" if statement.start - previous.end < _GAP else f" … {text}"
        elif previous and statement.lead == previous.text and statement.kind == "item":
            lines[-1] = f"{lines[-1].removesuffix(f' {marker}')}: {text}"
        elif previous and statement.lead and (previous.lead, previous.kind) == (statement.lead, "item"):
            lines[-1] = f"{lines[-1].removesuffix(f' {marker}')}; {text}"
        else:
            lines.append(f"{statement.lead}: {text}" if statement.lead else text)
        previous = statement
    return lines


def _same_voice(first: Statement, second: Statement) -> bool:
    return second.lead == first.lead or (bool(second.lead) and first.text.startswith(second.lead))


def _code(code: str, marker: str) -> str:
    if "\n" not in code and "`" not in code:
        return f"`{code.strip()}` {marker}"
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{marker}\n{fence}\n{code}\n{fence}"


def _label(first: Statement) -> str:
    """The last two headings, without those that the quotation or the other heading already says."""
    headings = (
        [_SUBTITLE.sub("", first.headings[0]), *first.headings[1:]] if first.headings[1:] else first.headings
    )
    said = set(first.terms) if first.kind == "sentence" else set()
    kept: list[str] = []
    for heading in reversed(headings[-2:]):
        if not said.issuperset(terms(heading.partition(" (")[0])):
            kept.insert(0, heading.replace("*", "").rstrip(":"))
            said.update(terms(heading))
    return " › ".join(kept)
