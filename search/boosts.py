"""The documents that a question points to: by a file's name, a company, a date, or a place in a series."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np

from ..index import words
from ..index.arrays import Array
from ..index.blocks import BIBLIOGRAPHY, LICENCE
from ..index.keys import term_keys
from ..index.snapshot import Index
from ..language.dates import MONTHS, dates_in
from ..language.detection import ENGLISH
from ..language.names import FISCAL_YEAR, name_spans, opens_sentence
from ..language.terms import STOP_WORDS, is_unspaced, terms
from ..models.encoders.vocabulary import is_ordinary
from .file_names import file_names
from .question import Named, Question
from .series import series_of
from .times import ORDINALS, WORDS_OF_TIME, Time, follows_before, time_of

# What a cue adds to the log odds of its documents' passages. They are set by their order, not fitted.
_FILE, _ORDINAL, _DAY, _NAME, _MONTH, _HINT = 12.0, 8.0, 6.0, 4.0, 3.0, 1.0
# A passage of another document that has the cue's words gets this share.
_ELSEWHERE = {_NAME: 0.9, _DAY: 0.5, _MONTH: 0.5}
# In a document of this many passages, its own name or date would only find its cover page.
_LONG = 20
# Long documents are about a name when they hold this share of its mentions, and each this many.
_OWNED, _OFTEN = 0.8, 5
_MOST_MENTIONS = 5_000
# So many words in a row of a file's name are its title, in any case, if few files have them.
_WORDS_OF_A_TITLE, _MOST_NAMESAKES = 3, 3
_OPENING = 3  # Passages.
_MOST_DATES, _MOST_WORDS, _LONGEST_PHRASE, _MOST_SERIES = 12, 60, 4, 50
# What a bibliography or a licence file loses, unless the question has one of these stems.
_ASIDE = 5.0
_ASKING_FOR = {
    BIBLIOGRAPHY: ("bibliogra", "cite", "citing", "citation", "refer", "literatur"),
    LICENCE: ("licen", "lizenz", "copyright", "copying", "notice", "warrant"),
}

_WORD = re.compile(r"[^\W_]+")
_GOES_ON = re.compile(r" (?:on|about|for|from|with|regarding)\b")
_DAY_NUMBER = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_MONTH_WORD = re.compile(
    rf"\b(?:{_DAY_NUMBER} (?:of )?)?({'|'.join(MONTHS)})\b(?: {_DAY_NUMBER}\b)?", re.IGNORECASE
)

Span = tuple[int, int]


@dataclass(frozen=True)
class _Cue:
    span: Span
    documents: Array  # Their numbers.
    strength: float
    # Whether its words do nothing but choose the documents.
    is_label: bool = False
    place: int | None = None  # In a series, as `ORDINALS` counts.


@dataclass(frozen=True)
class Boosts:
    """For each passage, `log_odds` has what is added to it, and `chosen` the number of its sure cue, or 0."""

    question: (
        Question  # What is asked of those documents: the question, less the words that only choose them.
    )
    log_odds: Array
    chosen: Array
    labels: list[str]  # The parts of the question that found a document, or that only say when.
    time: Time
    asides: Array  # The rows of bibliographies and licences that it does not ask about.


def boosts_of(question: Question) -> Boosts:
    index, query = question.index, unicodedata.normalize("NFC", question.text)
    lexicon, catalog = index.lexicon, index.catalog
    log_odds, chosen = np.zeros(index.passage_count, np.float32), np.zeros(index.passage_count, np.int8)
    taken = np.zeros(len(query), bool)
    asked, labels, place = list(query), [], None
    for cue in _cues(question, query):
        span, documents = slice(*cue.span), _in_scope(index, cue.documents)
        if taken[span].any() or not len(documents):
            continue
        taken[span] = True
        if cue.strength > _HINT or not lexicon.holds_all(terms(query[span])):
            labels.append(query[span])
        own = catalog.rows_of(documents) if cue.strength else documents[:0]
        elsewhere = own[:0]
        if cue.strength in _ELSEWHERE:
            elsewhere = np.setdiff1d(lexicon.holders_of_all(terms(query[span])), own, assume_unique=True)
            log_odds[elsewhere] += cue.strength * _ELSEWHERE[cue.strength]
        log_odds[own] += cue.strength
        if cue.strength >= _MONTH:
            chosen[own if cue.strength >= _DAY else np.append(own, elsewhere)] = min(len(labels), 127)
        if cue.place is not None:  # Or it would find the older minutes that say "at the last meeting".
            place, asked[span] = cue.place, [""] * (span.stop - span.start)
        elif (
            cue.is_label
            and question.language == ENGLISH
            and (cue.strength >= _DAY or catalog.sizes[documents].max() >= _LONG)
        ):
            end = span.stop + 2 * query.startswith(("'s", "’s"), span.stop)
            # A model reads "Did it owe more?" better than "Did owe more?"
            start = span.start - 4 * query.endswith(" the ", 0, span.start)
            asked[start:end] = ["its" if end > span.stop else "it", *[""] * (end - start - 1)]
    rest = "".join(asked)
    rest = FISCAL_YEAR.sub(lambda year: _as_written(index, year), rest if terms(rest) else query)
    asides = _asides(index, query)
    log_odds[asides] -= _ASIDE
    labels += [word for word in _WORD.findall(query) if word in WORDS_OF_TIME and word not in labels]
    return Boosts(question.reworded(rest), log_odds, chosen, labels, time_of(query, place), asides)


def documents_meant(boosts: Boosts) -> Array:
    """For a search that reads whole documents: their passages. None is marked if the question names none."""
    return boosts.chosen > 0


def _asides(index: Index, query: str) -> Array:
    """A paper's references have every word of its field, and answer nothing."""
    memo, asked = index.structures.memo, _WORD.findall(query.lower())
    kinds = [kind for kind, stems in _ASKING_FOR.items() if not any(word.startswith(stems) for word in asked)]
    if (key := ("asides", *kinds)) not in memo:
        memo[key] = np.flatnonzero(np.isin(index.structures.asides, kinds))
    return np.asarray(memo[key])


