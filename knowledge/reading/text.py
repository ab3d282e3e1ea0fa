"""Bytes to text."""

import re
import unicodedata

import chardet

LONGEST_LABEL = 250

# The encodings that the manual lists. DOS and Mac code pages would misread more short files than they mend.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "gb18030", "big5", "cp949", "koi8-r", "euc-jp"),
    *("iso8859-2", "iso8859-5", "iso8859-7"),
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    return normalize(data.decode(encoding or "utf-8", errors="replace"))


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
