"""Finding the licence that a publisher appends to a book or a manual, by its meaning."""

from functools import cache
from itertools import pairwise

import numpy as np

from ..models.encoders.static import embed
from .arrays import Array

_EXAMPLES = (
    "This license grants permission to use, copy, modify and distribute the work and derivative works, "
    "provided that the copyright notice and these terms are retained.",
    "The work is provided as is, without warranty of any kind, express or implied, including merchantability "
    "or fitness for a purpose; the copyright holders are not liable for damages.",
    "This ebook is in the public domain; you may copy and redistribute this electronic work under the terms "
    "of the license, trademark and copyright laws.",
)
# Cosines to the examples: of a licence's plainest clause, of its others, and of a text on another subject.
_SURE, _LEGAL, _UNRELATED = 0.5, 0.18, 0.1


def appended_licences(vectors: Array, firsts: Array) -> Array:
    """Which passages are a licence at the end of a document on something else, or its notice at the start.

    `vectors` are the static embeddings of whole documents' passages, and `firsts` marks each one's first.
    The clauses of a contract or of terms of service are the document's own matter, and are not marked.
    """
    likeness = vectors @ _direction() / np.linalg.norm(vectors, axis=1).clip(min=1e-9)
    found = np.zeros(len(likeness), bool)
    for start, end in pairwise([*np.flatnonzero(firsts).tolist(), len(likeness)]):
        if end - start < 2 or (own := likeness[start:end]).max() < _SURE:
            continue
        first = len(own) - 1 - int(np.cumsum(own[::-1] - _LEGAL).argmax())
        if first and own[first:].max() >= _SURE and np.median(own[:first]) < _UNRELATED:
            found[start + first : end] = True
            found[start] = own[0] >= _LEGAL
    return found


@cache
def _direction() -> Array:
    total = embed(_EXAMPLES).sum(axis=0)
    return np.asarray(total / np.linalg.norm(total))
