"""Making a damaged record again from what can still be read of it."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ..errors import GraphcrewError
from ..index.corrections import insert_correction, last_correction, stored_corrections
from ..index.database import Connection, DamagedIndexError
from ..index.integrity import is_sound_vector
from ..index.records import Document, File, Origin, Progress
from ..index.store import Store, adopt_draft, drafting
from ..index.stored import check, numbers_of, parsed_contents, stored_documents, stored_files
from ..index.writer import Writer, writing
from ..ingest.added import parsed_from
from ..ingest.graph import ANALYSIS_VERSION
from ..ingest.updating import Parsed, decoded, put

T = TypeVar("T")

_NAMES_SHOWN = 10
_ADDED_WHOLE = "SELECT number FROM documents WHERE file = ''"


def recover(store: Store, progress: Progress) -> list[str]:
    """Set the record aside, and keep what is whole in a new one. Returns what the user should know.

    The new one is `unfinished` if it lacks files, which the next update reads from their sources.
    """
    with store.locked(progress):
        with suppress(DamagedIndexError):
            check(store)
            return []  # Another process has repaired it.
        with drafting(store) as draft:
            with writing(draft) as writer:
                lost = _Salvage(store, writer, progress).run()
            aside = adopt_draft(store, draft, lacks_some=bool(lost))
    kept = f" It is set aside in {aside}{'' if lost else ' until a document is next edited or deleted'}."
    return [f"The index's record was damaged, and is made again.{kept if aside else ''}", *lost]


class _Salvage:
    def __init__(self, store: Store, writer: Writer, progress: Progress) -> None:
        self._store, self._writer, self._progress = store, writer, progress

    def run(self) -> list[str]:
        from ..microsoft_graphrag.importing import put_model_built, stored_tables

        store, meta = self._store, self._writer.meta
        old = self._read(store.meta)
        meta.origin = (old and old.origin) or store.manifest()[1] or Origin()
        meta.analysis, meta.embedders = ANALYSIS_VERSION, old.embedders if old else {}
        notices = self._corrections()
        listed = self._read(
            lambda own: [*stored_files(own, added=True).values(), *stored_files(own).values()]
        )
        files = {file: self._file(file) for file in map(_hashable, listed or [])}
        whole = list(filter(None, files.values())) if listed is not None else self._unlisted()
        is_complete = listed is not None and len(whole) == len(files) and not (old and old.unfinished)
        tables = self._read(stored_tables) if is_complete else None
        if tables:
            put_model_built(self._writer, whole, tables)
        else:
            for done, parsed in enumerate(whole, 1):
                put(self._writer, parsed, self._progress)
                self._progress("Repairing the index", done, len(whole))
            meta.unfinished = bool(meta.origin.sources) and not (is_complete and meta.origin.method == "fast")
        for table in ("renames", "cells"):
            self._copy(table)
        if listed is None:
            return [
                *notices,
                "Its list of files could not be read. Documents that were added from Python may be missing.",
            ]
        lost = [file.name for file, parsed in files.items() if file.added and parsed is None]
        more = f" and {len(lost) - _NAMES_SHOWN:,} more" if len(lost) > _NAMES_SHOWN else ""
        names = ", ".join(lost[:_NAMES_SHOWN])
        return notices + [f"These added documents could not be read. Add them again: {names}{more}."] * bool(
            lost
        )

    def _copy(self, table: str) -> None:
        self._writer.connection.insert(
            table, self._read(lambda own: own.rows(f"SELECT * FROM {table}")) or []
        )

    def _corrections(self) -> list[str]:
        """Before any document is written, since a split is applied then. Returns what could not be read."""
        last = self._read(last_correction)
        known = self._read(lambda own: own.rows("SELECT max(number) FROM corrections"))
        if last is None and known is None:
            return ["Its corrections of entities, if it had any, could not be read. Make them again."]
        lost = []
        for number in range(1, max(last or 0, (known and known[0][0]) or 0) + 1):
            found = self._read(partial(stored_corrections, number=number))
            if found is None:
                lost.append(str(number))
            if found:
                self._writer.put_correction(found[0])
            else:
                insert_correction(self._writer.connection, number, None)
        line = f"These corrections of entities could not be read. Make them again: {', '.join(lost)}."
        return [f"{line} `graphcrew entities corrections` lists the others."] * bool(lost)

    def _file(self, file: File) -> Parsed | None:
        """From its passages, or else from what its parser found."""
        numbers = self._read(lambda own: numbers_of(own, file))
        contents = self._read(lambda own: parsed_contents(own, file))
        if numbers:
            self._keep_vectors(numbers)
            documents = self._documents(numbers)
            if documents and sum(len(document.units) for document in documents) == len(numbers):
                return Parsed(file, documents, contents)
        if contents:
            return parsed_from(file, contents) if file.added else decoded(file, contents)
        return None

    def _unlisted(self) -> list[Parsed]:
        """With no list of files: from what was parsed or given, and else from added documents' passages."""
        self._keep_vectors(range(2**62))
        files = {}
        for name, added in self._read(lambda own: own.rows("SELECT name, added FROM parsed")) or []:
            # Having no digest, a source's file is read again by the next update.
            file = File(name, bool(added))
            if contents := self._read(partial(parsed_contents, file=file)):
                files[name, file.added] = (
                    parsed_from(file._replace(digest=_source_of(name, contents)), contents)
                    if added
                    else decoded(file, contents)
                )
        for (number,) in self._read(lambda own: own.rows(_ADDED_WHOLE)) or []:
            for document in self._documents(range(number, number + 1)):
                file = File(document.name, True, document.name)
                files.setdefault((file.name, True), Parsed(file, [document], None))
        return sorted(files.values(), key=lambda parsed: not parsed.file.added)

    def _documents(self, numbers: range) -> list[Document]:
        return self._read(lambda own: list(stored_documents(self._store, own, numbers))) or []

    def _keep_vectors(self, numbers: range) -> None:
        select = "SELECT embedder, key, vector FROM vectors WHERE number >= ? AND number < ?"
        vectors = self._read(lambda own: own.rows(select, numbers.start, numbers.stop)) or []
        sizes = self._writer.meta.embedders
        self._writer.keep_vectors(row for row in vectors if is_sound_vector(row[2], sizes.get(row[0])))

    def _read(self, read: Callable[[Connection], T]) -> T | None:
        """None for whatever is damaged, which may fail in any way."""
        with (
            suppress(GraphcrewError, ValueError, TypeError, LookupError, OSError),
            self._store.database.reading() as own,
        ):
            return read(own)
        return None


def _source_of(name: str, contents: bytes) -> str:
    """The name under which added texts were given. A row's own is SOURCE#ROW."""
    rows = {row for _, _, _, row, *_ in json.loads(contents)}
    return name.removesuffix(f"#{rows.pop()}") if len(rows) == 1 and None not in rows else name


def _hashable(file: File) -> File:
    return file._replace(problems=tuple(file.problems))
