"""Chosen statements as Markdown, each with its `[n]` and the heading that it needs to stand alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from ..evidence import Cited, Passage
from ..language.terms import terms
from .citations import citation
from .relevance import Candidate
from .statements import Statement
from .vocabulary import rare_words

_SUBTITLE = re.compile(r" [-–—|] ")
_QUALIFIER = re.compile(r" \(| [-–—|] ")
_SERIAL = re.compile(r"[A-Z]-?\d{2}")
# Where a backslash keeps a quotation's first characters from starting a heading, list or code block.
_BLOCK_SYNTAX = re.compile(r"^(?=[#>]|[+*-] |~~~|```)|(?:(?<=^\d)|(?<=^\d\d))(?=[.)] )")
_WIDEST_SPACE = 8


def letterheads(passages: Iterable[Passage]) -> frozenset[str]:
    """What several documents' titles start with, as in "Acme - Staff" and "Acme - Prices"."""
    titles = {passage.title.partition(" > ")[0] for passage in passages}
    starts = Counter(_SUBTITLE.split(title, 1)[0] for title in titles if _SUBTITLE.search(title))
    return frozenset(start for start, count in starts.items() if count > 1)


def lay_out(sections: Mapping[str, Sequence[Candidate]], unsaid: frozenset[str] = frozenset()) -> Cited:
    """A section with a title is one list. One with none has a block for each passage, in the order given.

    Labels leave out the `unsaid` start of a document's title.
    """
    numbers: dict[str, int] = {}
    quoted: dict[str, tuple[Passage, list[Statement]]] = {}
    blocks = []
    for title, chosen in sections.items():
        listed: list[str] = []
        for passage, statements in _by_passage(chosen):
            marker = f"[{numbers.setdefault(passage.passage_id, len(numbers) + 1)}]"
            quoted.setdefault(passage.passage_id, (passage, []))[1].extend(statements)
            label, lines = _label(statements, title, unsaid), list(_lines(statements, marker))
            if title:
                listed += [_bullet(f"*{label}:* {line}" if label else line) for line in lines]
            else:
                blocks.append(_block(label, lines))
        if listed:
            blocks.append("\n".join([title, *listed]))
    citations = [
        citation(numbers[key], passage, passage.text[min(s.start for s in used) : max(s.end for s in used)])
        for key, (passage, used) in quoted.items()
    ]
    return Cited(text="\n\n".join(blocks), citations=citations)


def _by_passage(chosen: Sequence[Candidate]) -> Iterator[tuple[Passage, list[Statement]]]:
    """Statements that share a passage and a heading, in the document's order."""
    groups: dict[tuple[str, tuple[str, ...]], list[Candidate]] = {}
    for candidate in chosen:
        groups.setdefault((candidate.passage.passage_id, candidate.statement.headings), []).append(candidate)
    for group in groups.values():
        yield group[0].passage, sorted((one.statement for one in group), key=lambda one: one.start)


def _block(label: str, lines: list[str]) -> str:
    if len(lines) == 1 and "\n" not in lines[0]:
        return f"**{label}:** {lines[0]}" if label else _BLOCK_SYNTAX.sub(r"\\", lines[0])
    return "\n".join([*([f"**{label}**"] if label else []), *map(_bullet, lines)])


def _bullet(line: str) -> str:
    return "- " + _BLOCK_SYNTAX.sub(r"\\", line).replace("\n", "\n  ")


def _lines(statements: list[Statement], marker: str) -> Iterator[str]:
    """A line for each item and each run of sentences. What several hang from is stated once, above them."""
    leads = {one.lead for one in statements}
    children = [one for one in statements if one.text not in leads]
    for (lead, kind), group in groupby(children, key=lambda one: (_lead(one, leads), one.kind)):
        run = list(group)
        texts = [_code(one.text, marker) if kind == "code" else f"{one.text} {marker}" for one in run]
        if kind == "sentence":
            gaps = ["", *(" " if b.start - a.end <= _WIDEST_SPACE else " … " for a, b in pairwise(run))]
            yield (f"{lead}: " if run[0].lead else "") + "".join(map(str.__add__, gaps, texts))
        elif not lead:
            yield from texts
        elif len(texts) == 1:
            yield f"{lead}: {texts[0]}"
        else:
            yield "\n".join([f"{lead}:", *map(_bullet, texts)])


def _lead(statement: Statement, leads: set[str]) -> str:
    """A sentence that opens with a label has the same lead as those that follow it."""
    label = statement.text.partition(": ")[0]
    return statement.lead or (label if statement.kind == "sentence" and label in leads else "")


def _code(code: str, marker: str) -> str:
    if "\n" not in code and "`" not in code:
        return f"`{code.strip()}` {marker}"
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"Code {marker}\n{fence}\n{code}\n{fence}"


def _label(statements: list[Statement], section: str, unsaid: frozenset[str]) -> str:
    """The nearest heading, after the one that says whose it is. Empty if the quotation says so itself."""
    first = statements[0]
    if not first.headings or first.kind == "heading":
        return ""
    title, *below = first.headings
    start, *subtitle = _SUBTITLE.split(title, 1)
    *above, nearest = [subtitle[0] if subtitle and start in unsaid else start if below else title, *below]
    owners = [one for one in above if _is_particular(one)] or above[:1]
    parts = [nearest] if len(rare_words(nearest.partition(" (")[0])) > 1 else [*owners[-1:], nearest]
    is_prose = all(one.kind == "sentence" for one in statements) and not first.starts_with_pronoun
    subjects = [*parts, start] if start in unsaid and owners == above[:1] else parts
    if is_prose and any(first.terms.issuperset(terms(_QUALIFIER.split(part)[0])) for part in subjects):
        return ""
    if section:
        # Under a theme's name, a sentence that has its own subject needs no more.
        if is_prose and first.capitalised:
            return ""
        parts = [part for part in parts if not set(terms(section)).issuperset(terms(part))]
    return " › ".join(parts).replace("*", "").rstrip(":")


def _is_particular(heading: str) -> bool:
    """Whether it has a name or a serial number. A rare plural, such as "Milestones", is no name."""
    return bool(_SERIAL.search(heading)) or any(word[-1] != "s" for word in rare_words(heading))
