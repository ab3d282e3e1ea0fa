"""Checks on an Office file's wrapping, before any parser unpacks it."""

import io
import zipfile

from .contents import UnreadableError

MAX_UNPACKED_BYTES = 500 * 2**20
# Real documents unpack to some 20 times their size, and a sheet of one repeated row to about 100.
MAX_RATIO = 200
_ALWAYS_FINE_BYTES = 20 * 2**20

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
    unpacked = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_FINE_BYTES, MAX_RATIO * len(data)))
    if unpacked > limit:
        raise UnreadableError(
            f"It unpacks to {unpacked // 2**20:,} MB, past the limit of {limit // 2**20} MB for its size. "
            "Split it, or save it again."
        )
    return io.BytesIO(data)
