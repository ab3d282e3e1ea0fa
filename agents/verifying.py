"""`--verify`: one call that judges each sentence of an answer, and one that revises those that fail."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from ..answers.policy import read_reply
from ..answers.prompts import answer_messages
from ..answers.verify import after_revising, read_verdicts, revision_request, verify_messages
from ..errors import GraphcrewError
from ..evidence import Cited
from .asking import ask, room
from .budget import BoundReached
from .step import Step


async def verified(step: Step, question: str, answer: Cited) -> Cited | None:
    """The answer with its failed sentences marked, or None if it could not be verified."""
    with _keeping(step, answer, "verified"):
        reply = await ask(step, verify_messages(question, answer, step.settings.context_tokens))
        if judged := read_verdicts(reply.text, answer):
            step.metadata["failed_verification"] = judged.unsupported
            return judged
        step.notices.append("The answer was not verified: the model's reply held no verdict.")
    return None


async def revised(step: Step, question: str, answer: Cited) -> Cited:
    """The writer's second try. If that fails, the first stands, with its marks."""

    def prompt(material: str) -> list[BaseMessage]:
        opening = answer_messages(question, material, step.instructions, step.settings.context_tokens)
        return [*opening, AIMessage(answer.text), HumanMessage(revision_request(answer))]

    cited = {citation.passage_id for citation in answer.citations}
    passages = sorted(step.sources.passages, key=lambda passage: passage.passage_id not in cited)
    with _keeping(step, answer, "revised"):
        gaps = step.error
        reply = await ask(step, prompt(step.sources.show_again(room(step, prompt("")), passages)))
        if step.error == gaps:  # Or else the reply was cut off.
            again = await asyncio.to_thread(read_reply, reply.text, step.sources.passages, question)
            answer = after_revising(answer, again)
            step.unsay()
    return answer


@contextmanager
def _keeping(step: Step, answer: Cited, done: str) -> Iterator[None]:
    """The answer is written and paid for, so neither a budget nor a failed call may lose it."""
    try:
        yield
    except BoundReached as bound:
        bound.work = answer
        raise
    except GraphcrewError as error:
        step.fall_short([f"The answer was not {done}. {error}"])
