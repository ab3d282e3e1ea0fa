"""Opening the ZIP packages of Office, OpenDocument and EPUB files."""

import io
import zipfile

from .contents import UnreadableError

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
LOCKED = "It is locked by a password. Save a copy without one."
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def check_unlocked(data: bytes) -> None:
    if data.startswith(COMPOUND_FILE) and _ENCRYPTED in data:
        raise UnreadableError(LOCKED)


def open_package(data: bytes) -> zipfile.ZipFile:
    check_unlocked(data)
    if data.startswith(COMPOUND_FILE):
        raise UnreadableError(
            "It is locked by a password, or in the format of Office 2003. Save an ordinary copy."
        )
    return zipfile.ZipFile(io.BytesIO(data))
