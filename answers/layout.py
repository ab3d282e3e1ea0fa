"""Chosen statements as Markdown, each with its `[n]` and the heading or header that it needs."""

import re
from collections.abc import Mapping

from ..evidence import Cited
from ..language.terms import terms
from .citations import citation
from .statements import Statement

# Where a backslash keeps a quotation's first characters from starting a heading, list or code block.
_BLOCK_SYNTAX = re.compile(r"^(?=[#>]|[+*-] |~~~|```)|(?:(?<=^\d)|(?<=^\d\d))(?=[.)] )")
_SHORT_ITEM, _LONG_TITLE, _LONG_SENTENCE = 40, 60, 100


def lay_out(chosen: Mapping[Statement, str]) -> Cited:
    """Statements that share a passage and a context make a block, listed under their theme if any."""
    sections: dict[str, dict[tuple[str, ...], list[Statement]]] = {}
    for one, theme in chosen.items():
        key = (one.passage.passage_id, one.lead, *one.headings)
        if not any(one.passage is other.passage and one.text.rstrip(":") in other.lead for other in chosen):
            sections.setdefault(theme, {}).setdefault(key, []).append(one)
    shown = [one for blocks in sections.values() for block in blocks.values() for one in block]
    passages = {one.passage.passage_id: one.passage for one in shown}
    numbers = {id_: number for number, id_ in enumerate(passages, 1)}
    is_dated = len({passage.date for passage in passages.values()} - {None}) > 1
    texts = []
    for theme, blocks in sections.items():
        written = [_block(block, numbers[key[0]], is_dated) for key, block in blocks.items()]
        texts += [_listed(theme, written)] if theme else written
    used = {id_: [one for one in shown if one.passage.passage_id == id_] for id_ in passages}
    citations = [citation(number, passages[id_], used[id_]) for id_, number in numbers.items()]
    return Cited(text="\n\n".join(texts), citations=citations)


def _block(block: list[Statement], number: int, is_dated: bool) -> str:
    first, date = block[0], block[0].passage.date
    # The title and the nearest heading, unless the quotation or the heading names its own subject.
    parts = [
        each for each in dict.fromkeys(first.headings[:1] + first.headings[-1:]) if len(each) <= _LONG_TITLE
    ]
    parts = [each for each in parts[1:] if each in first.passage.entities] or parts
    is_long = len(first.headings) == 1 and len(first.text) > _LONG_SENTENCE
    label = "" if is_long or any(first.terms.issuperset(terms(each)) for each in parts) else " › ".join(parts)
    if is_dated and date and date not in label:
        label = f"{label or first.passage.document} ({date})"
    head = (label and f"**{label.replace('*', '').rstrip(':')}:** ") + (first.lead and f"{first.lead}: ")
    if first.lead or len(first.text) < _SHORT_ITEM:  # A list keeps its order. Prose starts at its best.
        block.sort(key=lambda one: one.start)
    lines = [f"{one.text} [{number}]" for one in block]
    if len(lines) > 1 or first.lead.endswith("|"):
        return _listed(head.rstrip(), [_BLOCK_SYNTAX.sub(r"\\", line) for line in lines])
    return _BLOCK_SYNTAX.sub(r"\\", head + lines[0])


def _listed(head: str, lines: list[str]) -> str:
    items = [line if line.startswith("- ") else "- " + line.replace("\n", "\n  ") for line in lines]
    return "\n".join([head, *items]).lstrip()
