"""Reading many files at once: which go to worker processes, and what a worker does with each."""

import hashlib
import json
import os
import pickle
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from typing import NamedTuple

from .listing import SourceFile, cannot_open
from .readers.contents import Contents
from .readers.formats import companion_of, finish, read_contents, suffix_of
from .workers import Budget, LimitError, Workers

# Packed or binary, or with attachments that are. Their size says little of what reading them takes.
_ISOLATED = (
    ".pdf .png .jpg .jpeg .tif .tiff .bmp .webp .eml .msg .mbox .mht .mhtml .epub .rtf .zip "
    ".doc .docx .docm .odt .ppt .pptx .pptm .odp .xls .xlsx .xlsm .xlsb .ods"
)
# What a reader hands back is indexed with no limit. Real files give up to some 20 times their size.
_MOST_GROWTH = 200
_ALWAYS_FINE_BYTES = 20 * 10**6
# About what is read in the time that a worker takes to start.
_BYTES_FOR_A_WORKER = 500_000
_MOST_WORKERS = 8
CRASHED = json.dumps(Contents([], ("Its reader crashed or ran out of memory. Save it again, or split it.",)))


class Read(NamedTuple):
    """The hash of a file's bytes and its `Contents` as JSON; or no hash, and why it can't be opened."""

    digest: str
    encoded: str


def read_files(
    files: Sequence[SourceFile], listed: Mapping[str, SourceFile]
) -> Generator[tuple[SourceFile, Read | None], None, None]:
    """Each file as it is finished, with None if its reader crashed. `listed` has any companions.

    A file that passes a limit has that as its problem. Unlike a crash, it would happen again.
    """
    wanted = 1 + sum(file.size for file in files) // _BYTES_FOR_A_WORKER
    count = min(wanted, worker_count())
    away = {file for file in files if wanted > 1 or suffix_of(file.name) in _ISOLATED.split()}
    with ThreadPoolExecutor(count) as threads, closing(Workers(count)) as workers:
        # The largest first, so that no worker is left alone with one at the end.
        largest_first = sorted(away, key=lambda file: -file.size)
        started = {threads.submit(_read, file, listed, workers): file for file in largest_first}
        try:
            yield from ((file, _read(file, listed, None)) for file in files if file not in away)
            yield from ((started[future], future.result()) for future in as_completed(started))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def worker_count() -> int:
    return min(_cores(), _MOST_WORKERS)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read(file: SourceFile, listed: Mapping[str, SourceFile], workers: Workers | None) -> Read | None:
    try:
        data, companion = file.read(), listed.get(companion_of(file.name) or "")
        beside = companion.read() if companion else b""
    except OSError as error:
        return Read("", cannot_open(error))
    encoded = (
        _encoded_away(file.name, data, beside, workers) if workers else _encoded(file.name, data, beside)
    )
    return Read(hashlib.sha256(data).hexdigest(), encoded) if encoded else None


def _encoded(name: str, data: bytes, companion: bytes) -> str:
    return json.dumps(read_contents(name, data, companion))


def _encoded_away(name: str, data: bytes, companion: bytes, workers: Workers) -> str | None:
    budget = Budget.for_file(len(data))
    try:
        is_shared = workers.count > 1 and suffix_of(name) == ".pdf"
        encoded = _in_parts(data, workers, budget) if is_shared else None
        encoded = encoded or workers.call(budget, _encoded, name, data, companion)
    except LimitError as error:
        return _refusal(f"Reading it takes {error}.")
    except ImportError:
        raise
    except Exception:
        return None
    most = _ALWAYS_FINE_BYTES + _MOST_GROWTH * len(data)
    return encoded if len(encoded) <= most else _refusal(f"Its text is over the limit of {most // 10**6} MB.")


def _refusal(cause: str) -> str:
    return json.dumps(Contents([], (f"{cause} Split it, or save it again.",)))


def _in_parts(data: bytes, workers: Workers, budget: Budget) -> str | None:
    """None for a short PDF, and if a part fails: reading the file whole then names the cause."""
    try:
        if len(ranges := workers.call(budget, _page_ranges, data)) == 1:
            return None
        with ThreadPoolExecutor(workers.count) as threads:
            parts = list(threads.map(lambda pages: workers.call(budget, _read_pages, data, pages), ranges))
        return workers.call(budget, _join_pages, parts)
    except LimitError:
        raise
    except Exception:
        return None


def _page_ranges(data: bytes) -> list[range]:
    from .readers.pdf.reader import page_ranges

    return page_ranges(data)


def _read_pages(data: bytes, pages: range) -> bytes:
    """The part stays pickled, so that the parent never loads PDFium."""
    from .readers.pdf.reader import read_pages

    return pickle.dumps(read_pages(data, pages))


def _join_pages(parts: list[bytes]) -> str:
    from .readers.pdf.reader import join_pages

    return json.dumps(finish(join_pages(list(map(pickle.loads, parts)))))
