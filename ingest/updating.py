"""Writing what changed in the sources to the record, a batch of files in each transaction."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice, tee
from typing import NamedTuple

from ..index.database import Connection
from ..index.records import Analysed, Document, File, Origin, Progress, no_progress
from ..index.store import Store, write_value
from ..index.stored import numbers_of, parsed_contents, stored_documents, stored_files
from ..index.writer import Writer, writing
from .graph import ANALYSIS_VERSION
from .listing import SourceFile
from .readers.contents import Body, Contents, Excerpt
from .readers.formats import READER_VERSION, companion_of, suffix_of
from .sources import Comparison

# A transaction takes this many bytes of files, or a share of what the index holds. The counts of names are
# all over their table, so small transactions on a large index would write it again and again.
_LEAST_BATCH_BYTES = 16 * 2**20
_BATCH_BYTES_FOR_A_PASSAGE = 150


class Parsed(NamedTuple):
    """A file with its documents, and what its parser found, as JSON."""

    file: File
    documents: Sequence[Document]
    contents: bytes | None


def is_outdated(file: File) -> bool:
    """Whether today's readers would find more in it."""
    if file.reader < READER_VERSION:
        return True
    if not (any("the ocr extra" in problem for problem in file.problems) and find_spec("rapidocr")):
        return False
    from .readers.pdf.ocr import is_installed

    return is_installed()


def to_parse(found: Comparison, is_stale: Callable[[File], bool]) -> list[SourceFile]:
    """What is new, and what `is_stale`. A renamed file is not, unless another reader now takes it."""
    changes = found.changes
    names = {*changes.added, *changes.edited}
    changed = {*names, *changes.removed, *changes.renamed, *changes.renamed.values()}
    for old, file in found.stored.items():
        name = changes.renamed.get(old, old)
        is_other = suffix_of(name) != suffix_of(old) or companion_of(name) in changed
        if name in found.listed and (is_stale(file) or is_other):
            names.add(name)
    return [found.listed[name] for name in sorted(names)]


def parse(files: Sequence[SourceFile], found: Comparison, on_each: Callable[[], None]) -> Iterator[Parsed]:
    """In order. One that cannot be opened goes to `found.skipped`, and the index keeps what it has."""
    from .parsing import CRASHED, read_files

    reads = {}
    with closing(read_files(files, found.listed)) as finished:
        for file, read in finished:
            reads[file.name] = read
            on_each()
    for file in files:
        read = reads.pop(file.name)
        if read is None:
            # It may have come of a lack of memory. Having no digest, it is tried again by `graphcrew index`.
            yield decoded(File(file.name, False, "", file.tag, READER_VERSION), CRASHED.encode())
        elif read.digest:
            yield decoded(
                File(file.name, False, read.digest, file.tag, READER_VERSION), read.encoded.encode()
            )
        else:
            found.skipped[file.name] = read.encoded


def decoded(file: File, encoded: bytes) -> Parsed:
    from .naming import name_documents

    bodies, problems = json.loads(encoded)
    contents = Contents(
        [Body([Excerpt(tuple(headings), *rest) for headings, *rest in own], *about) for own, *about in bodies]
    )
    return Parsed(file._replace(problems=problems), name_documents(file.name, contents), encoded)


def as_stored(store: Store, connection: Connection, file: File) -> Parsed:
    documents = list(stored_documents(store, connection, numbers_of(connection, file)))
    return Parsed(file, documents, parsed_contents(connection, file))


def renamed_files(connection: Connection, found: Comparison, unread: list[SourceFile]) -> Iterator[Parsed]:
    """From what was parsed under their old names. Those that have to be parsed again join `unread`."""
    wanted = {file.name for file in unread}
    for old, name in found.changes.renamed.items():
        if name in wanted:
            continue
        if contents := parsed_contents(connection, found.stored[old]):
            yield decoded(found.stored[old]._replace(name=name, tag=found.listed[name].tag), contents)
        else:
            unread.append(found.listed[name])


def unshadowed(connection: Connection, parsed: Parsed) -> Parsed:
    """An added document stands in for a file, or a row, of the same name."""
    name = parsed.file.name
    select = "SELECT name FROM files WHERE added = 1 AND name >= ? AND name < ?"
    added = set() if parsed.file.added else {row[0] for row in connection.rows(select, name, f"{name}$")}
    return parsed._replace(
        documents=[each for each in parsed.documents if added.isdisjoint((name, each.name))]
    )


