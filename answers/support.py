"""Whether passages support a sentence, as far as code can tell: by its figures, dates, names and words."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from ..evidence import Passage
from ..language.names import HONORIFICS, LEGAL_FORMS, name_spans, opens_sentence
from ..language.terms import terms, words
from ..models.vocabulary import is_ordinary
from .context import origin
from .figures import Date, Figure, dates_in, figures_in, table_scales, worked_out
from .statements import Statement, statements_of

_HEDGE = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|over|more than|under|some)\b|~")
_PERIOD = re.compile(r"\b(?:[QH][1-4]|[1-4]Q)(?![a-z\d])")
_NEGATIONS = frozenset({"not", "no", "never", "cannot"})
_CLEAR_SUPPORT = 0.6
_NEW_TERMS, _NEW_SHARE = 7, 0.6
_PRECISE = 500  # Steps in a figure that arithmetic on a whole table is unlikely to hit by chance.


class Source:
    """What one passage, or the question, holds."""

    def __init__(self, text: str, statements: Sequence[Statement] = ()) -> None:
        self.statements = statements
        self.terms = frozenset(terms(text))
        self.names = _names(text)
        self.initials = "".join(word[0] for word in re.findall(r"\w+", text) if word[0].isupper()).lower()
        self.figures, self.scales, self.dates = figures_in(text), table_scales(text), dates_in(text)

    @classmethod
    def of(cls, passage: Passage) -> "Source":
        return cls(f"{origin(passage)}\n{passage.text}", statements_of(passage))

    def values(self, figure: Figure) -> list[float]:
        scales = self.scales if figure.scale == 1 and figure.unit != "%" else {1, figure.scale}
        return [figure.face * scale for scale in scales]


class Claim:
    """A sentence of an answer, without its markers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = frozenset(terms(text))
        self.figures = figures_in(_PERIOD.sub("", text))

    def closest(self, source: Source, least: int = 2) -> list[Statement]:
        """The statement that shares the most with this sentence, and the one that holds most of the rest."""
        found, missing = [], self.terms
        for needed in (0, least):
            best = max(source.statements, key=lambda one: len(missing & one.terms), default=None)
            if best and len(missing & best.terms) >= needed:
                found.append(best)
                missing -= best.terms
        return found

    def overlap(self, source: Source) -> float:
        held = (terms(f"{one.context} {one.text}") for one in self.closest(source))
        return 1 - len(self.terms.difference(*held)) / len(self.terms) if self.terms else 0.0

    def clearly_in(self, source: Source, question: Source) -> bool:
        is_close = len(self.terms) > 1 and self.overlap(source) >= _CLEAR_SUPPORT
        return is_close and self.supported_by([source], question)

    def given_figures(self, sources: Sequence[Source]) -> list[Figure]:
        return [figure for figure in self.figures if self._is_given(figure, sources)]

    def supported_by(
        self, cited: Sequence[Source], question: Source, stated: Collection[Figure] = ()
    ) -> bool:
        """`stated` are figures that the answer's other sentences took from their passages."""
        sources = [*cited, question]
        return (
            all(_name_held(name, sources) for name in _names(self.text))
            and all(_date_held(date, sources) for date in dates_in(self.text))
            and self._figures_held(sources, stated)
            and not self._reverses([one for source in cited for one in self.closest(source)])
        )

    def strays_from(self, sources: Collection[Source]) -> bool:
        """Whether most of its words are new. That means nothing for a translation."""
        new = self.terms.difference(*(source.terms for source in sources))
        is_comparable = all(map(str.isascii, words(self.text))) and len(self.terms) > 2
        return is_comparable and (
            new == self.terms or len(new) > max(_NEW_TERMS, _NEW_SHARE * len(self.terms))
        )

    def _is_given(self, figure: Figure, sources: Sequence[Source]) -> bool:
        loosely = bool(_HEDGE.search(self.text))
        given = [(other, source.values(other)) for source in sources for other in source.figures]
        units = {
            other.unit for other, values in given if any(figure.rounds(v, loosely=loosely) for v in values)
        }
        # "24 passengers" is not supported by "180 passengers and 24 cars".
        counts_another = figure.unit not in units and all([figure.unit, *units]) and figure.unit != "%"
        return bool(units) and not (counts_another and any(other.unit == figure.unit for other, _ in given))

    def _figures_held(self, sources: Sequence[Source], stated: Collection[Figure]) -> bool:
        held = self.given_figures(sources)
        units = {other.unit for source in sources for other in source.figures if other.face < 100}
        for figure in sorted(set(self.figures) - set(held), key=lambda one: (one.unit == "%", one.face)):
            # A writer may count for itself, unless a passage gives another count of the same things.
            is_count = figure.face < 2 or not (figure.unit and figure.unit in units)
            if (figure.is_spelled and is_count) or figure in stated or figure.rounds(len(sources) - 1):
                continue
            own = [one for one in held if not one.is_year]
            others = [one.face * one.scale for one in stated if not one.is_year]
            for source in sources:
                near = figures_in("\n".join(one.text for one in self.closest(source, 1)))
                near = source.figures if own and figure.face / figure.step >= _PRECISE else near
                scale = {figure.scale, *(one.scale for one in own)} & source.scales or {1}
                others += [one.face * max(one.scale, max(scale)) for one in near if not one.is_year]
            bases = [one.face * one.scale for one in own if one.is_base]
            if figure.is_year or not worked_out(figure, [one.face * one.scale for one in own], others, bases):
                return False
            held.append(figure)
        return True

    def _reverses(self, statements: Sequence[Statement]) -> bool:
        """Whether it is a statement's own words with a "not" added or dropped, or two names exchanged."""
        said, own = words(self.text), self.terms - _NEGATIONS
        names = [" ".join(words(self.text[start:end])) for start, end in name_spans(self.text)]
        verdicts = []
        for other in (one for one in statements if len(own) > 1 and own <= one.terms):
            theirs = words(other.text)
            denies = _NEGATIONS.isdisjoint(said) != _NEGATIONS.isdisjoint(theirs)
            between = [(a, " ".join(said).partition(a)[2].partition(b)[0], b) for a, b in pairwise(names)]
            swaps = any(terms(verb) and f"{b}{verb}{a}" in " ".join(theirs) for a, verb, b in between)
            verdicts.append(swaps or (denies and len(other.terms) <= 2 * len(own) + 1))
        return bool(verdicts) and all(verdicts)


