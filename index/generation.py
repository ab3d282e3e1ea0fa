"""One finished state of an index, and which of its files are damaged."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from .store import MANIFEST, SOURCES, DamagedIndexError, Manifest, Store, checksum, touched_ns

# Hashing a file of this size takes milliseconds. A larger one is trusted while nothing has touched it.
_ALWAYS_HASHED_BYTES = 2**22
_PARQUET_MARK = b"PAR1"


@dataclass(frozen=True)
class Generation:
    folder: Path
    manifest: Manifest
    damaged: list[str]

    def has(self, *names: str) -> bool:
        """Whether these files are there and whole."""
        return all(name in self.manifest.sizes and name not in self.damaged for name in names)


def last_generation(store: Store, thorough: bool = False) -> Generation | None:
    """The generation that a writer goes on from, even if the manifest that named it is lost."""
    if (manifest := store.last_manifest()) is None:
        return None
    folder = store.folder / manifest.generation
    damaged = damaged_files(folder, manifest, thorough)
    try:
        damaged += [MANIFEST] * (store.manifest() != manifest)
    except DamagedIndexError:
        damaged.append(MANIFEST)
    if manifest.origin.method != "foreign":
        try:
            json.loads((folder / SOURCES).read_bytes())["versions"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            damaged.append(SOURCES)
    return Generation(folder, manifest, damaged)


def damaged_files(folder: Path, manifest: Manifest, thorough: bool = False) -> list[str]:
    """The files that are not as they were written. `thorough` reads every byte of each."""
    return [name for name in manifest.sizes if not _is_whole(folder / name, manifest, thorough)]


def _is_whole(path: Path, manifest: Manifest, thorough: bool) -> bool:
    try:
        status = path.stat()
        if status.st_size != manifest.sizes[path.name]:
            return False
        if path.name not in manifest.checksums:
            return _parses(path, thorough)
        untouched = touched_ns(status) == manifest.touched.get(path.name)
        if untouched and not thorough and status.st_size > _ALWAYS_HASHED_BYTES:
            return True
        return checksum(path) == manifest.checksums[path.name]
    except PermissionError:
        raise
    except (OSError, pa.ArrowException):
        return False


def _parses(path: Path, thorough: bool) -> bool:
    """All that can be checked in format 1, which has no checksums."""
    if path.suffix == ".arrow":
        with pa.OSFile(str(path)) as file:
            pa.ipc.open_file(file).get_batch(0).validate(full=True)
        return True
    if thorough:
        from pyarrow.parquet import read_table

        read_table(path)
    with path.open("rb") as stream:
        first = stream.read(len(_PARQUET_MARK))
        stream.seek(-len(_PARQUET_MARK), os.SEEK_END)
        return first == stream.read() == _PARQUET_MARK
