"""Outlook's .msg files: messages, appointments, contacts and tasks.

The numbers are those of Microsoft's MS-OXMSG and MS-OXPROPS. Only oxmsg's storage is used, as its properties
know no named property, and fail on the code pages of East Asia.
"""

import io
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from uuid import UUID

from olefile import OleFileIO
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError
from oxmsg.storage import Storage

from ..contents import Contents
from ..decoding import decode, one_line
from .messages import Attachment, Message, headers_in, message_contents

# A property's number; or, for a named one, the first digits of its set's GUID and its number in that set.
_Key = int | tuple[int, int]

_APPOINTMENT, _TASK, _ADDRESS = 0x62002, 0x62003, 0x62004
_EVENT: dict[str, _Key] = {
    "Location": (_APPOINTMENT, 0x8208),
    "Start": (_APPOINTMENT, 0x820D),
    "End": (_APPOINTMENT, 0x820E),
    "Repeats": (_APPOINTMENT, 0x8232),
}
_DETAILS: dict[str, dict[str, _Key]] = {
    "ipm.appointment": _EVENT,
    "ipm.schedule": _EVENT,
    "ipm.task": {"Owner": (_TASK, 0x811F), "Due": (_TASK, 0x8105)},
    "ipm.contact": {
        **{"Name": 0x3001, "Job title": 0x3A17, "Department": 0x3A18, "Company": 0x3A16},
        **{"Email": (_ADDRESS, 0x8083), "Email 2": (_ADDRESS, 0x8093), "Email 3": (_ADDRESS, 0x80A3)},
        **{"Business phone": 0x3A08, "Mobile phone": 0x3A1C, "Home phone": 0x3A09, "Fax": 0x3A24},
        **{"Business address": (_ADDRESS, 0x801B), "Home address": (_ADDRESS, 0x801A), "Web page": 0x3A51},
    },
}
_CLASS, _SUBJECT, _SENT, _TRANSPORT_HEADERS, _BODY, _HTML = 0x001A, 0x0037, 0x0039, 0x007D, 0x1000, 0x1013
_MESSAGE_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_RECIPIENT_TYPE, _RECIPIENT_TYPES = 0x0C15, {2: "Cc", 3: "Bcc"}
# A name, an SMTP address, and an address that may be Exchange's own.
_SENDER, _RECIPIENT = (0x0C1A, 0x5D01, 0x0C1F), (0x3001, 0x39FE, 0x3003)
_SENT_FOR = 0x0042
_FILE_NAMES, _ATTACHED = (0x3707, 0x3704, 0x3001), 0x3701
_BYTES, _STRING_8, _STRING, _TIME = 0x0102, 0x001E, 0x001F, 0x0040
# Outlook writes the year 4501 for "none".
_LAST_YEAR = 4000


def read_outlook(data: bytes) -> Contents:
    with OleFileIO(io.BytesIO(data)) as file:
        root = Storage.from_ole(file)
    return _contents(root, _named_properties(root), header_size=32)