def _names(text: str) -> list[list[str]]:
    """The capitalised words of each name, but for an ordinary word that opens a sentence."""
    names = []
    for start, end in name_spans(text):
        parts = [word for word in re.findall(r"\w+", text[start:end]) if word[0].isupper() and word.isalpha()]
        if (
            parts
            and opens_sentence(text, start)
            and (text.startswith(f"{parts[0]},", start) or is_ordinary(parts[0]))
        ):
            del parts[0]
        kept = [word for word in words(" ".join(parts)) if word not in HONORIFICS | LEGAL_FORMS | {"fy"}]
        names.append([word for word in kept if len(word) > 1])
    return [name for name in names if name]


def _name_held(name: list[str], sources: Sequence[Source]) -> bool:
    """Each word or its initials are there, and it is not "Ann Roe" made of "Ann Lee" and "Bob Roe"."""
    known = [other for source in sources for other in source.names]
    if len(name) == 2 and not any(set(name) <= set(other) for other in known):
        pairs = [other for other in known if len(other) == 2]
        if any(first == name[0] for first, _ in pairs) and any(last == name[1] for _, last in pairs):
            return False
    initials = "".join(word[0] for word in name)
    return all(
        any(
            one.terms.issuperset(terms(word)) or word in one.initials or initials in one.terms
            for one in sources
        )
        for word in name
    )


def _date_held(date: Date, sources: Sequence[Source]) -> bool:
    """Its day and year may not be borrowed from other dates. A passage may write its own in another way."""
    year, month, day = date
    given = [other for source in sources for other in source.dates]
    return not given or any(m == month and day in (0, d) and (not y or year in (0, y)) for y, m, d in given)
