"""Why an answer was bad: its search, or the writing that followed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..state import WorkflowResult
from .metrics import answer_scores, why_cut
from .questions import Question

_SHORT_REFERENCE_WORDS = 5


class Diagnosis(NamedTuple):
    stage: str  # "run", "search", "writing", or "unclear".
    reason: str


def diagnose(
    question: Question, result: WorkflowResult, scores: Mapping[str, float], retrieved: Sequence[str] | None
) -> Diagnosis | None:
    """None for an answer with no known fault. `retrieved` is None for a crew that cannot search."""
    declined = result.status == "no_evidence"
    if scores["failed"]:
        return Diagnosis("run", result.error or f"It ended as {result.status}, with no answer.")
    if cause := why_cut(result):
        return Diagnosis("run", cause)
    if not question.answerable:
        return None if declined else Diagnosis("writing", "It answered a question that it should decline.")
    rightness = scores.get("correctness", scores.get("contains"))
    if rightness != 1 and (declined or rightness == 0 or scores.get("citation_recall", 1) < 1):
        return _missed(question, scores, retrieved, "it declined" if declined else "the answer leaves it out")
    if result.unsupported or scores.get("faithfulness") == 0:
        return Diagnosis("writing", "The cited passages do not support all of the answer.")
    return None


def is_long(reference: str) -> bool:
    """A long reference is in its author's words, so a text may give it without holding it."""
    return len(reference.split()) > _SHORT_REFERENCE_WORDS


def _missed(
    question: Question, scores: Mapping[str, float], retrieved: Sequence[str] | None, outcome: str
) -> Diagnosis:
    if retrieved is None:
        return Diagnosis("writing", "This crew does not search, and its answer lacks the reference.")
    if scores.get("evidence_recall", 1) < 1:
        share = "none" if not scores["evidence_recall"] else f"only {scores['evidence_recall']:.0%}"
        return Diagnosis("search", f"It found {share} of: {', '.join(question.gold_ids)}.")
    if any(answer_scores(text, question.answers)["contains"] for text in retrieved):
        return Diagnosis("writing", f"A passage that was found holds the reference, but {outcome}.")
    if not all(map(is_long, question.answers)):
        return Diagnosis("search", "No passage that was found holds the reference.")
    if question.gold_ids and (scores["wrong_abstentions"] or scores["citation_recall"] < 1):
        return Diagnosis("writing", f"The expected evidence was found, but {outcome}.")
    if question.gold_ids and "correctness" in scores:
        return Diagnosis("writing", "It cites the expected evidence, but the judge finds it wrong.")
    return Diagnosis(
        "unclear", "To tell whether and where it failed, give short references, or gold_ids and --judge."
    )
