"""The names, figures and dates that a piece of text states, in a form that survives rewording."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from ..language.terms import fold, terms
from .vocabulary import names_in

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: number for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])
}
_MONTH_NUMBERS["sept"] = 9
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_NUMBER_WORDS |= {word: value * 10 for value, word in enumerate(_TENS.split(), 2)}
_NUMBER_WORDS |= {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
_SCALES = {"万": 4, "亿": 8, "mn": 6, "millions": 6, "millionen": 6, "millones": 6}
_SCALES |= {
    "hundred": 2,
    "thousand": 3,
    "k": 3,
    "million": 6,
    "m": 6,
    "billion": 9,
    "b": 9,
    "bn": 9,
    "trillion": 12,
}

_FIGURE = re.compile(
    r"(?P<currency>[$€£¥₹])?"
    r"(?:(?P<digits>\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d{1,2}(?!\d)|\.\d+)?)(?:st|nd|rd|th)?"
    rf"|\b(?:(?P<tens>{_TENS.replace(' ', '|')})[- ])?(?P<word>{'|'.join(_NUMBER_WORDS)})\b)"
    rf"(?:[ -]?(?P<scale>{'|'.join(_SCALES)})(?![a-zà-ÿ]))?(?=[ -]?(?:for )?(?P<unit>[^\W\d]+)?)",
    re.IGNORECASE,
)
_MONTH = "|".join(name.capitalize() for name in _MONTH_NUMBERS)
_DATE = re.compile(
    rf"(?:\b(?P<before>\d\d?)(?:st|nd|rd|th)? (?:of )?)?\b(?P<month>{_MONTH})\b\.?"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?: ?,? (?:of )?(?P<year>\d{4})\b)?"
)
_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)")
_YEAR_RANGE = re.compile(r"\b(\d\d)\d\d ?[–/-] ?(\d\d)\b(?!-)")
WORD = re.compile(r"[^\W\d_]+")

Date = tuple[int | None, int, int | None]


@dataclass(frozen=True, slots=True)
class Figure:
    """A number. "8 million" has the value 8,000,000 and the face 8; `unit` is the word after it."""

    value: Decimal
    face: Decimal
    unit: str
    spelled: bool


def figures_in(text: str) -> list[Figure]:
    found = []
    for match in _FIGURE.finditer(text):
        if digits := match["digits"]:
            face = Decimal(re.sub(r"[,\u00a0\u202f](?=\d{3})", "", digits).replace(",", "."))
        else:
            face = Decimal(sum(_NUMBER_WORDS.get(fold(match[part] or ""), 0) for part in ("tens", "word")))
        scale = fold(match["scale"] or "")
        if scale == "m" and match["scale"].islower() and not match["currency"]:
            scale = ""  # Metres.
        unit = " ".join(terms(match["unit"] or ""))
        found.append(Figure(face.scaleb(_SCALES.get(scale, 0)), face, unit, spelled=not digits))
    return found


def implied_years(text: str) -> set[Decimal]:
    """The 2019 in "2018–19"."""
    return {Decimal(century + year) for century, year in _YEAR_RANGE.findall(text)}


def dates_in(text: str) -> list[Date]:
    """Each (year, month, day) that names its month."""
    found: list[Date] = [(int(year), int(month), int(day)) for year, month, day in _ISO_DATE.findall(text)]
    for match in _DATE.finditer(text):
        day, year = match["after"] or match["before"], match["year"]
        found.append(
            (int(year) if year else None, _MONTH_NUMBERS[match["month"].lower()], int(day) if day else None)
        )
    return found


def name_words(text: str) -> list[list[str]]:
    """The capitalised words of each name, folded. Months are left to `dates_in`."""
    names = [
        [fold(word) for word in WORD.findall(name) if word[0].isupper() and len(word) > 1]
        for name in names_in(text)
    ]
    return [kept for words in names if (kept := [word for word in words if word not in _MONTH_NUMBERS])]


def name_pairs(text: str) -> set[tuple[str, str]]:
    """Words that stand next to each other within a name."""
    return {pair for words in name_words(text) for pair in pairwise(words)}