def _in_scope(index: Index, documents: Array) -> Array:
    return np.asarray(documents[index.lexicon.inside[index.catalog.starts[documents]]])


def _cues(question: Question, query: str) -> Iterator[_Cue]:
    """The surest first, since each word counts once."""
    index = question.index
    for span, documents, has_suffix in file_names(index).written_in(query):
        # With no suffix, "follow-up" may be only a word, but "board-2031" is a file.
        is_file = has_suffix or re.search(r"[\d_]", query[slice(*span)])
        yield _Cue(span, documents, _FILE if has_suffix else _DAY if is_file else _NAME, is_label=True)
    for span, period in islice(_periods(query), _MOST_DATES):
        strength = (_HINT / 2, _MONTH, _DAY)[period.count("-") - (period[0] == ".")]
        if not follows_before(query, span[0]):
            yield _Cue(span, index.catalog.dated(period), strength, is_label=strength > _HINT)
    yield from _ordinal_cues(index, query)
    yield from _name_cues(question, query)


def _ordinal_cues(index: Index, query: str) -> Iterator[_Cue]:
    """An ordinal before the name of a series picks one document: "the last board meeting"."""
    found = list(_WORD.finditer(query))[:_MOST_WORDS]
    for at, ordinal in enumerate(found):
        if (place := ORDINALS.get(ordinal[0].lower())) is None:
            continue
        following = list(takewhile(lambda word: word[0].lower() not in STOP_WORDS, found[at + 1 : at + 4]))
        for last in reversed(following):
            name = query[following[0].start() : last.end()]
            if picked := list(_in_place(index, name, ordinal[0], place)):
                # "The latest policy on dogs" may be of another series than the one that is called "policy".
                is_whole = not _GOES_ON.match(query, last.end())
                yield _Cue(ordinal.span(), np.array(picked), _ORDINAL * is_whole, place=place)
                break


