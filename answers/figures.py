"""The figures and dates in a text, and whether one follows from others."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from ..language.terms import terms

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_ONES} sixteen seventeen eighteen nineteen".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "万": 1e4, "million": 1e6, "mn": 1e6, "m": 1e6}
_SCALES |= {"亿": 1e8, "billion": 1e9, "bn": 1e9, "b": 1e9, "trillion": 1e12}
_FIGURE = re.compile(
    r"(?P<base>\bfrom )?(?P<money>[$€£¥₹] ?)?(?P<fiscal>\bFY ?(?=\d\d\b))?"
    r"(?:(?P<digits>\d{1,3}(?:[,\u00a0\u202f]\d{3}){1,9}(?!\d)|\d{1,30})(?:[.,](?P<decimals>\d{1,30}))?"
    rf"|\b(?:(?P<tens>{_TENS.replace(' ', '|')})[- ])?(?P<word>{'|'.join(_WORDS)})\b)"
    rf"(?:\)? ?(?P<percent>%|per ?cent)| ?(?P<scale>{'|'.join(_SCALES)})(?:s|en)?(?![a-z]))?"
    r"(?= ?(?P<unit>[^\W\d]*))",
    re.IGNORECASE,
)
_TABLE_SCALE = re.compile(r"(?:\bin |[($€£] ?)(?:\w{3} )?(thousand|million|billion)s?\b", re.IGNORECASE)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE = re.compile(
    rf"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?({'|'.join(_MONTHS)})(?:[a-z]*ary|ch|il|e|y|ust|t|[a-z]*ber)?\b"
    r"\.?(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?: ?,?\s(?:of )?(\d{4})\b)?|(\d{4})-(\d\d)-(\d\d)"
)
_MOST_OPERANDS = 12

Date = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Figure:
    """ "8.5 million" has the face 8.5, the scale 1e6 and the step 0.1. `unit` is the word after it."""

    face: float
    scale: float
    step: float
    unit: str
    is_spelled: bool
    is_base: bool

    @property
    def is_year(self) -> bool:
        return 1900 <= self.face <= 2100 and self.step == self.scale == 1

    def rounds(self, value: float, *, loosely: bool = False) -> bool:
        """Whether it is `value` to the digits given. Loosely, "200" is also 208."""
        slack = 0.05 * self.face if loosely and self.face % 10 == 0 and not self.is_year else 0
        return abs(abs(value) / self.scale - self.face) <= max(0.5001 * self.step, slack)


def figures_in(text: str) -> list[Figure]:
    found = []
    for match in _FIGURE.finditer(text):
        decimals, scale = match["decimals"] or "", match["scale"] or ""
        face: float = sum(_WORDS.get((match[part] or "").lower(), 0) for part in ("tens", "word"))
        if digits := match["digits"]:
            face = float(re.sub(r"\D", "", digits) + f".{decimals}") + 2000 * bool(match["fiscal"])
        unit = "%" if match["percent"] else " ".join(terms(match["unit"]))
        times = 1 if scale == "m" and not match["money"] else _SCALES.get(scale.lower(), 1)  # Or metres.
        found.append(Figure(face, times, 10.0 ** -len(decimals), unit, not digits, bool(match["base"])))
    return found


def table_scales(text: str) -> set[float]:
    """What a bare figure may be counted in. A table that names no unit may have lost it to another page."""
    return {1, *({_SCALES[name.lower()] for name in _TABLE_SCALE.findall(text)} or {1e3, 1e6, 1e9})}


def worked_out(figure: Figure, own: Sequence[float], others: Sequence[float], bases: Sequence[float]) -> bool:
    """Whether it is a sum, mean, difference, ratio, share or change that uses one of its `own` sentence's.

    `bases` are what the sentence says that a change is from.
    """
    pool = list(dict.fromkeys([*own, *others]))

    def results() -> Iterator[float]:
        for one, other in product(own or pool, pool):
            for part, whole in ((one, other), (other, one)) if one != other else ():
                yield from (
                    (part + whole, part - whole) if figure.unit != "%" or max(part, whole) < 100 else ()
                )
                if whole and figure.unit == "%" and whole in (bases or [whole]):
                    yield from (100 * part / whole, 100 * (part - whole) / whole)
                elif whole and figure.step < 1:
                    yield part / whole
        addends = (own if len(own) > 1 else pool)[:_MOST_OPERANDS]
        for size in {2, 3, len(addends)} - {0, 1}:
            yield from (
                total for some in combinations(addends, size) for total in (sum(some), sum(some) / size)
            )

    return any(map(figure.rounds, results()))


def dates_in(text: str) -> list[Date]:
    """Each year, month and day, with 0 for a part that is not given."""
    return [
        (int(year or y or 0), _MONTHS.index(month) + 1 if month else int(m), int(after or before or d or 0))
        for before, month, after, year, y, m, d in _DATE.findall(text)
        if before or after or year or y
    ]
