"""Finding a model's quote in the passages that it read, whatever its spacing, case and punctuation."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from ..evidence import Citation, Passage

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
# Chinese and Japanese have no spaces, so a quote may begin or end at any character.
_UNIT = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u3040-\u30ff\u3400-\u9fff])[^\W_]|[\u0300-\u036f])+"
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…")
_SHORTEST_PART = 10
_CLOSING = re.compile(r"""[.!?%)>\]"”’。]*""")


class Quotes:
    """A quote is whole words in a row, and may run on from one passage into the next."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._places: list[tuple[int, int, int]] = []  # Each word's passage, start and end.
        self._offsets = [0]  # Where each word begins in `_letters`, and where the last ends.
        pieces = []
        for number, passage in enumerate(passages):
            for word in _UNIT.finditer(passage.text):
                pieces.append(_folded(word[0]))
                self._places.append((number, *word.span()))
                self._offsets.append(self._offsets[-1] + len(pieces[-1]))
        self._letters = "".join(pieces)

    def find(self, quote: str) -> list[Citation]:
        """A citation for each passage that holds a part of it, or none if any part is not there."""
        if found := self._whole(_letters(quote)):
            return found
        parts = [letters for part in _OMISSION.split(quote) if (letters := _letters(part))]
        each = [self._whole(part) if len(part) >= _SHORTEST_PART else [] for part in parts]
        return [citation for own in each for citation in own] if all(each) else []

    def _whole(self, letters: str) -> list[Citation]:
        at = self._letters.find(letters) if letters else -1
        while at >= 0:
            first, last = (bisect_left(self._offsets, end) for end in (at, at + len(letters)))
            if (self._offsets[first], self._offsets[last]) == (at, at + len(letters)):
                by_passage = groupby(self._places[first:last], lambda place: place[0])
                return [self._citation(list(words)) for _, words in by_passage]
            at = self._letters.find(letters, at + 1)
        # Some formats keep a heading out of the text under it.
        for passage in self._passages if letters else ():
            for heading in passage.title.split(" > "):
                if _letters(heading) == letters:
                    return [cite(passage, heading)]
        return []

    def _citation(self, words: list[tuple[int, int, int]]) -> Citation:
        passage = self._passages[words[0][0]]
        closing = _CLOSING.match(passage.text, words[-1][2])
        assert closing
        return cite(passage, passage.text[words[0][1] : closing.end()])


def cite(passage: Passage, quote: str, number: int = 1) -> Citation:
    place = {"location": passage.location_at(max(passage.text.find(quote), 0))}
    return Citation(number=number, quote=quote, parts=[quote], **passage.model_dump() | place)


def numbered(citations: Sequence[Citation]) -> list[Citation]:
    return [each.model_copy(update={"number": number}) for number, each in enumerate(citations, 1)]


def _letters(text: str) -> str:
    return "".join(map(_folded, _WORD.findall(text)))


def _folded(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKD", word).casefold()
