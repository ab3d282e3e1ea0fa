"""What the writer is told."""

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from .context import CITING

NO_EVIDENCE = "NO_EVIDENCE"

_GROUNDING = (
    f"Use only the passages. {CITING} A passage's first line gives its document, date and place; where "
    "passages disagree, give the later one and say what it changed. Give the figures behind any sum or "
    "share that you work out. If you count or list from a list that is not complete, say that there may be "
    "more. If the passages answer only a part of the question, give that part and name what is missing. "
    f"Only if they hold no part of the answer, reply with {NO_EVIDENCE} and nothing else."
)
_SEARCHING = (
    "If the passages are enough, answer now. If not, search again before you answer or give up, in other "
    "words or for the missing part. Rounds of searching left: {left}."
)


def answer_messages(
    question: str, material: str, instructions: str, searches_left: int = 0
) -> list[BaseMessage]:
    """Ask for an answer from `material`, which holds numbered passages."""
    searching = _SEARCHING.format(left=searches_left) if searches_left > 0 else ""
    system = "\n\n".join(filter(None, [instructions, _GROUNDING, searching]))
    return [SystemMessage(system), HumanMessage(f"{material}\n\nQuestion: {question}")]
