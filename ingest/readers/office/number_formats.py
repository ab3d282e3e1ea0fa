"""A spreadsheet's value as its cell shows it.

Two things differ on purpose, since text has no colour and no locale: a negative figure always has a sign or
brackets, and dates are written year first.
"""

import datetime
import operator
import re
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|General|[Ee][-+]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]{1,2})\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_NAMES_ALONE = {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
_DIGITS = frozenset("0#?")
_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)


def shown(value: object, style: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _moment(value, "".join(t for t in _sections(style)[0] if len(t.strip("[]hms")) < 2).lower())
    if isinstance(value, str) and "@" in (for_text := _sections(style)[-1]):
        return "".join(value if token == "@" else _literal(token) for token in for_text)
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    tokens, is_for_negatives = _section(value, _sections(style))
    # Excel rounds the figure as typed, and a half upwards.
    text = " ".join(
        _number(abs(Decimal(value if isinstance(value, int) else f"{value:.15g}")), tokens).split()
    )
    has_sign = is_for_negatives and re.search(r"[-−–(▼]|[CD][Rr]", text)
    return f"-{text}" if value < 0 and not has_sign and re.search("[1-9]", text) else text


@lru_cache(maxsize=1024)
def _sections(style: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(style[:255] or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The part of a format that applies, and whether it is one that negative figures have to themselves."""
    sections = [section for section in sections[:3] if "@" not in section] or [["General"]]
    for at, section in enumerate(sections[:-1]):
        condition = next(filter(None, map(_CONDITION.fullmatch, section)), None)
        if condition and condition[1] in _COMPARISONS:
            if _COMPARISONS[condition[1]](value, float(condition[2])):
                return section, condition[1].startswith("<") and float(condition[2]) <= 0
        elif value < 0 if at else value > 0 or (value == 0 and len(sections) == 2):
            return section, at > 0
    return sections[-1], len(sections) == 2


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) == 1:
        return token
    return {'"': token.strip('"'), "\\": token[1], "[": "", "_": "", "*": ""}.get(token[0], token)


def _number(value: Decimal, tokens: list[str]) -> str:
    value = value.scaleb(2 * tokens.count("%"), _EXACT)
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        plain = f"{value.normalize(_EXACT):f}" if abs(value.adjusted()) < 21 else str(value)
        return "".join(plain if token.lower() == "general" else _literal(token) for token in tokens)
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    if "/" in tokens[start : end + 1]:
        while tokens[end : end + 1] == ["/"] or "".join(tokens[end : end + 1]).isdecimal():
            end += 1
    rest = end
    while tokens[rest : rest + 1] == [","]:
        value, rest = value.scaleb(-3, _EXACT), rest + 1
    before, after = ("".join(map(_literal, side)) for side in (tokens[:start], tokens[rest:]))
    return before + _digits(value, tokens[start:end]) + after


def _digits(value: Decimal, tokens: list[str]) -> str:
    if "/" in tokens:
        return _fraction(value, "".join(tokens[tokens.index("/") + 1 :]))
    point = tokens.index(".") if "." in tokens else len(tokens)
    exponent = next((at for at, token in enumerate(tokens) if token.upper() in ("E+", "E-")), None)
    decimals = [token for token in tokens[point + 1 : exponent] if token in _DIGITS]
    if exponent is not None:
        return f"{float(value):.{len(decimals)}E}"
    pattern = tokens[:point]
    while pattern[-1:] == [","]:
        value, pattern = value.scaleb(-3, _EXACT), pattern[:-1]
    whole, _, part = f"{value.quantize(Decimal(1).scaleb(-len(decimals)), context=_EXACT):f}".partition(".")
    part = part.rstrip("0").ljust(decimals.count("0"), "0")
    if "," in pattern:
        return f"{int(whole):,}{part and '.'}{part}"
    # Digits fill their places from the right, around what stands between them, as in (000) 000-0000.
    left = list(whole.lstrip("0") if "0" in pattern or "?" in pattern else whole)
    filled = []
    for token in reversed(pattern):
        filled.append((left.pop() if left else "0" * (token == "0")) if token in _DIGITS else _literal(token))
    return "".join([*left, *reversed(filled), part and ".", part])


def _fraction(value: Decimal, denominator: str) -> str:
    if denominator.isdecimal() and int(denominator):
        nearest = Fraction(round(value * int(denominator)), int(denominator))
    else:
        nearest = Fraction(value).limit_denominator(10 ** max(len(denominator), 1) - 1)
    whole, part = divmod(nearest, 1)
    return f"{whole or ''} {part or ''}".strip() or "0"


def _moment(value: datetime.date | datetime.time | datetime.timedelta, codes: str) -> str:
    if isinstance(value, datetime.timedelta):
        seconds = round(abs(value.total_seconds()))
        sign = "-" if value.days < 0 else ""
        if "h" not in codes:
            return f"{sign}{seconds // 60}:{seconds % 60:02}" if "m" in codes else f"{sign}{seconds}"
        return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}" + f":{seconds % 60:02}" * ("s" in codes)
    clock = f"{value:%H:%M:%S}" if "s" in codes else f"{value:%H:%M}"
    if "s.0" in codes and (fraction := f"{value:%f}"[:3].rstrip("0")):
        clock += f".{fraction}"
    has_clock = "h" in codes or "s" in codes
    if isinstance(value, datetime.time) or (has_clock and "d" not in codes and "y" not in codes):
        return clock.removeprefix("00:") if "s" in codes and "h" not in codes else clock
    # Headings such as "April" or "Monday" are often dates, whose other parts nobody chose.
    if name := _NAMES_ALONE.get(codes.strip("@ ")):
        return f"{value:{name}}"
    has_year = "y" in codes or "e" in codes  # The latter is the year of an era.
    day = value.isoformat()[: 10 if "d" in codes or not has_year else 7 if "m" in codes else 4]
    return f"{day} {clock}" if has_clock else day
