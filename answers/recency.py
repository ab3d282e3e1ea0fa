"""Quotations in the order that tells what is true now."""

from collections.abc import Sequence

from ..language.terms import terms
from .statements import Statement

# In logits: what each term that two statements share is worth, and how far behind one may be that shares few.
_SHARED_TERM, _NEARLY = 2.0, 3.0


def newest_first(quoted: Sequence[Statement], best: Sequence[Statement]) -> list[Statement]:
    """Before a statement that the search found to be earlier stands what the later document says of it.

    A year of weekly reports has fifty old figures, so only the best and the most recent of them stay.
    """
    later = {one: _later(one, best) for one in quoted}
    ordered: list[Statement] = []
    for one, newer in later.items():
        if newer is None or newer.text == one.text:
            ordered.append(newer or one)
            continue
        earlier = [other for other in later if later[other] is newer and other.text != newer.text]
        near = [other for other in earlier if other.score >= earlier[0].score - _NEARLY]
        recent = max(near, key=lambda other: (other.passage.date or "", other.passage.document))
        ordered += [newer, recent, *[one] * (one.passage in (recent.passage, earlier[0].passage))]
    return list(dict.fromkeys(ordered))


def _later(one: Statement, best: Sequence[Statement]) -> Statement | None:
    said = set(terms(" ".join([*one.headings[1:], one.lead.text, one.text])))
    worth: dict[Statement, float] = {}
    for other in best:
        if other.passage.document == one.passage.earlier_than:
            if other.text == one.text:  # It still holds.
                return other
            shared = len(said & other.terms)
            if shared > 1 or other.score >= one.score - _NEARLY:
                worth[other] = other.score + _SHARED_TERM * shared
    return max(worth, key=worth.__getitem__, default=None)
