"""The identifiers in a question: an order number, a request id, a setting."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .dates import dates_in
from .names import FISCAL_YEAR
from .sections import SPELLED
from .terms import UNSPACED, fold

T = TypeVar("T")

_PART = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(rf"(?<![$€£\d,])(?>{_PART}+(?:[-_./:]{_PART}+)*)(?![%]|,\d)")
# Underscores, a long number, or letters and several digits: not "B12", "5000", "1990s" or "21st".
_IDENTIFIER = re.compile(
    r".*_|\d{4,}+(?<!00)(?!\w|[-/]\d{2,4}$)|\d+(?:\.\d+){2}|(?!\d+(?:s|st|nd|rd|th|-[a-z-]+)$)(?=.*[a-z])(?:\D*\d){3}"
)
# What the numbered parts of a document are called. People ask for "section 4" of one that says "§ 4".
_PROVISION = (
    r"§§?|\b(?:art(?:icle|ikel|iculo|igo|icolo)?|abschnitt|by-?e?law|chapter|chapitre|capitulo|kapitel|clause"
    r"|clausula|paragraph|paragraf|regulation|rule|sec(?:tion|cion)?|ziffer)\b\.?"
)
_RELEASE = r"\b(?:version|release)\b"
_NUMBER = re.compile(r"\d+(?:\.\d+)*[a-z]?")
_ROMAN = re.compile(r"(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
_PLACE = rf"(?:1er|{_NUMBER.pattern}|{_ROMAN.pattern})(?!\w|[.,]\d)"
# A short number is one when it follows what it numbers: "clause 4.2", "order 17".
_NUMBERED = re.compile(
    rf"(?:(?P<part>{_PROVISION}|{_RELEASE})|\b(?:case|code|error|id|invoice|issue|item|no\.?|number|order|ticket))"
    r"\s?#?$|#$"
)
_CITED = re.compile(rf"(?:{_PROVISION})\s?({_PLACE})")
_OWN_HEADING = re.compile(
    r"(?:^|> )[#*\[ ]*(?:[a-z]\.[\d.]+ )?"
    rf"(?:(?:{_PROVISION}|{_RELEASE})\s?|v(?=\d)|(?=\d|[ivx]+\.))({_PLACE})"
)
_SPELLED_HEADING = re.compile(rf"(?:^|> )[#*\[ ]*(?:{_PROVISION}) ({'|'.join(SPELLED)})(?![\w-])")
# "Section 4 applies" opens a line too, but goes on as a sentence.
_OWN_LINE = re.compile(
    rf"^[#*|\[ -]*(?:(?:{_PROVISION})\s?|v?(?=\d+\.\d)|(?<=# ))({_PLACE})(?! (?-i:[a-z]))",
    re.MULTILINE | re.IGNORECASE,
)
_VERSION = re.compile(r"v?\d+(?:\.\d+){2}")
_NUMERALS = [
    "x" * tens + ones
    for tens in range(4)
    for ones in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
][1:]
_SHORTEST_SERIAL = 4


def identifiers_in(question: str) -> Iterator[tuple[str, str]]:
    """Each as it was typed, with the label before it, such as "order ", if it is a number that has one."""
    dated = [(start, end) for period, start, end in dates_in(question)]
    dated += [match.span() for match in FISCAL_YEAR.finditer(question)]
    for match in _TOKEN.finditer(question):
        token, before = fold(match[0]), question[max(match.start() - 12, 0) : match.start()]
        label = _NUMBERED.search(fold(before))
        is_roman = label and label["part"] and match[0].isupper() and _ROMAN.fullmatch(token)
        # Not after the other words, for "Is that rule one that holds?"
        is_spelled = label and label["part"] == "chapter" and token in SPELLED
        label = label if is_roman or is_spelled or _NUMBER.fullmatch(token) else None
        is_date = any(start < match.end() and match.start() < end for start, end in dated)
        if label or ((_IDENTIFIER.match(token) or _VERSION.fullmatch(token)) and not is_date):
            yield match[0], label[0] if label else ""


def part_number(typed: str, label: str) -> str | None:
    """For an identifier that may number a section or a changelog's entry, that number in its one spelling."""
    match, token = _NUMBERED.search(label), fold(typed)
    is_part = (match and match["part"]) or _VERSION.fullmatch(token)
    return _plain_number(token if _ROMAN.fullmatch(token) else token.removeprefix("v")) if is_part else None


def spellings(number: str) -> list[str]:
    """The ways in which a document may write a part's number."""
    first, _, rest = number.partition(".")
    others = [each for each in (*_NUMERALS, *SPELLED, "1er", f"{number}o") if _plain_number(each) == number]
    return [number, f"v{number}", *others, *([f"{first}.0{rest}"] if len(rest) == 1 else [])]


def provisions_of(title: str, text: str) -> set[str]:
    """The numbers that open a passage's headings and lines. Other passages only refer to them."""
    found = [*_OWN_HEADING.findall(fold(title)), *_SPELLED_HEADING.findall(fold(title))]
    return set(map(_plain_number, [*found, *map(str.lower, _OWN_LINE.findall(text))]))


def provisions_cited(text: str) -> set[str]:
    return set(map(_plain_number, _CITED.findall(fold(text))))


def _plain_number(number: str) -> str:
    """4.2 for 4.02, and 4 for IV, "four" and "4º", which is folded to "4o"."""
    if number in _NUMERALS or number in SPELLED:
        return str(SPELLED.get(number) or _NUMERALS.index(number) + 1)
    return re.sub(r"\b0+(?=\d)|(?:er|o)$", "", number)


def without_lookalikes(question: str, items: Sequence[T], text_of: Callable[[T], str]) -> list[T]:
    """Where an item has the identifier asked for, those that have only others of its form are left out."""
    asked = {_bare(fold(typed)) for typed, _ in identifiers_in(question)}
    forms = {form for form in map(_form, asked) if form.count("#") >= _SHORTEST_SERIAL}
    if not forms:
        return list(items)
    held = [
        {_bare(token) for token in _TOKEN.findall(fold(text_of(item))) if _form(token) in forms}
        for item in items
    ]
    if not any(tokens & asked for tokens in held):
        return list(items)
    versions = set(filter(_VERSION.fullmatch, asked))  # 2.1.1 is no part of 2.1.10.
    return [
        item
        for item, tokens in zip(items, held, strict=True)
        if not tokens or tokens & asked or any(each in fold(text_of(item)) for each in asked - versions)
    ]


def _bare(token: str) -> str:
    return token.removeprefix("v") if _VERSION.fullmatch(token) else token


def _form(token: str) -> str:
    """`req-######` for `req-7f3a9c`. All version numbers have one form, however long their parts."""
    if _VERSION.fullmatch(token):
        return "##.##.##"
    return re.sub(r"[a-z\d]+", lambda run: run[0] if run[0].isalpha() else "#" * len(run[0]), token)
