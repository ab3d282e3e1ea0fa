"""Finding the files of a source, without opening any."""

import errno
import os
import stat
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..addresses import Source
from ..errors import InputError, UnreachableError
from . import gitignore, remote
from .gitignore import Ignored
from .readers.credentials import LEFT_OUT
from .readers.formats import refusal

_LEFT_OUT_PREFIXES = (".", "~$")
_LEFT_OUT_NAMES = {"node_modules", "site-packages", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}
_LEADS_OUT = "It is a link that leads out of the sources. To index its target, name that as a source."
# fsspec would take the rest of such a name for another address, and open that.
_CHAINED = "its name holds '::'"
# File systems round times to as much as two seconds, so a newer file may change and keep its times.
_SETTLED_NS = 2 * 10**9
# Begins the tag of a file on another device than its source.
_MOUNTED = "mounted:"

_Entry = os.DirEntry[str] | remote.Entry


class SourceFile(NamedTuple):
    """`name` is its path in the source, with forward slashes. While `tag` is the same, so are its bytes."""

    name: str
    path: str
    size: int
    tag: str
    is_remote: bool = False

    def read(self) -> bytes:
        return remote.read(self.path) if self.is_remote else Path(self.path).read_bytes()


@dataclass
class Listing:
    """The files to read, in order of name, and the others, each with the reason.

    `unseen` names what could not be looked at, and `bare` the empty folders, where a share may belong.
    A folder's name ends in a slash, and that of a source which stands alone is "".
    """

    files: list[SourceFile] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    ignored: int = 0
    unseen: set[str] = field(default_factory=set)
    bare: set[str] = field(default_factory=set)

    def keeps(self, name: str, tag: str) -> bool:
        """Whether a file that an earlier listing had, and this one lacks, may still exist."""
        places = {"", name, *(name[: at + 1] for at, letter in enumerate(name) if letter == "/")}
        return bool(places & self.unseen or (tag.startswith(_MOUNTED) and places & self.bare))

    def notices(self, kept: int) -> list[str]:
        """`kept` is how many files the index kept by the advice of `keeps`."""
        lines = []
        if self.ignored:
            lines.append(f"Left out {_files(self.ignored)} that .gitignore names. --no-ignore reads all.")
        if kept:
            lines.append(
                f"Kept {_files(kept)} whose folder can't be read, or is as empty as an unmounted one. "
                "If it was emptied on purpose, put any visible file in it."
            )
        return lines


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