def _in_place(index: Index, name: str, ordinal: str, place: int) -> Iterator[int]:
    """Of each series that is called this, the document in that place."""
    catalog, asked = index.catalog, terms(name)
    titled = index.lexicon.best(words.all_of(words.term("lead", key) for key in term_keys(asked)))
    documents = np.union1d(index.document_numbers[titled], file_names(index).holding(name, as_prefix=False))
    documents = index.document_numbers[index.in_order(catalog.starts[_in_scope(index, documents)])]
    seen, last = set[int](), name.lower().split()[-1]
    is_plural = last.endswith("s") and terms(last) != [last]
    for document in islice((each for each in documents.tolist() if each not in seen), _MOST_SERIES):
        path, title = catalog.name(document).lower(), catalog.value("title", document).lower()
        own = _WORD.findall(f"{title} {path.rpartition('/')[2]}")
        # "First aid" is a name. "The latest reports" are several, but "the latest minutes" are called that.
        if ordinal.lower() in own or (is_plural and last not in own and last != "minutes"):
            continue
        if not {*asked} <= {*terms(f"{path} {title}")}:
            continue
        if series := series_of(index, document):
            seen.update(series.ranks)
            wanted = Time(place=place).preferred(index, series)
            yield from (each for each in wanted if series.ranks[each] == series.ranks[wanted[0]])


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


def _name_cues(question: Question, query: str) -> Iterator[_Cue]:
    index = question.index
    files, memo = file_names(index), index.lexicon.scope.memo
    if "files" not in memo:
        memo["files"] = files.count(_in_scope(index, np.arange(len(index.catalog))))
    if (file_count := memo["files"]) < 2:
        return
    entities = {tuple(name.terms): name for name in question.named if not name.nested}
    dated = {query[start:end] for _, start, end in dates_in(query)}
    capitalised = {span for span in name_spans(query) if not opens_sentence(query, span[0])}
    for span in _phrases(query):
        phrase = query[slice(*span)]
        own = terms(phrase)
        entity = entities.get(tuple(own))
        about = _documents_about(index, entity) if entity else np.zeros(0, np.int64)
        is_name = span in capitalised or len(about) > 0 or (entity is not None and entity.certainty > 0.5)
        is_name |= (
            phrase.isalpha() and (entity is not None or phrase[0].isupper()) and not is_ordinary(phrase)
        )
        documents = _in_scope(index, np.union1d(files.holding(phrase, as_prefix=is_name), about))
        holders = files.count(documents)
        if not holders:
            continue
        is_code = len(phrase) > 2 and any(map(str.isdigit, phrase)) and phrase not in dated
        is_only_a_name = phrase.isalpha() and not index.lexicon.frequency(own[0]) and not is_ordinary(phrase)
        if holders == file_count:
            yield _Cue(span, documents, 0)
        elif (
            is_name
            or is_code
            or (len(own) >= _WORDS_OF_A_TITLE and holders <= _MOST_NAMESAKES)
            or is_only_a_name
            or query.startswith("/", span[1])
        ):
            yield _Cue(span, documents, _NAME, is_label=not is_code)
        else:
            # A word that the texts use too says little by being in a file's name.
            rarity = np.log(file_count / holders) / np.log(file_count)
            uses = len(index.lexicon.holders_of_all(own))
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


def _documents_about(index: Index, name: Named) -> Array:
    """Long documents that open with the name and have it nearly to themselves, as a firm's reports do."""
    numbers, catalog = index.document_numbers, index.catalog
    if not _OFTEN <= name.passages <= _MOST_MENTIONS:
        return numbers[:0]
    documents, mentions = np.unique(
        numbers[index.graph.holders([name.entity], _MOST_MENTIONS)], return_counts=True
    )
    about = (catalog.sizes[documents] >= _LONG) & (mentions >= _OFTEN)
    if about.any():
        openings = (catalog.starts[documents[about], None] + np.arange(_OPENING)).ravel()
        holds = (index.lexicon.repeats(openings, np.unique(term_keys(name.terms))) > 0).all(axis=1)
        about[about] = holds.reshape(-1, _OPENING).any(axis=1)
    return np.asarray(documents[about & (mentions[about].sum() >= _OWNED * mentions.sum())])
