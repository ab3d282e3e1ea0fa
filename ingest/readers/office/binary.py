"""What anydoc would read in a Word or PowerPoint 97-2003 file although it is not shown.

The numbers are those of Microsoft's MS-DOC and MS-PPT.
"""

import io
import re
import struct
from collections.abc import Iterator
from itertools import pairwise

from olefile import OleFileIO

from ..contents import HIDDEN_TEXT, UnreadableError

_DELETED, _HIDDEN, _SCRIPT = 0x0800, 0x083C, 0x2A48
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_PAGE = 512
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOST_SUPERSCRIPT = "Left out a superscript that would join a figure. Save it as .docx."
# A SlideShowSlideInfoAtom, up to the byte that has fHidden.
_SLIDE_FLAGS = re.compile(rb"\x00\x00\xf9\x03\x10\x00\x00\x00.{10}(.)", re.DOTALL)


def shown_only(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """A copy in which deleted and hidden text is blanked, and what was left out."""
    copy = io.BytesIO(data)
    with OleFileIO(copy, write_mode=True) as file:
        if file.exists("PowerPoint Document"):
            flags = _SLIDE_FLAGS.findall(file.openstream("PowerPoint Document").read())
            if any(flag[0] & 4 for flag in flags):
                raise UnreadableError("It has hidden slides. Save it as .pptx, so that they are left out.")
            return data, ()
        text = bytearray(file.openstream("WordDocument").read())
        version, options = struct.unpack_from("<2xH6xH", text)
        if version < 0xC0:
            raise UnreadableError("It is from Word 95 or earlier. Save it as .docx.")
        if options & 0x100:  # It is encrypted, which anydoc reports.
            return data, ()
        problems = set(_blank(text, file.openstream("1Table" if options & 0x200 else "0Table").read()))
        file.write_stream("WordDocument", bytes(text))
        return copy.getvalue(), tuple(sorted(problems))


def _blank(text: bytearray, table: bytes) -> Iterator[str]:
    """Nothing may move, so each letter becomes a NUL. The marks of paragraphs, cells and fields stay."""
    pieces = list(_pieces(text, table))
    for run_start, run_end, looks in list(_runs(text, table)):
        is_hidden = looks.get(_HIDDEN, 0) & 1
        is_gone = is_hidden or looks.get(_DELETED, 0) & 1
        for piece_start, piece_end, width in pieces if is_gone or looks.get(_SCRIPT) == 1 else ():
            start, end = max(run_start, piece_start), min(run_end, piece_end)
            if start >= end:
                continue
            encoding = "latin-1" if width == 1 else "utf-16-le"
            words = text[start:end].decode(encoding, errors="replace")
            if is_gone:
                words = "".join(c if c < " " else "\0" * (1 + (c > "\uffff")) for c in words)
                # Word hides the codes of its own fields, such as an index entry's.
                if is_hidden and "\0" in words and b"\x13" not in text[max(start - width, 0) : end]:
                    yield HIDDEN_TEXT
            elif text[start - width : start - width + 1].isdigit():
                words = words.translate(_SUPERSCRIPTS)
                if width == 1 and max(words) > "\xff":
                    words = "".join(c if c < " " else "\0" for c in words)
                    yield _LOST_SUPERSCRIPT
            text[start:end] = words.encode(encoding)[: end - start]


def _pieces(text: bytearray, table: bytes) -> Iterator[tuple[int, int, int]]:
    """Where each stretch of characters lies, and how many bytes each of them takes."""
    (at,) = struct.unpack_from("<I", text, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = struct.unpack_from("<I", table, at + 1)[0] // 12
    for number, (first, last) in enumerate(pairwise(struct.unpack_from(f"<{count + 1}I", table, at + 5))):
        (place,) = struct.unpack_from("<2xI", table, at + 9 + 4 * count + 8 * number)
        start, width = ((place & 0x3FFFFFFF) // 2, 1) if place & 0x40000000 else (place, 2)
        yield start, start + (last - first) * width, width


def _runs(text: bytearray, table: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Where each run of formatted characters lies, and the first byte of each of its properties."""
    at, length = struct.unpack_from("<II", text, 0xFA)
    count = length // 8
    for number in struct.unpack_from(f"<{count}I", table, at + 4 * count + 4) if count else ():
        page = text[(offset := (number & 0x3FFFFF) * _PAGE) : offset + _PAGE]
        bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for (start, end), half in zip(pairwise(bounds), page[4 * len(bounds) :], strict=False):
            rest = page[2 * half + 1 :][: page[2 * half]] if half else b""
            looks = {}
            while len(rest) > 2:
                (code,) = struct.unpack_from("<H", rest)
                looks[code] = rest[2]
                rest = rest[2 + (_OPERAND_SIZES[code >> 13] or rest[2] + 1) :]
            yield start, end, looks
