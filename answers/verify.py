"""`--verify`: a model judges each sentence of an answer, and the writer may revise those that fail."""

import re

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ..evidence import Cited
from ..language.tokens import count_tokens
from .citations import claims_in
from .context import QUOTED_MATERIAL, fit, quoted
from .markers import MARKER

INSTRUCTIONS = (
    "Check each sentence of an answer against the passages that it cites. Look at who did what to whom, at "
    "each negation, and at each name, figure and date. Rewording and right arithmetic are supported, and so "
    "is a sentence that only introduces others or says what the passages lack. Reply with one line for each "
    f"sentence and nothing else, like:\nS1: supported\nS2: unsupported\n{QUOTED_MATERIAL}"
)

_VERDICT = re.compile(
    r"(?:^\W{0,9}|\bS|\bsentence )(\d{1,4})\b(?:.{0,600}?\d\])??[^\w\n]+(?:is )?"
    r"(?:(supported|yes|true)|unsupported|not supported|partial\w*|contradict\w*|(?:no|false)(?! \w))\b",
    re.IGNORECASE | re.MULTILINE,
)


def verify_messages(question: str, cited: Cited, tokens: int) -> list[BaseMessage]:
    """A prompt of about `tokens`. It leaves out a sentence whose passage it has no room for."""
    room = tokens - count_tokens(INSTRUCTIONS + question + cited.text)
    fitting = fit([citation.passage() for citation in cited.citations], room)
    shown = {c.number: each for c, each in zip(cited.citations, fitting, strict=False) if each.text == c.text}
    sentences = [
        f"S{number}: {' '.join(sentence.split())}"
        for number, sentence in enumerate(claims_in(cited.text), 1)
        if all(int(marker) in shown for marker in MARKER.findall(sentence))
    ]
    lines = [*(quoted(*each) for each in shown.items()), f"\nQuestion: {question}\n", *sentences]
    return [SystemMessage(INSTRUCTIONS), HumanMessage("\n".join(lines))]


def read_verdicts(reply: str, cited: Cited) -> Cited | None:
    """The answer with its failed sentences marked too, or None if the reply holds no verdict."""
    verdicts = {int(number): bool(passed) for number, passed in _VERDICT.findall(reply)}
    failed = [each for n, each in enumerate(claims_in(cited.text), 1) if not verdicts.get(n, True)]
    return _marked(cited, failed) if verdicts else None


def revision_request(cited: Cited) -> str:
    failed = "\n".join(f"- {sentence}" for sentence in cited.unsupported)
    return (
        f"The passages that these sentences cite do not support them:\n{failed}\n\nCorrect each from the "
        "passages, or leave it out. Keep the rest as it is. Reply with the whole answer and nothing else."
    )


def after_revising(before: Cited, revised: Cited | str) -> Cited:
    """A revision that cites nothing replaces nothing. A failed sentence that it repeats stays marked."""
    if isinstance(revised, str) or not revised.citations:
        return before
    return _marked(revised, [each for each in claims_in(revised.text) if each in before.unsupported])


def _marked(cited: Cited, failed: list[str]) -> Cited:
    return cited.model_copy(update={"unsupported": list(dict.fromkeys([*cited.unsupported, *failed]))})
