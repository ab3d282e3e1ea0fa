"""Files that visitors add to the folder. The owner's own files are never replaced or removed."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow.compute as pc
from filelock import FileLock
from pydantic import BaseModel, Field

from ..errors import GraphcrewError, InputError
from ..library import Library

# Not the top of the folder: that may be the working directory, whose settings and modules get loaded.
FOLDER = "uploads"
_MAX_NAME_BYTES = 200
_NOT_PLAIN = re.compile(r"^\.|[. ]$|[/\\:\x00-\x1f\x7f\ud800-\udfff]")


class NameTaken(InputError):
    pass


class TooLarge(InputError):
    pass


class NotUploaded(InputError):
    pass


class Indexing(BaseModel):
    stage: str
    done: int
    total: int


class Uploaded(BaseModel):
    name: str = Field(description="Its name among the documents.")
    documents: int = Field(description="How many it holds: one, or one for each row or message.")
    problems: list[str] = Field([], description="What was left out of it.")


class Uploads:
    """A file counts as uploaded while a hidden receipt of the same name holds its digest."""

    def __init__(self, library: Library, max_megabytes: int) -> None:
        folders = [source for source in library.sources if source.is_dir()]
        if not folders:
            raise InputError("Uploads need a folder to go to. Give --docs FOLDER, which may be empty.")
        if library.manifest.origin.method == "standard":
            raise InputError("Each upload would leave this model-built index stale. Use another --index.")
        self.max_bytes = max_megabytes * 2**20
        self.indexing: Indexing | None = None
        self._library = library
        self._folder = folders[0] / FOLDER
        self._receipts = self._folder / ".receipts"
        self._turn = asyncio.Lock()  # Waiting in threads would leave none for searches.

    def files(self) -> dict[str, Path]:
        """Each upload's path, by its name among the documents."""
        paths = [self._folder / receipt.name for receipt in sorted(self._receipts.glob("[!.]*"))]
        return {self._library.name_of(path): path for path in paths if path.is_file()}

    async def add(self, name: str, content: BinaryIO, replace: bool) -> Uploaded:
        """A file that gives no document is refused, and whatever it was to replace stays."""
        async with self._turn:
            return await asyncio.to_thread(self._add, name, content, replace)

    async def remove(self, name: str) -> None:
        async with self._turn:
            await asyncio.to_thread(self._remove, name)

    def _add(self, name: str, content: BinaryIO, replace: bool) -> Uploaded:
        if not name or _NOT_PLAIN.search(name) or len(name.encode()) > _MAX_NAME_BYTES:
            raise InputError(f"{name!r:.80} is not a plain file name. Rename it to one such as notes.pdf.")
        if content.seek(0, os.SEEK_END) > self.max_bytes:
            raise TooLarge(
                f"{name} is larger than {self.max_bytes // 2**20} MB. "
                "Split it, or raise GRAPHCREW_MAX_UPLOAD_MB."
            )
        path, new, old = self._folder / name, self._receipts / ".new", self._receipts / ".old"
        with self._changing():
            if taken := os.path.lexists(path):
                if not self._is_upload(path):
                    raise NameTaken(f"The folder has a {FOLDER}/{name} of its own. Rename your file.")
                if not replace:
                    raise NameTaken(f"{name} has been uploaded already. Rename it, or ask to replace it.")
                shutil.copyfile(path, old)
            content.seek(0)
            with new.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            self._put(new, path)
            try:
                return self._indexed(path)
            except GraphcrewError:
                if taken:
                    self._put(old, path)
                else:
                    self._delete(path)
                self._refresh()
                raise
            finally:
                old.unlink(missing_ok=True)

    def _remove(self, name: str) -> None:
        with self._changing():
            path = self.files().get(name)
            if path is None or not self._is_upload(path):
                raise NotUploaded(
                    f"{name!r:.80} was not uploaded, or has been edited since. Delete it in the folder."
                )
            self._delete(path)
            self._refresh()

    def _indexed(self, path: Path) -> Uploaded:
        self._refresh()
        name = self._library.name_of(path)
        problems = [each.reason for each in self._library.skipped if each.path == name]
        documents = pc.sum(pc.equal(self._library.current().catalog.column("file"), name)).as_py()
        if not documents:
            why = " ".join(problems) or "The folder's rules leave such files out."
            raise InputError(f"{path.name} was not added. {why}")
        return Uploaded(name=name, documents=documents, problems=problems)

    def _refresh(self) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            self.indexing = Indexing(stage=stage, done=done, total=total)

        try:
            self._library.refresh(progress)
        finally:
            self.indexing = None

    def _put(self, staged: Path, path: Path) -> None:
        (self._receipts / path.name).write_bytes(_digest(staged))
        staged.replace(path)

    def _delete(self, path: Path) -> None:
        path.unlink()
        (self._receipts / path.name).unlink()

    def _is_upload(self, path: Path) -> bool:
        receipt = self._receipts / path.name
        return receipt.is_file() and path.is_file() and receipt.read_bytes() == _digest(path)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Servers that share the folder take turns too."""
        if self._folder.is_symlink() or self._receipts.is_symlink():
            raise GraphcrewError(f"{FOLDER}/ is a link that may lead out of the folder. Make it a folder.")
        try:
            self._receipts.mkdir(parents=True, exist_ok=True)
            with FileLock(self._receipts / ".lock"):
                yield
        except OSError as error:
            raise GraphcrewError(
                f"{FOLDER}/ cannot be written to: {error.strerror}. Check its disk and its permissions."
            ) from error


def _digest(path: Path) -> bytes:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest().encode()
