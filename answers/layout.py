"""Chosen statements as Markdown, each with its `[n]` and the heading or header that it needs."""

import re
from collections import Counter
from collections.abc import Mapping

from ..evidence import Cited
from ..language.terms import terms
from .citations import citation
from .statements import Statement
from .tables import cells_of, row_of, valid_tables

# Where a backslash keeps a quotation's first characters from starting a heading, list or code block.
_BLOCK_SYNTAX = re.compile(r"^(?=[#>]|[+*-] |~~~|```)|(?:(?<=^\d)|(?<=^\d\d))(?=[.)] )")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_SHORT_ITEM = 40
_LONG_TITLE = 60
_LONG_SENTENCE = 100


def lay_out(chosen: Mapping[Statement, str]) -> Cited:
    """Statements that share a passage and a context make a block, listed under their theme if any."""
    shown = [one for one in chosen if not any(map(one.leads_to, chosen))]
    used = {a.passage.passage_id: [b for b in shown if b.passage == a.passage] for a in shown}
    numbers = {id_: number for number, id_ in enumerate(used, 1)}
    later = {one.passage.earlier_than for one in shown} - {None}
    is_dated = bool(later) or len({one.passage.date for one in shown} - {None}) > 1
    # Undated files of one title, such as a policy's versions, are told apart by their names alone.
    titled = Counter(title for title, _ in {(one.passage.title, one.passage.document) for one in shown})
    alike = [one.passage for one in shown if one.passage.title and titled[one.passage.title] > 1]
    named = later | {passage.document for passage in alike if "#" not in passage.document}
    sections: dict[str, dict[tuple[str, ...], list[Statement]]] = {}
    for one in (one for own in used.values() for one in own):
        key = (one.passage.passage_id, one.lead.text, str(_is_bare_row(one)), *one.headings)
        sections.setdefault(chosen[one], {}).setdefault(key, []).append(one)
    texts, above = [], ""
    for theme, blocks in sections.items():
        written = []
        for (id_, *_), block in blocks.items():
            label = _label(block[0], is_dated, named)
            written.append(_block("" if id_ + label == above else label, block, numbers[id_]))
            above = id_ + label
        texts += [_listed(theme, written)] if theme else written
    citations = [citation(n, own[0].passage, own) for n, own in enumerate(used.values(), 1)]
    return Cited(text="\n\n".join(texts), citations=citations)


def _label(first: Statement, is_dated: bool, named: set[str | None]) -> str:
    """The title and the nearest heading, less what the quotation or the heading itself names."""
    parts = [h for h in dict.fromkeys(first.headings[:1] + first.headings[-1:]) if len(h) <= _LONG_TITLE]
    parts = [each for each in parts[1:] if each in first.passage.entities] or parts
    is_long = len(first.headings) == 1 and len(first.text) > _LONG_SENTENCE
    label = "" if is_long else " › ".join(h for h in parts if not first.terms.issuperset(terms(h)))
    # Beside a row of another year, the file's date would pass for the row's.
    has_own_year = first.is_row and _YEAR.search(" ".join([*first.headings[-1:], first.lead.text]))
    passage = first.passage
    if (is_dated or label) and (date := passage.date) and date not in label and not has_own_year:
        label = f"{label or passage.document} ({date})"
    elif not passage.date and (passage.earlier_than or passage.document in named):
        label = f"{label} ({passage.document})" if label else passage.document  # Only its name tells which.
    label = f"Earlier, {label or passage.document}" if passage.earlier_than else label
    return label and f"**{label.replace('*', '').rstrip(':')}:** "


def _block(label: str, block: list[Statement], number: int) -> str:
    """A list keeps its order. So does prose, after its best sentence."""
    first, lead = block[0], block[0].lead.text
    block.sort(key=lambda one: (one is not first or bool(lead) or len(first.text) < _SHORT_ITEM, one.start))
    if _is_bare_row(first):
        return _table(label, sorted(block, key=lambda one: one.start), number)
    lines = [f"{one.text} [{number}]" for one in block]
    head = label + lead + (lead and (" " if lead[-1] in ".?!" else ": "))
    if len(lines) > 1:
        return _listed(head.rstrip(), [_BLOCK_SYNTAX.sub(r"\\", line) for line in lines])
    return _BLOCK_SYNTAX.sub(r"\\", head + lines[0])


def _is_bare_row(one: Statement) -> bool:
    return one.text.startswith("|") and bool(cells_of(one.text))


def _table(label: str, rows: list[Statement], number: int) -> str:
    """Rows whose columns have no known names, under the rows above them that line up with them.

    In a PDF a missing cell may be any of a row's, so only rows of one width do. Elsewhere it is the last.
    """
    lines = rows[0].lead.text.splitlines()
    above = [line for line in lines if not line.startswith("|")]
    head = [cells_of(line) for line in lines if line.startswith("|")]
    body: list[list[str]] = []
    for before, one in zip([None, *rows], rows, strict=False):
        cells = cells_of(one.text)
        # A row with no label would seem to share that of whichever row is shown above it.
        if before and not cells[0] and one.passage.text[before.end : one.start].strip():
            body.append(["…"] * len(cells))
        body.append([*cells[:-1], f"{cells[-1]} [{number}]".lstrip()])
    if rows[0].passage.document.lower().endswith(".pdf"):
        widths = set(map(len, body))
        above += [" · ".join(filter(None, cells)) for cells in head if {len(cells)} != widths]
        grid = [*(cells for cells in head if {len(cells)} == widths), *body]
    else:
        width = max(map(len, [*head, *body]))
        grid = [cells + [""] * (width - len(cells)) for cells in [*head, *body]]
    caption = _BLOCK_SYNTAX.sub(r"\\", f"{label}{' — '.join(above)}".strip())
    table = valid_tables("\n".join(map(row_of, grid)))
    return f"{caption}\n\n{table}".lstrip()


def _listed(head: str, lines: list[str]) -> str:
    """Code keeps its own lines, with no bullet."""
    items = [line if line.startswith(("- ", "\n")) else "- " + line.replace("\n", "\n  ") for line in lines]
    return "\n".join([head, *items]).lstrip()
