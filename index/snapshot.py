"""One finished index, open for searching."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..evidence import Link, Passage
from ..filters import Filters
from ..ingest.graph import analysis
from .arrays import Array, Ragged, find, load_arrays
from .catalog import Catalog
from .entity_graph import EntityGraph
from .lexicon import Lexicon
from .phrases import text_keys
from .theme_index import ThemeIndex

STRUCTURES_FILE = "search.arrow"
_MAIN_ENTITIES = 8
_FEW_TERMS = 10


class Index:
    """Passages and entities are known by their rows in the tables.

    Every file is read at once, so the index stays whole whatever then happens to its folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._arrays = arrays = load_arrays(folder / STRUCTURES_FILE)
        analysed = load_arrays(folder / analysis.FILE, only=("vectors", "terms"))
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
        self.catalog = Catalog(folder, arrays)

    @cached_property
    def relative_lengths(self) -> Array:
        """The logarithm of each passage's length over the usual one."""
        lengths = self.term_keys.sizes + _FEW_TERMS
        return np.asarray(np.log(lengths / lengths.mean()))

    def allowed(self, filters: Filters | None) -> Array | None:
        """A mask of the passages in scope, or None when there is no filter."""
        chosen = self.catalog.select(filters)
        return None if chosen is None else chosen[self.document_numbers]

    def column(self, name: str) -> pa.Array:
        """Every passage's `id`, `document`, `title`, `location` or `text`."""
        return self._arrays[name]

    def passage(self, row: int, score: float = 0.0, via: Link | None = None) -> Passage:
        texts = {name: str(self._arrays[name][row]) for name in ("document", "location", "title", "text")}
        entities = [self.graph.name(entity) for entity in self.graph.mentions[row][:_MAIN_ENTITIES]]
        date = self.catalog.date(self.document_numbers[row])
        return Passage(
            passage_id=self.passage_id(row), date=date, score=score, via=via, entities=entities, **texts
        )

    def passage_id(self, row: int) -> str:
        return str(self._arrays["id"][row])

    def passage_row(self, passage_id: str) -> int | None:
        place = find(self._arrays["id_keys"], text_keys([passage_id]))[0]
        return None if place < 0 else int(self._arrays["id_rows"][place])