class Choice(NamedTuple):
    """Which files are wanted. Patterns are those of .gitignore; `is_ours` marks folders to avoid."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    is_ours: Callable[[Path], bool] = lambda path: False
    ignore: bool = True


def list_files(source: Source, choice: Choice, others: Sequence[Path] = ()) -> Listing:
    """List a folder or a single file. A link into one of the `others` is left for that source to list."""
    try:
        walk = _RemoteWalk(source, choice) if isinstance(source, str) else _LocalWalk(source, choice, others)
        walk.run()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"There is no folder or file at {source}. Check the path.") from None
    except OSError as error:
        kind = InputError if isinstance(error, PermissionError) else UnreachableError
        raise kind(f"{source} can't be listed ({error.strerror}). Check that you can reach it.") from None
    walk.listing.files.sort()
    walk.listing.skipped = dict(sorted(walk.listing.skipped.items()))
    return walk.listing


class _Folder(NamedTuple):
    path: str
    prefix: str
    ignored: Ignored


class _Walk(ABC):
    """What holds for the folders of any source."""

    def __init__(self, choice: Choice) -> None:
        self.listing = Listing()
        self._choice = choice
        self._included, self._excluded = _matcher(choice.include, True), _matcher(choice.exclude, False)
        self._folders: list[_Folder] = []
        self._links: deque[tuple[_Entry, str, Ignored]] = deque()
        self._left_out: set[str] = set()

    def run(self) -> None:
        # Links wait until last, when all that is left out is known, and each folder has its own name.
        while self._folders or self._links:
            if not self._folders:
                self._follow(*self._links.popleft())
                continue
            folder = self._folders.pop()
            try:
                self._visit(folder)
            except OSError as error:
                if not folder.prefix:
                    raise
                if not folder.ignored.everything:
                    self._unseen(folder.prefix, error)

    def _visit(self, folder: _Folder) -> None:
        entries, ignored = sorted(self._entries(folder), key=lambda entry: entry.name), folder.ignored
        if not folder.prefix and _is_bare(entries):
            self.listing.unseen.add("")
        for entry in entries if self._choice.ignore else ():
            if entry.name == gitignore.FILE and not (ignored.everything or entry.is_dir()):
                ignored = ignored.with_file(self._rules(entry), folder.prefix)
        for entry in entries:
            name = folder.prefix + _printable(entry.name)
            if not _is_hidden(entry):
                self._sort(entry, name, ignored)
            elif not (entry.is_symlink() or self._may_hold_targets(entry, f"{name}/", ignored)):
                self._left_out.add(entry.path)

    def _may_hold_targets(self, hidden: _Entry, name: str, ignored: Ignored) -> bool:
        """git-annex and Kubernetes keep the files in a hidden folder, and show links to them."""
        return hidden.is_dir() and not (self._excluded(name) or ignored.names(name))

    def _sort(self, entry: _Entry, name: str, ignored: Ignored) -> None:
        is_link = entry.is_symlink()
        is_folder = os.path.isdir(entry.path) if is_link else entry.is_dir()  # noqa: PTH112
        if self._excluded(name) or (self._excluded(f"{name}/") if is_folder else not self._included(name)):
            self._left_out.add(entry.path)
        elif is_folder and not is_link:
            self._folders.append(_Folder(entry.path, f"{name}/", ignored.inside(f"{name}/")))
        elif ignored.names(name + "/" * is_folder):
            self._left_out.add(entry.path)
            self.listing.ignored += 1
        elif is_link:
            self._links.append((entry, name, ignored))
        else:
            self._add(entry, name)

    def _offer(self, file: SourceFile) -> None:
        if reason := refusal(file.name, file.size):
            self.listing.skipped[file.name] = reason
        else:
            self.listing.files.append(file)

    def _unseen(self, name: str, error: OSError) -> None:
        self.listing.skipped[name] = cannot_open(error)
        self.listing.unseen.add(name)

    @abstractmethod
    def _entries(self, folder: _Folder) -> Sequence[_Entry]: ...

    @abstractmethod
    def _rules(self, entry: _Entry) -> bytes: ...

    @abstractmethod
    def _add(self, entry: _Entry, name: str) -> None: ...

    @abstractmethod
    def _follow(self, link: _Entry, name: str, ignored: Ignored) -> None: ...


class _LocalWalk(_Walk):
    def __init__(self, source: Path, choice: Choice, others: Sequence[Path]) -> None:
        super().__init__(choice)
        status = source.stat()
        self._root, self._others = source.resolve(), others
        self._device, self._mounted, self._visited = status.st_dev, "", set[str]()
        self._now = time.time_ns()
        if stat.S_ISDIR(status.st_mode):
            ignored = Ignored.above(self._root) if choice.ignore else Ignored()
            self._folders.append(_Folder(str(self._root), "", ignored))
        else:
            self._add_status(_printable(source.name), str(source), status)

    def _entries(self, folder: _Folder) -> Sequence[_Entry]:
        path = Path(folder.path)
        if folder.prefix and self._choice.is_ours(path):
            self._left_out.add(folder.path)
            return []
        self._visited.add(folder.path)
        self._mounted = _MOUNTED if path.stat().st_dev != self._device else ""
        with os.scandir(path) as found:
            entries = list(found)
        if not self._mounted and _is_bare(entries):
            self.listing.bare.add(folder.prefix)
        return entries

    def _rules(self, entry: _Entry) -> bytes:
        return Path(entry.path).read_bytes() if Path(entry.path).is_file() else b""

    def _add(self, entry: _Entry, name: str) -> None:
        try:
            self._add_status(name, entry.path, os.stat(entry.path))  # noqa: PTH116
        except OSError as error:
            self._unseen(name, error)

    def _add_status(self, name: str, path: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode):
            self.listing.skipped[name] = "It is not a regular file."
            return
        tag = f"{self._mounted}{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
        if max(status.st_mtime_ns, status.st_ctime_ns) > self._now - _SETTLED_NS:
            tag += f":{self._now}"
        self._offer(SourceFile(name, path, status.st_size, tag))

    def _follow(self, link: _Entry, name: str, ignored: Ignored) -> None:
        try:
            target = Path(os.path.realpath(link.path, strict=True))
        except OSError as error:
            if error.errno != errno.ELOOP:
                self.listing.skipped[name] = cannot_open(error)
            return
        self._mounted = ""
        if not target.is_relative_to(self._root):
            if not any(map(target.is_relative_to, self._others)):
                self.listing.skipped[name + "/" * target.is_dir()] = _LEADS_OUT
        elif self._left_out.isdisjoint(map(str, (target, *target.parents))):
            if target.is_dir():
                if str(target) not in self._visited:
                    self._folders.append(_Folder(str(target), f"{name}/", ignored))
            elif refusal(target.name, 0) == LEFT_OUT:
                self.listing.skipped[name] = LEFT_OUT
            else:
                self._add(link, name)


class _RemoteWalk(_Walk):
    def __init__(self, url: str, choice: Choice) -> None:
        super().__init__(choice)
        self._tree = remote.Tree(url)
        if self._tree.top.is_dir():
            self._folders.append(_Folder(url, "", Ignored()))
        else:
            self._add(self._tree.top, self._tree.top.name)

    def _entries(self, folder: _Folder) -> Sequence[_Entry]:
        if "::" in folder.prefix:
            raise OSError(errno.EINVAL, _CHAINED)
        return self._tree.entries(folder.prefix)

    def _rules(self, entry: _Entry) -> bytes:
        return remote.read(entry.path)

    def _add(self, entry: _Entry, name: str) -> None:
        assert isinstance(entry, remote.Entry)
        if "::" in name:
            self._unseen(name, OSError(errno.EINVAL, _CHAINED))
        else:
            self._offer(SourceFile(name, entry.path, entry.size, entry.tag, is_remote=True))

    def _follow(self, link: _Entry, name: str, ignored: Ignored) -> None:
        self.listing.skipped[name] = "It is a link. To index its target, name that as a source."


def cannot_open(error: OSError) -> str:
    return f"It can't be opened ({error.strerror})."


def _is_hidden(entry: _Entry) -> bool:
    return entry.name.startswith(_LEFT_OUT_PREFIXES) or entry.name in _LEFT_OUT_NAMES


def _is_bare(entries: Sequence[_Entry]) -> bool:
    """The place for a share often holds a .gitkeep or a .DS_Store of its own."""
    return all(map(_is_hidden, entries))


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
