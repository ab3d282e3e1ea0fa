"""A quoted answer while it is put together."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ..evidence import Cited, SearchResult
from ..language.terms import terms
from .layout import lay_out, letterheads
from .relevance import Candidate
from .statements import Statement
from .vocabulary import names_in

_SHORT_TERMS = 4


class Draft:
    """Quotations under their section titles. They never outgrow the limit or repeat one another."""

    def __init__(self, limit: int, results: Sequence[SearchResult]) -> None:
        self.limit = limit
        self._unsaid = letterheads(passage for result in results for passage in result.sources)
        self.sections: dict[str, list[Candidate]] = {}

    @property
    def is_empty(self) -> bool:
        return not any(self.sections.values())

    def cited(self) -> Cited:
        return lay_out(self.sections, self._unsaid)

    def quote(self, candidate: Candidate, title: str = "") -> None:
        """Add it with what leads to it, or else alone. The very first quotation is cut to fit."""
        own = candidate.statement
        steps = [candidate]
        if own.antecedent and not _heading_names(own.antecedent):
            steps.insert(0, replace(candidate, statement=own.antecedent))
        if candidate.bridge:
            steps.insert(0, candidate.bridge)
        if self._says(own) or any(self._add(steps[first:], title) for first in range(len(steps))):
            return
        if self.is_empty:
            excess = len(lay_out({title: [candidate]}, self._unsaid).text) - self.limit
            if kept := own.text[: -excess - 1].rsplit(" ", 1)[0]:
                self._add([replace(candidate, statement=replace(own, text=f"{kept}…"))], title)

    def _add(self, steps: Sequence[Candidate], title: str) -> bool:
        new = [step for step in steps if not self._says(step.statement)]
        sections = {**self.sections, title: [*self.sections.get(title, []), *new]}
        if fits := len(lay_out(sections, self._unsaid).text) <= self.limit:
            self.sections = sections
        return fits

    def _says(self, statement: Statement) -> bool:
        return any(_repeats(statement, one.statement) for one in chain.from_iterable(self.sections.values()))


def _heading_names(antecedent: Statement) -> bool:
    """Whether the heading already tells the reader who "she" or "it" is."""
    subject = [term for name in names_in(antecedent.text)[:1] for term in terms(name)]
    return not set(terms("".join(antecedent.headings[-1:]))).isdisjoint(subject)


def _repeats(statement: Statement, other: Statement) -> bool:
    """A short item, such as "Status: done", says something new under another heading."""
    is_short = len(statement.terms) <= _SHORT_TERMS
    said = statement.terms | statement.context_terms if is_short else statement.terms
    new = said - other.terms - other.context_terms
    return statement == other or (bool(statement.terms) and not new)
