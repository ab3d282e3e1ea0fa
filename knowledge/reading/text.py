"""Bytes to text."""

import unicodedata

import chardet

from .contents import UnreadableError

# One code page for each script. Short Western files are too often taken for their Central European twins.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"),
)


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise UnreadableError("It holds binary data, not text. Save it as UTF-8 text.")
    return normalize(data.decode(encoding, errors="replace"))


def normalize(text: str) -> str:
    """The same text whichever system saved it: one kind of line end, composed accents, valid Unicode."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").replace("\0", "")
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def one_line(text: str) -> str:
    return " ".join(text.split())
