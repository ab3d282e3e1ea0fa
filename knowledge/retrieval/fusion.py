"""One order from all that speaks for a passage. `benchmarks/recall_fusion.py` fits the weights."""

import numpy as np

from ..arrays import Array
from .candidates import Candidates

SIGNALS = ("words", "paths", "meaning", "source_meaning", "relevance", "source_relevance")
# By whether the reranker has read the passages, and whether they have vectors.
WEIGHTS = {
    (False, False): (0.19, 0.72, 0.98, 1.69),
    (False, True): (0.13, 0.81, 1.70, 1.43),
    (True, False): (0.00, 0.61, 0.70, 1.28, 1.41, 0.38),
    (True, True): (0.00, 0.71, 1.38, 1.21, 1.16, 0.31),
}
_FROM_SOURCE = np.char.startswith(SIGNALS, "source_")
_LEAST_SHARE = 1e-3
_FAVOUR_PASSED_ON = 0.5
_JUST_BEHIND = 0.01


def log_odds(found: Candidates, relevance: Array | None = None) -> Array:
    """`relevance` has the reranker's logit for each candidate, and NaN for those that it has not read."""
    without, with_vectors = (np.array(WEIGHTS[relevance is not None, has]) for has in (False, True))
    weights = without + found.embedded * (with_vectors - without)
    table = signals(found, relevance)
    own = table @ (weights * ~_FROM_SOURCE[: len(weights)]) + found.favour
    odds = table @ weights + found.favour + _FAVOUR_PASSED_ON * _inherited(found, found.favour)
    # What a second hop inherits never puts it before its source.
    limit = np.where(found.sources >= 0, np.maximum(own, odds[found.sources] - _JUST_BEHIND), np.inf)
    return np.asarray(np.minimum(odds, limit))


def signals(found: Candidates, relevance: Array | None) -> Array:
    """A row for each candidate, and a column for each of `SIGNALS` that there is."""
    columns = [
        found.words,
        np.log(found.share + _LEAST_SHARE),
        found.meaning,
        _inherited(found, found.meaning),
    ]
    if relevance is not None:
        known = np.nan_to_num(relevance, nan=np.nanmin(relevance))
        # The first points below the best tell the most.
        behind = -np.log1p(known.max() - known)
        columns += [behind, _inherited(found, behind)]
    return np.column_stack(columns)


def _inherited(found: Candidates, values: Array) -> Array:
    """What a second hop lacks of its source's value. A model that reads it alone sees no answer in it."""
    lacks = np.where(found.sources >= 0, np.maximum(values[found.sources] - values, 0), 0)
    return np.asarray(lacks * np.sqrt(found.share))
