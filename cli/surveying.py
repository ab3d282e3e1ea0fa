"""A survey on the terminal while it runs: its estimate, the question before a costly one, its progress."""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

import click

from ..events import Event, RowsRead, SurveyStarted
from ..models.threads import in_own_thread
from ..nodes.survey_planner import confirmation
from ..table import Estimate
from .progress import progress_bar

if TYPE_CHECKING:
    from rich.live import Live


class SurveyWatch:
    """Enter it before the run starts. `live` shows the drafts, and must stand still for a question."""

    def __init__(self, with_bar: bool) -> None:
        self.live: Live | None = None
        self._with_bar = with_bar
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._progress = self._stack.enter_context(progress_bar())
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            self._stack.callback(confirmation.reset, confirmation.set(self._confirm))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def note(self, event: Event) -> None:
        if isinstance(event, SurveyStarted):
            print(
                f"Estimate for {event.estimate}.", file=sys.stderr
            )  # A live display keeps this above itself.
        elif isinstance(event, RowsRead) and self._with_bar:
            self._progress("Reading documents", event.done, event.total)

    async def _confirm(self, estimate: Estimate) -> bool:
        def ask() -> bool:
            try:
                return click.confirm(f"A whole answer means reading {estimate}. Read them?", err=True)
            except click.Abort:
                return False

        if self.live:
            self.live.stop()
        try:
            return await in_own_thread(ask)
        finally:
            if self.live:
                self.live.start()
