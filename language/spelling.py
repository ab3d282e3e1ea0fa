"""Repairing a typo: against a list of names, or with the documents as the dictionary."""

from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase

import Stemmer

from .terms import STOP_WORDS

_LENGTHS = range(5, 21)
_ALIKE = 60


def closest(typed: str, choices: Iterable[str], limit: int) -> list[str]:
    """Those that are like it, the likest first."""
    from rapidfuzz import fuzz, process

    found = process.extract(typed, list(choices), scorer=fuzz.ratio, limit=limit, score_cutoff=_ALIKE)
    return [choice for choice, _, _ in found]


def spellings_meant(word: str, frequencies: Callable[[list[str]], Sequence[int]]) -> list[str]:
    """The words one edit away whose terms occur, the most frequent first. `word` is in lower case.

    An index keeps keys and no list of its words, so each guess is made and looked up.
    """
    if len(word) not in _LENGTHS or not (word.isascii() and word.isalpha()):
        return []
    guesses = [guess for guess in dict.fromkeys(_one_edit_from(word)) if guess not in STOP_WORDS]
    # Not by `terms`, whose cache the made-up words would flood.
    counts = dict(zip(guesses, frequencies(Stemmer.Stemmer("english", 0).stemWords(guesses)), strict=True))
    return sorted(filter(counts.get, guesses), key=lambda guess: -counts[guess])


def _one_edit_from(word: str) -> list[str]:
    """With two letters swapped, or one dropped, added or changed. People seldom get the first one wrong."""
    cuts = [(word[:cut], word[cut:]) for cut in range(1, len(word) + 1)]
    return [
        *(head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts),
        *(head + tail[1:] for head, tail in cuts),
        *(
            head + letter + tail[skip:]
            for skip in (0, 1)
            for head, tail in cuts
            for letter in ascii_lowercase
        ),
    ]
