"""Whether passages support a sentence, as far as code can tell: by its figures, dates, names and words."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from ..evidence import Passage
from ..language.dates import MONTHS, dates_in
from ..language.names import HONORIFICS, LEGAL_FORMS, name_spans, opens_sentence
from ..language.terms import terms, words
from ..models.vocabulary import is_ordinary
from .context import origin
from .figures import Figure, figures_in, table_scales, worked_out
from .statements import Statement, statements_of

_HEDGE = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|over|more than|under|some)\b|~")
_NEGATIONS = frozenset({"not", "no", "never", "cannot"})
_NO_NAMES = HONORIFICS | LEGAL_FORMS | {"fy", *MONTHS}
_CLEAR_SUPPORT, _NEW_TERMS, _NEW_SHARE = 0.6, 7, 0.6
_PRECISE = 500  # Steps in a figure that arithmetic on a whole table is unlikely to hit by chance.


class Source:
    """What one passage, or the question, holds."""

    def __init__(self, given: Passage | str) -> None:
        self.text = text = given if isinstance(given, str) else f"{origin(given)}\n{given.text}"
        self.statements = [] if isinstance(given, str) else statements_of(given)
        self.terms, self.initials = set(terms(text)), "".join(re.findall(r"\b[A-Z]", text)).lower()
        self.figures, self.scales = figures_in(text), table_scales(text)


class Claim:
    """A sentence of an answer, without its markers."""

    def __init__(self, text: str) -> None:
        self.text, self.terms = text, set(terms(text))
        self.figures = figures_in(re.sub(r"\b[QH][1-4]\b", "", text))

    def closest(self, source: Source, least: int = 2) -> list[Statement]:
        """The statement that shares the most with this sentence, and the one that holds most of the rest."""
        found, missing = [], self.terms
        for needed in (0, least):
            best = max(source.statements, key=lambda one: len(missing & one.terms), default=None)
            if best and len(missing & best.terms) >= needed:
                found, missing = [*found, best], missing - best.terms
        return found

    def overlap(self, source: Source, question: Source) -> float:
        """The share of its terms that the closest statements hold, or 0 unless they clearly support it."""
        missing = self.terms.difference(*(terms(one.in_context) for one in self.closest(source)))
        share = 1 - len(missing) / len(self.terms) if len(self.terms) > 1 else 0
        return share if share >= _CLEAR_SUPPORT and self.supported_by([source], question) else 0

    def given_figures(self, sources: Sequence[Source]) -> list[Figure]:
        given = [(other, source.scales) for source in sources for other in source.figures]
        return [figure for figure in self.figures if figure.is_among(given, bool(_HEDGE.search(self.text)))]

    def supported_by(self, cited: list[Source], question: Source, stated: Collection[Figure] = ()) -> bool:
        """`stated` are figures that the answer's other sentences took from their passages."""
        sources = [*cited, question]
        is_held = (
            self._names_held(sources) and self._dates_held(sources) and self._figures_held(sources, stated)
        )
        return is_held and not self._reverses([one for source in cited for one in self.closest(source)])

    def strays_from(self, sources: Collection[Source]) -> bool:
        """Whether most of its words are new. That means nothing for another script."""
        new = self.terms.difference(*(source.terms for source in sources))
        most = min(max(len(self.terms) - 1, 2), max(_NEW_TERMS, _NEW_SHARE * len(self.terms)))
        return len(new) > most and all(map(str.isascii, new))

    def _names_held(self, sources: Sequence[Source]) -> bool:
        held = set().union(*(source.terms for source in sources))
        for start, end in name_spans(self.text):
            name = [w for w in re.findall(r"\w\w+", self.text[start:end]) if w[0].isupper() and w.isalpha()]
            if (
                name
                and opens_sentence(self.text, start)
                and (f"{name[0]}," in self.text or is_ordinary(name[0]))
            ):
                del name[0]
            new = [w for w in words(" ".join(name)) if w not in _NO_NAMES and not held.issuperset(terms(w))]
            is_spelled_out = len(name) > 2 and "".join(word[0] for word in name).lower() in held
            if not (is_spelled_out or all(any(word in one.initials for one in sources) for word in new)):
                return False
        return True

    def _dates_held(self, sources: Sequence[Source]) -> bool:
        """A passage may give a day without its year."""
        claimed = [each for each in dates_in(self.text) if "-" in each.period]
        text = "\n".join(source.text for source in sources if claimed)
        given = [each.period for each in dates_in(text) if "-" in each.period]
        return not given or all(
            any(other.startswith(period) for other in given)
            or (period.count("-") > 1 and self.text[start : end - 4].rstrip(", ") in text)
            for period, start, end in claimed
        )

    def _figures_held(self, sources: Sequence[Source], stated: Collection[Figure]) -> bool:
        held = self.given_figures(sources)
        counted = {other.unit for source in sources for other in source.figures if other.face < 100} - {""}
        for figure in sorted(
            set(self.figures) - {*held, *stated}, key=lambda one: (one.unit == "%", one.face)
        ):
            # A writer may count for itself: its passages, or things that they give no other count of.
            if figure.face == len(sources) - 1 or (figure.is_spelled and figure.unit not in counted):
                continue
            others = [one.face * one.scale for one in stated if not one.is_year]
            for source in sources:
                near = figures_in("\n".join(one.text for one in self.closest(source, 1)))
                near = source.figures if figure.face / figure.step >= _PRECISE and held else near
                scale = max({1, *(one.scale for one in self.figures)} & source.scales)
                others += [one.face * max(one.scale, scale) for one in near if not one.is_year]
            if figure.is_year or not worked_out(figure, [one for one in held if not one.is_year], others):
                return False
            held.append(figure)
        return True

    def _reverses(self, statements: Sequence[Statement]) -> bool:
        """Whether it is a statement's own words with a "not" added or dropped, or two names exchanged."""
        said, own = " ".join(words(self.text)), self.terms - _NEGATIONS
        names = [" ".join(words(self.text[start:end])) for start, end in name_spans(self.text)]
        between = [(a, said.partition(a)[2].partition(b)[0], b) for a, b in pairwise(filter(None, names))]
        swapped = [f"{b}{verb}{a}" for a, verb, b in between if terms(verb)]
        alike = [
            words(one.text)
            for one in statements
            if own <= one.terms and 1 < len(one.terms) <= 2 * len(own) + 1
        ]
        denies = [_NEGATIONS.isdisjoint(said.split()) != _NEGATIONS.isdisjoint(other) for other in alike]
        return bool(alike) and (all(denies) or any(each in " ".join(alike[0]) for each in swapped))
