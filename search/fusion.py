"""One order from all that speaks for a passage. `benchmarks/recall_fusion.py` fits the weights."""

import numpy as np

from ..index.arrays import Array
from .candidates import Candidates

SIGNALS = ("words", "paths", "meaning", "source_meaning", "relevance", "source_relevance")
# By whether the reranker has read the passages, and whether they have vectors.
WEIGHTS = {
    (False, False): (0.20, 0.68, 0.97, 1.73),
    (False, True): (0.14, 0.76, 1.66, 1.12),
    (True, False): (0.00, 0.55, 0.68, 1.26, 1.53, 0.49),
    (True, True): (0.00, 0.67, 1.37, 1.25, 1.15, 0.15),
}
_FROM_SOURCE = np.char.startswith(SIGNALS, "source_")
_AGREED = 0.6
_LEAST_SHARE, _LEAST_SHARE_IF_AGREED = 1e-3, 1e-7
_BOOST_PASSED_ON = 0.5
_JUST_BEHIND = 0.01


def log_odds(found: Candidates, relevance: Array | None = None) -> Array:
    """`relevance` has the reranker's logit for each candidate, and NaN for those that it has not read."""
    without, with_vectors = (np.array(WEIGHTS[relevance is not None, has]) for has in (False, True))
    weights = without + found.embedded * (with_vectors - without)
    table = signals(found, relevance)
    own = table @ (weights * ~_FROM_SOURCE[: len(weights)]) + found.boost
    odds = table @ weights + found.boost + _BOOST_PASSED_ON * _inherited(found, found.boost)
    # What a second hop inherits never puts it before its source.
    limit = np.where(found.sources >= 0, np.maximum(own, odds[found.sources] - _JUST_BEHIND), np.inf)
    return np.asarray(np.minimum(odds, limit))


def signals(found: Candidates, relevance: Array | None) -> Array:
    """A row for each candidate, and a column for each of `SIGNALS` that there is."""
    trust = found.trust_in_words
    columns = [trust * found.words, trust * _by_paths(found), found.meaning, _inherited(found, found.meaning)]
    if relevance is not None:
        known = np.nan_to_num(relevance, nan=np.nanmin(relevance))
        # The first points below the best tell the most.
        behind = -np.log1p(known.max() - known)
        columns += [behind, _inherited(found, behind)]
    return np.column_stack(columns)


def _by_paths(found: Candidates) -> Array:
    """Once paths and vectors agree on a passage, its next hops are worth more than passages like it."""
    if found.share[found.meaning.argmax()] > _AGREED:
        return np.asarray(2 * np.log(found.share + _LEAST_SHARE_IF_AGREED))
    return np.asarray(np.log(found.share + _LEAST_SHARE))


def _inherited(found: Candidates, values: Array) -> Array:
    """What a second hop lacks of its source's value. A model that reads it alone sees no answer in it."""
    lacks = np.where(found.sources >= 0, np.maximum(values[found.sources] - values, 0), 0)
    return np.asarray(lacks * np.sqrt(found.share))
