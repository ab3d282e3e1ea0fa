"""Measuring what a PDF unpacks to, as PDFium would hold all of it in memory."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from ..unpacking import check_unpacked

_STREAM = re.compile(rb">>\s*stream(?:\r\n|\r|\n)")
_FILTER = re.compile(rb"/(FlateDecode|Fl|ASCII85Decode|A85)\b")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
# Deflate packs at most about 1,000 to 1, so one step unpacks to 16 MB at worst.
_STEP = 2**14
_DIGIT_VALUES = bytes((code - ord("!")) % 256 for code in range(256))


def check_streams(data: bytes) -> None:
    unpacked = 0
    for filters, content in _streams(data):
        # A damaged or encrypted stream is left to the reader, which may still find text in the file.
        with suppress(zlib.error, OverflowError):
            for layer, name in enumerate(filters, 1):
                if name.startswith(b"A"):
                    content = _from_ascii85(content)
                    continue
                inflater, pieces = zlib.decompressobj(), []
                for start in range(0, len(content), _STEP):
                    piece = inflater.decompress(content[start : start + _STEP])
                    unpacked += len(piece)
                    check_unpacked(len(data), unpacked)
                    if layer < len(filters):
                        pieces.append(piece)
                    if inflater.eof:
                        break
                content = b"".join(pieces)


def _from_ascii85(content: bytes) -> bytes:
    """All groups at once, each in four bytes of one integer. `base64` takes longer than PDFium's reading."""
    digits = content.strip().removeprefix(b"<~").partition(b"~>")[0].replace(b"z", b"!!!!!")
    digits = digits.translate(_DIGIT_VALUES, b" \t\r\n\f\0")
    missing = -len(digits) % 5
    digits += bytes([84] * missing)
    total, lanes = 0, bytearray(len(digits) // 5 * 4)
    for place in range(5):
        lanes[3::4] = digits[place::5]
        total = total * 85 + int.from_bytes(lanes)
    return total.to_bytes(len(lanes))[: len(lanes) - missing]


def _streams(data: bytes) -> Iterator[tuple[list[bytes], bytes]]:
    """The filters and bytes of each stream. Images are left out, as reading text never unpacks them."""
    for part in data.split(b"endstream"):
        if opening := _STREAM.search(part):
            dictionary = part[: opening.start()].rpartition(b"endobj")[2]
            if not _IMAGE.search(dictionary):
                yield _FILTER.findall(dictionary), part[opening.end() :]
