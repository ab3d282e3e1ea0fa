"""Excel and OpenDocument workbooks, with each value written as its cell shows it."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

from ..contents import Body, Contents, Excerpt, Fields, UnreadableError
from ..decoding import NOT_CALCULATED, label, lowered, normalize, one_line, raised, struck
from ..grids import Grid, Row, find_grids, grid_excerpts
from ..office.marks import marked_package, marked_workbook, part
from ..office.omissions import omissions
from ..office.reader import Writer, convert, properties
from ..passages import Part, pack_parts
from ..unpacking import COMPOUND_FILE, LOCKED, check_unlocked, open_package
from ..web.html import read_html
from .number_formats import shown

MAX_CELLS = 20_000_000
_CELLS_NAMED = 5

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_FILTERED = re.compile(rb'autoFilter [^>]*?ref="\$?[A-Z]+\$?(\d+)')
_FROZEN = re.compile(rb'pane (?=[^>]*state="frozen)[^>]*ySplit="(\d+)')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c r="(\w+)"([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?'
)


class Sheet(NamedTuple):
    """`notes` are its comments and text boxes, and `uncalculated` the cells of formulas with no value."""

    name: str
    grids: list[Grid]
    notes: tuple[str, ...] = ()
    uncalculated: tuple[str, ...] = ()


class _Cell(NamedTuple):
    text: str
    value: object = None
    is_bold: bool = False


_EMPTY = _Cell("")


def read_old_workbook(data: bytes) -> Contents:
    """Many programs export a web page's table under the suffix .xls, which Excel opens."""
    is_page = not data.startswith((COMPOUND_FILE, b"PK")) and re.search(rb"(?i)<t[dh][\s>]", data)
    return read_html(data) if is_page else read_workbook(data)


