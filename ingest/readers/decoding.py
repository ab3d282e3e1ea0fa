"""Bytes to text."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator

LONGEST_LABEL = 250
NOT_CALCULATED = "(not calculated)"
# Unicode keeps these for a program's own use, so no document holds them.
SLIDE, HEADER, TITLE, HIDDEN_SLIDE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"

# The encodings that the manual lists. DOS and Mac code pages would misread more short files than they mend.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "gb18030", "big5", "cp949", "koi8-r", "euc-jp"),
    *("iso8859-2", "iso8859-5", "iso8859-7"),
)
_PIECE = 2**20
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_RAISED_IN_WORDS = re.compile(r"st|nd|rd|th|e|er|re|ème|[oa]|[^\w*]+|[\[(].*")


def decode(data: bytes) -> str:
    return normalize(data.decode(_encoding(data), errors="replace"))


def decoded_lines(data: bytes) -> Iterator[str]:
    """The lines of `decode`, with no copy of the whole text in memory."""
    stream = io.TextIOWrapper(io.BytesIO(data), _encoding(data), errors="replace")
    while lines := stream.readlines(_PIECE):
        yield from normalize("".join(lines)).removesuffix("\n").split("\n")


def _encoding(data: bytes) -> str:
    import chardet

    # For one stray byte, chardet would take all of a UTF-8 file for some code page.
    if stray_bytes(data):
        return "utf-8"
    # chardet has no setting to name an encoding for ASCII with control codes, such as a coloured log.
    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"] or "utf-8"


def stray_bytes(data: bytes) -> int:
    """How many bytes of a UTF-8 text are not UTF-8. None are, if it is in another encoding."""
    if data.isascii():
        return 0
    whole = stray = 0
    pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
    for text in codecs.iterdecode(pieces, "utf-8", errors="surrogateescape"):
        valid = text.encode(errors="ignore").decode()
        stray += len(text) - len(valid)
        whole += len(valid) - len(valid.encode("ascii", errors="ignore"))
    # Text in a code page seldom forms a character of UTF-8 by chance.
    return stray if stray <= whole else 0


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


def raised(text: str) -> str:
    """A superscript. Run together, ten to the sixth would read 106, and 40 with footnote 2 would read 402."""
    core = text.strip()
    if not core or _RAISED_IN_WORDS.fullmatch(core):
        return text
    return text.replace(core, f"^{core}" if re.fullmatch(r"[-−–+]?[\w*,.]+", core) else f"^({core})")


def lowered(text: str, before: str) -> str:
    """A subscript, which is marked only where it would join a figure."""
    return f"_{text}" if before[-1:].isdigit() else text


def struck(text: str) -> str:
    """Text that is shown with a line through it."""
    core = text.strip()
    return text.replace(core, f"~~{core.replace('~~', '')}~~") if core else text


def numeral(number: int, style: str) -> str:
    """An item's number in a list that counts 1, a, A, i or I."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 400:
        return str(number)
    if style in "aA":
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        units = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        tens = units[number // 10 % 10].translate(str.maketrans("ivx", "xlc"))
        text = "c" * (number // 100) + tens + units[number % 10]
    return text.upper() if style.isupper() else text
