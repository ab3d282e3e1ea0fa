"""A long work that a search mostly draws on, such as one novel, as a row of parts to be covered."""

from dataclasses import dataclass

import numpy as np

from ...index.arrays import Array
from ...index.snapshot import Index

PARTS = 12
CLOSING_PASSAGES = 2
_SHORTEST = 3 * PARTS
_MOSTLY = 0.75


@dataclass(frozen=True)
class LongWork:
    """Its passages' rows, in order. A search with no such work has one with none."""

    rows: Array

    @classmethod
    def among(cls, index: Index, found: Array, usable: Array) -> "LongWork":
        """The work that most of the rows `found` are from, as far as its passages are `usable`."""
        works = index.structures.works
        known, counts = np.unique(works[found], return_counts=True)
        work = known[counts.argmax()]
        rows = np.arange(works.searchsorted(work), works.searchsorted(work, "right"))
        rows = rows[usable[rows]]
        return cls(rows if counts.max() >= _MOSTLY * len(found) and len(rows) >= _SHORTEST else rows[:0])

    @property
    def ending(self) -> Array:
        return self.rows[-CLOSING_PASSAGES:]

    def positions(self, rows: Array) -> Array:
        """How far into the work each is, from 0 up to `PARTS`; NaN for a passage of another."""
        places = self.rows.searchsorted(rows) * PARTS / max(len(self.rows), 1)
        return np.where(np.isin(rows, self.rows), places, np.nan)
