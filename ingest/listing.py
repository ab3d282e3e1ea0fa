"""Finding the files of a source, without opening any."""

import errno
import os
import stat
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .readers.exclusions import Ignored
from .readers.formats import is_always_read, refusal

_LEFT_OUT_PREFIXES = (".", "~$")
_LEFT_OUT_NAMES = {"node_modules", "site-packages", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}

Stamp = tuple[int, int, int, int]


class SourceFile(NamedTuple):
    """`name` is its path in the source, with forward slashes. Any write changes its `stamp`."""

    name: str
    path: str
    stamp: Stamp

    @property
    def touched_ns(self) -> int:
        return max(self.stamp[1:3])


class Listing(NamedTuple):
    """The files to read, in order of name, and the others, each with the reason."""

    files: list[SourceFile]
    skipped: dict[str, str]


def list_files(
    source: Path, include: Sequence[str], exclude: Sequence[str], is_ours: Callable[[Path], bool]
) -> Listing:
    """List a folder or a single file. Patterns are those of .gitignore; `is_ours` marks folders to avoid."""
    if not source.exists():
        raise InputError(f"There is no folder or file at {source}. Check the path.")
    listing = Listing([], {})
    if source.is_dir():
        _walk(source, listing, _matcher(include, True), _matcher(exclude, False), is_ours)
    else:
        _add(listing, _printable(source.name), str(source), source.stat())
    return Listing(sorted(listing.files), dict(sorted(listing.skipped.items())))


def _walk(
    source: Path,
    listing: Listing,
    included: Callable[[str], bool],
    excluded: Callable[[str], bool],
    is_ours: Callable[[Path], bool],
) -> None:
    # A link to a folder above the source is a loop too, and would bring in all its neighbours.
    visited = set(source.resolve().parents)
    folders = deque([(source, "", Ignored())])
    while folders:
        folder, prefix, ignored = folders.popleft()
        real = folder.resolve()
        if real in visited:
            continue
        visited.add(real)
        try:
            if prefix and is_ours(real):
                continue
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            listing.skipped[prefix or "./"] = cannot_open(error)
            continue
        if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
            ignored = ignored.with_file(folder / ".gitignore", prefix)
        for entry in entries:
            name = prefix + _printable(entry.name)
            if entry.name.startswith(_LEFT_OUT_PREFIXES) or entry.name in _LEFT_OUT_NAMES or excluded(name):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                if included(name) and error.errno != errno.ELOOP:
                    listing.skipped[name] = cannot_open(error)
                continue
            if not stat.S_ISDIR(status.st_mode):
                if included(name) and (is_always_read(name) or not ignored.names(name)):
                    _add(listing, name, entry.path, status)
            elif not excluded(f"{name}/"):
                # Links wait until last, so a folder that is also reached directly keeps its own name.
                add = folders.append if entry.is_symlink() else folders.appendleft
                add((Path(entry), f"{name}/", ignored.inside(f"{name}/")))


def _add(listing: Listing, name: str, path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        listing.skipped[name] = "It is not a regular file."
    elif reason := refusal(name, status.st_size):
        listing.skipped[name] = reason
    else:
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        listing.files.append(SourceFile(name, path, stamp))


def cannot_open(error: OSError) -> str:
    return f"It can't be opened ({error.strerror})."


def _printable(name: str) -> str:
    """A name that is no valid Unicode can't be stored, so its odd bytes are written as escapes."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _matcher(patterns: Sequence[str], otherwise: bool) -> Callable[[str], bool]:
    if not patterns:
        return lambda name: otherwise
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(pattern.lower().removeprefix("./") for pattern in patterns)
    except ValueError as error:
        raise InputError(f"{error}. Write patterns as in .gitignore, such as '*.pdf' or 'drafts/'.") from None
    return lambda name: spec.match_file(name.lower())
