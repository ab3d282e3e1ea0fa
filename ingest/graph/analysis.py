"""All the work on a passage that needs no other passage. An update repeats it only for new text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...index.arrays import Array, Ragged, find, load_arrays, save_arrays
from ...index.phrases import phrase_key, text_key, text_keys, word_keys
from ...index.records import Progress
from ...language.names import HONORIFICS, JOINERS, LEGAL_FORMS, name_spans, opens_sentence
from ...language.sentences import sentence_spans
from ...language.terms import is_unspaced, terms, words
from ...language.tokens import count_tokens
from ...models.encoders.static import embed
from .candidates import Candidate, sentence_candidates
from .subjects import subject_candidates

FILE = "analysis.arrow"
# Part of every passage's key: raise it when the analysis changes, and no older result is reused.
VERSION = 4

# Flags of a word.
CAPITAL, BEGINS_NAME, OPENS, UNSPACED = 1, 2, 4, 8

_WORD = np.dtype([("key", "u8"), ("flags", "u1"), ("terms", "u1")])
# A sentence is `prose` when it ends with a stop, and `bare` when it is a name and nothing else.
_SENTENCE = np.dtype([("words", "i4"), ("heading", "?"), ("prose", "?"), ("bare", "?")])
_CANDIDATE = np.dtype(
    [("key", "u8"), ("alias_of", "u8"), ("about", "f4"), ("sure", "?"), ("type", "u1"), ("vote", "u1")]
)
_NOT_PART_OF_NAME = HONORIFICS | LEGAL_FORMS | set(JOINERS)
_BARE = re.compile(r"[\W\d_]*(?:The )?[\W_]*")
_STOPS = '.!?。！？"”'
_MAX_QUOTE_CHARS = 320
_BATCH = 500


@dataclass(frozen=True)
class Analysis:
    """One row for each passage. `quotes` runs parallel to `sentences`, and `spellings` to `candidates`."""

    keys: Array
    tokens: Array
    vectors: Array
    words: Ragged
    terms: Ragged
    title_terms: Ragged
    sentences: Ragged
    quotes: Ragged
    candidates: Ragged
    spellings: Ragged

    def save(self, folder: Path) -> None:
        save_arrays(folder / FILE, vars(self))


def analyse(
    titles: Sequence[str], texts: Sequence[str], previous: Path | None, progress: Progress
) -> Analysis:
    """Analyse the passages that the index in `previous` did not hold, and take the rest from it."""
    keys = text_keys(f"{VERSION}\0{title}\0{text}" for title, text in zip(titles, texts, strict=True))
    parts = _earlier(previous)
    known = np.concatenate([np.zeros(0, np.uint64), *(part.keys for part in parts)])
    _, distinct = np.unique(keys, return_index=True)
    new = np.sort(distinct[find(np.sort(known), keys[distinct]) < 0])
    for done in range(0, max(len(new), 1), _BATCH):
        rows = new[done : done + _BATCH]
        parts.append(_analyse_batch(keys[rows], [titles[row] for row in rows], [texts[row] for row in rows]))
        progress("Finding names", done + len(rows), len(new))
    known = np.concatenate([known, keys[new]])
    order = np.argsort(known)
    return _gathered(parts, order[find(known[order], keys)])


def _earlier(previous: Path | None) -> list[Analysis]:
    if previous is None:
        return []
    try:
        earlier = Analysis(**load_arrays(previous / FILE))
    except (OSError, ValueError, TypeError):
        return []  # Missing, damaged or of another layout: the work is only done again.
    layout = (earlier.words.values.dtype, earlier.sentences.values.dtype, earlier.candidates.values.dtype)
    return [earlier] if layout == (_WORD, _SENTENCE, _CANDIDATE) else []


def _gathered(parts: list[Analysis], rows: Array) -> Analysis:
    gathered: dict[str, Any] = {}
    for column in fields(Analysis):
        pieces = [getattr(part, column.name) for part in parts]
        is_ragged = isinstance(pieces[0], Ragged)
        gathered[column.name] = (
            Ragged.joined(pieces).select(rows) if is_ragged else np.concatenate(pieces)[rows]
        )
    return Analysis(**gathered)


@dataclass
class _Reading:
    """One passage's rows while they are collected."""

    words: list[tuple[int, int, int]] = field(default_factory=list)
    terms: list[int] = field(default_factory=list)
    sentences: list[tuple[int, bool, bool, bool]] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    def add_sentence(self, sentence: str, heading: bool, following: str) -> None:
        spans, done, before = name_spans(sentence), 0, len(self.words)
        for start, end in spans:
            self._add_plain(sentence[done:start])
            is_label = sentence.endswith("; ", 0, start) and sentence.startswith(":", end)
            opens = is_label or opens_sentence(sentence, start)
            name_words, name_terms = _name_rows(sentence[start:end], opens)
            self.words += name_words
            self.terms += name_terms
            done = end + 2 * sentence.startswith(("'s", "’s"), end)
        self._add_plain(sentence[done:])
        bare = len(spans) == 1 and _BARE.fullmatch(sentence[: spans[0][0]] + sentence[spans[0][1] :])
        self.sentences.append((len(self.words) - before, heading, sentence[-1] in _STOPS, bool(bare)))
        self.quotes.append(quoted(sentence))
        self.candidates += sentence_candidates(sentence, spans, heading, following)

    def _add_plain(self, text: str) -> None:
        for word in words(text):
            word_rows, word_terms = _word_rows(word)
            self.words += word_rows
            self.terms += word_terms


