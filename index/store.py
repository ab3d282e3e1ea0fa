"""Where an index is kept: its record, in SQLite or PostgreSQL, and the folder of its search structures."""

import hashlib
import json
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ..addresses import Source
from ..errors import GraphcrewError, InputError, install_command
from ..homes import make_private
from ..settings import DatabaseUrl
from .database import Connection, DamagedIndexError, Database
from .records import Origin, Progress
from .sqlite import FILE, UPDATE_LOCK, SqliteDatabase, damaged, file_lock

FORMAT = 3
# It marks the folder as an index, says its format, and keeps its origin in case the record is damaged.
MANIFEST = "graphcrew-index.json"


class Meta(BaseModel):
    """The state of the record as a whole."""

    format: int = FORMAT
    mark: str = Field("", description="New with every change.")
    content_mark: str = Field("", description="New with every change of the documents or their graph.")
    origin: Origin = Origin()
    analysis: int = Field(0, description="The version of the analysis that its passages had.")
    unfinished: bool = Field(False, description="Whether some files of its sources were never written.")
    next_number: int = 0
    documents: int = 0
    passages: int = 0
    terms: int = 0
    entities: int = 0
    relationships: int = Field(0, description="As of the last clustering, like `communities`.")
    communities: int = 0
    unclustered: int = Field(0, description="Passages written or deleted since the last clustering.")
    embedders: dict[str, int] = Field({}, description="By its fingerprint, each embedder's dimensions.")