def read_workbook(data: bytes) -> Contents:
    excerpts: list[Excerpt] = []
    problems = []
    for name, grids, notes, uncalculated in read_sheets(data):
        for grid in grids:
            excerpts += grid_excerpts(grid, f"sheet {name}, row", (name,))
        excerpts += [Excerpt((name,), f"sheet {name}", text) for *_, text in pack_parts([*map(Part, notes)])]
        if uncalculated:
            more = len(uncalculated) - _CELLS_NAMED
            cells = ", ".join(uncalculated[:_CELLS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
            problems.append(
                f"Left out {cells} of sheet {name}: a formula that was never calculated has no value. "
                "Open the file in Excel or LibreOffice, and save it."
            )
    fields: Fields = {}
    if not data.startswith(COMPOUND_FILE):
        fields = properties(package := open_package(data))
        problems += omissions(package)
    return Contents([Body(excerpts, label(str(fields.pop("title", ""))), fields=fields)], tuple(problems))


def read_sheets(data: bytes) -> Iterator[Sheet]:
    """By what the file is, since each kind is often saved under another's suffix."""
    check_unlocked(data)
    if data.startswith(COMPOUND_FILE):
        return _xls_sheets(data)
    package = open_package(data)
    return _ods_sheets(package) if "content.xml" in package.namelist() else _xlsx_sheets(data, package)


def _grids(rows: list[Row]) -> list[Grid]:
    return [grid.with_header(_is_under_header(grid.rows[grid.top :])) for grid in find_grids(rows)]


def _is_under_header(rows: list[Row]) -> bool:
    """What follows an empty row may be another table, to which the header does not apply."""
    full = [at for at, row in enumerate(rows) if len(row.filled) > 1]
    body = rows[1 : max(full, default=0) + 1]
    return bool(body) and rows[0].marked and body[-1].number - body[0].number < len(body)


def _rows(lines: Iterable[list[_Cell]], merged: list[tuple[int, ...]], headers: set[int]) -> list[Row]:
    """The filled rows. `merged` has ranges as (left, top, right, bottom), counted from 1."""
    rows: dict[int, Row] = {}
    cells: dict[int, tuple[list[str | None], list[object]]] = {}
    room = MAX_CELLS
    for number, line in enumerate(lines, 1):
        if (room := room - len(line)) < 0:
            raise UnreadableError(f"A sheet spans more than the limit of {MAX_CELLS:,} cells. Split it.")
        while line and not line[-1].text:
            line.pop()
        if filled := [cell for cell in line if cell.text.strip()]:
            texts, values = cells[number] = [cell.text for cell in line], [cell.value for cell in line]
            is_bold = len(filled) > 1 and all(cell.is_bold for cell in filled)
            rows[number] = Row(number, texts, is_bold or number in headers, values)
    width = max((len(row.cells) for row in rows.values()), default=0)
    reached: dict[int, int] = {}
    for left, top, right, bottom in sorted(merged):
        if top in rows and reached.get(left, 0) < top and (text := label(rows[top].cell(left - 1))):
            reached[left] = bottom
            for number in filter(cells.__contains__, range(top, min(bottom, next(reversed(rows))) + 1)):
                texts, values = cells[number]
                room -= max(left - len(texts), 0)
                if number > top and room > 0:
                    # In each row that it spans, so that a row can be quoted alone.
                    texts += [""] * (left - len(texts))
                    values += [None] * (left - len(values))
                    texts[left - 1], values[left - 1] = text, cells[top][1][left - 1]
                if number == top and (room := room - max(min(right, width) - len(texts), 0)) > 0:
                    values += [None] * (min(right, width) - len(texts))
                    texts += [""] * (min(right, width) - len(texts))
                texts[left:right] = [cell or None for cell in texts[left:right]]
    return list(rows.values())


def _xlsx_sheets(data: bytes, package: zipfile.ZipFile) -> Iterator[Sheet]:
    import openpyxl
    from openpyxl.utils import range_boundaries

    # Programs that can't calculate store 0 for every formula, and ask Excel to do it on opening.
    main = next(
        (path for _, kind, path in _links(package, "") if kind == "officeDocument"), "xl/workbook.xml"
    )
    book = part(package, main)
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    targets = {key: path for key, _, path in _links(package, main)}
    paths = {
        s.get("name"): targets.get(s.xpath("string(@*[local-name()='id'])")) for s in book.iter("{*}sheet")
    }
    marked = io.BytesIO(marked_workbook(package) or data)
    with closing(openpyxl.load_workbook(marked, read_only=True, data_only=True)) as workbook:
        for sheet in workbook.worksheets:
            # The size that a sheet declares is often wrong, by a million empty rows or by all but one cell.
            sheet.reset_dimensions()
            # openpyxl tells of merged cells and tables only when it holds the whole workbook in memory.
            path = paths[sheet.title] or ""
            source = package.read(path)
            merged = [range_boundaries(cells.decode()) for cells in _MERGED.findall(source)]
            headers = {int(number) for number in _FILTERED.findall(source) + _FROZEN.findall(source)}
            uncalculated = _uncalculated(source, is_stale)
            notes: list[str] = []
            for _, kind, target in _links(package, path):
                if kind not in ("table", "comments", "drawing"):
                    continue
                related = part(package, target)
                if related.tag.endswith("}table") and related.get("headerRowCount") != "0":
                    headers.add(range_boundaries(related.get("ref"))[1])
                notes += _notes(related)
            lines = ([_xlsx_cell(cell, uncalculated) for cell in row] for row in sheet.iter_rows())
            yield Sheet(sheet.title, _grids(_rows(lines, merged, headers)), tuple(notes), tuple(uncalculated))


def _uncalculated(source: bytes, is_stale: bool) -> dict[str, None]:
    formulas = _FORMULA.findall(source)
    is_stale = is_stale and all(value in (b"", b"0") for *_, value in formulas)
    return dict.fromkeys(
        cell.decode() for cell, kind, value in formulas if (is_stale if value else b't="str"' not in kind)
    )


def _links(package: zipfile.ZipFile, path: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and path of each part that this one refers to."""
    folder, name = posixpath.split(path)
    for link in part(package, posixpath.join(folder, "_rels", f"{name}.rels")):
        target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        yield link.get("Id"), link.get("Type", "").rpartition("/")[2], target


def _notes(root: Any) -> Iterator[str]:
    for note in root.iter("{*}comment", "{*}p"):
        if text := one_line(normalize("".join(node.text or "" for node in note.iter("{*}t")))):
            yield f"Comment on {note.get('ref')}: {text}" if note.get("ref") else text


def _xlsx_cell(cell: Any, uncalculated: dict[str, None]) -> _Cell:
    if uncalculated and hasattr(cell, "row") and cell.coordinate in uncalculated:
        return _Cell(NOT_CALCULATED)
    value, font = cell.value, cell.font
    if value is None:
        return _EMPTY
    return _cell(value, cell.number_format or "", bool(font.b), bool(font.strike))


def _cell(value: object, style: str, is_bold: bool, is_struck: bool) -> _Cell:
    text = normalize(shown(value, style))
    return _Cell(struck(text) if is_struck else text, value, is_bold)


def _xls_sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise UnreadableError(LOCKED) from None
        raise

    def marked(text: str, runs: list[tuple[int, int]]) -> str:
        """`runs` gives the offset at which each font begins."""
        result = text[: runs[0][0]]
        for (start, number), (end, _) in pairwise([*runs, (len(text), 0)]):
            font, piece = book.font_list[number], text[start:end]
            piece = {1: raised(piece), 2: lowered(piece, result)}.get(font.escapement, piece)
            result += struck(piece) if font.struck_out else piece
        return result

    def converted(cell: Any, runs: list[tuple[int, int]] | None) -> _Cell:
        look, value = book.xf_list[cell.xf_index], cell.value
        font, style = book.font_list[look.font_index], book.format_map[look.format_key].format_str or ""
        if runs:
            return _cell(marked(value, runs), style, font.weight > 500, bool(font.struck_out and runs[0][0]))
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < 2_958_466:
            value = from_excel(
                value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH, is_timedelta_format(style)
            )
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value, "#N/A")
        return _EMPTY if value == "" else _cell(value, style, font.weight > 500, bool(font.struck_out))

    for sheet in book.sheets():
        merged: list[tuple[int, ...]] = [
            (c + 1, r + 1, right, end) for r, end, c, right in sheet.merged_cells
        ]
        frozen = {sheet.horz_split_pos} if sheet.panes_are_frozen else set()
        lines = (
            [
                converted(cell, sheet.rich_text_runlist_map.get((down, across)))
                for across, cell in enumerate(row)
            ]
            for down, row in enumerate(sheet.get_rows())
        )
        notes = tuple(
            f"Comment on {xlrd.cellname(*place)}: {one_line(normalize(note.text))}"
            for place, note in sheet.cell_note_map.items()
        )
        yield Sheet(normalize(sheet.name), _grids(_rows(lines, merged, frozen)), notes)


def _ods_sheets(package: zipfile.ZipFile) -> Iterator[Sheet]:
    """OpenDocument stores each cell's text as it is shown."""
    document = convert(marked_package(package))
    writer = Writer(document)
    # anydoc heads a sheet with its name only when there are several.
    first = part(package, "content.xml").find(".//{*}spreadsheet/{*}table")
    name = next((value for key, value in first.items() if key.endswith("}name")), "")
    for block in document.blocks:
        if block.kind == "heading":
            name = "".join(inline.text or "" for inline in block.content or ())
        elif block.table:
            rows = writer.rows(block.table)
            lacking = tuple(f"a cell in row {row.number}" for row in rows if NOT_CALCULATED in row.cells)
            yield Sheet(label(normalize(name)), _grids(rows), uncalculated=lacking)
