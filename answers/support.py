"""Whether passages support a sentence, as far as code can tell: by its figures, dates, names and words."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..evidence import Passage
from ..language.dates import MONTHS, dates_in
from ..language.names import HONORIFICS, LEGAL_FORMS, name_spans, opens_sentence
from ..language.terms import terms, words
from ..models.encoders.vocabulary import is_ordinary
from .context import origin
from .figures import Figure, figures_in, table_scales, worked_out
from .statements import Statement, statements_of
from .tables import cells_of

_HEDGE = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|over|more than|under|some)\b|~")
_NEGATIONS = frozenset({"not", "no", "never", "cannot"})
_LIMITS = frozenset({"than", "until", "unless", "without", "only"})  # "Not more than 5" does not deny 5.
_NO_NAMES = HONORIFICS | LEGAL_FORMS | {"fy", *MONTHS}
# A writer is told to name what its passages lack, and no passage has the words for that.
_ABOUT_EVIDENCE = set(terms("passage document source context question answer mention state provide given"))
_ABOUT_KNOWING = set(terms("know unknown sure unsure idea sorry unable cannot find information available"))
_YES_OR_NO = re.compile(r"\W*(?:yes|no)\s*(?:[.,!]|$)", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[;,] | (?:and|but|while|whereas) ")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*|\d+")
_COMPACT_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([01]\d)([0-3]\d)(?!\d)")
_CLEAR_SUPPORT = 0.6
_NEW_TERMS = 7
_NEW_SHARE = 0.6
_CLOSE_ROWS = 3
_CLOSE_FIGURES = 4
_SHORTEST_INNER_WORD = 3
_PRECISE = 500  # Steps in a figure that arithmetic on a whole table is unlikely to hit by chance.


class Source:
    """What one passage, or the question, holds."""

    def __init__(self, given: Passage | str) -> None:
        if isinstance(given, str):
            text, self.statements, self.file_name = given, [], ""
        else:
            text = f"{origin(given)}\n{_spelled_out(given.document)}\n{given.text}"
            self.statements, self.file_name = statements_of(given), "".join(words(given.document))
        self.text = text
        self.terms, self.initials = set(terms(text)), "".join(re.findall(r"\b[A-Z]", text)).lower()
        self.figures, self.scales = figures_in(text), table_scales(text)
        bare = [one.face for one in self.figures if one.scale == 1 and not one.unit]
        self.values = {face * scale for face in bare for scale in self.scales}
        self.values |= {value for one in self.figures for value in (one.face, one.face * one.scale)}

    def has_in_name(self, word: str) -> bool:
        """A file's name may run words together, as "NORTHQUAYLTD" does."""
        return len(word) >= _SHORTEST_INNER_WORD and word in self.file_name

    @cached_property
    def facts(self) -> list["_Fact"]:
        return [
            _Fact(self, one, clause, figures)
            for one in self.statements
            for clause in ([one.text] if one.is_row else _clauses(one.text))
            if (figures := [figure for figure in figures_in(clause) if not figure.is_year])
        ]


class _Fact(NamedTuple):
    """A row or clause that gives figures."""

    source: Source
    statement: Statement
    text: str
    figures: list[Figure]

    def gives(self, figure: Figure) -> bool:
        scales = {1, *self.source.scales}
        return any(figure.rounds(own.face * by) for own in self.figures for by in {own.scale, *scales})

    def is_about(self, subject: str) -> bool:
        """Whether it, or what it stands under, has every word of the subject."""
        one = self.statement
        held = set(terms(" ".join([self.text, *one.headings, one.lead.text, one.passage.document])))
        own = [word for word in words(subject) if word not in _NO_NAMES]
        return all(held.issuperset(terms(word)) or self.source.has_in_name(word) for word in own)


