"""An index on disk: finished generations, and one manifest that says which is current.

A writer fills a new generation and then replaces the manifest in one rename. So readers take no
lock, and a writer that dies at any moment leaves the old index whole.
"""

import hashlib
import json
import os
import re
import secrets
import shlex
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from ..errors import GraphcrewError, InputError
from .records import Progress

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 2
_OLDEST_FORMAT = 1
MANIFEST = "graphcrew-index.json"
# The one file of a generation that is rewritten after it is published.
SOURCES = "sources.json"
ADDED = "added.json"
_MANIFEST_COPY = "manifest.json"
_LOCK = "graphcrew-index.lock"
_TABLES_LINK = "output"
_GENERATION = re.compile(r"generation-[0-9a-f]{16}")
_COUNTED = ("documents", "text_units", "entities", "relationships", "communities")

Method = Literal["fast", "standard"]


class Origin(BaseModel):
    """What a generation was made from, and how."""

    method: Method | Literal["foreign"]
    source: str = Field(description="Empty when every document was added by a program.")
    more_sources: list[str] = []
    include: list[str] = []
    exclude: list[str] = []
    models: list[str] = Field([], description="The chat model that built it, then any embedding model.")
    fingerprint: str = Field("", description="The state of a foreign index's tables.")

    @property
    def paths(self) -> list[Path]:
        """The folders and files of documents."""
        return [Path(path) for path in (self.source, *self.more_sources) if path and self.method != "foreign"]


class Manifest(BaseModel):
    format: int = FORMAT
    generation: str = Field(pattern=f"^{_GENERATION.pattern}$")
    origin: Origin
    rows: dict[str, int] = Field(description="The length of each table.")
    sizes: dict[str, int] = Field(description="The bytes in each file of the generation.")
    checksums: dict[str, int] = Field({}, description="Each file's CRC-32.")
    touched: dict[str, int] = Field({}, description="When each file was last written, in nanoseconds.")
    reader: int = Field(1, description="The oldest version of the readers that read any file.")


