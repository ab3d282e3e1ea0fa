"""Telling whether an error that nobody foresaw came of damage to the record."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import GraphcrewError, InputError
from ..index.database import DamagedIndexError
from ..index.store import Store
from ..index.stored import check

# What code raises when it is given values that it could not have stored.
_SYMPTOMS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


class Diagnosis:
    """A check reads the whole record, so each state of it is checked once. Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._mark, self._damage = "", ""

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.blame_damage(error)
            raise

    def blame_damage(self, error: Exception) -> None:
        """Raises `DamagedIndexError` if that explains the error."""
        cause = error.__cause__ if isinstance(error, GraphcrewError) else error
        if isinstance(error, InputError) or not isinstance(cause, _SYMPTOMS) or not self._store.is_built():
            return
        with self._lock:
            if (mark := self._store.meta().mark) != self._mark:
                try:
                    check(self._store)
                    self._damage = ""
                except DamagedIndexError as damage:
                    self._damage = str(damage)
                self._mark = mark
            if self._damage:
                raise DamagedIndexError(self._damage) from None