class Claim:
    """A sentence of an answer, without its markers."""

    def __init__(self, text: str) -> None:
        self.text, self.terms = text, set(terms(text))
        # What a table's row is about: its first cell with a word.
        cells = cells_of(text) if text.startswith("|") else []
        self.subject = next((cell for cell in cells if any(map(str.isalpha, terms(cell)))), "")
        self.words = set(filter(str.isalpha, self.terms))
        self.figures = figures_in(re.sub(r"\b[QH][1-4]\b", "", text))

    def closest(self, source: Source) -> list[Statement]:
        """The statement that shares the most with this sentence, and the one that holds most of the rest."""
        found, missing = list[Statement](), self.terms
        for needed in (0, 2):
            best = max(source.statements, key=lambda one: len(missing & one.terms), default=None)
            if best and len(missing & best.terms) >= needed:
                found, missing = [*found, best], missing - best.terms
        return found

    def overlap(self, source: Source, question: Source) -> float:
        """The share of its terms that the closest statements hold, or 0 unless they clearly support it."""
        missing = self.terms.difference(*(terms(one.in_context) for one in self.closest(source)))
        missing = {term for term in missing if not source.has_in_name(term)}
        share = 1 - len(missing) / len(self.terms) if len(self.terms) > 1 else 0
        return share if share >= _CLEAR_SUPPORT and self.supported_by([source], question) else 0

    def given_figures(self, sources: Sequence[Source]) -> list[Figure]:
        given, loosely = set().union(*(source.values for source in sources)), bool(_HEDGE.search(self.text))
        return [figure for figure in self.figures if any(figure.rounds(value, loosely) for value in given)]

    def supported_by(self, cited: list[Source], question: Source, stated: Collection[Figure] = ()) -> bool:
        """`stated` are figures that the answer's other sentences took from their passages."""
        sources = [*cited, question]
        if self._reverses([one for source in cited for one in self.closest(source)]):
            return False
        return self._names_held(sources) and self._dates_held(sources) and self._figures_held(sources, stated)

    def misplaces_figure(self, sources: Sequence[Source], subjects: Collection[str]) -> bool:
        """Whether it is a row with a figure that the passages give only to others, and its own another.

        `subjects` are those of all the answer's rows.
        """
        facts = [fact for source in sources for fact in source.facts] if self.subject else []
        own = [fact for fact in facts if fact.is_about(self.subject)]
        rivals = [subject for subject in subjects if subject != self.subject]

        def is_anothers(fact: _Fact) -> bool:
            named = set(terms(" ".join(names_in(fact.text)))) - self.terms
            return fact.statement.is_row or bool(named) or any(map(fact.is_about, rivals))

        given = [one for fact in own for one in fact.figures]
        for figure in set(self.figures) - set(figures_in(self.subject)) if own else ():
            holders = [fact for fact in facts if fact.gives(figure)]
            if figure.is_year or figure.is_spelled or not holders or any(fact in own for fact in holders):
                continue
            if all(map(is_anothers, holders)) and not worked_out(figure, given[:_CLOSE_FIGURES], []):
                return True
        return False

    def strays_from(self, sources: Collection[Source]) -> bool:
        """Whether most of its words are new. That means nothing for another script."""
        new = self.words.difference(_ABOUT_EVIDENCE, *(source.terms for source in sources))
        new = {word for word in new if not any(source.has_in_name(word) for source in sources)}
        most = min(max(len(self.terms) - 1, 2), max(_NEW_TERMS, _NEW_SHARE * len(self.terms)))
        return len(new) > most and all(map(str.isascii, new))

    def _names_held(self, sources: Sequence[Source]) -> bool:
        held = set().union(*(source.terms for source in sources))
        named = (word for name in names_in(self.text) for word in re.findall(r"\w\w+", name))
        own = words(" ".join(word for word in named if word[0].isupper() and word.isalpha()))
        new = [word for word in own if word not in _NO_NAMES and not held.issuperset(terms(word))]
        return all(any(word in each.initials or each.has_in_name(word) for each in sources) for word in new)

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
        new = set(self.figures) - {*held, *stated}
        for figure in sorted(new, key=lambda one: (one.unit == "%", one.face)):
            # A writer may count for itself: its passages, or things that they give no other count of.
            if figure.face == len(sources) - 1 or (figure.is_spelled and figure.unit not in counted):
                continue
            own = [one for one in held if not one.is_year]
            others = [one.face * one.scale for one in stated if not one.is_year]
            for source in sources:
                rows = sorted(source.statements, key=lambda one: -len(self.words & one.terms))[:_CLOSE_ROWS]
                near = figures_in("\n".join(one.text for one in rows if self.words & one.terms))
                near = source.figures if figure.face / figure.step >= _PRECISE and own else near
                scale = max({1, *(one.scale for one in self.figures)} & source.scales)
                others += [one.face * max(one.scale, scale) for one in near if not one.is_year]
            if figure.is_year or not worked_out(figure, own, others):
                return False
            held.append(figure)
        return True

    def _reverses(self, statements: Sequence[Statement]) -> bool:
        """Whether it is a statement's own words with a "not" added or dropped, or two names exchanged."""
        said, own = " ".join(words(self.text)), self.terms - _NEGATIONS
        names = [" ".join(words(self.text[start:end])) for start, end in name_spans(self.text)]
        between = [(a, said.partition(a)[2].partition(b)[0], b) for a, b in pairwise(filter(None, names))]
        swapped = [f"{b}{verb}{a}" for a, verb, b in between if terms(verb)]
        alike = [words(one.text) for one in statements if own <= one.terms and len(one.terms) < 3 * len(own)]
        alike = [one for one in alike if _LIMITS.intersection(one) <= set(said.split())]
        denies = [_NEGATIONS.isdisjoint(said.split()) != _NEGATIONS.isdisjoint(other) for other in alike]
        return bool(alike) and (all(denies) or any(each in " ".join(alike[0]) for each in swapped))


