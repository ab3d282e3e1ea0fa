"""Checks on an Office file's wrapping, before any parser unpacks it."""

import io
import zipfile

from .contents import UnreadableError
from .unpacking import check_unpacked

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def open_package(data: bytes) -> io.BytesIO:
    if data.startswith(_COMPOUND_FILE):
        raise UnreadableError(
            "It is locked by a password. Save a copy without one."
            if _ENCRYPTED in data
            else "It is locked by a password, or in the format of Office 2003. Save an ordinary copy."
        )
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    # zipfile stops at a member's declared size only for these two methods, which are all that Office uses.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise UnreadableError("It is not compressed as Office files are. Save it again from Office.")
    check_unpacked(len(data), sum(member.file_size for member in members))
    return io.BytesIO(data)
