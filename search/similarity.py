"""How near passages are to a question in meaning: the nearest by their vectors' signs, then exact cosines."""

from functools import cache, partial

import numpy as np

from ..errors import GraphcrewError, InputError
from ..index.arrays import Array, top
from ..index.blocks import STATIC
from ..index.languages import is_multilingual
from ..index.snapshot import Index
from ..index.vectors import check_dimensions, embedder_name, missing_vectors
from ..models.encoders.embedder import Embedder, embedder_at_hand, load_embedder
from ..models.encoders.hub import NONE
from ..settings import DEFAULT_EMBEDDER, Settings

# So many are rescored for each that is wanted, since signs alone misjudge the order.
_RESCORED = 8
_BASELINE = 500


class Similarity:
    """Of passages to one vector, by one embedder."""

    def __init__(self, index: Index, embedder: str, vector: Array) -> None:
        self._index, self._embedder, self._vector = index, embedder, vector
        self._cosines: dict[int, float] = {}

    @property
    def share(self) -> float:
        """Of all passages, those that have a vector."""
        return len(self._index.structures.embedded(self._embedder)) / max(self._index.passage_count, 1)

    def nearest(self, within: Index, count: int, rescored: int = _RESCORED) -> Array:
        """The rows in that scope, nearest first."""
        rows = within.structures.nearest(
            self._embedder, self._vector, within.lexicon.inside, count * rescored
        )
        return rows[top(self.cosines(rows), count)]

    def cosines(self, rows: Array) -> Array:
        """NaN for a passage that has no vector."""
        if self._embedder == STATIC:
            return np.asarray(self._index.analyses(rows).vectors @ self._vector)
        if unread := [row for row in rows.tolist() if row not in self._cosines]:
            found, vectors = self._stored(np.array(unread))
            self._cosines |= dict.fromkeys(unread, np.nan) | dict(
                zip(found, (vectors @ self._vector).tolist(), strict=True)
            )
        return np.array([self._cosines[row] for row in rows.tolist()])

    def standardised(self, rows: Array) -> Array:
        """In standard deviations above the mean of all passages: one scale for any embedder."""
        structures = self._index.structures
        if (key := ("baseline", self._embedder)) not in structures.memo:
            some = structures.embedded(self._embedder)
            some = some[top(structures.keys[some], _BASELINE)]
            structures.memo[key] = (
                self._index.analyses(some).vectors if self._embedder == STATIC else self._stored(some)[1]
            )
        usual = (structures.memo[key] @ self._vector).astype(float)
        return np.asarray((self.cosines(rows) - usual.mean()) / max(usual.std(), 1e-6))

    def _stored(self, rows: Array) -> tuple[list[int], Array]:
        found = self._index.reader.select("vector", "vectors", rows, "embedder = ?", self._embedder)
        vectors = np.frombuffer(b"".join(vector for _, vector in found), "<f2").reshape(-1, len(self._vector))
        return [row for row, _ in found], vectors.astype(np.float32)


class Vectors:
    """The settings' embedder, for questions. Any thread may use it, with any state of an index."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.embedder = cache(partial(load_embedder, settings))  # Given whether it is to be multilingual.
        self.failure: str | None = None  # Why the last question got no vector.

    def similarity(self, index: Index, query: str, multilingual: bool = False) -> Similarity | None:
        """None when no passage has a vector, or the question gets none."""
        embedder = self._serving(index, multilingual)
        if embedder is None or not embedder.reads(query):
            return None
        try:
            vector = embedder.embed_query(query)
            check_dimensions(index.meta.embedders[embedder.fingerprint], len(vector))
        except InputError:
            raise
        except GraphcrewError as error:
            self.failure = f"The search went without vectors. {error}"
            return None
        self.failure = None
        return Similarity(index, embedder.fingerprint, vector)

    def missing(self, index: Index) -> int:
        """How many passages have no vector yet."""
        embedder = self.embedder(is_multilingual(index.structures))
        return len(missing_vectors(index.structures, embedder)) if embedder else 0

    def _serving(self, index: Index, multilingual: bool) -> Embedder | None:
        """Until the wanted embedder has made as many vectors, an earlier one's serve."""
        if self._settings.embedder.lower() == NONE:
            return None
        wanted = self.embedder(multilingual or is_multilingual(index.structures))
        counts = {
            fingerprint: len(index.structures.embedded(fingerprint)) for fingerprint in index.meta.embedders
        }
        made = counts.get(wanted.fingerprint, 0) if wanted else 0
        for fingerprint in sorted(counts, key=lambda each: (-counts[each], each)):
            if counts[fingerprint] > made:
                # Released versions kept no name.
                earlier = embedder_at_hand(
                    embedder_name(index.reader.connection, fingerprint) or DEFAULT_EMBEDDER
                )
                if earlier and earlier.fingerprint == fingerprint:
                    return earlier
        return wanted if made else None