def draws_on(reply: str, passages: Sequence[Passage], question: str) -> bool:
    """Whether a reply that cites nothing says anything that could be from the passages."""
    claim = Claim(reply)
    said = claim.terms - _ABOUT_EVIDENCE - _ABOUT_KNOWING
    if _YES_OR_NO.match(reply) or any(not figure.is_spelled for figure in claim.figures):
        return True
    # The answer to "Which is older, A or B?" has only the question's words.
    new = said.difference(terms(question)) or (said if _NEGATIONS.isdisjoint(words(reply)) else set())
    held = {term for passage in passages for term in terms(f"{origin(passage)}\n{passage.text}")}
    return bool(new) and 2 * len(new & held) >= len(new)


def _spelled_out(file_name: str) -> str:
    """The words and dates in a name such as "NorthQuay_20310304.txt". The id of a file's row has none."""
    name = _COMPACT_DATE.sub(r"\1-\2-\3", file_name.partition("#")[0]).replace("_", " ")
    return f"{name} {' '.join(filter(str.isalpha, _NAME_PART.findall(name)))}"


def _clauses(sentence: str) -> list[str]:
    """Cut after each figure's clause, so that in "A has 5 and B has 7" each figure is with its own name."""
    clauses, start = [], 0
    for end in _CLAUSE_END.finditer(sentence):
        if any(not figure.is_year for figure in figures_in(sentence[start : end.start()])):
            clauses.append(sentence[start : end.start()])
            start = end.end()
    return [*clauses, sentence[start:]]


def names_in(text: str) -> list[str]:
    """The distinct names in order, without an ordinary word that opens a sentence."""
    names = []
    for start, end in name_spans(text):
        first, _, rest = text[start:end].partition(" ")
        is_opener = opens_sentence(text, start) and (
            is_ordinary(first) or text.startswith(f"{first},", start)
        )
        names.append(rest if is_opener else text[start:end])
    return list(dict.fromkeys(filter(None, names)))
