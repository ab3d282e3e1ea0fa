"""Bytes to text."""

import re
import unicodedata

import chardet

from .contents import UnreadableError

LONGEST_LABEL = 250

# One code page for each script. Short Western files are too often taken for their Central European twins.
# UTF-16 needs its byte-order mark, as guessing at it garbles exports that are padded with NULs.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"),
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    # chardet names none for text with control characters, or that begins like an image, as "BMW" does.
    text = data.decode(encoding or "utf-8", errors="replace")
    if text.count("\ufffd") > len(text) / 5:
        raise UnreadableError("It holds binary data, not text. Save it as UTF-8 text.")
    return normalize(text)


def normalize(text: str) -> str:
    """The same text whichever system saved it: one kind of line end, composed accents, valid Unicode."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").replace("\0", "")
    text = _TERMINAL_COLOUR.sub("", text)
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def one_line(text: str) -> str:
    return " ".join(text.split())


def label(text: str) -> str:
    """A title or a name, kept short because it is repeated for every passage or row below it."""
    return one_line(text)[:LONGEST_LABEL]
