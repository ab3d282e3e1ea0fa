"""The search structures on this machine: derived from the record, and brought level with its changes.

The processes of a machine share the folder, and take turns to write it. `state.json` is replaced last, and
says what is there. Whatever is missing or not as it says is made again from the record.
"""

import shutil
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..errors import GraphcrewError
from ..homes import make_private
from .arrays import Array
from .blocks import Block, read_block
from .database import Connection
from .records import Progress, no_progress
from .snapshot import Index
from .sqlite import file_lock
from .store import Meta, Store, replace_file
from .structures import Structures
from .words import Words, update_words

# Raise it when the layout of these files changes, and they are made again.
_VERSION = 4
_STAGE = "Updating search structures"
# Reading a file of this size takes milliseconds. A larger one is trusted while nothing has touched it.
_ALWAYS_CHECKED_BYTES = 2**20


class _State(BaseModel):
    version: int = _VERSION
    blocks: dict[int, str] = {}  # The mark of each.
    files: dict[str, tuple[int, int, int]] = {}  # Each one's size, time of writing and checksum.


class Replica:
    """Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._structures: Structures | None = None
        self._folder: Path | None = None
        self._checked: dict[str, tuple[int, int, int]] = {}
        self.was_damaged = False

    def current(self, progress: Progress = no_progress, thorough: bool = False) -> Index:
        """The record as it is now. `thorough` reads every byte of the structures' files."""
        index = None if thorough else self._opened(lambda connection, meta: self._if_level(meta))
        if index is not None:
            return index
        try:
            with self._lock, file_lock(self._own_folder() / "lock"):
                # The reading begins under the lock, so that no other process has gone further than it.
                index = self._opened(
                    lambda connection, meta: self._levelled(connection, meta, progress, thorough)
                )
        except GraphcrewError:
            raise
        except (OSError, ValueError) as error:  # tantivy raises every failure as a ValueError.
            raise GraphcrewError(
                f"Could not write the search structures in {self._folder}: {error}. The index is whole. "
                "Free some space."
            ) from error
        assert index is not None
        return index

    def _opened(self, structures_for: Callable[[Connection, Meta], Structures | None]) -> Index | None:
        database = self._store.database
        connection, structures = database.reader(), None
        try:
            structures = structures_for(connection, self._store.meta(connection))
        finally:
            if structures is None:
                database.release(connection)
        return None if structures is None else Index(structures, database, connection)

    def _if_level(self, meta: Meta) -> Structures | None:
        structures = self._structures
        return structures if structures and structures.meta.mark == meta.mark else None

    def _own_folder(self) -> Path:
        if self._folder is None:
            self._folder = self._store.search_folder()
            try:
                if not self._folder.is_relative_to(self._store.local) or not self._store.is_folder:
                    make_private(self._store.home)
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / "lock").touch()
            except OSError:  # Neither the index nor the home can be written to.
                self._folder = Path(tempfile.mkdtemp(prefix="graphcrew-"))
                weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder

    def _levelled(self, connection: Connection, meta: Meta, progress: Progress, thorough: bool) -> Structures:
        if thorough or not (structures := self._if_level(meta)):
            state = self._sound_state(thorough)
            structures = self._update(state, connection, meta, progress) if state.files else None
            if structures is None:
                self.was_damaged |= (self._own_folder() / "state.json").exists()
                structures = self._update(_State(), connection, meta, progress)
            if structures is None:
                raise self._store.damaged("passages are missing")
        self._structures = structures
        return structures

    def _update(
        self, state: _State, connection: Connection, meta: Meta, progress: Progress
    ) -> Structures | None:
        """None if the result is not what the record holds."""
        folder = self._own_folder()
        if not state.files:
            shutil.rmtree(folder / "words", ignore_errors=True)
        held = self._structures.blocks if self._structures else {}
        try:
            before = {
                number: held[number]
                if number in held and held[number].mark == mark
                else Block.load(folder / _file(number, mark), mark)
                for number, mark in state.blocks.items()
            }
        except (OSError, pa.ArrowException):
            return None
        marks: dict[int, str] = dict(connection.rows("SELECT block, mark FROM changes ORDER BY block"))
        changed = [number for number in marks if state.blocks.get(number) != marks[number]]
        after = {number: before.get(number) for number in marks}
        for done, number in enumerate(changed):
            if len(changed) > 2:
                progress(_STAGE, done, len(changed))
            after[number] = block = read_block(connection, number, marks[number])
            block.save(folder / _file(number, block.mark))
        blocks = {number: block for number, block in after.items() if block}
        gone, new = _differences(before, blocks)
        if len(gone) or len(new) or not state.files:
            update_words(folder / "words", connection, gone, new, is_empty=not state.files)
        if marks != state.blocks or not state.files:
            self._save(marks)
        if len(changed) > 2:
            progress(_STAGE, len(changed), len(changed))
        structures = Structures(meta, blocks, Words(folder / "words"))
        return structures if structures.words.passages == structures.passage_count == meta.passages else None

    def _sound_state(self, thorough: bool) -> _State:
        """What the folder holds, or nothing if any of it is damaged."""
        folder = self._own_folder()
        with suppress(OSError, ValueError):
            state = _State.model_validate_json((folder / "state.json").read_bytes())
            if state.version != _VERSION:
                (folder / "state.json").unlink()
                return _State()
            if thorough:
                self._checked = {}
            elif not self._checked:
                self._checked = {
                    name: each for name, each in state.files.items() if each[0] > _ALWAYS_CHECKED_BYTES
                }
            if all(self._measured(name)[::2] == each[::2] for name, each in state.files.items()):
                return state
        return _State()

    def _measured(self, name: str) -> tuple[int, int, int]:
        path = self._own_folder() / name
        status = path.stat()
        stamp = status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
        if self._checked.get(name, ())[:2] != stamp:
            self._checked[name] = (*stamp, _checksum(path))
        return self._checked[name]

    def _save(self, marks: dict[int, str]) -> None:
        folder = self._own_folder()
        names = {_file(*each) for each in marks.items()}
        self._checked.pop("words/meta.json", None)
        words = [f"words/{path.name}" for path in (folder / "words").glob("[!.]*")]
        self._checked = {name: self._measured(name) for name in (*names, *words)}
        replace_file(
            folder / "state.json", _State(blocks=marks, files=self._checked).model_dump_json().encode()
        )
        for path in folder.glob("*.arrow"):
            if path.name not in names:
                path.unlink()


def _file(number: int, mark: str) -> str:
    return f"{number}-{mark}.arrow"


def _differences(before: dict[int, Block], after: dict[int, Block]) -> tuple[Array, Array]:
    """The numbers of the passages that went, and that came. A restored record may use a number again."""
    gone, new = set[tuple[int, int]](), list[int]()
    for number in sorted(before.keys() | after.keys()):
        if before.get(number) is not after.get(number):
            old, now = _passages(before.get(number)), _passages(after.get(number))
            gone |= old - now
            new += sorted(passage for passage, _ in now - old)
    return np.array([passage for passage, _ in gone], np.int64), np.array(new, np.int64)


def _passages(block: Block | None) -> set[tuple[int, int]]:
    return set(zip(block["numbers"].tolist(), block["keys"].tolist(), strict=True)) if block else set()


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while piece := file.read(2**20):
            total = zlib.crc32(piece, total)
    return total
