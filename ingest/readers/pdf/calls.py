"""The PDFium functions that are called for every word or object of a page, with less overhead.

pypdfium2 checks each argument's type and releases the interpreter's lock, which takes several times as long
as these functions do. Here the caller passes only integers, handles and `byref` references.
"""

import ctypes
from typing import Any

from pypdfium2 import raw


def _unchecked(function: Any) -> Any:
    direct: Any = ctypes.cast(function, ctypes.PYFUNCTYPE(function.restype))
    direct.argtypes = None
    return direct


char_origin = _unchecked(raw.FPDFText_GetCharOrigin)
char_box = _unchecked(raw.FPDFText_GetLooseCharBox)
char_matrix = _unchecked(raw.FPDFText_GetMatrix)
font_size = _unchecked(raw.FPDFText_GetFontSize)
font_name = _unchecked(raw.FPDFText_GetFontInfo)
count_rects = _unchecked(raw.FPDFText_CountRects)
page_object = _unchecked(raw.FPDFPage_GetObject)
object_type = _unchecked(raw.FPDFPageObj_GetType)
object_bounds = _unchecked(raw.FPDFPageObj_GetBounds)
count_marks = _unchecked(raw.FPDFPageObj_CountMarks)
object_mark = _unchecked(raw.FPDFPageObj_GetMark)
mark_name = _unchecked(raw.FPDFPageObjMark_GetName)
set_active = _unchecked(raw.FPDFPageObj_SetIsActive)
