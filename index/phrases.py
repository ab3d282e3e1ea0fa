"""Words and phrases as 64-bit keys, so that a few array steps match a corpus against its names."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from ..language.names import name_key
from ..language.terms import is_unspaced
from .arrays import Array, find

MAX_PHRASE_WORDS = 14
_MULTIPLIER = 0x9E3779B97F4A7C15
_SIEVE = 1 << 22


def text_key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def text_keys(texts: Iterable[str]) -> Array:
    return np.fromiter(map(text_key, texts), np.uint64)


@lru_cache(maxsize=1 << 17)
def word_keys(word: str) -> tuple[int, ...]:
    """One key, or one for each character where no spaces show the ends of words."""
    return tuple(map(text_key, word)) if is_unspaced(word) else (text_key(word),)


@lru_cache(maxsize=1 << 16)
def phrase_key(name: str) -> int:
    """The key that all spellings of a name share, or 0 if it has no words."""
    key = 0
    for word in name_key(name).split():
        for part in word_keys(word):
            key = (key * _MULTIPLIER + part) % 2**64
    return key


def pair_keys(keys: Array) -> Array:
    """The key of each two in a row."""
    return keys[:-1] * np.uint64(_MULTIPLIER) + keys[1:]


def lead_keys(keys: Array) -> Array:
    """The keys under which terms are listed for standing in a passage's title or first few words."""
    return ~keys


def find_phrases(words: Array, known: Array, starts: Array, stops: Array) -> tuple[Array, Array, Array]:
    """Where phrases with `known` keys (sorted) occur: the first word, the length and the place in `known`.

    A phrase begins at one of `starts`, and ends before the word in `stops` that goes with it.
    """
    sieve = _sieve(known) if len(starts) > len(known) // 100 else None
    keys = np.zeros(len(starts), np.uint64)
    found = []
    for length in range(1, MAX_PHRASE_WORDS + 1):
        fits = starts + length <= stops
        starts, stops = starts[fits], stops[fits]
        keys = keys[fits] * np.uint64(_MULTIPLIER) + words[starts + length - 1]
        likely = np.arange(len(keys)) if sieve is None else np.flatnonzero(sieve[keys % _SIEVE])
        places = find(known, keys[likely])
        hits = places >= 0
        found.append((starts[likely[hits]], np.full(hits.sum(), length), places[hits]))
    first, lengths, places = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((-lengths, first))
    return first[order], lengths[order], places[order]


def is_nested(first: Array, lengths: Array) -> Array:
    """Which of the phrases, in the order of `find_phrases`, lie inside a longer one."""
    ends = first + lengths
    return np.concatenate([[False], ends[1:] <= np.maximum.accumulate(ends)[:-1]])[: len(ends)]


def _sieve(known: Array) -> Array:
    """Few runs of words are names, and a table of low bits rules the rest out faster than a search."""
    sieve = np.zeros(_SIEVE, bool)
    sieve[known % _SIEVE] = True
    return sieve
