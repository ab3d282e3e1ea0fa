"""Chosen statements as Markdown, each with its `[n]` and the heading or header that it needs."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from ..evidence import Cited
from ..language.terms import terms
from .citations import citation
from .scoring import Quote

# Where a backslash keeps a quotation's first characters from starting a heading, list or code block.
_BLOCK_SYNTAX = re.compile(r"^(?=[#>]|[+*-] |~~~|```)|(?:(?<=^\d)|(?<=^\d\d))(?=[.)] )")
_LONGEST_TITLE = 60


def lay_out(groups: Sequence[tuple[str, Sequence[Quote]]]) -> Cited:
    """A block for each passage and heading, in the order given. Those with a title are listed under it."""
    sections: dict[str, dict[tuple[str, tuple[str, ...]], list[Quote]]] = {}
    for title, quotes in groups:
        for one in quotes:
            sections.setdefault(title, {}).setdefault(
                (one.passage.passage_id, one.statement.headings), []
            ).append(one)
    every = [one for blocks in sections.values() for quotes in blocks.values() for one in quotes]
    passages = {one.passage.passage_id: one.passage for one in every}
    numbers = {id_: number for number, id_ in enumerate(passages, 1)}
    is_dated = len({passage.date for passage in passages.values()} - {None}) > 1
    texts = []
    for title, blocks in sections.items():
        written = [_block(quotes, f"[{numbers[id_]}]", is_dated) for (id_, _), quotes in blocks.items()]
        texts += ["\n".join([title, *map(_bullet, written)])] if title else written
    used = {id_: [one.statement for one in every if one.passage.passage_id == id_] for id_ in passages}
    return Cited(
        text="\n\n".join(texts),
        citations=[citation(numbers[id_], passages[id_], used[id_]) for id_ in passages],
    )


def _block(quotes: list[Quote], marker: str, is_dated: bool) -> str:
    """In the document's order, but prose starts at its best sentence. A shared lead is stated once."""
    leads = {one.statement.lead for one in quotes}
    first = quotes[0].statement.start if quotes[0].statement.kind == "sentence" else 0
    statements = sorted({one.statement for one in quotes}, key=lambda one: (one.start < first, one.start))
    shown = [
        one for one in statements if not any(one.text.rstrip(":") in lead for lead in leads)
    ] or statements
    lines = []
    for (lead, kind), group in groupby(shown, key=lambda one: (one.lead, one.kind)):
        run = list(group)
        texts = [_code(one.text, marker) if kind == "code" else f"{one.text} {marker}" for one in run]
        if kind == "sentence" or (len(run) == 1 and not lead.endswith("|")):
            gaps = ["", *(" " if 0 <= b.start - a.end < 9 else " … " for a, b in pairwise(run))]
            lines.append(f"{lead}: " * bool(lead) + "".join(map(str.__add__, gaps, texts)))
        else:
            lines.append("\n".join([f"{lead}:" * bool(lead), *map(_bullet, texts)]))
    body, label = "\n".join(lines), _label(quotes[0], is_dated)
    return (
        f"**{label}:** {body}".replace("** \n", "**\n", 1)
        if label
        else _BLOCK_SYNTAX.sub(r"\\", body).lstrip()
    )


def _bullet(text: str) -> str:
    return "- " + _BLOCK_SYNTAX.sub(r"\\", text).replace("\n", "\n  ")


def _code(code: str, marker: str) -> str:
    if "\n" not in code and "`" not in code:
        return f"`{code.strip()}` {marker}"
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{marker}\n{fence}\n{code}\n{fence}"


def _label(quote: Quote, is_dated: bool) -> str:
    """The title and the nearest heading, unless the quotation or the heading names its own subject."""
    headings, passage = quote.statement.headings, quote.passage
    names = [own for name in passage.entities if (own := set(terms(name)))]
    parts = [one for one in dict.fromkeys([*headings[:1], *headings[-1:]]) if len(one) <= _LONGEST_TITLE]
    if parts and set(terms(parts[-1])) in names:
        parts = parts[-1:]
    stands_alone = (
        len(headings) == 1 and quote.statement.kind == "sentence" and len(quote.statement.text) > 100
    )
    if stands_alone or any(quote.statement.terms.issuperset(terms(part)) for part in parts):
        parts = []
    label = " › ".join(parts).replace("*", "").rstrip(":")
    return (
        f"{label or passage.document} ({passage.date})"
        if is_dated and passage.date and passage.date not in label
        else label
    )
