"""Passages cut down to what bears on a question, for a prompt that has no room for all of them."""

from collections.abc import Collection, Sequence

from ..evidence import Passage
from ..language.tokens import count_tokens
from .relevance import Candidate, candidates
from .statements import Statement
from .writing import quoted, quoted_material, within


def excerpts(question: str, passages: Sequence[Passage], tokens: int) -> list[Passage]:
    """The likeliest statements that fit, in the passages' order. Passages that all fit stay whole.

    Dropping the last passages instead would lose the second step of a two-step answer.
    """
    if count_tokens(quoted_material(passages)) <= tokens:
        return list(passages)
    chosen: dict[str, set[Statement]] = {}
    cut: dict[str, Passage] = {}
    left = tokens
    for candidate in candidates(question, passages):
        wider, own = {}, {}
        for step in filter(None, [candidate, candidate.bridge]):
            id_ = step.passage.passage_id
            own[id_] = chosen.get(id_, set()) | _with_antecedent(step)
            wider[id_] = step.passage.model_copy(update={"text": _text(step.passage, own[id_])})
        cost = sum(_tokens(passage) - _tokens(cut.get(id_)) for id_, passage in wider.items())
        if cost <= left:
            chosen, cut, left = chosen | own, cut | wider, left - cost
        elif not chosen:
            break  # A part of the best statement is worth more than all of the lesser ones.
    return [cut[each.passage_id] for each in passages if each.passage_id in cut] or within(passages, tokens)


def _with_antecedent(candidate: Candidate) -> set[Statement]:
    return set(filter(None, [candidate.statement, candidate.statement.antecedent]))


def _tokens(passage: Passage | None) -> int:
    return count_tokens(f"{quoted(0, passage)}\n") if passage else 0


def _text(passage: Passage, statements: Collection[Statement]) -> str:
    """A line for each statement, after its inner heading and the speaker or list that it hangs from."""
    shown = len(passage.title.split(" > ")) if passage.title else 0
    return "\n".join(
        ": ".join(filter(None, [*one.headings[shown:], one.lead, one.text]))
        for one in sorted(statements, key=lambda one: one.start)
    )
