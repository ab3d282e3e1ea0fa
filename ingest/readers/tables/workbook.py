"""Excel and OpenDocument workbooks, with each value written as its cell shows it."""

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

from ....language.dates import dates_in
from ..contents import Body, Contents, Excerpt, Fields, UnreadableError
from ..decoding import NOT_CALCULATED, label, lowered, normalize, one_line, raised, struck
from ..grids import Grid, Row, find_grids, grid_excerpts
from ..office.marks import marked_workbook, part
from ..office.number_formats import shown
from ..office.omissions import omissions
from ..office.reader import properties
from ..passages import Part, pack_parts
from ..unpacking import COMPOUND_FILE, LOCKED, check_unlocked, open_package
from ..web.html import read_html
from .embedded import is_web_page
from .open_document import open_document_sheets
from .packages import transitional

MAX_CELLS = 20_000_000
_CELLS_NAMED = 5
# Built-in formats whose pattern depends on an East Asian or Thai locale, and is not stored in the file.
_LOCAL_DATES = frozenset([*range(27, 37), *range(50, 59), *range(71, 82)])
_LAST_DAY = 2_958_466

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
    is_hidden: bool = False  # Then nothing but its name is read.


class _Cell(NamedTuple):
    text: str
    value: object = None
    is_bold: bool = False


_EMPTY = _Cell("")


def read_old_workbook(data: bytes) -> Contents:
    return read_html(data) if is_web_page(data) else read_workbook(data)


def read_workbook(data: bytes) -> Contents:
    excerpts: list[Excerpt] = []
    problems = []
    for name, grids, notes, uncalculated, is_hidden in read_sheets(data):
        if is_hidden:
            problems.append(left_out(name))
        for grid in grids:
            excerpts += grid_excerpts(grid, f"sheet {name}, row", (other_period(name, grid) or name,))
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


def left_out(hidden_sheet: str) -> str:
    return f"Left out its hidden sheet {hidden_sheet}. Unhide it to have it read."


def other_period(sheet: str, grid: Grid) -> str:
    """The periods above a table, if its sheet is named for another: last year's rows are not this one's."""

    def years(text: str) -> set[str]:
        return {mention.period[:4] for mention in dates_in(text)}

    if not (named := years(sheet)):
        return ""
    periods = [row.cell(at) for row in grid.rows[: grid.head] for at in row.filled if years(row.cell(at))]
    return label(", ".join(dict.fromkeys(periods))) if years("; ".join(periods)) - named else ""


def read_sheets(data: bytes) -> Iterator[Sheet]:
    """By what the file is, since each kind is often saved under another's suffix."""
    check_unlocked(data)
    if data.startswith(COMPOUND_FILE):
        return _xls_sheets(data)
    package = open_package(data)
    if "content.xml" in package.namelist():
        return _ods_sheets(package)
    data = transitional(package) or data
    return _xlsx_sheets(data, open_package(data))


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
    repeats: dict[int, list[int]] = {}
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
                    repeats.setdefault(number, []).append(left - 1)
                if number == top and (room := room - max(min(right, width) - len(texts), 0)) > 0:
                    values += [None] * (min(right, width) - len(texts))
                    texts += [""] * (min(right, width) - len(texts))
                texts[left:right] = [cell or None for cell in texts[left:right]]
    return [row._replace(repeats=repeats[at]) if at in repeats else row for at, row in rows.items()]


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
            if sheet.sheet_state != "visible":
                yield Sheet(sheet.title, [], is_hidden=True)
                continue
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
        if text := one_line(_unescaped("".join(node.text or "" for node in note.iter("{*}t")))):
            yield f"Comment on {note.get('ref')}: {text}" if note.get("ref") else text


def _xlsx_cell(cell: Any, uncalculated: dict[str, None]) -> _Cell:
    if uncalculated and hasattr(cell, "row") and cell.coordinate in uncalculated:
        return _Cell(NOT_CALCULATED, NOT_CALCULATED)
    value, font = cell.value, cell.font
    if value is None:
        return _EMPTY
    style = cell.number_format or ""
    if isinstance(value, str):
        value = _unescaped(value)
    elif style == "General" and cell.style_array.numFmtId in _LOCAL_DATES:
        value, style = _local_date(value, cell.parent.parent.epoch)
    return _cell(value, style, bool(font.b), bool(font.strike))


def _unescaped(text: str) -> str:
    """Excel stores a carriage return as _x000D_, and may store any other UTF-16 unit so."""
    if "_x" in text:
        from openpyxl.utils.escape import unescape

        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return normalize(text)


def _local_date(value: object, epoch: datetime.datetime) -> tuple[object, str]:
    """One number is a date's format in Japan and a time's in China, so the value decides."""
    from openpyxl.utils.datetime import from_excel

    if not isinstance(value, int | float) or not 0 <= value < _LAST_DAY:
        return value, "General"
    return from_excel(value, epoch), "h:mm" if value < 1 else "yyyy-mm-dd h:mm" if value % 1 else "yyyy-mm-dd"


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
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < _LAST_DAY:
            value = from_excel(
                value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH, is_timedelta_format(style)
            )
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value, "#N/A")
        return _EMPTY if value == "" else _cell(value, style, font.weight > 500, bool(font.struck_out))

    for sheet in book.sheets():
        if sheet.visibility:
            yield Sheet(normalize(sheet.name), [], is_hidden=True)
            continue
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
    for name, rows in open_document_sheets(package):
        if rows is None:
            yield Sheet(name, [], is_hidden=True)
        else:
            lacking = tuple(f"a cell in row {row.number}" for row in rows if NOT_CALCULATED in row.cells)
            yield Sheet(name, _grids(rows), uncalculated=lacking)