def put(writer: Writer, parsed: Parsed, progress: Progress = no_progress) -> None:
    put_all(writer, [parsed], lambda done: progress(f"Analysing {parsed.file.name}", done, 1))


def put_all(writer: Writer, files: Iterable[Parsed], on_progress: Callable[[int], None]) -> None:
    """`on_progress` is told how many files are written: after each, and now and then within a large one."""
    from .parallel_analysis import analyse_ahead

    def told(documents: Iterable[Analysed], files_done: int) -> Iterator[Analysed]:
        for done, document in enumerate(documents, 1):
            if done % 1_000 == 0:
                on_progress(files_done)
            yield document

    to_write, to_analyse = tee(unshadowed(writer.connection, parsed) for parsed in files)
    documents = (each for parsed in to_analyse for each in parsed.documents)
    with closing(analyse_ahead(documents, writer.meta.origin.language)) as analysed:
        for done, parsed in enumerate(to_write):
            writer.put(parsed.file, told(islice(analysed, len(parsed.documents)), done), parsed.contents)
            on_progress(done + 1)


def note_listing(writer: Writer, found: Comparison) -> None:
    """What a look at the sources found, apart from their documents."""
    writer.retag(found.retagged)
    write_value(writer.connection, "skipped", json.dumps(found.skipped, sort_keys=True))


def apply_changes(
    store: Store,
    found: Comparison,
    unread: list[SourceFile],
    origin: Origin,
    progress: Progress,
    check: Callable[[Writer], None],
) -> None:
    """`check` sees the last transaction, and may refuse it. Hold the store's lock."""
    unread = list(unread)
    with store.database.reading() as connection:
        meta = store.meta(connection)
        moved = list(renamed_files(connection, found, unread))
        is_stale = meta.analysis != ANALYSIS_VERSION or meta.origin.method != "fast"
        is_stale |= meta.origin.language != origin.language
        others = [*found.stored.values(), *stored_files(connection, added=True).values()] if is_stale else []
    gone = {*found.changes.removed, *found.changes.renamed}
    replaced = gone | {file.name for file in unread}
    others = [file for file in others if file.added or file.name not in replaced]
    done, written, total, passages = 0, 0, len(unread), meta.passages
    takes_turns = sum(file.size for file in unread) > _LEAST_BATCH_BYTES

    def tell(stage: str, count: int) -> None:
        """Stages that take turns are told as one, or the time left would be reckoned anew at each."""
        progress(*(("Indexing files", (done + written) // 2) if takes_turns else (stage, count)), total)

    def count_one() -> None:
        nonlocal done
        done += 1
        tell("Reading files", done)

    def count_written(before: int, count: int) -> None:
        nonlocal written
        written = before + count
        tell("Finding names", written)

    tell("Reading files", 0)
    is_first = True
    while is_first or unread:
        batch = _next_batch(unread, max(_LEAST_BATCH_BYTES, passages * _BATCH_BYTES_FOR_A_PASSAGE))
        parsed = parse(batch, found, count_one)
        # The first is taken here, which parses them all, so that no other writer waits for a parser.
        first = next(parsed, None)
        with writing(store) as writer:
            if is_first:
                writer.meta.origin, writer.meta.analysis = origin, ANALYSIS_VERSION
                _begin(store, writer, found, gone, moved, others, progress)
            put_all(writer, chain(filter(None, [first]), parsed), partial(count_written, done - len(batch)))
            writer.meta.unfinished, passages, is_first = bool(unread), writer.meta.passages, False
            if not unread:
                note_listing(writer, found)
                check(writer)
        store.write_manifest(origin)


def _begin(
    store: Store,
    writer: Writer,
    found: Comparison,
    gone: set[str],
    moved: list[Parsed],
    stale: list[File],
    progress: Progress,
) -> None:
    for name in gone:
        writer.delete(name)
    for old, new in found.changes.renamed.items():
        writer.note_rename(old, new)
    writer.forget_model_graph()
    files = chain(moved, (as_stored(store, writer.connection, file) for file in stale))
    put_all(writer, files, lambda done: progress("Analysing stored passages", done, len(moved) + len(stale)))


def _next_batch(files: list[SourceFile], size: int) -> list[SourceFile]:
    """Takes them off the front of `files`."""
    count = 0
    while count < len(files) and size > 0:
        size -= files[count].size
        count += 1
    batch, files[:count] = files[:count], []
    return batch
