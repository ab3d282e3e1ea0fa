"""Names in a text, found by their capitals. This needs no model, and a script that has capitals."""

import re
import unicodedata

from .sentences import ABBREVIATIONS
from .terms import STOP_WORDS, UNSPACED, words

# fmt: off
HONORIFICS = frozenset({"dame", "dr", "miss", "mr", "mrs", "ms", "mx", "prof", "professor", "rev", "sir"})
PRONOUNS = frozenset({
    "he", "her", "his", "it", "its", "she", "that", "their", "these", "they", "this", "those",
})
LEGAL_FORMS = frozenset({"co", "corp", "gmbh", "inc", "llc", "ltd", "plc"})
JOINERS = (
    "of the", "de la", "van der", "van den", "of", "the", "de", "del", "della", "der", "di", "da", "do",
    "dos", "du", "la", "le", "van", "von", "bin", "ibn", "upon", "y", "&",
)
_CALENDAR = frozenset({
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
    "november", "december", "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov",
    "dec", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "q1", "q2", "q3",
    "q4",
})
# fmt: on
# Capitalised only because a sentence starts with them. "Will" is left out: it is also a given name.
_OPENERS = (STOP_WORDS - {"will"}) | {"although", "despite", "following", "however", "since", "unlike"}

_NO_NAME_ALONE = {*HONORIFICS, *JOINERS, *LEGAL_FORMS, "jr", "sr", "ph"}
_WEEKDAY = re.compile(r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day")

FISCAL_YEAR = re.compile(r"\b[FC]Y ?['’]?(?P<year>(?:19|20)?[0-9]{2})(?![0-9])", re.IGNORECASE)

_CAPITAL = "[" + "".join(letter for letter in map(chr, range(0x2000)) if letter.isupper()) + "]"
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f])"
_SHORTENED = "|".join(sorted(word[1:] for word in ABBREVIATIONS - _CALENDAR))
_WORD = (
    rf"(?![FC]Y ?['’]?[0-9]{{2}}){_CAPITAL}(?:(?:{_SHORTENED})?\.(?>(?:{_CAPITAL}\.)*)(?![a-z])"
    rf"|(?>{_LETTER}*(?:(?:[-&]|['’](?!(?:s|d|ll|re|ve|m|t)\b)){_LETTER}+|\.(?:js|io|ai|com)\b)*)(?:\+\+|#)?)"
    r"(?!_[^\W_])"
)
_GAP = rf"(?:[ \u00a0](?:(?:{'|'.join(JOINERS)}) )?(?:d['’]|al-)?|(?<=\.))"
_NAME = re.compile(
    rf"(?={_CAPITAL})(?<![^\W_{UNSPACED}])(?<![/@])(?<![^\W_]_){_WORD}(?:{_GAP}{_WORD}){{0,11}}"
)
# Chinese and Japanese have no capitals, but they bracket titles and write foreign names in katakana.
_MARKED_NAME = re.compile(
    r"(?<=[《『])[^《》『』\n]{2,30}(?=[》』])|[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]{2,20}(?:・[\u30a1-\u30fa\u30fc]{1,20}){0,3}"
)
# Such as wal_level, but not a part of a path, an address or a file's name.
_IDENTIFIER = re.compile(
    r"(?<![\w/\\.@%=?&#-])[A-Za-z][A-Za-z0-9]{0,30}+(?:_[A-Za-z0-9]{1,30}+){1,7}+(?![\w/@]|\.\w)"
)
_CLAUSE = re.compile(r"\(?(?:\d{1,3}[a-z]?|[a-z]{1,4})\)")
_PIECE = re.compile(r"\S+")


def name_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each run of capitalised words, such as "Dr. Ada King" or "Bank of England",
    and of each identifier, such as "max_speed".

    An ordinary word that opens a sentence is returned too, unless it is a stop word: see `opens_sentence`.
    """
    spans = []
    for match in _NAME.finditer(text):
        pieces = list(_PIECE.finditer(text, *match.span()))
        for at in range(1, len(pieces)):
            # "... sold to Acme Inc. The buyer ...": the full stop ended the sentence too.
            if pieces[at - 1][0].endswith(".") and len(pieces[at][0]) > 1 and _is_opener(pieces[at][0]):
                spans += _trimmed(pieces[:at]) + _trimmed(pieces[at:])
                break
        else:
            spans += _trimmed(pieces)
    marked = [] if text.isascii() else [match.span() for match in _MARKED_NAME.finditer(text)]
    marked += [match.span() for match in _IDENTIFIER.finditer(text)] if "_" in text else []
    return _without_overlaps(spans + marked) if marked else spans


def opens_sentence(text: str, start: int) -> bool:
    """Whether a word at `start` would have a capital even if it were no name."""
    before = text[max(0, start - 12) : start].rstrip(" \t*_\"'“‘([`")
    if before.endswith(")") and start < 12:
        return bool(_CLAUSE.fullmatch(before))
    return not before or before[-1] in ".!?:|#>•-–—+\r\n\ufe0f" or unicodedata.category(before[-1]) == "So"


def name_key(name: str) -> str:
    """What all spellings of a name share: no case, accents, punctuation, honorific, "the" or "Inc."."""
    parts = words(name)
    while len(parts) > 1 and (parts[0] in HONORIFICS or parts[0] == "the"):
        del parts[0]
    if len(parts) > 1 and parts[-1] in LEGAL_FORMS:
        del parts[-1]
    return " ".join(parts)


def has_extras(name: str) -> bool:
    """Whether it has words that other spellings of the name may lack."""
    return name_key(name) != " ".join(words(name))


def _without_overlaps(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    kept: list[tuple[int, int]] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept


def _is_opener(word: str) -> bool:
    return word[0].islower() or word == "&" or (word.lower() in _OPENERS and not word[1:].isupper())


def _trimmed(pieces: list[re.Match[str]]) -> list[tuple[int, int]]:
    first = 0
    while first < len(pieces) and _is_opener(pieces[first][0]):
        first += 1
    if first + 2 < len(pieces) and pieces[first][0].lower() in _CALENDAR and pieces[first + 1][0] == "the":
        first += 2  # "In March the Bank of England ..."
    if len(pieces) > first + 2 and _WEEKDAY.fullmatch(pieces[-1][0]):  # But "Black Friday" is a name.
        pieces = pieces[:-1]
    kept = [piece[0].lower().rstrip(".").replace("days", "day") for piece in pieces[first:]]
    if all(len(word) < 2 or word in _CALENDAR or word in _NO_NAME_ALONE for word in kept):
        return []
    return [(pieces[first].start(), pieces[-1].end())]