class Store:
    """`home` takes what cannot be kept with the record: a database's or a read-only index's local files."""

    def __init__(self, place: Path | DatabaseUrl, home: Path) -> None:
        self.place = place.resolve() if isinstance(place, Path) else place
        self.home = home
        self.is_folder = isinstance(place, Path)
        self.local = self.place if isinstance(self.place, Path) else self._in_home()
        self.model_cache = self.local / "model-cache"

    def __str__(self) -> str:
        return str(self.place)

    @classmethod
    def under(cls, home: Path, *sources: Source) -> "Store":
        """The sources' own index in the home folder, whatever their order."""
        places = sorted({each.resolve() if isinstance(each, Path) else each for each in sources}, key=Path)
        label = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(Path(each).name for each in places))
        # Relative to the home, so that a project which holds both can be moved without losing its index.
        project = home.resolve().parent
        keys = (
            each.relative_to(project) if isinstance(each, Path) and each.is_relative_to(project) else each
            for each in places
        )
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, keys))).hexdigest()
        return cls(home / "indexes" / f"{label.strip('-')[:40] or 'docs'}-{digest[:10]}", home)

    @cached_property
    def database(self) -> Database:
        if isinstance(self.place, Path):
            return SqliteDatabase(self.place / FILE)
        try:
            from .postgres import PostgresDatabase
        except ImportError:
            raise InputError(
                f"An index in PostgreSQL needs its driver: {install_command('postgres')}"
            ) from None
        return PostgresDatabase(self.place)

    def search_folder(self) -> Path:
        if self.is_folder and os.access(self.local, os.W_OK):
            return self.local / "search"
        return self._in_home() / "search"

    def make_local(self) -> None:
        if self.local.is_relative_to(self.home.resolve()):
            make_private(self.home)
        make_private(self.local)

    def exists(self) -> bool:
        """Whether the place is ours, even if its first build never finished."""
        if not self.is_folder:
            return self.database.has_tables()
        with self._entering():
            return is_index_folder(self.local)

    def is_unused(self) -> bool:
        if not self.is_folder:
            return not self.exists()
        with self._entering():
            if not self.local.is_dir():
                return not self.local.exists()
            return all(path.name.startswith(".") for path in self.local.iterdir())

    def is_built(self) -> bool:
        """Whether it has a record of today's format, though that may be damaged."""
        if not self.is_folder:
            return self.exists()
        version = self.manifest()[0]
        return version == FORMAT or (version is None and self.database.has_tables())

    def manifest(self) -> tuple[int | None, Origin | None]:
        """The folder's format, and its origin if that is today's. None for what cannot be read."""
        try:
            stored = json.loads((self.local / MANIFEST).read_bytes())
            version = int(stored["format"])
            origin = Origin.model_validate(stored["origin"]) if version == FORMAT else None
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None, None
        self._refuse_newer(version)
        return version, origin

    def write_manifest(self, origin: Origin) -> None:
        if self.is_folder and self.manifest() != (FORMAT, origin):
            content = json.dumps({"format": FORMAT, "origin": origin.model_dump()}, indent=1)
            replace_file(self.local / MANIFEST, content.encode())

    def meta(self, connection: Connection | None = None) -> Meta:
        if connection is None:
            with self.database.reading() as own:
                return self.meta(own)
        try:
            stored = json.loads(read_value(connection, "state") or "{}")
            self._refuse_newer(stored.get("format", FORMAT))
            return Meta.model_validate(stored)
        except (json.JSONDecodeError, ValidationError):
            raise self.damaged("its state cannot be read") from None

    def damaged(self, cause: str) -> DamagedIndexError:
        return damaged(self.local / FILE, cause) if self.is_folder else DamagedIndexError.of(self, cause)

    def refuse_if_not_ours(self) -> None:
        # In this order, so that another writer's first files aren't taken for a user's.
        if not self.is_unused() and not self.exists():
            raise InputError(
                f"{self} is not a graphcrew index, so nothing was written to it. "
                "Give --index a new or empty folder."
            )

    @contextmanager
    def locked(self, progress: Progress) -> Iterator[None]:
        """Be the only one to change the documents, waiting for any other."""
        self.refuse_if_not_ours()
        try:
            self.make_local()
            for wait in (False, True):
                with self._lock(wait) as is_held:
                    if is_held:
                        yield
                        return
                progress("Waiting for another writer", 0, 1)
        except GraphcrewError:
            raise
        except OSError as error:
            raise GraphcrewError(
                f"Could not write the index in {self}: {error.strerror or error}. What it held is "
                "unchanged. Free some space, or choose another folder with --index DIR."
            ) from error

    def _lock(self, wait: bool) -> AbstractContextManager[bool]:
        if self.is_folder:
            return file_lock(self.local / f"{UPDATE_LOCK}.lock", wait)
        return self.database.locked(UPDATE_LOCK, wait)

    @contextmanager
    def _entering(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise InputError(
                f"This user may not read the index in {self}. An index is private to its owner, who can "
                f"share it: chmod -R a+rX {shlex.quote(str(self))}"
            ) from None

    def _in_home(self) -> Path:
        return self.home.resolve() / "replicas" / hashlib.sha256(os.fsencode(str(self))).hexdigest()[:16]

    def _refuse_newer(self, version: int) -> None:
        if not 1 <= version <= FORMAT:
            raise InputError(
                f"The index in {self} has format {version}, and this graphcrew reads formats 1 to "
                f"{FORMAT}. Upgrade graphcrew, or build another index with --index DIR."
            )


@contextmanager
def drafting(store: Store) -> Iterator[Store]:
    """An empty store beside this one, whose record can then replace this one's. Hold this one's lock."""
    draft = Store(store.local / ".draft", store.home)
    shutil.rmtree(draft.local, ignore_errors=True)
    try:
        draft.local.mkdir()
        draft.database.create_tables()
        yield draft
    finally:
        draft.database.close()
        shutil.rmtree(draft.local, ignore_errors=True)


def adopt_draft(store: Store, draft: Store, lacks_some: bool = False) -> str:
    """Returns where any earlier record was set aside."""
    origin = draft.meta().origin
    draft.database.close()  # The last connection to close moves the log into the file.
    aside = store.database.replace_with(draft.local / FILE, lacks_some)
    store.write_manifest(origin)
    return aside


def is_index_folder(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or (folder / f"{UPDATE_LOCK}.lock").exists()


def read_value(connection: Connection, key: str) -> str | None:
    return next((value for (value,) in connection.rows("SELECT value FROM meta WHERE key = ?", key)), None)


def write_value(connection: Connection, key: str, value: str) -> None:
    connection.rows(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", key, value
    )


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that readers see all of the old one or all of the new."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def last_built(home: Path) -> Store | None:
    try:
        place = os.fsdecode((home / "last-index").read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Store(DatabaseUrl(place) if DatabaseUrl.is_one(place) else home / place, home)


def remember_last_built(store: Store) -> None:
    """A database is remembered without its password, which PGPASSWORD or ~/.pgpass can then give."""
    if str(last_built(store.home)) == str(store):
        return
    home, place = store.home.resolve(), store.place
    if isinstance(place, Path) and place.is_relative_to(home):
        place = place.relative_to(home)
    # The index is there whether or not the home can be written to.
    with suppress(OSError):
        make_private(home)
        replace_file(home / "last-index", os.fsencode(str(place)))
