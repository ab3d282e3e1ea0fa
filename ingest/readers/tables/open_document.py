"""OpenDocument sheets. anydoc gives each cell's text as it is shown, so its stored value rides along."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree

from ..decoding import label, normalize
from ..grids import Row
from ..office.marks import marked_package, part
from ..office.open_document import attributes
from ..office.reader import Writer, convert
from .packages import with_parts

_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_VALUE = "\ufdef"  # Unicode keeps it for a program's own use.
_MARK = re.compile(rf" ?{_VALUE}(\d+){_VALUE}")


def open_document_sheets(package: zipfile.ZipFile) -> Iterator[tuple[str, list[Row] | None]]:
    """Each sheet's name and filled rows, or None for the rows of a hidden one."""
    marked = zipfile.ZipFile(io.BytesIO(marked_package(package)))
    root = part(marked, "content.xml")
    looks = (look for look in root.iter("{*}table-properties") if attributes(look).get("display") == "false")
    hiding = {attributes(look.getparent()).get("name", "") for look in looks}
    visible = []
    for sheet in root.findall("{*}body/{*}spreadsheet/{*}table"):
        name = attributes(sheet).get("name", "")
        if attributes(sheet).get("style-name") in hiding:
            sheet.getparent().remove(sheet)
            yield label(normalize(name)), None
        else:
            visible.append(name)
    if not visible:
        return
    values: list[object] = []
    for cell in root.iter("{*}table-cell"):
        if (value := _stored(cell)) is not None:
            etree.SubElement(cell, _PARAGRAPH).text = f"{_VALUE}{len(values)}{_VALUE}"
            values.append(value)
    document = convert(with_parts(marked, {"content.xml": etree.tostring(root, encoding="utf-8")}))
    writer = Writer(document)
    # anydoc heads a sheet with its name only when there are several.
    name = visible[0]
    for block in document.blocks:
        if block.kind == "heading":
            name = "".join(inline.text or "" for inline in block.content or ())
        elif block.table:
            yield label(normalize(name)), [_with_values(row, values) for row in writer.rows(block.table)]


def _stored(cell: Any) -> object:
    """None where the text says it all, as in a cell with an error."""
    given = attributes(cell)
    text = "".join(cell.itertext()).strip()
    kind = given.get("value-type") if text and not re.match(r"#[A-Z]|Err:", text) else None
    with suppress(KeyError, ValueError):
        if kind in ("float", "currency", "percentage"):
            return int(value) if (value := float(given["value"])).is_integer() else value
        if kind == "date":
            return datetime.datetime.fromisoformat(given["date-value"]).replace(tzinfo=None)
        if kind == "boolean":
            return given["boolean-value"] == "true"
    return None


def _with_values(row: Row, values: list[object]) -> Row:
    marks = (_MARK.search(cell or "") for cell in row.cells)
    return row._replace(
        cells=[cell and _MARK.sub("", cell) for cell in row.cells],
        values=[values[int(mark[1])] if mark else cell for mark, cell in zip(marks, row.cells, strict=True)],
    )
