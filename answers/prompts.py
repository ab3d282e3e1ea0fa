"""What the writer is told."""

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from .context import CITING

NO_EVIDENCE = "NO_EVIDENCE"
# Under this budget the model is a very small one, and further rules would take the passages' room.
SMALL_CONTEXT_TOKENS = 2_000

_GROUNDING = f"Use only the passages. {CITING}"
_SHORT_RULES = f"If they do not hold the answer, reply with {NO_EVIDENCE} and nothing else."
_RULES = (
    "A passage's first line gives its document, date and place. Where passages answer differently, lead with "
    "the newest and its date, and give one that is older or marked EARLIER as earlier, unless the question "
    "asks about the past. Give the figures behind any sum or share that you work out. If the passages "
    "answer only a part of the question, give that part and name what is missing. Only if they hold no part "
    f"of the answer, begin with {NO_EVIDENCE}, then say briefly what they do have that comes closest."
)
_SEARCHING = (
    "If the passages are enough, answer now. If not, search again before you answer or give up, in other "
    "words or for the missing part. Beside the call, note what you have found so far, with the passages' "
    "numbers, so that those are kept whole. Rounds of searching left: {left}."
)


def answer_messages(
    question: str, material: str, instructions: str, context_tokens: int, searches_left: int = 0
) -> list[BaseMessage]:
    """Ask for an answer from `material`, which holds numbered passages."""
    rules = _SHORT_RULES if context_tokens < SMALL_CONTEXT_TOKENS else _RULES
    searching = _SEARCHING.format(left=searches_left) if searches_left > 0 else ""
    system = "\n\n".join(filter(None, [instructions, f"{_GROUNDING} {rules}", searching]))
    return [SystemMessage(system), HumanMessage(f"{material}\n\nQuestion: {question}")]
