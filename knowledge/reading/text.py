"""Bytes to text."""

import re
import unicodedata

import chardet

from .contents import UnreadableError

LONGEST_LABEL = 250

# Each further candidate, such as a DOS, Mac or ISO code page, would misread more short files.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "big5", "cp949", "koi8-r", "euc-jp"),
)
# The NULs that some exports pad their fields with, which would pass for the high bytes of UTF-16.
_PADDING = re.compile(rb"\0(?<=[ -~]{8}\0)\0*")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


def decode(data: bytes, also: tuple[str, ...] = ()) -> str:
    """`also` names further encodings to consider, for a format that declares its own."""
    guess = chardet.detect(
        _PADDING.sub(b"", data), include_encodings=_ENCODINGS + also, max_bytes=len(data) + 1
    )
    # chardet names none for text with control characters, or that begins like an image, as "BMW" does.
    text = data.decode(guess["encoding"] or "utf-8", errors="replace")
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
