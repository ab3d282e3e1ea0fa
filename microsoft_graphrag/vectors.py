"""The vectors that GraphRAG's engines search by. A foreign index's own are never needed."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .cache import PaidCache, cache_key
from .tables import Tables

Vectors = NDArray[np.float32]


def embedded_texts(tables: Tables) -> dict[str, list[str]]:
    """For each table that GraphRAG embeds, the text that it embeds of each row."""
    entities = zip(
        tables.entities["title"].to_pylist(), tables.entities["description"].to_pylist(), strict=True
    )
    return {
        "entities": [f"{title}:{description}" for title, description in entities],
        "text_units": tables.text_units["text"].to_pylist(),
        "community_reports": tables.community_reports["full_content"].to_pylist(),
    }


def stored_vectors(texts: Sequence[str], model: str, cache_folder: Path) -> Vectors | None:
    """The unit vectors that a build bought from the model, or None unless it has them all."""
    with closing(PaidCache(cache_folder, writable=False)) as cache:
        stored = [cache.get(cache_key(model, text)) for text in texts]
    if not stored or None in stored:
        return None
    vectors = np.stack([np.frombuffer(vector or b"", np.float32) for vector in stored])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors
