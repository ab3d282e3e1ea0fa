"""Making the text that PDFium hands out agree with the text that a viewer shows."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from ctypes import addressof, byref, c_float, c_ulong, c_ushort
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from . import calls

_LAYER = [*b"OC\0"]
_LONGEST_SIDE = 800
_SAMPLES = 5
_NO_WIDTH = 0.01

# The embedded drawings and the stretches of a layer in which an object lies, by their addresses.
_Group = tuple[int, ...]


def may_have_layers(data: bytes) -> bool:
    """The list of layers may lie in a packed stream of objects."""
    return b"/OCProperties" in data or b"/ObjStm" in data


def drop_hidden_layers(page: pdfium.PdfPage) -> bool:
    """Take the text of layers that are off out of the page, and say whether there was any.

    PDFium does not tell a layer's state, but heeds it when drawing. So each group's text is drawn alone.
    """
    groups: dict[_Group, list[Any]] = defaultdict(list)
    leaves = []
    for group, drawn, is_text in _leaves(page):
        leaves.append(drawn)
        if group and is_text:
            groups[group].append(drawn)
    if not groups:
        return False
    _activate(leaves, False)
    hidden = [
        texts
        for texts in groups.values()
        if not (_leaves_ink(page, texts[:1]) or _leaves_ink(page, texts))
        # The text layer of a scan leaves no ink either, wherever it is drawn.
        and any(_has_ink(page, text) for text in texts[:_SAMPLES])
    ]
    _activate(leaves, True)
    for texts in hidden:
        _activate(texts, False)
    return bool(hidden)


def restore_missing_glyphs(page: pdfium.PdfPage) -> bool:
    """PDFium skips text that has no width, as a lone character has when its font is not on this machine.

    An outline gives it one. Says whether there was any.
    """
    left, _, right, _ = edges = c_float(), c_float(), c_float(), c_float()
    references = [byref(edge) for edge in edges]
    found = False
    for _, text, is_text in _leaves(page):
        if is_text and calls.object_bounds(text, *references) and right.value - left.value < _NO_WIDTH:
            raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
            raw.FPDFPageObj_SetStrokeWidth(text, 1)
            raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # Which measures it again.
            found = True
    return found


def _leaves(page: pdfium.PdfPage) -> Iterator[tuple[_Group, Any, bool]]:
    """Each object but the embedded drawings themselves, after its group, and whether it is text."""
    name, length = (c_ushort * len(_LAYER))(), c_ulong()
    room, length_at = c_ulong(2 * len(_LAYER)), byref(length)

    def walk(objects: Iterator[Any], outer: _Group) -> Iterator[tuple[_Group, Any, bool]]:
        for drawn in objects:
            kind, group = calls.object_type(drawn), outer
            if kind in (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_FORM):
                for number in range(calls.count_marks(drawn)):
                    calls.mark_name(mark := calls.object_mark(drawn, c_ulong(number)), name, room, length_at)
                    if length.value == room.value and name[:] == _LAYER:
                        group += (addressof(mark.contents),)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(drawn)
                inner = (raw.FPDFFormObj_GetObject(drawn, number) for number in range(count))
                yield from walk(inner, (*group, addressof(drawn.contents)))
            else:
                yield group, drawn, kind == raw.FPDF_PAGEOBJ_TEXT

    return walk((calls.page_object(page.raw, at) for at in range(raw.FPDFPage_CountObjects(page))), ())


def _activate(objects: list[Any], is_active: bool) -> None:
    for drawn in objects:
        calls.set_active(drawn, is_active)


def _leaves_ink(page: pdfium.PdfPage, texts: list[Any]) -> bool:
    _activate(texts, True)
    scale = _LONGEST_SIDE / max(page.get_size())
    bitmap = page.render(scale, may_draw_forms=False, draw_annots=False, fill_color=(0, 0, 0, 0))
    _activate(texts, False)
    return _is_inked(bitmap)


def _has_ink(page: pdfium.PdfPage, text: Any) -> bool:
    bitmap = raw.FPDFTextObj_GetRenderedBitmap(page.pdf, page, text, 1)
    return bool(bitmap) and _is_inked(pdfium.PdfBitmap.from_raw(bitmap))


def _is_inked(bitmap: pdfium.PdfBitmap) -> bool:
    with closing(bitmap):
        return (pixels := bytes(bitmap.buffer)) != bytes(len(pixels))
