"""What a page shows besides its text: ruled lines, and what was filled in on a form."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_ushort
from functools import partial
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from ..contents import LARGE_PICTURE_CM2
from . import calls
from .cells import Cell

_THICKEST_RULE = 3
_LARGE_PICTURE = LARGE_PICTURE_CM2 * (72 / 2.54) ** 2
# A page with more objects is a map or a chart. A browser makes one for each letter.
_MOST_OBJECTS = 20_000
_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class Box(NamedTuple):
    """`top` and `bottom` count down from the page's top."""

    left: float
    top: float
    right: float
    bottom: float


# From PDF's left, bottom, right and top.
Place = Callable[[float, float, float, float], Box]


class Rules:
    """The thin lines of a page: level ones may strike words out, and upright ones part cells."""

    def __init__(self, page: pdfium.PdfPage, words: pdfium.PdfTextPage, place: Place) -> None:
        self.rows: dict[int, list[tuple[Box, tuple[float, ...] | None]]] = defaultdict(list)
        self.upright: list[Box] = []
        self._baseline = (0.0, 0.0)
        self._level: list[tuple[Box, tuple[float, ...] | None]] = []
        self._words = words
        self._verdicts: dict[tuple[float, ...] | None, bool] = {None: True}
        self.has_picture = False
        for bounds, is_picture in _drawn(page):
            box = place(*bounds)
            if is_picture:
                # One that fills the page is a background, or the scan under its own text.
                area = (box.right - box.left) * (box.bottom - box.top)
                self.has_picture |= _LARGE_PICTURE <= area < 0.8 * math.prod(page.get_size())
            elif box.bottom - box.top <= _THICKEST_RULE < box.right - box.left:
                self.rows[round((box.top + box.bottom) / 2)].append((box, bounds))
            elif box.right - box.left <= _THICKEST_RULE < box.bottom - box.top:
                self.upright.append(box._replace(left=(box.left + box.right) / 2))
        self.upright.sort()
        self._xs = [box.left for box in self.upright]
        for annotation in _annotations(page, raw.FPDF_ANNOT_STRIKEOUT):
            quad = raw.FS_QUADPOINTSF()
            for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, number, quad)
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                box = place(min(xs), min(ys), max(xs), max(ys))
                self.rows[round((box.top + box.bottom) / 2)].append((box, None))

    def parts(self, left: float, right: float, y: float) -> bool:
        """Whether a line runs through the gap from `left` to `right` above the baseline `y`."""
        first, last = bisect_left(self._xs, left), bisect_left(self._xs, right)
        return first < last and any(box.top < y - 2 < box.bottom for box in self.upright[first:last])

    def near(self, left: float, right: float, y: float, size: float) -> bool:
        """Whether a line strikes out any of the text from `left` to `right` on the baseline `y`."""
        if self._baseline != (y, size):
            heights = range(round(y - 0.48 * size), round(y - 0.17 * size) + 1)
            self._baseline = y, size
            self._level = [rule for height in heights for rule in self.rows.get(height, ())]
        return bool(self._level) and any(
            box.left <= right and left <= box.right and self._ends_in_text(bounds, size)
            for box, bounds in self._level
        )

    def crosses(self, x: float, y: float, size: float) -> bool:
        return bool(self.rows) and self.near(x, x, y, size)

    def _ends_in_text(self, bounds: tuple[float, ...] | None, size: float) -> bool:
        """A table's rule or a chart's grid may also cross words, but goes on past them."""
        if bounds and bounds not in self._verdicts:
            self._verdicts[bounds] = all(
                self._words.get_index(x, y, size, size / 2) is not None for x, y in (bounds[:2], bounds[2:])
            )
        return self._verdicts[bounds]


def _drawn(page: pdfium.PdfPage) -> Iterator[tuple[tuple[float, float, float, float], bool]]:
    """The bounds of each picture and each path that is long and thin, and whether it is a picture."""
    handle, count = page.raw, raw.FPDFPage_CountObjects(page)
    page_object, object_type = calls.page_object, calls.object_type
    _, picture = kinds = raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE
    left, bottom, right, top = edges = c_float(), c_float(), c_float(), c_float()
    references = [byref(edge) for edge in edges]
    for number in range(count if count <= _MOST_OBJECTS else 0):
        if (kind := object_type(drawn := page_object(handle, number))) in kinds:
            calls.object_bounds(drawn, *references)
            is_flat, is_narrow = (
                top.value - bottom.value <= _THICKEST_RULE,
                right.value - left.value <= _THICKEST_RULE,
            )
            if kind == picture or is_flat != is_narrow:
                yield (left.value, bottom.value, right.value, top.value), kind == picture


