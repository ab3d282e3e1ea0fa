"""Analysing many documents in worker processes, ahead of the writer that stores them."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from ..index.records import Analysed, Document
from .graph.analysis import analyse
from .parsing import worker_count
from .workers import Budget, WorkerError, Workers

_PASSAGES_IN_A_CALL = 500
# About what is analysed in the time that the workers take to start.
_PASSAGES_ALONE = 2_000
# The analysis of a longer document would take too much memory if it were handed back whole.
_LONGEST_AWAY = 5_000


def analyse_ahead(documents: Iterable[Document], language: str) -> Generator[Analysed, None, None]:
    """As `analyse` does, and in order. A few documents start no process."""
    count, passages = worker_count(), 0
    ahead: deque[tuple[list[Document], Future[list[Analysed]] | None]] = deque()
    with ThreadPoolExecutor(count) as threads, closing(Workers(count)) as workers:
        for group, size in _groups(documents):
            is_away = count > 1 and passages >= _PASSAGES_ALONE and size <= _LONGEST_AWAY
            budget, passages = Budget(math.inf, 2**62), passages + size
            away = threads.submit(workers.call, budget, _whole, group, language) if is_away else None
            ahead.append((group, away))
            if len(ahead) > 2 * count:
                yield from _finished(*ahead.popleft(), language)
        while ahead:
            yield from _finished(*ahead.popleft(), language)


def _groups(documents: Iterable[Document]) -> Iterator[tuple[list[Document], int]]:
    group, size = list[Document](), 0
    for document in documents:
        group.append(document)
        size += len(document.units)
        if size >= _PASSAGES_IN_A_CALL:
            yield group, size
            group, size = [], 0
    yield group, size


def _finished(
    group: list[Document], away: Future[list[Analysed]] | None, language: str
) -> Iterator[Analysed]:
    if away is None or isinstance(away.exception(), WorkerError):
        return analyse(group, language)
    return iter(away.result())


def _whole(documents: list[Document], language: str) -> list[Analysed]:
    return [each._replace(analyses=iter(list(each.analyses))) for each in analyse(documents, language)]
