"""One finished index, open for searching."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ..evidence import Link, Passage
from .arrays import Array, Ragged, find, load_arrays
from .graph import analysis
from .graph.phrases import text_keys
from .retrieval.entity_graph import EntityGraph
from .retrieval.lexicon import Lexicon
from .retrieval.theme_index import ThemeIndex

STRUCTURES_FILE = "search.arrow"
_MAIN_ENTITIES = 8
_FEW_TERMS = 10


class Index:
    """Passages and entities are known by their rows in the tables.

    Every file is mapped at once, so the index stays readable after an update has deleted its folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._arrays = arrays = load_arrays(folder / STRUCTURES_FILE)
        analysed = load_arrays(folder / analysis.FILE)
        self.passage_count = len(arrays["id"])
        self.document_numbers: Array = arrays["document_numbers"]
        # For each passage but the last: whether the next one goes on with the same text.
        self.continues: Array = arrays["continues"]
        # The number of each passage's text: its file, or the run of rows under its title.
        self.works: Array = np.concatenate([[0], np.cumsum(~self.continues)])
        # Equal for passages with the same title and headings, and for a document's passages with none.
        self.title_numbers: Array = arrays["title_numbers"]
        self.vectors: Array = analysed["vectors"]
        self.term_keys: Ragged = analysed["terms"]
        self.lexicon = Lexicon(arrays, self.passage_count)
        self.graph = EntityGraph(arrays)
        self.themes = ThemeIndex(folder)

    @cached_property
    def relative_lengths(self) -> Array:
        """The logarithm of each passage's length over the usual one."""
        lengths = self.term_keys.sizes + _FEW_TERMS
        return np.asarray(np.log(lengths / lengths.mean()))

    def passage(self, row: int, score: float = 0.0, via: Link | None = None) -> Passage:
        texts = {name: str(self._arrays[name][row]) for name in ("document", "location", "title", "text")}
        entities = [self.graph.name(entity) for entity in self.graph.mentions[row][:_MAIN_ENTITIES]]
        return Passage(passage_id=self.passage_id(row), score=score, via=via, entities=entities, **texts)

    def passage_id(self, row: int) -> str:
        return str(self._arrays["id"][row])

    def passage_row(self, passage_id: str) -> int | None:
        place = find(self._arrays["id_keys"], text_keys([passage_id]))[0]
        return None if place < 0 else int(self._arrays["id_rows"][place])
