"""The few sentences of a name that the entity model reads.

They are chosen by their passages' content alone. So a verdict is the one that a fresh build would reach,
and most changes leave it standing.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...index import words
from ...index.arrays import top
from ...index.keys import text_key
from ...index.names import namesakes_in
from ...index.namesakes import TAG_BITS
from ...index.snapshot import Index
from ...language.names import LEGAL_FORMS
from ...language.sentences import sentence_spans
from ...models.encoders.tagger import Snippet, Tagger

LEGAL_FORM = re.compile(rf",? (?i:{'|'.join(sorted(LEGAL_FORMS))})\b(?!-)")

_PASSAGES_READ, _PASSAGES_TRIED = 16, 200
_FEWEST, _MOST = 3, 9
_PASSAGES_FOR_ONE_MORE = 5
_CONTEXT_CHARS = 90
_PROSE_WORDS = 4
_NOISE = re.compile(r"\]\([^()\s]*\)?|<?https?://\S+|[*`#\[\]]+|\\(?=\W)|[\ud800-\udfff]")
_LOWER_CASE_WORD = re.compile(r"\b[a-z]{2,}\b")


class Sample(NamedTuple):
    key: int
    spelling: str
    snippets: list[Snippet]

    @property
    def digest(self) -> int:
        return text_key(repr(self[1:]))


def sample_of(index: Index, tagger: Tagger, key: int, spelling: str, counts: str) -> Sample:
    """The sentence that introduces it, then prose from several passages: more for a prominent name."""
    keys = [key, *namesakes_in(counts)]
    rows = index.lexicon.best(words.one_of("names", keys), index.passage_count)
    rows = rows[top(index.structures.keys[rows] >> TAG_BITS, _PASSAGES_TRIED)]
    numbers = index.document_numbers[rows].tolist()
    is_read = {number: tagger.reads(index.catalog.value("language", number)) for number in set(numbers)}
    rows = rows[np.array([is_read[number] for number in numbers], bool)]
    condition = "uses > 0 AND (key = ? OR namesake = ?)"
    written = dict[int, str](sorted(index.reader.select("spelling", "mentions", rows, condition, key, key)))
    # A title may be in no run of capitals.
    read = sorted(rows.tolist(), key=lambda row: row not in written)
    texts = [
        (unit.text, written.get(row, spelling)) for row, unit in zip(read, index.units(read), strict=True)
    ]
    uses = [list(_uses(*each)) for each in texts[:_PASSAGES_READ]]
    ranked = [
        (is_fragment(snippet), place, not snippet.start, snippet)
        for own in uses
        for place, snippet in enumerate(sorted(own, key=lambda each: (is_fragment(each), not each.start)))
    ]
    first = list(islice(_introductions(texts), 1))
    found = list(dict.fromkeys(first + [each[3] for each in sorted(ranked, key=lambda each: each[:3])]))
    del found[min(_FEWEST + len(rows) // _PASSAGES_FOR_ONE_MORE, _MOST) :]
    return Sample(key, spelling, found or [Snippet(spelling, 0, len(spelling))] * bool(read))


def is_fragment(snippet: Snippet) -> bool:
    """A heading, a cell or an item of a list, and no prose."""
    return len(_LOWER_CASE_WORD.findall(snippet.text)) < _PROSE_WORDS


def _introductions(texts: list[tuple[str, str]]) -> Iterator[Snippet]:
    """The uses that say what a name is: with a legal form, as in "Tarn, Inc.", or else as it is defined."""
    for text, spelling in texts:
        if any(LEGAL_FORM.match(text, use.end()) for use in re.finditer(re.escape(spelling), text)):
            yield from _uses(text, spelling, LEGAL_FORM.pattern)
    for text, spelling in texts:
        if any(spelling + end in text for end in '"”)'):
            uses = _uses(text, spelling, '["”)]')
            yield from (each for each in uses if each.text.endswith(('"', "“", "("), 0, each.start))


def _uses(text: str, spelling: str, followed_by: str = "") -> Iterator[Snippet]:
    name = re.compile(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])(?={followed_by})")
    # "Google Calendar" says nothing of what Google is, nor "US$5" of the US.
    alone = re.compile(rf"{name.pattern}(?! [A-Z][a-z]| ?\$)")
    name = alone if alone.search(text) else name
    for start, end in sentence_spans(text):
        if use := name.search(text, start, end):
            before, after = (
                re.sub(r"\s+", " ", _NOISE.sub("", part))
                for part in (text[start : use.start()], text[use.end() : end])
            )
            if len(before) > _CONTEXT_CHARS:
                before = before[-_CONTEXT_CHARS:].partition(" ")[2]
            if len(after) > _CONTEXT_CHARS:
                after = after[:_CONTEXT_CHARS].rpartition(" ")[0]
            yield Snippet(before + spelling + after, len(before), len(before) + len(spelling))
