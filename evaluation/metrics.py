"""The scores of one run that need no judge. A score that does not apply to a question is left out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ..agents.turn import SAMPLE_NOTICE
from ..answers.citations import supported_share
from ..answers.numbering import without_markers
from ..answers.policy import NO_MODEL_NOTICE
from ..answers.rows import SOME_ROWS
from ..evidence import Cited
from ..state import Dumped, WorkflowResult, WorkflowType
from .questions import Question, route_of_tools

_ARTICLES = ("a", "an", "the")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_NOTICE = re.compile("|".join(map(re.escape, (NO_MODEL_NOTICE, SAMPLE_NOTICE, SOME_ROWS))))
# It would otherwise go with the punctuation, and 27.3 pass for 2.73.
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_HEADING = re.compile(
    r"^(#+ .*|\*\*.+\*\* \([\d,]+ documents?\))$", re.MULTILINE
)  # A report's, or a theme's.


def score(question: Question, result: WorkflowResult, searches: bool = True) -> dict[str, float]:
    """`searches` says whether the workflow has any tool for the documents."""
    answer, abstained = answer_of(result), result.status == "no_evidence"
    scores = {"failed": float(has_failed(result)), "cut_short": float(bool(why_cut(result)))}
    if question.answers and question.answerable:
        scores |= answer_scores(without_markers(answer), question.answers)
    if question.gold_ids and searches:
        cited = [citation.document for citation in result.citations]
        found = [passage["document"] for passage in passages_found(result)]
        scores["evidence_recall"] = 0.0 if has_failed(result) else _recall(question.gold_ids, found + cited)
        scores["citation_recall"] = _recall(question.gold_ids, cited)
    if not abstained and (searches or result.citations):
        scores["supported"] = supported_share(answer)
    scores["wrong_abstentions" if question.answerable else "right_abstentions"] = float(abstained)
    # A workflow that always makes both searches has no choice to get right.
    chooses = searches and result.workflow_type != WorkflowType.CONCURRENT
    if question.route and chooses:
        scores["routing_accuracy"] = float(route_taken(result) == question.route)
    if question.expected_tools and result.workflow_type != WorkflowType.CONCURRENT:
        used = set(tools_used(result))
        scores["tool_choice"] = float(bool(used) and used <= set(question.expected_tools))
    return scores | {"model_calls": result.usage.model_calls, "tokens": result.usage.total_tokens}


def has_failed(result: WorkflowResult) -> bool:
    return result.status not in ("completed", "partial", "no_evidence") or not result.answer.strip()


def why_cut(result: WorkflowResult) -> str | None:
    """What the run left undone. An answer that stops half way may still hold its reference."""
    cut = [step.error for step in result.steps if step.metadata.get("truncated") and step.error]
    if cut or result.status != "partial":
        return next(iter(cut), None)
    return result.error or next((step.error for step in result.steps if step.error), "It is only partial.")


def answer_of(result: WorkflowResult) -> Cited:
    """What the run claims, which is nothing if it failed or abstained.

    A report's headings repeat the question, so they would earn marks for it.
    """
    if has_failed(result) or result.status == "no_evidence":
        return Cited(text="")
    text = _HEADING.sub("", _NOTICE.sub("", result.answer)).strip()
    return Cited(text=text, citations=result.citations, unsupported=result.unsupported)


def answer_scores(answer: str, references: Sequence[str]) -> dict[str, float]:
    """Each score is the best over the references, on words without case, punctuation or articles."""
    said = _words(answer)
    wanted = [words for words in map(_words, references) if words and said]
    return {
        "exact_match": float(said in wanted),
        "f1": max((_f1(said, words) for words in wanted), default=0.0),
        "contains": float(any(f" {' '.join(words)} " in f" {' '.join(said)} " for words in wanted)),
    }


def route_taken(result: WorkflowResult) -> str:
    """A router's decision or, where there is no router, what the searches that were made amount to."""
    routes = [step.metadata["route"] for step in result.steps if "route" in step.metadata]
    plans = [f"{result.plan.get('search_type')}_search"] if result.plan else []
    return str(routes[0]) if routes else route_of_tools(plans or tools_used(result)) or "none"


def passages_found(result: WorkflowResult) -> list[Dumped]:
    searches = [search for step in result.steps for search in step.metadata.get("searches", [])]
    return [passage for search in searches for passage in search["passages"]]


def tools_used(result: WorkflowResult) -> list[str]:
    return [tool for step in result.steps for tool in step.metadata.get("tools", [])]


def gold_names(documents: Iterable[str]) -> set[str]:
    """A gold id is a document's path, or the id of a row that is named FILE#ID."""
    return {name for document in documents for name in (document, document.partition("#")[2])}


def _words(text: str) -> list[str]:
    folded = re.sub(r"['’]s\b|[-–—/]", " ", unicodedata.normalize("NFKC", text).casefold())
    folded = _DECIMAL_POINT.sub("point", folded)
    words = _WORD.findall("".join(c for c in folded if unicodedata.category(c)[0] not in "PS"))
    return [word for word in words if word not in _ARTICLES] or words


def _f1(said: list[str], wanted: list[str]) -> float:
    return 2 * (Counter(said) & Counter(wanted)).total() / (len(said) + len(wanted))


def _recall(gold_ids: Sequence[str], documents: Iterable[str]) -> float:
    return len(gold_names(documents).intersection(gold_ids)) / len(set(gold_ids))