class _Item:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, storage: Storage, header_size: int = 8, message: "_Item | None" = None) -> None:
        self._streams = {stream.name: stream.bytes_ for stream in storage.streams}
        table = storage.properties_stream_bytes[header_size:]
        entries = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self._values = {key: (kind, value) for kind, key, value in entries}
        self._message = message or self

    def number(self, key: int) -> int:
        return int(self._values.get(key, (0, 0))[1]) & 0xFFFFFFFF

    def stream(self, key: int, kind: int = _BYTES) -> bytes | None:
        return self._streams.get(f"__substg1.0_{key:04X}{kind:04X}")

    def time(self, key: int) -> datetime | None:
        kind, ticks = self._values.get(key, (0, 0))
        with suppress(OverflowError):
            time = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7)
            return time if kind == _TIME and ticks and time.year < _LAST_YEAR else None
        return None

    def text(self, key: int) -> str:
        if (wide := self.stream(key, _STRING)) is not None:
            return wide.decode("utf-16-le", errors="replace").rstrip("\0")
        data = (self.stream(key, _STRING_8) or self.stream(key) or b"").rstrip(b"\0")
        pages = (_MESSAGE_CODE_PAGE, _INTERNET_CODE_PAGE)
        for page in filter(None, map(self._message.number, pages[::-1] if key == _HTML else pages)):
            # The table's names for Windows' own pages are unknown to Python, or are of smaller sets.
            is_windows = 874 <= page <= 950 or 1250 <= page <= 1258
            with suppress(LookupError, ValueError, UnrecognizedCodePageError, UnsupportedEncodingError):
                return data.decode(f"cp{page}" if is_windows else encoding_from_codepage(page))
        return decode(data)

    def shown(self, key: int) -> str:
        return f"{time:%Y-%m-%d %H:%M} UTC" if (time := self.time(key)) else one_line(self.text(key))

    def person(self, keys: tuple[int, int, int]) -> str:
        name, *addresses = map(self.text, keys)
        address = next((f"<{address}>" for address in addresses if "@" in address), "")
        name = name.strip("' ").replace('"', "")
        return f'"{name}" {address}'.strip() if name else address


def _named_properties(root: Storage) -> dict[_Key, int]:
    """The number that each named property has in this file."""
    folders = (folder for folder in root.storages if folder.name == "__nameid_version1.0")
    streams = {stream.name[-8:-4]: stream.bytes_ for folder in folders for stream in folder.streams}
    guids = streams.get("0002", b"")
    sets = {3 + at // 16: UUID(bytes_le=guids[at : at + 16]).time_low for at in range(0, len(guids), 16)}
    entries = struct.iter_unpack("<IHH", streams.get("0003", b""))
    return {(sets.get(kind >> 1, 0), key): 0x8000 + at for key, kind, at in entries if not kind & 1}


def _contents(storage: Storage, named: dict[_Key, int], header_size: int) -> Contents:
    item = _Item(storage, header_size)
    sent = item.time(_SENT)
    recipients: dict[str, list[str]] = {}
    for each in storage.iter_recipient_storages():
        recipient = _Item(each, message=item)
        kind = _RECIPIENT_TYPES.get(recipient.number(_RECIPIENT_TYPE) & 0xF, "To")
        recipients.setdefault(kind, []).append(recipient.person(_RECIPIENT))
    own = {
        "From": item.person(_SENDER) or item.text(_SENT_FOR),
        **{kind: ", ".join(recipients.get(kind, ())) for kind in ("To", "Cc", "Bcc")},
        "Date": format_datetime(sent) if sent else "",
        "Subject": item.text(_SUBJECT),
    }
    # The headers that it arrived with have the sender's time zone, and addresses where Exchange has its own.
    headers = own | headers_in(item.text(_TRANSPORT_HEADERS))
    headers["Subject"] = own["Subject"] or headers["Subject"]
    for name, key in _DETAILS.get(".".join(item.text(_CLASS).lower().split(".")[:2]), {}).items():
        headers[name] = item.shown(key if isinstance(key, int) else named.get(key, 0))
    attachments = [_attachment(each, item, named) for each in storage.iter_attachment_storages()]
    html = item.text(_HTML)
    filled = {name: value for name, value in headers.items() if value}
    return message_contents(Message(filled, html or item.text(_BODY), bool(html), attachments))


def _attachment(storage: Storage, message: _Item, named: dict[_Key, int]) -> Attachment:
    item = _Item(storage, message=message)
    name = next(filter(None, map(item.text, _FILE_NAMES)), "an attached item")
    for inner in storage.storages:
        if any(stream.name == "__properties_version1.0" for stream in inner.streams):
            return name, partial(_contents, inner, named, header_size=24)
    return name, item.stream(_ATTACHED)
