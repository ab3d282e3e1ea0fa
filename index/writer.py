"""One transaction on the record: files and their documents are written and deleted whole."""

import json
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter

from .corrections import Correction, insert_correction, stored_corrections
from .database import Connection, Row
from .keys import text_key, vector_key
from .names import NameCounts, packed_links
from .namesakes import Graph, split_by_hand, tag_of
from .records import Analysed, Document, File, Mention, Relation
from .schema import BLOCK, OF_PASSAGES
from .store import Store, write_value

_ROWS_AT_ONCE = 2_000


@contextmanager
def writing(store: Store) -> Iterator["Writer"]:
    """Nothing is seen, or kept, unless the block ends without an error."""
    with store.database.writer() as connection, transaction(store, connection) as writer:
        yield writer


@contextmanager
def transaction(store: Store, connection: Connection) -> Iterator["Writer"]:
    with connection.transaction():
        writer = Writer(store, connection)
        yield writer
        writer.finish()
    if writer.has_removed_text:
        connection.discard_set_aside()
    if writer.has_deleted:
        connection.erase_deleted()


class Writer:
    def __init__(self, store: Store, connection: Connection) -> None:
        self.connection = connection
        self.meta = store.meta(connection)
        self.names = NameCounts(connection)
        self.written = 0  # Passages.
        self.has_deleted = False
        self.has_changed_graph = False
        self._blocks: set[int] = set()
        self._waiting: dict[str, list[Row]] = {table: [] for table in OF_PASSAGES}
        # What was paid for on deleted documents is kept for any that come back in this transaction.
        self._spare_vectors: dict[int, list[tuple[str, bytes]]] = {}
        self._deleted: dict[str, str] = {}

    @property
    def has_removed_text(self) -> bool:
        """Whether any document that it deleted was not written again as it was."""
        return bool(self._deleted)

    def put(self, file: File, documents: Iterable[Analysed], parsed: bytes | None = None) -> None:
        """Write a file in place of any of its name."""
        self.delete(file.name, file.added)
        start = self.meta.next_number
        for document in documents:
            self._put_document(document)
        about = (file.digest, file.tag, file.reader, json.dumps(file.problems), start, self.meta.next_number)
        self.connection.insert("files", [(file.name, int(file.added), *about)])
        if parsed is not None:
            self.connection.insert("parsed", [(file.name, int(file.added), zlib.compress(parsed, 1))])

    def delete(self, name: str, added: bool = False) -> None:
        own = "WHERE name = ? AND added = ?"
        for start, stop in self.connection.rows(f"SELECT start, stop FROM files {own}", name, int(added)):
            self.delete_passages(start, stop)
            for table in ("files", "parsed"):
                self.connection.rows(f"DELETE FROM {table} {own}", name, int(added))

    def delete_passages(self, start: int, stop: int) -> None:
        """The numbers must be those of whole documents."""
        self.has_deleted = True
        self._flush()
        for first in range(start, stop, _ROWS_AT_ONCE):
            self._uncount(first, min(first + _ROWS_AT_ONCE, stop))
        for table in OF_PASSAGES:
            self.connection.rows(f"DELETE FROM {table} WHERE number >= ? AND number < ?", start, stop)
        self.log(range(start, stop))

    def retag(self, tags: Mapping[str, str]) -> None:
        rows = [(tag, name) for name, tag in tags.items()]
        self.connection.many("UPDATE files SET tag = ? WHERE name = ? AND added = 0", rows)

    def note_rename(self, old: str, new: str) -> None:
        """For citations in stored runs."""
        self.connection.rows("UPDATE renames SET new = ? WHERE new = ?", new, old)
        self.connection.rows("DELETE FROM renames WHERE old IN ?", [old, new])
        self.connection.insert("renames", [(old, new)])
        for place, split in enumerate(self.splits):
            if (moved := split.after_rename(old, new)) != split:
                self.splits[place] = moved
                insert_correction(self.connection, moved.number, moved)

    @cached_property
    def splits(self) -> list[Correction]:
        """The corrections that depend on a passage's document, the latest first."""
        return [each for each in reversed(stored_corrections(self.connection)) if each.action == "split"]

    def put_correction(self, correction: Correction, sign: int = 1) -> None:
        """Or with a `sign` of -1, undo it. A split holds for passages that are then written or revised."""
        insert_correction(self.connection, correction.number, correction if sign > 0 else None)
        self.names.rule(correction, sign)
        self.has_changed_graph = True
        vars(self).pop("splits", None)

    def revise(self, numbers: list[int], change: Callable[[str, Graph], Graph]) -> None:
        """Change which namesakes these passages mean. `change` is also given the document's name."""
        rows = self.connection.rows
        for number, document in rows("SELECT number, document FROM passages WHERE number IN ?", numbers):
            own = "WHERE number = ? ORDER BY place"
            old = Graph(
                [Mention(*row[2:]) for row in rows(f"SELECT * FROM mentions {own}", number)],
                [Relation(*row[2:]) for row in rows(f"SELECT * FROM relationships {own}", number)],
            )
            if (new := change(document, old)) == old:
                continue
            for table, values in (("mentions", new.mentions), ("relationships", new.relations)):
                rows(f"DELETE FROM {table} WHERE number = ?", number)
                self.connection.insert(table, [(number, place, *each) for place, each in enumerate(values)])
            ((key,),) = rows("SELECT key FROM analyses WHERE number = ?", number)
            key ^= tag_of(old.mentions) ^ tag_of(new.mentions)
            update = "UPDATE analyses SET key = ?, links = ? WHERE number = ?"
            rows(update, key, packed_links(new.mentions), number)
            self.names.count(old.mentions, "", -1)
            self.names.count(new.mentions, "", 1)
            self.log(range(number, number + 1))
            self.has_changed_graph = True

    def keep_vectors(self, vectors: Iterable[tuple[str, int, bytes]]) -> None:
        """Each (embedder, key, vector) goes to the passages with that key that are then written."""
        for embedder, key, vector in vectors:
            spare = self._spare_vectors.setdefault(key, [])
            if embedder not in map(itemgetter(0), spare):
                spare.append((embedder, vector))

    def forget_model_graph(self) -> None:
        self.names.touch(key for (key,) in self.connection.rows("SELECT key FROM descriptions"))
        for table in ("descriptions", "reports", "graphrag_tables"):
            self.connection.rows(f"DELETE FROM {table}")

    def log(self, numbers: range) -> None:
        if numbers:
            self._blocks.update(range(numbers[0] // BLOCK, numbers[-1] // BLOCK + 1))

    def finish(self) -> None:
        self._flush()
        connection, meta = self.connection, self.meta
        meta.entities += self.names.resolve(described_only=meta.origin.method != "fast")
        if self._deleted:
            connection.rows("DELETE FROM cells WHERE document IN ?", list(self._deleted))
            connection.rows("DELETE FROM renames WHERE NOT EXISTS (SELECT 1 FROM files WHERE name = new)")
        meta.mark = secrets.token_hex(8)
        if self.written or self.has_deleted or self.has_changed_graph:
            meta.content_mark = meta.mark
        connection.many(
            "INSERT INTO changes VALUES (?, ?) ON CONFLICT (block) DO UPDATE SET mark = excluded.mark",
            [(block, meta.mark) for block in sorted(self._blocks)],
        )
        write_value(connection, "state", meta.model_dump_json())

    def _put_document(self, analysed: Analysed) -> None:
        document, meta, waiting = analysed.document, self.meta, self._waiting
        first, size, digest = meta.next_number, len(document.units), document_digest(document)
        if self._deleted.get(document.name) == digest:
            del self._deleted[document.name]
        about = (document.title, document.kind, document.date or "", document.date_source or "")
        names = (document.id, document.name, document.file)
        waiting["documents"].append(
            (first, size, *names, *about, analysed.language, json.dumps(document.fields), digest)
        )
        splits = [split for split in self.splits if split.covers(document.name)]
        for number, (unit, analysis) in enumerate(zip(document.units, analysed.analyses, strict=True), first):
            terms, title_terms, meaning, mentions, relations = analysis
            links = packed_links(mentions)
            waiting["passages"].append((number, unit.id, document.name, unit.title, unit.location, unit.text))
            # Rows that follow one another under one title are parts of one text, as a file's passages are.
            work = unit.title.partition(" > ")[0] if document.file not in ("", document.name) else ""
            content = analysis_key(unit.id, terms, title_terms, links)
            if splits:
                mentions, relations = split_by_hand(Graph(mentions, relations), splits)
                links, content = packed_links(mentions), content ^ tag_of(mentions)
            keys = (
                content,
                text_key(unit.title or f"\0{document.name}"),
                text_key(f"{document.file}\0{work}" if work else document.name),
            )
            waiting["analyses"].append((number, *keys, terms, title_terms, links, meaning))
            waiting["mentions"] += [(number, place, *each) for place, each in enumerate(mentions)]
            waiting["relationships"] += [(number, place, *each) for place, each in enumerate(relations)]
            if self._spare_vectors:
                key = vector_key(document.name, unit.title, unit.text)
                spare = self._spare_vectors.get(key, ())
                waiting["vectors"] += [(number, embedder, key, vector) for embedder, vector in spare]
            self.names.count(mentions, unit.text, 1)
            meta.terms += (len(terms) + len(title_terms)) // 8
            if len(waiting["passages"]) >= _ROWS_AT_ONCE:
                self._flush()
        self.log(range(first, first + size))
        self.written += size
        meta.next_number += size
        meta.documents += 1
        meta.passages += size
        meta.unclustered += size

    def _uncount(self, start: int, stop: int) -> None:
        def rows(columns: str, table: str) -> list[Row]:
            select = f"SELECT {columns} FROM {table} WHERE number >= ? AND number < ? ORDER BY number"
            return self.connection.rows(select, start, stop)

        mentions = {
            number: [Mention(*row[2:]) for row in own]
            for number, own in groupby(rows("*", "mentions"), itemgetter(0))
        }
        passages, documents = rows("number, text", "passages"), rows("name, digest", "documents")
        for number, text in passages:
            self.names.count(mentions.get(number, []), text, -1)
        self.keep_vectors(rows("embedder, key, vector", "vectors"))
        self._deleted.update(documents)
        self.meta.terms -= (
            sum(size for (size,) in rows("length(terms) + length(title_terms)", "analyses")) // 8
        )
        self.meta.documents -= len(documents)
        self.meta.passages -= len(passages)
        self.meta.unclustered += len(passages)

    def _flush(self) -> None:
        for table, rows in self._waiting.items():
            if rows:
                self.connection.insert(table, rows)
                rows.clear()


def document_digest(document: Document) -> str:
    """Of all that is stored of it, so that damage which the database cannot see is found."""
    about = (document.name, document.title, document.date or "", json.dumps(document.fields))
    texts = [*about, *(text for unit in document.units for text in (unit.title, unit.location, unit.text))]
    return _hash("\n".join(texts).replace("\0", " ").encode()).hex()


def analysis_key(passage_id: str, terms: bytes, title_terms: bytes, links: bytes) -> int:
    """It depends on the passage's content alone, and so is the checksum of its analysis too."""
    return int.from_bytes(_hash(passage_id.encode(), terms, title_terms, links), signed=True)


def _hash(*parts: bytes) -> bytes:
    return blake2b(b"".join(parts), digest_size=8).digest()
