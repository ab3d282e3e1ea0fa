"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 10
_ENOUGH_TO_TELL = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A callback for (stage, done, total): a bar on a terminal, and a line for each stage in a log.

    Nothing is shown or loaded until it is first called. The bar goes whenever a stage is complete,
    so other output may follow inside the block.
    """
    if not sys.stderr.isatty():
        yield _Lines()
        return
    bar = _Bar()
    try:
        yield bar
    finally:
        bar.close()


class _Lines:
    def __init__(self) -> None:
        self._stage = ""
        self._began = self._shown = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or time.monotonic() - self._shown > _SECONDS_BETWEEN_LINES:
            if stage != self._stage:
                self._began = time.monotonic()
            self._stage, self._shown = stage, time.monotonic()
            seconds = (self._shown - self._began) / max(done, 1) * (total - done)
            left = (
                f", about {timedelta(seconds=round(seconds))} left"
                if seconds >= 1 and done >= _ENOUGH_TO_TELL
                else ""
            )
            click.echo(
                f"{stage}: {done:,} of {total:,}{left}" if done and total > 1 else f"{stage}...", err=True
            )


class _Bar:
    def __init__(self) -> None:
        self._stage = ""
        self._shown: Progress | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done >= total:
            self.close()
        self._stage = stage
        if done < total:
            self._shown = self._shown or _start(stage)
            self._shown.update(self._shown.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
            self._shown = None


def _start(stage: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeRemainingColumn

    columns = (
        SpinnerColumn(),
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "left",
    )
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(stage)
    bar.start()
    return bar
