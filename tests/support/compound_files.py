"""Microsoft's compound files, which no installed library writes: the container of .msg, .doc and .ppt."""

import struct

_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def compound_file(tree):
    """`tree` maps each name to a stream's bytes, or to another such mapping."""
    sectors, table, small, small_table, entries = bytearray(), [], bytearray(), [], []

    def store(data, area, chain, size):
        first, count = len(chain), -(-len(data) // size)
        chain += [*range(first + 1, first + count), _END][:count]
        area += data.ljust(count * size, b"\0")
        return first if count else _END

    def add(folder):
        """Each entry points to the next, in the order of names that the format asks for."""
        following = _NONE
        for name in sorted(folder, key=lambda name: (len(name), name.upper()), reverse=True):
            if isinstance(content := folder[name], dict):
                entries.append(_entry(name, 1, following, add(content), 0, 0))
            else:
                place = (small, small_table, 64) if len(content) < 4096 else (sectors, table, 512)
                entries.append(_entry(name, 2, following, _NONE, store(content, *place), len(content)))
            following = len(entries)
        return following

    root = _entry("Root Entry", 5, _NONE, add(tree), store(small, sectors, table, 512), len(small))
    small_start = store(_packed(small_table), sectors, table, 512)
    directory = store(b"".join([root, *entries]), sectors, table, 512)
    assert len(table) < 128
    counts = (0, 1, directory, 0, 4096, small_start, len(_packed(small_table)) // 512, _END, 0, len(table))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + sectors + _packed([*table, 0xFFFFFFFD])


def _packed(chain):
    return struct.pack(f"<{len(chain)}I", *chain) + b"\xff" * (-len(chain) % 128 * 4)


def _entry(name, kind, following, child, start, size):
    encoded = name.encode("utf-16-le")
    return struct.pack(
        "<64sHBB3I36xIQ", encoded, len(encoded) + 2, kind, 1, _NONE, following, child, start, size
    )