def _read(title: str, text: str) -> _Reading:
    reading, opening = _Reading(), ""
    for (start, end), following in pairwise([*sentence_spans(text), (0, 0)]):
        heading = text[max(0, start - 2) : start] == "# "
        reading.add_sentence(text[start:end], heading, text[slice(*following)])
        opening = opening or ("" if heading else text[start:end])
    reading.candidates += subject_candidates(title, opening)
    return reading


def _analyse_batch(keys: Array, titles: list[str], texts: list[str]) -> Analysis:
    readings = list(map(_read, titles, texts))
    return Analysis(
        keys=keys,
        tokens=np.fromiter(map(count_tokens, texts), np.int64),
        vectors=embed([f"{title}\n{text}" for title, text in zip(titles, texts, strict=True)]),
        words=Ragged.of_rows([reading.words for reading in readings], _WORD),
        terms=Ragged.of_rows([reading.terms for reading in readings], np.uint64),
        title_terms=Ragged.of_rows([list(map(text_key, terms(title))) for title in titles], np.uint64),
        sentences=Ragged.of_rows([reading.sentences for reading in readings], _SENTENCE),
        quotes=Ragged.of_rows([reading.quotes for reading in readings], str),
        candidates=Ragged.of_rows([list(map(_row, reading.candidates)) for reading in readings], _CANDIDATE),
        spellings=Ragged.of_rows([[c.spelling for c in reading.candidates] for reading in readings], str),
    )


def _row(candidate: Candidate) -> tuple[int, int, float, bool, int, int]:
    spelling, vote, sure, about, alias_of = candidate
    return phrase_key(spelling), phrase_key(alias_of), about, sure, *vote


_Rows = tuple[list[tuple[int, int, int]], list[int]]


@lru_cache(maxsize=1 << 17)
def _word_rows(word: str) -> _Rows:
    keys, term_keys = word_keys(word), list(map(text_key, terms(word)))
    # The terms of an unspaced run are shared out among its characters.
    share, more = divmod(len(term_keys), len(keys))
    flags = UNSPACED * is_unspaced(word)
    return [(key, flags, share + (at < more)) for at, key in enumerate(keys)], term_keys


@lru_cache(maxsize=1 << 16)
def _name_rows(name: str, opens: bool) -> _Rows:
    rows: list[tuple[int, int, int]] = []
    term_keys: list[int] = []
    for word in words(name):
        word_rows, word_terms = _word_rows(word)
        for key, flags, count in word_rows:
            capital = word not in _NOT_PART_OF_NAME
            rows.append((key, flags | BEGINS_NAME * (not rows) | OPENS * opens | CAPITAL * capital, count))
            opens = opens and not capital
        term_keys += word_terms
    return rows, term_keys


def quoted(sentence: str) -> str:
    """The sentence's words on one line, without Markdown's bold marks and table pipes."""
    if sentence[0] == "|":
        sentence = "; ".join(cell.strip() for cell in sentence.split("|") if cell.strip())
    sentence = " ".join(sentence.replace("**", "").split())
    if len(sentence) <= _MAX_QUOTE_CHARS:
        return sentence
    return sentence[:_MAX_QUOTE_CHARS].rsplit(" ", 1)[0]
