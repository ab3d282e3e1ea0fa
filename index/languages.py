"""The languages of an index's text."""

import numpy as np
import pyarrow.compute as pc

from ..language.detection import ENGLISH
from .arrays import Array
from .lexicon import Scope
from .structures import Structures

_TELLING_SHARE = 0.1


def language_shares(structures: Structures, readable: Scope | None = None) -> dict[str, float]:
    """Each one's share of the passages, the largest first. Text of no known language counts as English."""
    memo, sizes = (readable or structures).memo, structures.catalog.sizes
    if "shares" not in memo:
        counts = _sizes(
            structures, sizes * readable.inside[structures.catalog.starts[:-1]] if readable else sizes
        )
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        memo["shares"] = {
            name: size / (readable or structures).passage_count for name, size in ranked if size
        }
    return dict(memo["shares"])


def languages_in(structures: Structures, scope: Scope) -> frozenset[str]:
    if "languages" not in scope.memo:
        counts = _sizes(structures, scope.inside[structures.catalog.starts[:-1]])
        scope.memo["languages"] = frozenset(name for name, count in counts.items() if count)
    return frozenset(scope.memo["languages"])


def usual_languages(structures: Structures, scope: Scope) -> tuple[str, ...]:
    """Those in which its users are likely to ask, the likeliest first: of them, any that the scope has."""
    shares = language_shares(structures, scope.readable)
    usual = [name for at, name in enumerate(shares) if not at or shares[name] >= _TELLING_SHARE]
    return tuple(filter(languages_in(structures, scope).__contains__, usual)) or tuple(usual) or (ENGLISH,)


def is_multilingual(structures: Structures, readable: Scope | None = None) -> bool:
    """Whether enough of it is not English to call for the multilingual models."""
    shares = language_shares(structures, readable)
    others = sum(share for language, share in shares.items() if language != ENGLISH)
    return round(others, 9) >= _TELLING_SHARE


def _sizes(structures: Structures, of_documents: Array) -> dict[str, float]:
    languages, counts = pc.dictionary_encode(structures.catalog.column("language")), dict[str, float]()
    # Not by `np.asarray`, for which Arrow imports pandas.
    sizes = np.bincount(np.from_dlpack(languages.indices), of_documents)
    for language, size in zip(languages.dictionary.to_pylist(), sizes.tolist(), strict=True):
        counts[language or ENGLISH] = counts.get(language or ENGLISH, 0) + size
    return counts