def _annotations(page: pdfium.PdfPage, *kinds: int) -> Iterator[Any]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, number):
            try:
                shown = not raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN
                if (
                    shown
                    and raw.FPDFAnnot_GetSubtype(annotation) in kinds
                    and is_on(page.get_bbox(), _rect(annotation))
                ):
                    yield annotation
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _rect(annotation: Any) -> tuple[float, float, float, float]:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    return rect.left, rect.bottom, rect.right, rect.top


def is_on(sheet: tuple[float, float, float, float], bounds: tuple[float, float, float, float]) -> bool:
    """Whether any of it is. Both are in PDF's order: left, bottom, right and top."""
    xs, ys = bounds[::2], bounds[1::2]
    return min(xs) <= sheet[2] and sheet[0] <= max(xs) and min(ys) <= sheet[3] and sheet[1] <= max(ys)


def comments(page: pdfium.PdfPage) -> list[str]:
    notes = _annotations(page, raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT)
    texts = (
        " ".join(_string(partial(raw.FPDFAnnot_GetStringValue, note, b"Contents")).split()) for note in notes
    )
    return [f"[Comment: {text}]" for text in texts if text]


def filled_in(page: pdfium.PdfPage, cells: list[Cell], place: Place) -> list[Cell]:
    """The cells, with the value of each form field and text box beside its label."""
    values = []
    for annotation in _annotations(page, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
        if text := " ".join(_value(page, annotation).split()):
            values.append((place(*_rect(annotation)), text))
    filled: set[int] = set()
    for box, text in sorted(values):
        filled.add(id(_insert(cells, box, text, filled)))
    return cells


def _value(page: pdfium.PdfPage, annotation: Any) -> str:
    if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_FREETEXT:
        return _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    form = page.pdf.formenv
    if not form:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "[x]" if raw.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        # The value of a choice may be a code, where the page shows its label.
        chosen = [
            _string(partial(raw.FPDFAnnot_GetOptionLabel, form, annotation, option))
            for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
            if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
        ]
        if chosen:
            return ", ".join(chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation))


def _string(read: Callable[[Any, int], int]) -> str:
    length = read(None, 0)
    buffer = (c_ushort * (length // 2))()
    read(buffer, length)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _insert(cells: list[Cell], box: Box, text: str, filled: set[int]) -> Cell:
    """The cell that takes the value. `filled` has the ids of those that hold one already."""
    level = [at for at, cell in enumerate(cells) if box.top < cell.y - 0.3 * cell.size < box.bottom]
    before = max(
        (at for at in level if cells[at].left < box.left), key=lambda at: cells[at].left, default=None
    )
    after = min(
        (at for at in level if cells[at].left >= box.left), key=lambda at: cells[at].left, default=None
    )
    gap_before = box.left - cells[before].right if before is not None else float("inf")
    gap_after = cells[after].left - box.right if after is not None else float("inf")
    if text in ("[x]", "[ ]") and after is not None and gap_after < gap_before:
        cells[after].text, cells[after].left = f"{text} {cells[after].text}", box.left
        return cells[after]
    if before is not None:
        label = cells[before]
        if id(label) in filled and gap_before > label.size:
            cells.insert(before + 1, value := Cell(text, box.left, box.right, label.y, label.size))
            return value
        label.text, label.right = f"{label.text.rstrip('_ ')} {text}".strip(), max(label.right, box.right)
        return label
    # Under its label, or with none.
    value = Cell(text, box.left, box.right, min(box.bottom, box.top + 12), 10)
    above = [at for at, cell in enumerate(cells) if cell.y < value.y and cell.overlaps(value)]
    cells.insert(max(above, key=lambda at: cells[at].y, default=-1) + 1, value)
    return value
