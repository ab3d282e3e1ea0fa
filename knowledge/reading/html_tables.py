"""HTML tables as paragraphs that carry their column names, so that a row can be quoted alone."""

from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag

from .rows import name_columns

_MOST_COLUMNS = 200
_LAYOUT = ["table", "h1", "h2", "h3"]
_TABLE_PARTS = ["thead", "tbody", "tfoot", "tr", "td", "th"]


def spell_out_tables(page: BeautifulSoup) -> None:
    for table in page.find_all("table"):
        if table.find(_LAYOUT):
            _unwrap(table)
            continue
        grid = list(_grid(table))
        columns = max(map(len, grid), default=0)
        if len(grid) < 2 or columns < 2:
            _unwrap(table)
        # Two columns stay a table: they are as often labels and values, whose first row names nothing.
        elif columns > 2:
            caption = [table.caption.get_text()] if table.caption else []
            notes, rows = name_columns(grid)
            table.clear()
            table.name = "div"
            table.extend([page.new_tag("p", string=str(line)) for line in (*caption, *notes, *rows)])


def _unwrap(table: Tag) -> None:
    """Make plain blocks of a table that only lays out the page, leaving the tables inside it."""
    parts = [table]
    while parts:
        part = parts.pop()
        part.name = "div"
        parts += part.find_all(_TABLE_PARTS, recursive=False)


def _grid(table: Tag) -> Iterator[list[str]]:
    """Each row's cells in their true columns. A cell that spans rows is repeated in each."""
    spanning: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(table.find_all("tr")):
        cells = {column: text for column, (text, until) in spanning.items() if number < until}
        column = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while column in cells:
                column += 1
            for line_end in cell.find_all(["br", "p", "li", "div"]):
                line_end.insert(0, " ")
            cells[column] = cell.get_text()
            if column < _MOST_COLUMNS:
                spanning[column] = cells[column], number + _span(cell, "rowspan")
                column += _span(cell, "colspan") - 1
            column += 1
        yield [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))[:4]
    return min(max(int(value), 1), _MOST_COLUMNS) if value.isdecimal() else 1
