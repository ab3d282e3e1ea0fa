"""The documents that a question points to: by a file's name, a company, a date, or a word like "latest"."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..index.arrays import Array
from ..index.phrases import text_keys
from ..index.snapshot import Index
from ..language.dates import MONTHS, dates_in
from ..language.names import FISCAL_YEAR, name_spans, opens_sentence
from ..language.terms import STOP_WORDS, is_unspaced, terms
from ..models.encoders.vocabulary import is_ordinary
from .file_names import file_names
from .question import Named, named_nodes

# What a cue adds to the log odds of its documents' passages. They are set by their order, not fitted.
_FILE, _DAY, _NAME, _MONTH, _NEWEST, _HINT = 12.0, 6.0, 4.0, 3.0, 3.0, 1.0
# A passage of another document that has the cue's words gets this share.
_ELSEWHERE = {_NAME: 0.9, _DAY: 0.5, _MONTH: 0.5}
# In a document of this many passages, its own name or date would only find its cover page.
_LONG = 20
# Long documents are about a name when they hold this share of its mentions, and each this many.
_OWNED, _OFTEN = 0.8, 5
_OPENING = 3  # Passages.
# The newest document is sought among those whose best passage is within this of the best of all.
_AS_RELEVANT = 3.0
_MOST_DATES, _MOST_WORDS, _LONGEST_PHRASE = 12, 60, 4

_WORD = re.compile(r"[^\W_]+")
_NEWEST_WORDS = re.compile(
    r"\b(?:latest|newest|most recent(?:ly)?|current(?:ly)?"
    r"|(?:the|our|their|its|my) last(?! (?:\w+ )?\w+s\b))\b",
    re.IGNORECASE,
)
# "The latest report" is one document, but "the latest trends" and "the last three years" are not.
_NEWEST_ONE = re.compile(
    r"\b(?:latest|newest|most recent|the last|our last) (?:\w+ ){0,2}?"
    r"(?:call|document|e?-?mail|episode|file|filing|meeting|memo|minutes|note|release|report|version)\b",
    re.IGNORECASE,
)
_DAY_NUMBER = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_MONTH_WORD = re.compile(
    rf"\b(?:{_DAY_NUMBER} (?:of )?)?({'|'.join(MONTHS)})\b(?: {_DAY_NUMBER}\b)?", re.IGNORECASE
)

Span = tuple[int, int]


@dataclass(frozen=True)
class _Cue:
    span: Span
    documents: Array
    strength: float
    # Whether its words do nothing but choose the documents.
    is_label: bool = False


@dataclass(frozen=True)
class Focus:
    """`favour` is added to each passage's log odds. `chosen` marks those that a sure cue favours."""

    question: str  # What is asked of those documents: the question, less the words that only choose them.
    favour: Array
    chosen: Array
    labels: list[str]  # The parts of the question that found a document.
    newest: float  # The favour for the newest of the documents that match.


def focus_of(index: Index, query: str) -> Focus:
    query = unicodedata.normalize("NFC", query)
    inside = index.lexicon.inside
    sizes = np.bincount(index.document_numbers[inside], minlength=len(index.catalog))
    favour, chosen = np.zeros(index.passage_count), np.zeros(index.passage_count, bool)
    taken = np.zeros(len(query), bool)
    asked, labels = list(query), []
    for cue in _cues(index, query, sizes):
        span, documents = slice(*cue.span), cue.documents & (sizes > 0)
        if taken[span].any() or not documents.any():
            continue
        taken[span] = True
        if cue.strength > _HINT or not len(index.lexicon.holders_of_all(text_keys(terms(query[span])))):
            labels.append(query[span])
        own = documents[index.document_numbers]
        share = own.astype(float)
        if cue.strength in _ELSEWHERE:
            holders = index.lexicon.holders_of_all(text_keys(terms(query[span])))
            share[holders] = np.maximum(share[holders], _ELSEWHERE[cue.strength])
        favour += cue.strength * share
        chosen |= (own if cue.strength >= _DAY else share > 0) & (cue.strength >= _MONTH)
        if cue.is_label and (cue.strength >= _DAY or sizes[documents].max() >= _LONG):
            end = span.stop + 2 * query.startswith(("'s", "’s"), span.stop)
            # A model reads "Did it owe more?" better than "Did owe more?"
            asked[span.start : end] = ["its" if end > span.stop else "it", *[""] * (end - span.start - 1)]
    rest = "".join(asked)
    rest = FISCAL_YEAR.sub(lambda year: _as_written(index, year), rest if terms(rest) else query)
    for_newest = _DAY if _NEWEST_ONE.search(query) else _NEWEST * bool(_NEWEST_WORDS.search(query))
    return Focus(rest, favour, chosen & inside, labels, for_newest)


def newest(index: Index, scores: Array) -> Array:
    """The passages of the newest of the documents that match about as well as any, given passages' scores."""
    relevant = np.unique(index.document_numbers[scores >= scores.max() - _AS_RELEVANT])
    dates = [index.catalog.dates[number] or "" for number in relevant]
    latest = max(dates)
    chosen = relevant[[bool(date) and date == latest for date in dates]]
    return np.isin(index.document_numbers, chosen)


def documents_meant(index: Index, focus: Focus) -> Array:
    """For a search that reads whole documents: their passages. None is marked if the question names none."""
    meant = focus.chosen
    if _NEWEST_ONE.search(focus.question):
        among = meant if meant.any() else index.lexicon.inside
        words = index.lexicon.scores(dict.fromkeys(terms(focus.question), 1.0)) / 2 + focus.favour
        latest = newest(index, np.where(among, words, -np.inf))
        meant = latest if latest.any() else meant
    return meant


