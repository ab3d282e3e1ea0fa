"""Finding the index's names in a text by their words, such as a title that is no run of capitals."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress
from typing import NamedTuple

from ..index.keys import text_key
from ..index.names import Name
from ..index.snapshot import Index
from ..language.terms import STOP_WORDS, UNSPACED, is_unspaced, terms, words

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_LONGEST = 10
_LONGEST_ABBREVIATION = 5
_MOST_PLAIN_WORDS = 2  # In a row, with no capital.


class Phrase(NamedTuple):
    """`start` and `stop` count the text's terms before it, and before its end."""

    key: int
    name: Name
    words: list[str]
    start: int
    stop: int
    nested: bool  # Inside a longer one.
    is_whole: bool  # No capitalised word stands beside it.


def find_phrases(index: Index, texts: Sequence[str], any_case: bool = False) -> list[list[Phrase]]:
    """In reading order. Unless `any_case`, a name begins with a capital or in a script that has none."""
    runs = [_runs(text, any_case) for text in texts]
    names = index.graph.names(run[0] for _, _, own in runs for run in own)
    found = []
    for parts, before, own in runs:
        phrases, reach = [], 0
        for key, first, last, is_whole in own:
            if key in names and _is_spelt_as(parts[first:last], names[key].spelling):
                phrases.append(
                    Phrase(
                        key,
                        names[key],
                        parts[first:last],
                        before[first],
                        before[last],
                        last <= reach,
                        is_whole,
                    )
                )
                reach = max(reach, last) if names[key].listed or any_case else reach
        found.append(phrases)
    return found


def _is_spelt_as(found: list[str], name: str) -> bool:
    """A key ignores spaces, but "is a" is not ISA."""
    return STOP_WORDS.isdisjoint(found) or len(found) <= len(words(name))


@lru_cache(maxsize=256)
def _runs(text: str, any_case: bool) -> tuple[list[str], list[int], list[tuple[int, int, int, bool]]]:
    """The words, the terms before each, and the key, first word and end of each run, the longest first."""
    parts, sizes, capitals = list[str](), list[int](), list[bool]()
    breaks = set()
    for token in _TOKEN.findall(text):
        own, own_sizes, is_capital = _token(token)
        parts += own
        sizes += own_sizes
        capitals += [any_case or is_capital] * len(own)
        if token[-1] in ");|" or (token[-1] == "." and len(token) > _LONGEST_ABBREVIATION):
            breaks.add(len(parts))
    runs = []
    for first in compress(range(len(parts)), capitals):
        last, plain, end = first + 1, 0, min(first + _LONGEST, len(parts))
        while (
            last < end
            and last not in breaks
            and (plain := 0 if capitals[last] else plain + 1) <= _MOST_PLAIN_WORDS
        ):
            last += 1
        for stop in range(last, first, -1):
            if not capitals[stop - 1] and parts[stop - 1] in STOP_WORDS:
                continue
            is_whole = not (first and capitals[first - 1]) and not any(capitals[stop : stop + 1])
            runs.append((text_key("".join(parts[first:stop])), first, stop, is_whole))
    return parts, [0, *accumulate(sizes)], runs


@lru_cache(maxsize=1 << 16)
def _token(token: str) -> tuple[list[str], list[int], bool]:
    own = words(token)
    # Each character of an unspaced script gives about one pair, and one term by itself.
    return (
        own,
        [len(terms(word)) + is_unspaced(word) for word in own],
        not token.islower(),
    )
