"""How far a compressed file may grow when it is read."""

import io
import zipfile

from .contents import UnreadableError

MAX_UNPACKED_BYTES = 500 * 2**20
# Real documents unpack to some 20 times their size, and a sheet of one repeated row to about 100.
MAX_RATIO = 200
_ALWAYS_FINE_BYTES = 20 * 2**20
MAX_TAGS = 2_000_000

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
LOCKED = "It is locked by a password. Save a copy without one."
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def check_unpacked(packed: int, unpacked: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_FINE_BYTES, MAX_RATIO * packed))
    if unpacked > limit:
        raise UnreadableError(
            f"It unpacks to more than {limit // 2**20} MB, the limit for its size. "
            "Split it, or save it again."
        )


def check_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise UnreadableError(f"It has more than the limit of {MAX_TAGS:,} tags. Split it.")


def check_unlocked(data: bytes) -> None:
    if data.startswith(COMPOUND_FILE) and _ENCRYPTED in data:
        raise UnreadableError(LOCKED)


def open_package(data: bytes) -> zipfile.ZipFile:
    """An Office, OpenDocument or EPUB file, checked before any parser unpacks it."""
    check_unlocked(data)
    if data.startswith(COMPOUND_FILE):
        raise UnreadableError(
            "It is locked by a password, or in the format of Office 2003. Save an ordinary copy."
        )
    package = zipfile.ZipFile(io.BytesIO(data))
    members = package.infolist()
    # zipfile stops at a member's declared size only for these two methods, which are all that Office uses.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise UnreadableError("It is not compressed as Office files are. Save it again from Office.")
    check_unpacked(len(data), sum(member.file_size for member in members))
    return package
