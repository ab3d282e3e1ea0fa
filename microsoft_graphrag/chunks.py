"""Runs of passages that a model reads in one call.

GraphRAG's extraction prompt is several times as long as a passage, so a call for each would mostly pay for
the prompt.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..index.records import Document, TextUnit
from ..language.terms import terms


@dataclass(frozen=True)
class Chunk:
    heading: str
    units: tuple[TextUnit, ...]

    @property
    def text(self) -> str:
        return "\n\n".join([self.heading, *(unit.text for unit in self.units)]).strip()

    @property
    def name(self) -> str:
        places = dict.fromkeys((self.units[0].location, self.units[-1].location))
        return f"{self.units[0].document} ({' to '.join(places)})"

    def passages_about(self, names: list[str], description: str) -> list[str]:
        """The ids of the passages that hold all the names, or else of the one most like the description."""
        wanted = set(terms(" ".join(names)))
        if holding := [unit_id for unit_id, held in self._terms.items() if wanted and wanted <= held]:
            return holding
        wanted.update(terms(description))
        return [max(self._terms, key=lambda unit_id: len(wanted & self._terms[unit_id]))]

    @cached_property
    def _terms(self) -> dict[str, set[str]]:
        return {unit.id: set(terms(unit.text)) for unit in self.units}


def chunks_of(document: Document, tokens: int, count_tokens: Callable[[str], int]) -> Iterator[Chunk]:
    """The document's passages in order, in runs of at most `tokens` unless one passage is longer.

    Among the places where a run is at least half full, the passages' content picks the cut. Cutting at the
    last would let one insertion shift every later run, and all of them would be paid for again.
    """
    units, start = document.units, 0
    sizes = [count_tokens(unit.text) for unit in units]
    while start < len(units):
        end, size, cuts = start + 1, sizes[start], []
        while end < len(units) and size + sizes[end] <= tokens:
            if size * 2 >= tokens:
                cuts.append(end)
            size += sizes[end]
            end += 1
        if end < len(units):
            end = min([*cuts, end], key=lambda cut: hashlib.sha256(units[cut].text.encode()).digest())
        yield Chunk(_heading(document, units[start]), units[start:end])
        start = end


def _heading(document: Document, unit: TextUnit) -> str:
    """Leaves out a title that was made from the file's name, so that renaming the file costs nothing."""
    from_file_name = "#" not in document.name and document.title not in document.text
    return unit.title.removeprefix(document.title).removeprefix(" > ") if from_file_name else unit.title
