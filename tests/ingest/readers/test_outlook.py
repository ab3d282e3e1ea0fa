"""Outlook's messages, appointments and contacts."""

import struct
from datetime import UTC, datetime
from uuid import UUID

import pytest

from support.compound_files import compound_file
from support.files import documents_of, passages_of, text_of

SUBJECT, CLASS, BODY = 0x0037, 0x001A, 0x1000


def item(properties, header_size=8, **folders):
    streams, table = {}, bytes(header_size)
    for key, value in properties.items():
        if isinstance(value, datetime):
            table += struct.pack("<HH4xQ", 0x40, key, (int(value.timestamp()) + 11_644_473_600) * 10**7)
        elif isinstance(value, int):
            table += struct.pack("<HH4xQ", 3, key, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{key:04X}001E"] = value
    return {"__properties_version1.0": table, **streams, **folders}


def message(properties, **folders):
    return compound_file(item(properties, 32, **folders))


def named(first_digits, *keys):
    """The properties 0x8000 and so on are these of one set."""
    entries = b"".join(struct.pack("<IHH", key, 3 << 1, at) for at, key in enumerate(keys))
    guid = UUID(f"{first_digits}-0000-0000-C000-000000000046").bytes_le
    return {"__nameid_version1.0": {"__substg1.0_00020102": guid, "__substg1.0_00030102": entries}}


def test_each_recipient_is_listed_as_what_they_are():
    people = {
        f"__recip_version1.0_#{kind:08}": item({0x0C15: kind, 0x3001: name, 0x39FE: f"{name}@example.org"})
        for kind, name in enumerate(["ann", "bo", "cy"], 1)
    }
    (document,) = documents_of("a.msg", message({SUBJECT: "Fees", BODY: "£40"}, **people))
    assert [document.fields[name][1:] for name in ("to", "cc", "bcc")] == [["ann"], ["bo"], ["cy"]]
    assert 'Cc: "bo" <bo@example.org>' in document.text


@pytest.mark.parametrize(
    ("page", "text"), [(950, "會議時間"), (932, "①会議"), (1251, "Паром"), (1252, "“€5”")]
)
@pytest.mark.parametrize("stated_by", [0x3FFD, 0x3FDE])
def test_an_older_message_is_read_in_its_code_page(page, text, stated_by):
    encoded = text.encode(f"cp{page}")
    data = message({stated_by: page, SUBJECT: encoded, BODY: encoded})
    assert text_of("a.msg", data) == f"Subject: {text}\n\n{text}"


def test_an_appointment_has_its_place_and_times():
    own = {CLASS: "IPM.Appointment", 0x8000: "Net loft", 0x8001: datetime(2031, 4, 9, 18, 30, tzinfo=UTC)}
    data = message(own, **named("00062002", 0x8208, 0x820D))
    assert text_of("a.msg", data) == "Location: Net loft\nStart: 2031-04-09 18:30 UTC"


def test_a_contact_has_its_details():
    own = {CLASS: "IPM.Contact", 0x3001: "Ann Lee", 0x3A1C: "07700 900123", 0x8000: "ann@example.org"}
    data = message(own, **named("00062004", 0x8083))
    assert text_of("a.msg", data) == "Name: Ann Lee\nEmail: ann@example.org\nMobile phone: 07700 900123"


def test_an_attached_message_is_read():
    inner = {"__substg1.0_3701000D": item({SUBJECT: "Earlier", BODY: "It was £30."}, 24)}
    data = message(
        {BODY: "See this."}, **{"__attach_version1.0_#00000000": item({0x3001: "Earlier"}, **inner)}
    )
    last = passages_of("a.msg", data)[-1]
    assert (last.location, last.text) == ("attachment Earlier, message", "Subject: Earlier\n\nIt was £30.")
