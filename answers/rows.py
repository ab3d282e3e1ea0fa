"""With no chat model, the rows of a table that a question names: all of them, and no others."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from ..errors import InputError
from ..evidence import Citation, Cited, Passage
from ..language.terms import terms
from .markers import disarm
from .statements import Statement, table_heads
from .tables import cells_of

Query = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]
"""Calls the tool `query_table`, within the run's scope."""

MAX_ROWS = 1_000
SOME_ROWS = "_These are the closest rows. Others may match too._"
_MOST_TABLES = 4
_COUNTS = "SELECT count_if(COLUMNS(*)::VARCHAR = {}) FROM t"
_ORDINAL = re.compile(r"(?: \d{1,3}|: .*)$")  # What tells apart the tables of one sheet or section.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&]")


def beside_the_point(question: str, best: Statement, statements: Sequence[Statement]) -> set[Statement]:
    """If the question names the best row by its label: the rows beside it that it does not name.

    A table's rows share its head, so a reranker finds them all nearly as good. The heads of the document's
    tables count too, since each would bring all its rows along.
    """
    asked = set(terms(question))
    label = set(terms(next(iter(_cells(best.text)), "")))
    if not (best.is_row and label and label <= asked):
        return set()
    rows = [one for one in statements if one.is_row and one.passage.document == best.passage.document]
    beside = {
        one for one in rows if one.lead.text == best.lead.text and asked & one.terms < asked & best.terms
    }
    return {one for one in table_heads(rows) | beside if not label <= one.terms}


async def whole_list(question: str, quoted: Cited, query: Query) -> Cited | None:
    """All rows with the values that the question names, if the quotations are only some of them."""
    if not quoted.citations:
        return None
    first = quoted.citations[0]
    own = [each for each in quoted.citations if (each.document, each.title) == (first.document, first.title)]
    parts = [part for each in own for part in each.parts]
    values, count = _shared_values(question, parts)
    if count < 2:
        return None
    try:
        found = [pages async for pages in _matches(first, values, query)]
    except InputError:  # SQL cannot read this kind of file, or the file has changed.
        return quoted.model_copy(update={"text": f"{quoted.text}\n\n{SOME_ROWS}"}) if count > 2 else None
    if sum(len(page["rows"]) for pages in found for page in pages) <= count:
        return None
    if len(found) > 1:  # The rows of two tables, such as two years', are no one list.
        return quoted.model_copy(update={"text": f"{quoted.text}\n\n{SOME_ROWS}"})
    is_only_rows = own == quoted.citations and all(map(_cells, parts))
    return _with_table(Cited(text="") if is_only_rows else quoted, found[0])


def _shared_values(question: str, parts: list[str]) -> tuple[list[str], int]:
    """The cells that the question names, and how many rows have them and are as close to it as any other.

    Where one row has more of the question's words than the others, that row is what was asked for.
    """
    asked = set(terms(question))
    rows = {part: asked.intersection(terms(part)) for part in parts if _cells(part)}
    named = {
        row: {cell for cell in _cells(row) if (words := set(terms(cell))) and words <= asked} for row in rows
    }
    if not (best := max(filter(named.get, rows), key=lambda row: len(rows[row]), default="")):
        return [], 0
    return sorted(named[best]), sum(named[row] == named[best] and rows[row] == rows[best] for row in rows)


def _cells(row: str) -> list[str]:
    """Of a row in either form that passages have."""
    if row.startswith("|"):
        return [cell.strip(" *").replace("\\|", "|") for cell in cells_of(row)]
    fields = [field.partition(": ") for field in row.split("; ")]
    return [value for _, _, value in fields] if len(fields) > 1 else []


async def _matches(cited: Citation, values: list[str], query: Query) -> AsyncIterator[list[dict[str, Any]]]:
    """For each table under the cited heading that has the values, the pages of its rows with them."""
    document = {"document": cited.document}
    names = (await query(document))["tables"]
    near = [name for name in names if _ORDINAL.sub("", name) in f"{cited.title} {cited.location}"]
    for name in (near or names)[:_MOST_TABLES]:
        table = document | {"table": name}
        tests = []
        for literal in (_literal(value) for value in values):
            counts = await query(table | {"sql": _COUNTS.format(literal)})
            holding = zip(counts["columns"], counts["rows"][0], strict=True)
            either = [f"{_name(each['name'])} = {literal}" for each, count in holding if count]
            tests.append(f"({' OR '.join(either)})" if len(either) > 1 else "".join(either))
        if all(tests):
            table["sql"] = f"SELECT * FROM t WHERE {' AND '.join(tests)}"
            pages = [await query(table)]
            while (offset := pages[-1]["next_offset"]) and offset < MAX_ROWS:
                pages.append(await query(table | {"offset": offset}))
            yield pages


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _with_table(quoted: Cited, pages: list[dict[str, Any]]) -> Cited:
    head, citations, lines = pages[0], list(quoted.citations), []
    first = len(citations) + 1
    for number, page in enumerate(pages, first):
        source = Passage(**page["sources"][0])
        citations.append(Citation(number=number, quote=source.text, **source.model_dump()))
        lines += [_line(row, f" [{number}]") for row in page["rows"]]
    where = f"the {head['table_rows']:,} rows of {_escaped(head['document'])}"
    if pages[-1]["next_offset"]:
        opening = f"More than {len(lines):,} of {where} match. These are only the first [{first}]:"
    else:
        opening = f"{len(lines):,} of {where} match [{first}]:"
    names = [column["name"] for column in head["columns"]]
    notes = map(_escaped, head.get("legend", ()))
    table = "\n".join([_line(names), "|" + "---|" * len(names), *lines])
    return Cited(text="\n\n".join([quoted.text, opening, table, *notes]).lstrip(), citations=citations)


def _line(cells: list[Any], marker: str = "") -> str:
    return f"| {' | '.join('' if cell is None else _escaped(str(cell)) for cell in cells)}{marker} |"


def _escaped(text: str) -> str:
    return disarm(_MARKUP.sub(r"\\\g<0>", " ".join(text.split())))
