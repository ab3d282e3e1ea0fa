"""Word and PowerPoint 97-2003."""

import struct
from itertools import accumulate

import pytest

from support.compound_files import compound_file
from support.files import contents_of, text_of

PLAIN, DELETED, HIDDEN, RAISED = b"", b"\x00\x08\x81", b"\x3c\x08\x01", b"\x48\x2a\x01"


def word(*runs, encoding="cp1252"):
    """The text lies at 1024, and the page of its formats at 2048."""
    texts = [text.encode(encoding) for text, _ in runs]
    length = sum(len(text) for text, _ in runs)
    page = bytearray(512)
    struct.pack_into(f"<{len(runs) + 1}I", page, 0, *accumulate(map(len, texts), initial=1024))
    for number, (_, look) in enumerate(runs):
        page[4 * len(runs) + 4 + number] = 100 + 4 * number if look else 0
        page[200 + 8 * number : 201 + 8 * number + len(look)] = bytes([len(look)]) + look
    page[-1] = len(runs)
    pieces = struct.pack("<B3I2xI2x", 2, 16, 0, length, 0x40000800 if encoding == "cp1252" else 1024)
    header = bytearray(1024)
    struct.pack_into("<HH6xH", header, 0, 0xA5EC, 0xC1, 0x200)
    struct.pack_into("<I", header, 0x4C, length)
    struct.pack_into("<II", header, 0xFA, len(pieces), 12)
    struct.pack_into("<II", header, 0x1A2, 0, len(pieces))
    table = pieces + struct.pack("<3I", 1024, 1024 + len(b"".join(texts)), 4)
    stream = bytes(header) + b"".join(texts).ljust(1024, b"\0") + bytes(page)
    return compound_file({"WordDocument": stream, "1Table": table})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_deleted_and_hidden_text_is_left_out(encoding):
    runs = [("It is £", PLAIN), ("50", DELETED), ("65.", PLAIN), (" Or less.", HIDDEN), ("\r", PLAIN)]
    data = word(*runs, encoding=encoding)
    assert text_of("a.doc", data) == "It is £65."
    assert "hidden text" in contents_of("a.doc", data).problems[0]


@pytest.mark.parametrize(
    ("power", "encoding", "text"), [("3", "cp1252", "10³"), ("6", "utf-16-le", "10⁶"), ("6", "cp1252", "10")]
)
def test_a_superscript_never_joins_a_figure(power, encoding, text):
    data = word(("10", PLAIN), (power, RAISED), ("\r", PLAIN), encoding=encoding)
    assert text_of("a.doc", data) == text
    assert bool(contents_of("a.doc", data).problems) == (text == "10")


def record(kind, body, version=0):
    return struct.pack("<HHI", version, kind, len(body)) + body


def deck(flags):
    slide = record(0x3F9, struct.pack("<10xH4x", flags)) + record(0xF9F, b"\4\0\0\0") + record(0xFA8, b"Cuts")
    return compound_file({"PowerPoint Document": record(0x3EE, slide, version=15)})


def test_a_deck_is_read_unless_it_has_a_hidden_slide():
    assert text_of("a.ppt", deck(flags=1)) == "Cuts"
    assert contents_of("a.ppt", deck(flags=5)) == (
        [],
        ("It has hidden slides. Save it as .pptx, so that they are left out.",),
    )
