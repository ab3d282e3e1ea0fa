"""How far a compressed file may grow when it is read."""

from .contents import UnreadableError

MAX_UNPACKED_BYTES = 500 * 2**20
# Real documents unpack to some 20 times their size, and a sheet of one repeated row to about 100.
MAX_RATIO = 200
_ALWAYS_FINE_BYTES = 20 * 2**20


def check_unpacked(packed: int, unpacked: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_FINE_BYTES, MAX_RATIO * packed))
    if unpacked > limit:
        raise UnreadableError(
            f"It unpacks to more than {limit // 2**20} MB, the limit for its size. "
            "Split it, or save it again."
        )
