"""What is true now: where passages of different times answer one question, the newest leads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..index import words
from ..index.arrays import Array, top
from ..index.keys import term_keys
from ..language.terms import terms
from ..models.encoders.reranker import Reranker, WordOverlap
from .boosts import Boosts
from .notes import NOTE, is_sibling, notes_changing
from .series import Series, is_later, series_of
from .windows import windows

_CONSIDERED, _MOST_EARLIER = 8, 20
_CHECKED_FOR_NOTES = 3
_MOST_RIVALS, _MOST_COMPARED = 4, 60
# How far, in logits, a later passage may be behind an earlier one and still answer the question.
_AS_GOOD = 2.5
# A later version's passage is the same rule, however it scores, under the same heading or with this cosine.
_SAME_RULE = 0.85
_BY_WORDS = 0.3  # What the question's words add to that cosine, in the choice of such a passage.
_ANSWERS = 0.0  # The least logit of a passage that answers.
_ALIKE, _MAY_LACK = 0.5, 0.35  # Shares of two passages' terms, and of the question's by their rarity.
# A passage whose boost is this much higher is one that the question has chosen.
_CHOSEN = 2.0


@dataclass
class Order:
    """`rows` is best first. The dicts give, for a row, the one that it stands with."""

    rows: list[int]
    beside: dict[int, int] = field(default_factory=dict)  # The better one whose rank it shares.
    amends: dict[int, int] = field(default_factory=dict)
    later: dict[int, int] = field(default_factory=dict)  # The document with the newer word on it.

    def put(self, row: int, anchor: int, after: bool = False) -> None:
        """Next to the anchor, unless it is ahead already."""
        if row not in self.rows[: self.rows.index(anchor) + 1]:
            self.rows = [each for each in self.rows if each != row]
            self.rows.insert(self.rows.index(anchor) + after, row)
            self.beside[row] = anchor


def by_recency(boosts: Boosts, rows: Array, weights: dict[int, float], reranker: Reranker | None) -> Order:
    """`rows` are the candidates, best first, and `weights` the worth of each term of the question."""
    return _Judge(boosts, weights, reranker or WordOverlap(), Order(rows.tolist())).judged()


@dataclass
class _Judge:
    boosts: Boosts
    weights: dict[int, float]
    reranker: Reranker
    order: Order

    def __post_init__(self) -> None:
        self.index, self.time = self.boosts.question.index, self.boosts.time
        self.best = self.order.rows[:_CONSIDERED]
        self.documents = self.index.document_numbers

    def judged(self) -> Order:
        known: dict[int, Series | None] = {}
        for row in list(self.best):
            if (document := int(self.documents[row])) in known:
                is_first, series = False, known[document]
            else:
                is_first, series = True, series_of(self.index, document)
                known |= dict.fromkeys(series.ranks if series else [document], series)
            if series and series.supersedes:
                self._version(row, series)
            elif series and is_first:
                self._instalments(row, series)
        # A note on a rule that was since rewritten is no news.
        current = [row for row in self.order.rows[:_CHECKED_FOR_NOTES] if row not in self.order.later]
        for row in current if self.time.is_now else ():
            series = known.get(int(self.documents[row]))
            self._notes(row, series.ranks if series else {})
        return self.order

    def _version(self, row: int, series: Series) -> None:
        own, wanted = int(self.documents[row]), self.time.preferred(self.index, series)
        if not wanted or series.ranks[wanted[0]] == series.ranks[own]:
            return
        is_earlier = series.ranks[wanted[0]] > series.ranks[own]
        for rival in self._counterparts(row, wanted[:1]):
            if self._is_same_rule(row, rival) or self._answering([rival], [row])[row]:
                # Where nothing has changed, there is nothing earlier to show.
                if len(set(self.index.structures.wordings[[row, rival]])) == 1:
                    self.order.put(rival, row)
                    self.order.rows.remove(row)
                    self.best = [each for each in self.best if each != row]
                    return
                self.order.put(rival, row)
        if is_earlier and not self._is_chosen(row, int(self.index.catalog.starts[wanted[0]])):
            self.order.later[row] = wanted[0]

    def _instalments(self, first: int, series: Series) -> None:
        """The newest may say nothing of the matter, so the one that leads is the newest that answers."""
        own = [row for row in self.order.rows[:_MOST_EARLIER] if self.documents[row] in series.ranks]
        own = list(dict.fromkeys([first, *own]))
        wanted = self.time.preferred(self.index, series)
        rank = {document: place for place, document in enumerate(wanted)}
        place = rank.get(int(self.documents[first]), len(wanted))
        found = [row for row in self.order.rows if rank.get(int(self.documents[row]), place) < place]
        rivals = [*self._counterparts(first, wanted[: min(place, _MOST_RIVALS)]), *found[:_MOST_RIVALS]]
        rivals = sorted(dict.fromkeys(rivals), key=lambda row: rank[int(self.documents[row])])
        answering = self._answering([*rivals, first], own)
        leader, *others = answering[first]
        self.order.put(leader, first)
        # The figure before the newest is the one to compare it with.
        if others and self._are_alike(first, others[0]):
            self.order.put(others[0], first)
            answering[others[0]] = [leader]
        for row in answering:
            if (
                leader in answering[row]
                and series.ranks[self.documents[row]] < series.ranks[self.documents[leader]]
            ):
                self.order.later[row] = int(self.documents[leader])

    def _notes(self, row: int, series: dict[int, int]) -> None:
        """Later documents outside its series: one that points to it, or a short one that answers as well."""
        index, order = self.index, self.order
        for note in reversed(notes_changing(index, row)):
            if self.documents[note] not in series:
                order.put(note, row, after=True)
                order.amends.setdefault(note, row)
                order.later[row] = int(self.documents[note])
        dates = {each: index.catalog.date(self.documents[each]) for each in (row, *self.best)}
        later = [
            other
            for other in self.best
            if is_later(dates[other], dates[row])
            and self.documents[other] not in series
            and (self.time.place == 0 or self._may_update(other, row))
        ]
        later.sort(key=lambda other: dates[other] or "", reverse=True)
        if row not in order.later and later and (found := self._answering(later, [row])[row]):
            order.put(found[0], row)
            order.later[row] = int(self.documents[found[0]])

    def _may_update(self, note: int, row: int) -> bool:
        is_short = self.index.catalog.sizes[self.documents[note]] <= NOTE
        return bool(is_short) and not is_sibling(*self.index.passages([note, row]))

    def _counterparts(self, row: int, documents: Sequence[int]) -> list[int]:
        """In each document, the passage that is most like this one and the question."""
        index, own, found = self.index, self.index.analyses(np.array([row])), []
        keys, worth = np.array(list(self.weights), np.int64), np.array(list(self.weights.values()))
        wanted = [*(term.key for term in self.boosts.question.terms), *own.title_terms.values.tolist()]
        for document in documents:
            rows = index.catalog.rows(document)
            if len(rows) > _MOST_COMPARED:
                inside = np.zeros(index.passage_count, bool)
                inside[rows] = True
                query = words.any_of(words.term("terms", key) for key in wanted)
                rows = np.sort(index.narrowed(inside).lexicon.best(query, _MOST_COMPARED))
            if len(rows):
                by_words = index.lexicon.saturated(rows, index.lexicon.repeats(rows, keys)) @ worth
                by_words *= _BY_WORDS / max(by_words.max(), 1e-9)
                found.append(int(rows[top(index.analyses(rows).vectors @ own.vectors[0] + by_words, 1)[0]]))
        return [each for each in found if not self._is_chosen(row, each)]

    def _is_same_rule(self, row: int, other: int) -> bool:
        pair = np.array([row, other])
        titles = [unit.title for unit in self.index.units(pair)]
        headings = {tuple(filter(str.isalpha, terms(title.rpartition(" > ")[2]))) for title in titles}
        # All of a long text with no headings is under its title.
        is_section = " > " in titles[0] or self.index.catalog.sizes[self.documents[row]] <= NOTE
        one, two = self.index.analyses(pair).vectors
        return bool((is_section and len(headings) == 1) or one @ two >= _SAME_RULE)

    def _is_chosen(self, row: int, over: int) -> bool:
        return bool(self.boosts.log_odds[row] - self.boosts.log_odds[over] >= _CHOSEN)

    def _are_alike(self, row: int, other: int) -> bool:
        """Whether they are in nearly the same words, as one line of two weekly reports is."""
        own = self.index.analyses(np.array([row, other])).terms
        one, two = set(own[0].tolist()), set(own[1].tolist())
        return len(one & two) >= _ALIKE * len(one | two)

    def _answering(self, rivals: list[int], rows: list[int]) -> dict[int, list[int]]:
        """For each row, the rivals that answer the question as it does.

        Such a one scores about as well, has every name and figure of the question that the row has, and most
        of its other words. Two that both miss the question also score alike, so it must answer or be alike.
        """
        index, question = self.index, self.boosts.question
        every = list(dict.fromkeys([*rows, *rivals]))
        if len(every) == 1:
            return {rows[0]: rivals}
        logits = self.reranker.score(question.text, windows(index, np.array(every), self.weights))
        named = {key for name in question.named if name.listed for key in term_keys(name.terms).tolist()}
        asked = {term.key: term.as_written in named or not term.word.isalpha() for term in question.terms}
        is_exact = np.array(list(asked.values()), bool)
        rarity = np.array([self.weights.get(key, 0.0) for key in asked])
        held = index.lexicon.repeats(np.array(every), np.array(list(asked), np.int64)) > 0
        logit, holds = dict(zip(every, logits, strict=True)), dict(zip(every, held, strict=True))

        least = -np.inf if self.time.place == 0 else _ANSWERS

        def answers(rival: int, row: int) -> bool:
            lacks = holds[row] & ~holds[rival]
            return bool(
                logit[rival] >= logit[row] - _AS_GOOD
                and not (lacks & is_exact).any()
                and rarity[lacks].sum() <= _MAY_LACK * rarity[holds[row]].sum()
                and ((logit[rival] >= least and not self.time.until) or self._are_alike(row, rival))
                and not self._is_chosen(row, rival)
            )

        return {row: [each for each in rivals if each == row or answers(each, row)] for row in rows}