def _cues(index: Index, query: str, sizes: Array) -> Iterator[_Cue]:
    """The surest first, since each word counts once."""
    for span, documents, has_suffix in file_names(index.catalog).written_in(query):
        # With no suffix, "follow-up" may be only a word, but "board-2031" is a file.
        is_file = has_suffix or re.search(r"[\d_]", query[slice(*span)])
        yield _Cue(span, documents, _FILE if has_suffix else _DAY if is_file else _NAME, is_label=True)
    for span, period in islice(_periods(query), _MOST_DATES):
        pattern = re.compile(period)
        documents = np.array([bool(date and pattern.match(date)) for date in index.catalog.dates], bool)
        strength = (_HINT / 2, _MONTH, _DAY)[period.count("-") - (period[0] == ".")]
        yield _Cue(span, documents, strength, is_label=strength > _HINT)
    yield from _name_cues(index, query, sizes)


def _periods(query: str) -> Iterator[tuple[Span, str]]:
    """Each date as a pattern for the start of an ISO date. Dots stand for a year that is not given."""
    yield from ((match.span(), _year(match)) for match in FISCAL_YEAR.finditer(query))
    yield from (((start, end), period) for period, start, end in dates_in(query))
    dated = {place for _, start, end in dates_in(query) for place in range(start, end)}
    for match in _MONTH_WORD.finditer(query):
        month, day = MONTHS.get(match[2].lower()), match[1] or match[3]
        # "May" and "Jan" alone are as often no months.
        is_month = day or (len(match[2]) > 3 and not opens_sentence(query, match.start()))
        if month and is_month and match.start(2) not in dated:
            yield match.span(), f"....-{month:02}" + (f"-{int(day):02}" if day else "")


def _as_written(index: Index, fiscal: re.Match[str]) -> str:
    is_known = all(map(index.lexicon.frequency, terms(fiscal[0])))
    return f"{fiscal[0]} ({_year(fiscal)})" if is_known else _year(fiscal)


def _year(fiscal: re.Match[str]) -> str:
    return f"20{fiscal['year']}"[-4:]


def _name_cues(index: Index, query: str, sizes: Array) -> Iterator[_Cue]:
    files = file_names(index.catalog)
    file_count = len(np.unique(files.of_document[sizes > 0]))
    if file_count < 2:
        return
    entities = {tuple(name.terms): name for name in named_nodes(index, query) if not name.nested}
    dated = {query[start:end] for _, start, end in dates_in(query)}
    capitalised = {span for span in name_spans(query) if not opens_sentence(query, span[0])}
    for span in _phrases(query):
        phrase = query[slice(*span)]
        own = terms(phrase)
        entity = entities.get(tuple(own))
        about = _documents_about(index, entity, sizes) if entity else np.zeros(len(sizes), bool)
        is_name = span in capitalised or bool(about.any()) or (entity is not None and entity.certainty > 0.5)
        is_name |= (
            phrase.isalpha() and (entity is not None or phrase[0].isupper()) and not is_ordinary(phrase)
        )
        documents = files.holding(phrase, as_prefix=is_name) | about
        holders = len(np.unique(files.of_document[documents & (sizes > 0)]))
        if not holders:
            continue
        is_code = len(phrase) > 2 and any(map(str.isdigit, phrase)) and phrase not in dated
        is_only_a_name = phrase.isalpha() and not index.lexicon.frequency(own[0]) and not is_ordinary(phrase)
        if holders == file_count:
            yield _Cue(span, documents, 0)
        elif is_name or is_code or is_only_a_name or query.startswith("/", span[1]):
            yield _Cue(span, documents, _NAME, is_label=not is_code)
        else:
            # A word that the texts use too says little by being in a file's name.
            rarity = np.log(file_count / holders) / np.log(file_count)
            uses = len(index.lexicon.holders_of_all(text_keys(own)))
            yield _Cue(span, documents, _HINT * rarity / (1 + np.log1p(uses)))


def _phrases(query: str) -> Iterator[Span]:
    """Runs of words that begin and end with one that tells something, the longest first."""
    found = [word for word in _WORD.finditer(query) if not is_unspaced(word[0])][:_MOST_WORDS]
    telling = [word[0].lower() not in STOP_WORDS and bool(terms(word[0])) for word in found]
    for length in range(_LONGEST_PHRASE, 0, -1):
        for first in range(len(found) - length + 1):
            last = first + length - 1
            is_scrap = len(found[last][0]) < 2 and (length == 1 or found[last][0] == "s")
            if telling[first] and telling[last] and not is_scrap:
                yield found[first].start(), found[last].end()


def _documents_about(index: Index, name: Named, sizes: Array) -> Array:
    """Long documents that open with the name and have it nearly to themselves, as a firm's reports do."""
    numbers = index.document_numbers
    mentions = np.bincount(numbers[index.graph.node_links[name.node]["passage"]], minlength=len(sizes))
    rows = index.lexicon.holders_of_all(text_keys(name.terms))
    opening = (rows < _OPENING) | (numbers[np.maximum(rows - _OPENING, 0)] != numbers[rows])
    about = (sizes >= _LONG) & (mentions >= _OFTEN) & (np.bincount(numbers[rows], opening, len(sizes)) > 0)
    return np.asarray(about & (mentions[about].sum() >= _OWNED * mentions.sum()))
