"""Files that visitors add to the folder. The owner's own files are never replaced or removed."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress, takewhile
from pathlib import Path
from typing import BinaryIO

import pyarrow.compute as pc
from filelock import FileLock
from pydantic import BaseModel, Field

from ..access.principal import Forbidden, current_rights, current_user
from ..errors import GraphcrewError, InputError
from ..index.stored import stored_files
from ..ingest.listing import Choice, list_files
from ..library import Library

# Not the top of the folder: that may be the working directory, whose settings and modules get loaded.
FOLDER = "uploads"
_MAX_NAME_BYTES = 200
_MAX_DEPTH = 8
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
        folders = [source for source in library.sources if isinstance(source, Path) and source.is_dir()]
        if not folders:
            raise InputError("Uploads need a folder to go to. Give --docs FOLDER, which may be empty.")
        if library.origin.method == "standard":
            raise InputError("Each upload would leave this model-built index stale. Use another --index.")
        self.max_bytes = max_megabytes * 2**20
        self._indexing: tuple[str | None, Indexing] | None = None  # With the name of its user.
        self._library = library
        self._folder = folders[0] / FOLDER
        self._receipts = self._folder / ".receipts"
        self._turn = asyncio.Lock()  # Waiting in threads would leave none for searches.

    @property
    def indexing(self) -> Indexing | None:
        """The counts may be the whole index's, so they are for those who may read it all."""
        user = current_user()
        if self._indexing is None or self._indexing[0] != (user and user.name):
            return None
        return Indexing(stage="Indexing", done=0, total=0) if current_rights() else self._indexing[1]

    def folders(self) -> list[str]:
        """Where the user may upload, as in the names of documents."""
        top = self._library.name_of(self._folder)
        if (user := current_user()) is None:
            return [top]
        folders = set()
        for pattern in (each for grant in user.write.grants for each in grant if each.startswith("/")):
            folder = "/".join(takewhile(lambda part: part and not {*part} & {*"*?"}, pattern.split("/")[1:]))
            if f"{folder}/".startswith(f"{top}/") or f"/{top}/".startswith(f"/{folder}/".replace("//", "/")):
                folders.add(max(folder, top, key=len))
        return sorted(folders)

    def files(self) -> dict[str, Path]:
        """The path of each upload that the user may remove, by its name among the documents."""
        receipts = (each for each in sorted(self._receipts.rglob("[!.]*")) if each.is_file())
        paths = (self._folder / receipt.relative_to(self._receipts) for receipt in receipts)
        files = {self._library.name_of(path): path for path in paths if path.is_file()}
        user = current_user()
        return {
            name: path
            for name, path in (
                compress(files.items(), user.may_write(list(files))) if user else files.items()
            )
            # Only a file that is newer than its receipt is worth reading.
            if path.stat().st_mtime_ns <= self._receipt(path).stat().st_mtime_ns or self._is_upload(path)
        }

    async def add(self, folder: str, name: str, content: BinaryIO, replace: bool) -> Uploaded:
        """A file that gives no document is refused, and whatever it was to replace stays."""
        path = await asyncio.to_thread(self._place, folder, name)
        async with self._turn:
            return await asyncio.to_thread(self._add, path, content, replace)

    async def remove(self, name: str) -> None:
        async with self._turn:
            await asyncio.to_thread(self._remove, name)

    def _place(self, folder: str, name: str) -> Path:
        """The right is checked by name alone, so that a refusal tells nothing of what is there."""
        if not _is_plain(name):
            raise InputError(f"{name!r:.80} is not a plain file name. Rename it to one such as notes.pdf.")
        top, offered = self._library.name_of(self._folder), self.folders()
        if not offered:
            raise Forbidden(f"You may not upload. Ask for the right to write a folder under {top}/.")
        below = f"{folder.strip('/') or offered[0]}/".removeprefix(f"{top}/")
        if len(parts := below.split("/")[:-1]) > _MAX_DEPTH or not all(map(_is_plain, parts)):
            raise InputError(f"{folder!r:.80} is not a plain folder name. Give one such as {offered[0]}.")
        if (user := current_user()) and not user.may_write([f"{top}/{below}{name}"])[0]:
            raise Forbidden(f"You may not write {top}/{below}{name}. Your folders: {', '.join(offered)}.")
        return self._folder.joinpath(*parts, name)

    def _add(self, path: Path, content: BinaryIO, replace: bool) -> Uploaded:
        name = path.name
        if content.seek(0, os.SEEK_END) > self.max_bytes:
            raise TooLarge(
                f"{name} is larger than {self.max_bytes // 2**20} MB. "
                "Split it, or raise GRAPHCREW_MAX_UPLOAD_MB."
            )
        new, old = self._receipts / ".new", self._receipts / ".old"
        with self._changing():
            self._make_folders(path)
            if taken := os.path.lexists(path):
                if not self._is_upload(path):
                    raise NameTaken(
                        f"The folder has a {self._library.name_of(path)} of its own. Rename your file."
                    )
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
        name = user.name if (user := current_user()) else None

        def progress(stage: str, done: int, total: int) -> None:
            self._indexing = name, Indexing(stage=stage, done=done, total=total)

        try:
            self._library.refresh(progress)
        except GraphcrewError as error:
            if current_rights():  # The cause may name any file.
                raise GraphcrewError(
                    "The index cannot be updated. Ask its owner to run graphcrew index."
                ) from error
            raise
        finally:
            self._indexing = None

    def _make_folders(self, path: Path) -> None:
        """A link, or a name in another case on a disk that ignores it, would lead into another folder."""
        folder = self._folder
        for part in path.relative_to(self._folder).parent.parts:
            (folder := folder / part).mkdir(exist_ok=True)
            if folder.is_symlink() or part not in (each.name for each in folder.parent.iterdir()):
                raise InputError(f"{part}/ stands for another folder. Choose one by its own name.")
        self._receipt(path).parent.mkdir(parents=True, exist_ok=True)

    def _receipt(self, path: Path) -> Path:
        return self._receipts / path.relative_to(self._folder)

    def _put(self, staged: Path, path: Path) -> None:
        self._receipt(path).write_bytes(_digest(staged))
        staged.replace(path)

    def _delete(self, path: Path) -> None:
        path.unlink()
        self._receipt(path).unlink()

    def _is_upload(self, path: Path) -> bool:
        receipt = self._receipt(path)
        return receipt.is_file() and path.is_file() and receipt.read_bytes() == _digest(path)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Servers that share the folder take turns too."""
        if self._folder.is_symlink() or self._receipts.is_symlink():
            raise GraphcrewError(f"{FOLDER}/ is a link that may lead out of the folder. Make it a folder.")
        if self._seems_unmounted():
            raise GraphcrewError(
                "The folder of documents is gone, or as empty as an unmounted one. Mount it again. "
                "If it was emptied on purpose, put any visible file in it."
            )
        try:
            self._receipts.mkdir(parents=True, exist_ok=True)
            with FileLock(self._receipts / ".lock"):
                yield
        except OSError as error:
            raise GraphcrewError(
                f"{FOLDER}/ cannot be written to: {error.strerror}. Check its disk and its permissions."
            ) from error

    def _seems_unmounted(self) -> bool:
        """With uploads/ in it, it would pass for emptied on purpose, and its documents would be deleted."""
        source = self._folder.parent
        if self._folder.exists() or (source.is_dir() and "" not in list_files(source, Choice()).unseen):
            return False
        prefix = self._library.name_of(self._folder).removesuffix(FOLDER)
        with self._library.store.database.reading() as connection:
            return any(name.startswith(prefix) for name in stored_files(connection))


def _is_plain(name: str) -> bool:
    return bool(name) and not _NOT_PLAIN.search(name) and len(name.encode()) <= _MAX_NAME_BYTES


def _digest(path: Path) -> bytes:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest().encode()
