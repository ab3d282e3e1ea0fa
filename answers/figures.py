"""The figures in a text, and whether one follows from others."""

import re
from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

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


class Figure(NamedTuple):
    """In "8.5 million" the face is 8.5, the scale 1e6 and the step 0.1. `unit` is the word after it."""

    face: float
    scale: float
    step: float
    unit: str
    is_spelled: bool
    is_base: bool  # It follows "from", so a change is measured against it.

    @property
    def is_year(self) -> bool:
        return 1900 <= self.face <= 2100 and self.step == self.scale == 1

    def rounds(self, value: float, loosely: bool = False) -> bool:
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


def worked_out(figure: Figure, own: Sequence[Figure], others: Sequence[float]) -> bool:
    """Whether it is a sum, mean, difference, share, ratio or change, which uses its `own` figures if any."""
    values, bases = [f.face * f.scale for f in own], [f.face * f.scale for f in own if f.is_base]
    pool = list(dict.fromkeys([*values, *others]))
    pairs = [pair for a, b in product(values or pool, pool) if a != b for pair in ((a, b), (b, a))]
    results = [a + sign * b for a, b in pairs for sign in (1, -1) if figure.unit != "%" or max(a, b) < 100]
    if figure.unit == "%":
        results += [100 * a / b - less for a, b in pairs for less in (0, 100) if b and b in (bases or [b])]
    elif figure.unit in ("x", "time") or (figure.step < 1 and figure.scale == 1 and len(own) > 1):
        results += [a / b for a, b in pairs if b]
    addends = (values if len(values) > 1 else pool)[:12]
    sums = [(sum(some), n) for n in {2, 3, max(len(addends), 2)} for some in combinations(addends, n)]
    return any(map(figure.rounds, [*results, *(total / by for total, n in sums for by in (1, n))]))
