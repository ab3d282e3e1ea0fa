"""Files and documents, read back from the record as they were written."""

import json
import zlib
from collections.abc import Iterator

from .corrections import stored_corrections
from .database import Connection, Row
from .integrity import faults
from .records import Document, File, TextUnit
from .schema import BLOCK
from .store import Store, read_value
from .writer import document_digest

_NUMBERS_AT_ONCE = 2_000
_FILE = "name, added, digest, tag, reader, problems"


def stored_files(connection: Connection, added: bool = False) -> dict[str, File]:
    rows = connection.rows(f"SELECT {_FILE} FROM files WHERE added = ?", int(added))
    return {row[0]: _file(row) for row in rows}


def stored_file(connection: Connection, name: str, added: bool = False) -> File | None:
    rows = connection.rows(f"SELECT {_FILE} FROM files WHERE name = ? AND added = ?", name, int(added))
    return _file(rows[0]) if rows else None


def numbers_of(connection: Connection, file: File) -> range:
    select = "SELECT start, stop FROM files WHERE name = ? AND added = ?"
    return range(*connection.rows(select, file.name, int(file.added))[0])


def parsed_contents(connection: Connection, file: File) -> bytes | None:
    """None if it was not kept, or is damaged."""
    select = "SELECT contents FROM parsed WHERE name = ? AND added = ?"
    try:
        return next(
            (zlib.decompress(row[0]) for row in connection.rows(select, file.name, int(file.added))), None
        )
    except zlib.error:
        return None


def skipped_files(connection: Connection) -> list[tuple[str, str]]:
    """Each file that was left out, wholly or in part, with the cause."""
    rows = connection.rows("SELECT name, problems FROM files WHERE problems != '[]'")
    in_part = {(name, cause) for name, causes in rows for cause in json.loads(causes)}
    return sorted(in_part.union(json.loads(read_value(connection, "skipped") or "{}").items()))


def stored_documents(
    store: Store, connection: Connection, numbers: range | None = None
) -> Iterator[Document]:
    """Those with these passage numbers, or all. One that is not as it was written raises an error."""
    numbers = range(store.meta(connection).next_number) if numbers is None else numbers
    between = "WHERE number >= ? AND number < ? ORDER BY number"
    for start in numbers[::_NUMBERS_AT_ONCE]:
        rows = connection.rows(
            f"SELECT * FROM documents {between}", start, min(start + _NUMBERS_AT_ONCE, numbers.stop)
        )
        if not rows:
            continue
        found = connection.rows(f"SELECT * FROM passages {between}", start, rows[-1][0] + rows[-1][1])
        units = {number: TextUnit(*rest) for number, *rest in found}
        for first, size, key, name, file, title, kind, date, date_source, _, fields, digest in rows:
            try:
                own = tuple(units[number] for number in range(first, first + size))
                dated = (date or None, date_source or None)
                document = Document(key, name, title, own, kind, *dated, json.loads(fields), file)
                is_whole = document_digest(document) == digest
            except (KeyError, TypeError, ValueError):
                is_whole = False
            if not is_whole:
                raise store.damaged("a document is not as it was written")
            yield document


def check(store: Store) -> None:
    """Read all of the record. Damage raises an error that names the fix."""
    with store.database.reading() as connection:
        for problem in connection.problems():
            raise store.damaged(problem[:100])
        meta = store.meta(connection)
        for fault in faults(connection, meta):
            raise store.damaged(fault)
        stored_corrections(connection)
        if sum(1 for _ in stored_documents(store, connection)) != meta.documents:
            raise store.damaged("documents are missing")
        # The search structures are made from these.
        logged = f"SELECT count(*) FROM analyses WHERE number / {BLOCK} IN (SELECT block FROM changes)"
        if connection.rows(logged)[0][0] != meta.passages:
            raise store.damaged("passages are missing")


def _file(row: Row) -> File:
    name, added, digest, tag, reader, problems = row
    return File(name, bool(added), digest, tag, reader, json.loads(problems))
