"""Reading many files at once: which go to worker processes, and what a worker does with each."""

import hashlib
import json
import os
import pickle
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from .listing import SourceFile, cannot_open
from .readers.contents import Contents
from .readers.formats import finish, read_contents, suffix_of
from .workers import WorkerError, Workers

# These go to native code, or may hold attachments that do. A crash there is no exception.
_ISOLATED = ".pdf .png .jpg .jpeg .tif .tiff .bmp .webp .eml .msg .mbox .docx .pptx .odt .odp .rtf .epub"
# About what is read in the time that a worker takes to start.
_BYTES_FOR_A_WORKER = 500_000
_MOST_WORKERS = 8
CRASHED = json.dumps(Contents([], ("Its reader crashed or ran out of memory. Save it again, or split it.",)))


class Read(NamedTuple):
    """The hash of a file's bytes and its `Contents` as JSON; or no hash, and why it can't be opened."""

    digest: str
    encoded: str


def read_files(files: Sequence[SourceFile]) -> Generator[tuple[SourceFile, Read | None], None, None]:
    """Each file as it is finished, with None if its reader crashed."""
    wanted = 1 + sum(file.stamp[0] for file in files) // _BYTES_FOR_A_WORKER
    count = min(wanted, _cores(), _MOST_WORKERS)
    away = {file for file in files if wanted > 1 or suffix_of(file.name) in _ISOLATED.split()}
    with ThreadPoolExecutor(count) as threads, closing(Workers(count)) as workers:
        # The largest first, so that no worker is left alone with one at the end.
        largest_first = sorted(away, key=lambda file: -file.stamp[0])
        started = {threads.submit(_read_away, file, workers): file for file in largest_first}
        yield from ((file, _read(file.name, file.path)) for file in files if file not in away)
        yield from ((started[future], future.result()) for future in as_completed(started))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read_away(file: SourceFile, workers: Workers) -> Read | None:
    if workers.count > 1 and suffix_of(file.name) == ".pdf":
        # Whatever goes wrong with a part, reading the file whole names the cause.
        with suppress(WorkerError):
            if len(ranges := workers.call(_page_ranges, file.path)) > 1:
                with ThreadPoolExecutor(workers.count) as threads:
                    parts = list(
                        threads.map(lambda pages: workers.call(_read_pages, file.path, pages), ranges)
                    )
                if len({digest for digest, _ in parts}) == 1:
                    return Read(parts[0][0], workers.call(_join_pages, [part for _, part in parts]))
    try:
        return workers.call(_read, file.name, file.path)
    except WorkerError:
        return None


def _read(name: str, path: str) -> Read:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        return Read("", cannot_open(error))
    return Read(hashlib.sha256(data).hexdigest(), json.dumps(read_contents(name, data)))


def _page_ranges(path: str) -> list[range]:
    from .readers.pdf.reader import page_ranges

    return page_ranges(Path(path).read_bytes())


def _read_pages(path: str, pages: range) -> tuple[str, bytes]:
    """The part stays pickled, so that the parent never loads PDFium."""
    from .readers.pdf.reader import read_pages

    data = Path(path).read_bytes()
    return hashlib.sha256(data).hexdigest(), pickle.dumps(read_pages(data, pages))


def _join_pages(parts: list[bytes]) -> str:
    from .readers.pdf.reader import join_pages

    return json.dumps(finish(join_pages(list(map(pickle.loads, parts)))))
