"""Whether passages bear a sentence out, as far as code can tell with no model."""

import re
from collections.abc import Sequence
from functools import cached_property

from ..evidence import Passage
from ..language.terms import fold, terms
from .conflicts import negates, replaces_name, swaps_names
from .facts import WORD, Date, Figure, dates_in, figures_in, implied_years, name_pairs, name_words
from .statements import Statement, statements_of
from .vocabulary import names_in

_HEDGE = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|over|more than|under|some)\b|~")
_TITLES = frozenset({"dr", "mr", "mrs", "ms", "prof", "inc", "ltd"})
_DENIALS = frozenset(terms("never cannot none"))
_SAME_CLAIM = 0.8
_CLEAR_SUPPORT = 0.6
_ROUNDING = 0.05


class Source:
    """What one passage, or the question, holds. Each view is worked out on first use."""

    def __init__(self, text: str, statements: Sequence[Statement] = ()) -> None:
        self.text = text
        self.statements = statements

    @classmethod
    def of(cls, passage: Passage) -> "Source":
        place = f"{passage.document}\n{passage.location}\n{passage.title}"
        return cls(f"{place}\n{passage.text}", statements_of(passage))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(self.folded)

    @cached_property
    def initials(self) -> str:
        return "".join(word[0] for word in WORD.findall(self.text) if word[0].isupper()).lower()

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return name_pairs(self.text)

    @cached_property
    def figures(self) -> list[Figure]:
        return figures_in(self.text)

    @cached_property
    def dates(self) -> list[Date]:
        return dates_in(self.text)


class Claim:
    """A sentence of an answer, without its markers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = frozenset(terms(text))
        self.names = name_words(text)
        self.figures = figures_in(text)
        self.dates = dates_in(text)

    def facts_held_by(self, sources: Sequence[Source]) -> bool:
        """Whether each name, figure and date is in one of the sources."""
        return (
            all(self._name_held(name, sources) for name in self.names)
            and all(self._figure_held(figure, sources) for figure in self.figures)
            and all(_date_held(date, sources) for date in self.dates)
        )

    def closest(self, source: Source) -> Statement | None:
        """The statement that shares the most with this sentence."""
        return max(
            source.statements,
            key=lambda statement: (
                2 * len(self.terms & statement.terms) + len(self.terms & statement.context_terms)
            ),
            default=None,
        )

    def overlap(self, source: Source) -> float:
        """The share of this sentence's terms that the two closest statements hold, with their headings."""
        missing = self.terms
        for _ in range(2):
            rests = (missing - statement.terms - statement.context_terms for statement in source.statements)
            missing = min(rests, key=len, default=missing)
        return 1 - len(missing) / len(self.terms) if self.terms else 0.0

    def clearly_supported_by(self, source: Source, question: Source) -> bool:
        return (
            (len(self.terms) > 1 or bool(self.figures or self.names))
            and self.overlap(source) >= _CLEAR_SUPPORT
            and self.facts_held_by([source, question])
            and not self.contradicts([source])
        )

    def unrelated_to(self, sources: Sequence[Source]) -> bool:
        """No word in common, which means nothing when the two are in different scripts."""
        comparable = self.text.isascii() and all(
            re.search("[a-z]{3} [a-z]{3}", source.text) for source in sources
        )
        return (
            comparable
            and len(self.terms) >= 3
            and all(self.terms.isdisjoint(source.terms) for source in sources)
        )

    def contradicts(self, sources: Sequence[Source]) -> bool:
        """Whether the statements that say nearly the same all deny it, or give the part to another name."""
        statements = [statement for source in sources for statement in source.statements]
        alike = [one.text for one in statements if _says(one, self.terms - _DENIALS)]
        if alike and all(negates(self.text, other) or swaps_names(self.text, other) for other in alike):
            return True
        for name in names_in(self.text):
            own = frozenset(terms(name))
            alike_without = [one for one in statements if _says(one, self.terms - own)]
            if alike_without and all(
                not own <= one.terms | one.context_terms and replaces_name(name, self.text, one.text)
                for one in alike_without
            ):
                return True
        return False

    def _name_held(self, name: list[str], sources: Sequence[Source]) -> bool:
        words = [word for word in name if word not in _TITLES]
        if not all(any(self._word_held(word, source) for source in sources) for word in words):
            return False
        return len(words) != 2 or not is_spliced(words[0], words[1], sources)

    def _word_held(self, word: str, source: Source) -> bool:
        if word in source.words or source.terms.issuperset(terms(word)):
            return True
        if word.upper() in self.text:
            return word in source.initials
        spelled_out = (
            "".join(part[0] for part in name) for name in self.names if word in name and len(name) > 2
        )
        return any(initials in source.words for initials in spelled_out)

    def _figure_held(self, figure: Figure, sources: Sequence[Source]) -> bool:
        given = [other for source in sources for other in source.figures]
        if units := {other.unit for other in given if figure.value in (other.value, other.face)}:
            # "24 passengers" is not borne out by "180 passengers and 24 cars".
            counts_another = figure.unit not in units and all([figure.unit, *units])
            return not (counts_another and any(other.unit == figure.unit for other in given))
        if figure.spelled:
            # A writer may count for itself ("two people"), unless the passage gives another count.
            return figure.value < 2 or (
                figure.value < 13 and figure.unit not in {other.unit for other in given if other.unit}
            )
        is_year = 1000 < figure.value < 2100 and str(figure.value) in self.text
        if _HEDGE.search(self.text) and figure.value % 10 == 0 and not is_year:
            return any(
                abs(float(other.value - figure.value)) <= _ROUNDING * float(other.value) for other in given
            )
        return any(figure.value in implied_years(source.text) for source in sources)


def _says(statement: Statement, claimed: frozenset[str]) -> bool:
    return len(claimed & statement.terms) >= max(2, _SAME_CLAIM * len(claimed - statement.context_terms))


def is_spliced(first: str, last: str, sources: Sequence[Source]) -> bool:
    """One name's first word with another's last, as "Ann Roe" from "Ann Lee" and "Bob Roe"."""
    if stand_together(first, last, sources):
        return False
    pairs = [pair for source in sources for pair in source.pairs]
    return any(one == first for one, _ in pairs) and any(two == last for _, two in pairs)


def stand_together(first: str, last: str, sources: Sequence[Source]) -> bool:
    """As in "Ann Roe", "Ann and Bob Roe" or "Roe, Ann". Not in "Ann Lee, Bob Roe"."""
    one, other = re.escape(first), re.escape(last)
    near = re.compile(
        rf"\b{one}\.?(?:[\s-]+[\w.'\"“”()]+){{0,2}}?[\s*-]+{other}s?\b|\b{other}\W+(?:\w+ )?{one}\b"
    )
    return any(near.search(source.folded) for source in sources)


def _date_held(date: Date, sources: Sequence[Source]) -> bool:
    """Its day and year may not be borrowed from other dates."""
    year, month, day = date
    given = [other for source in sources for other in source.dates]
    if not given:
        # The passage may write its dates in figures alone, or in another language.
        return bool(year or day)
    return any(
        month == other_month
        and day in (None, other_day)
        and (other_year is None or year in (None, other_year))
        for other_year, other_month, other_day in given
    )