class DamagedIndexError(InputError):
    def __init__(self, folder: Path, files: Sequence[str] = ()) -> None:
        state = f"damaged ({', '.join(files)})" if files else "damaged or unfinished"
        path = "" if files else "PATH "
        super().__init__(
            f"The index in {folder} is {state}. "
            f"Repair it: graphcrew index {path}--index {shlex.quote(str(folder))}"
        )


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.model_cache = self.folder / "model-cache"

    @classmethod
    def under(cls, home: Path, *sources: Path) -> "Store":
        """The sources' own index in the home folder, whatever their order."""
        paths = sorted({source.resolve() for source in sources})
        label = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(path.name for path in paths)).strip("-")[:40] or "docs"
        # Relative to the home, so that a project which holds both can be moved without losing its index.
        project = home.resolve().parent
        keys = (path.relative_to(project) if path.is_relative_to(project) else path for path in paths)
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, keys))).hexdigest()
        return cls(home / "indexes" / f"{label}-{digest[:10]}")

    def is_unused(self) -> bool:
        """Whether the folder is new or empty, or ours with no finished build."""
        names = [path.name for path in self.folder.iterdir()] if self.folder.is_dir() else []
        others = [name for name in names if name != _LOCK and not name.startswith(".")]
        unfinished = _LOCK in names and MANIFEST not in names and self.last_manifest() is None
        return not self.folder.is_file() and (not others or unfinished)

    def exists(self) -> bool:
        """Whether the folder is ours, even if its first build never finished."""
        return (self.folder / MANIFEST).exists() or (self.folder / _LOCK).exists()

    def manifest(self) -> Manifest:
        return self._read_manifest(self.folder / MANIFEST)

    def last_manifest(self) -> Manifest | None:
        """The manifest, or if it is damaged or names a generation that is gone, the newest one's copy."""
        manifest = None
        with suppress(DamagedIndexError):
            manifest = self.manifest()
            if (self.folder / manifest.generation).exists():
                return manifest
        with suppress(FileNotFoundError):
            for copy in sorted(self.folder.glob(f"generation-*/{_MANIFEST_COPY}"), key=os.path.getmtime)[
                ::-1
            ]:
                with suppress(DamagedIndexError):
                    return self._read_manifest(copy)
        return manifest

    def _read_manifest(self, path: Path) -> Manifest:
        try:
            stored = json.loads(path.read_bytes())
            version = int(stored["format"])
            if _OLDEST_FORMAT <= version <= FORMAT:
                return Manifest.model_validate(stored)
        except (FileNotFoundError, NotADirectoryError):
            raise DamagedIndexError(self.folder) from None
        except (ValueError, KeyError, TypeError):
            raise DamagedIndexError(self.folder, [MANIFEST]) from None
        raise InputError(
            f"The index in {self.folder} has format {version}, and this graphcrew reads formats "
            f"{_OLDEST_FORMAT} to {FORMAT}. Upgrade graphcrew, or build another index with --index DIR."
        )

    def refuse_if_not_ours(self) -> None:
        if not self.folder.exists():
            return
        # Listed before the second look, so that another writer's first files aren't taken for a user's.
        in_use = not self.folder.is_dir() or any(not p.name.startswith(".") for p in self.folder.iterdir())
        if in_use and not self.exists():
            raise InputError(
                f"{self.folder} is not a graphcrew index, so nothing was written to it. "
                "Give --index a new or empty folder."
            )

    @contextmanager
    def writing(self, progress: Progress) -> Iterator[None]:
        """Be the only writer, waiting for any other. The system frees the lock of one that dies."""
        self.refuse_if_not_ours()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = self._lock()
            try:
                lock.acquire(blocking=False)
            except TimeoutError:
                progress("Waiting for another writer", 0, 1)
                lock.acquire()
            try:
                self._tidy()
                yield
            finally:
                self._tidy()
                lock.release()
        except GraphcrewError:
            raise
        except OSError as error:
            raise GraphcrewError(
                f"Could not write the index in {self.folder}: {error.strerror or error}. An earlier index "
                "there is unchanged. Free some space, or choose another folder with --index DIR."
            ) from error

    def new_generation(self) -> Path:
        """An empty folder to fill. Unless it is published, the end of `writing` removes it."""
        folder = self.folder / f"generation-{secrets.token_hex(8)}"
        folder.mkdir()
        return folder

    def publish(self, generation: Path, origin: Origin, reader: int = 1) -> Manifest:
        from pyarrow.parquet import read_metadata

        files = sorted(path for path in generation.iterdir() if path.is_file())
        for path in files:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        fixed = [path for path in files if path.name != SOURCES]
        manifest = Manifest(
            generation=generation.name,
            origin=origin,
            rows={table: read_metadata(generation / f"{table}.parquet").num_rows for table in _COUNTED},
            sizes={path.name: path.stat().st_size for path in fixed},
            checksums={path.name: checksum(path) for path in fixed},
            touched={path.name: touched_ns(path.stat()) for path in fixed},
            reader=reader,
        )
        content = json.dumps(manifest.model_dump(), indent=1).encode()
        replace_file(generation / _MANIFEST_COPY, content)
        self._link_tables(generation.name)
        replace_file(self.folder / MANIFEST, content, generation)
        return manifest

    def tidy_if_idle(self) -> None:
        """Clear up after a writer that died, without waiting for one that is at work."""
        if len(self._generations()) > 1:
            # A lock that is taken raises a TimeoutError, and a read-only index another OSError.
            with suppress(OSError), self._lock().acquire(blocking=False):
                self._tidy()

    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        # The file stays, as it marks the folder as ours before there is a manifest.
        return FileLock(self.folder / _LOCK, preserve_lock_file=True)

    def _generations(self) -> list[Path]:
        return [path for path in self.folder.iterdir() if _GENERATION.fullmatch(path.name)]

    def _tidy(self) -> None:
        """Remove all but the current generation, so that deleted text is gone from the disk."""
        current = None
        if manifest := self.last_manifest():
            current = manifest.generation
            self._link_tables(current)
        for path in self._generations():
            if path.name != current:
                # Windows can't delete what a reader has open; a later run will.
                shutil.rmtree(path, ignore_errors=True)

    def _link_tables(self, generation: str) -> None:
        """Point `output` at the tables. It is a convenience, and some file systems have no links."""
        link, draft = self.folder / _TABLES_LINK, self.folder / f".{_TABLES_LINK}.new"
        with suppress(OSError):
            if not link.is_symlink() and (link / SOURCES).exists():
                # Copying an index often turns the link into a folder, which would keep deleted text.
                shutil.rmtree(link)
            draft.unlink(missing_ok=True)
            draft.symlink_to(generation, target_is_directory=True)
            draft.replace(link)


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def touched_ns(status: os.stat_result) -> int:
    return max(status.st_mtime_ns, status.st_ctime_ns)


def replace_file(path: Path, content: bytes, drafts: Path | None = None) -> None:
    """Write a file so that readers see all of the old one or all of the new."""
    draft = (drafts or path.parent) / f".{path.name}.{secrets.token_hex(4)}"
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def last_built(home: Path) -> Path | None:
    try:
        return (home / os.fsdecode((home / "last-index").read_bytes())).resolve()
    except (FileNotFoundError, NotADirectoryError):
        return None


def remember_last_built(home: Path, store: Store) -> None:
    if last_built(home) == store.folder:
        return
    home = home.resolve()
    folder = store.folder.relative_to(home) if store.folder.is_relative_to(home) else store.folder
    # The index is there whether or not the home can be written to.
    with suppress(OSError):
        home.mkdir(parents=True, exist_ok=True)
        replace_file(home / "last-index", os.fsencode(folder))
