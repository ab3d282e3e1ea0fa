"""The map half of a thorough search: a model reads far more passages than one prompt holds, in batches."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ..errors import GraphcrewError, root_cause
from ..evidence import Passage, SearchResult
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .context import QUOTED_MATERIAL, fit, quoted_material
from .policy import NO_EVIDENCE, read_reply

THOROUGH_TOKENS = 56_000
MAX_BATCHES = 16

INSTRUCTIONS = (
    "Find the points in the passages that help to answer the question. Write one line for each point: the "
    "passage's number, the point's importance from 1 to 5, and the sentence that makes it, copied from the "
    f"passage. For example:\n[2] 4: The sentence.\n{QUOTED_MATERIAL} "
    f"If no passage helps, reply with {NO_EVIDENCE} and nothing else."
)

_NUMBER = re.compile(r"\[(\d{1,4})\]")
_IMPORTANCE = re.compile(r"\] ?\(?([1-5])\)? ?[:|–-]")
_UNRATED = 3
_UNREAD = 0

Complete = Callable[[list[BaseMessage]], Awaitable[str]]
_Point = tuple[int, Passage]  # With its importance.


async def map_batches(
    question: str, result: SearchResult, complete: Complete, *, batch_tokens: int, concurrency: int = 4
) -> SearchResult:
    """The passages that mattered, each cut to the points found in it, as many as fit one batch.

    The model only chooses: what comes back is verbatim, so the answer's citations can be checked.
    A batch that fails is named in `context.failures`, and its passages fill whatever room is left.
    An error with a `stop` attribute, as a spent budget has, ends the run and so is raised.
    """
    batches = _batches(result.sources, batch_tokens)
    slots = asyncio.Semaphore(concurrency)

    async def read(batch: list[Passage]) -> list[_Point]:
        material = f"{quoted_material(batch)}\n\nQuestion: {question}"
        async with slots:
            reply = await complete([SystemMessage(INSTRUCTIONS), HumanMessage(material)])
        return _points(reply, batch)

    outcomes = await asyncio.gather(*map(read, batches), return_exceptions=True)
    points: list[_Point] = []
    failures = []
    for number, (batch, outcome) in enumerate(zip(batches, outcomes, strict=True), 1):
        if isinstance(outcome, BaseException):
            if hasattr(outcome, "stop"):
                raise outcome
            cause = str(root_cause(outcome)) or type(outcome).__name__
            failures.append(f"Batch {number} of {len(batches)} ({len(batch)} passages) failed: {cause}")
            points += [(_UNREAD, passage) for passage in batch]
        else:
            points += outcome
    points.sort(key=lambda point: (-point[0], -point[1].score))
    return _narrowed(result, fit([passage for _, passage in points], batch_tokens), failures)


def _batches(passages: Sequence[Passage], tokens: int) -> list[list[Passage]]:
    """The best passages first, so that past MAX_BATCHES it is the weakest that go."""
    left = sorted(passages, key=lambda passage: -passage.score)
    batches: list[list[Passage]] = []
    while len(batches) < MAX_BATCHES and (batch := fit(left, tokens)):
        # One that was cut short opens the next batch instead.
        batches.append(batch[:-1] if len(batch) > 1 and batch[-1] != left[len(batch) - 1] else batch)
        del left[: len(batches[-1])]
    return batches


def _points(reply: str, batch: Sequence[Passage]) -> list[_Point]:
    lines: dict[int, list[str]] = {}
    for line in reply.splitlines():
        for number in map(int, _NUMBER.findall(line)):
            if 1 <= number <= len(batch):
                lines.setdefault(number, []).append(line)
    if not lines and read_reply(reply, []) != "declined":
        raise GraphcrewError("The model's reply named none of its passages.")
    points = []
    for number, said in lines.items():
        ratings = [int(rating) for line in said for rating in _IMPORTANCE.findall(line)]
        points.append((max(ratings, default=_UNRATED), _cut_to(batch[number - 1], said)))
    return points


def _cut_to(passage: Passage, points: Sequence[str]) -> Passage:
    """The stretch that holds each point's closest sentence. A point that matches none keeps the whole."""
    sentences = {span: set(terms(passage.text[slice(*span)])) for span in sentence_spans(passage.text)}
    closest = []
    for point in points:
        said = {term for term in terms(point) if not term.isdigit()}
        shared = {span: len(said & held) for span, held in sentences.items()}
        most = max(shared.values(), default=0)
        if 2 * most <= len(said):
            return passage
        closest.append(max(shared, key=shared.__getitem__))
    return passage.model_copy(update={"text": passage.text[min(closest)[0] : max(closest)[1]]})


def _narrowed(result: SearchResult, passages: Sequence[Passage], failures: list[str]) -> SearchResult:
    """The result with only these passages, still grouped by theme."""
    kept = {passage.passage_id: passage for passage in passages}
    themes = [
        theme.model_copy(update={"passage_ids": ids})
        for theme in result.context.themes
        if (ids := [id_ for id_ in theme.passage_ids if id_ in kept])
    ]
    context = result.context.model_copy(
        update={"themes": themes, "failures": [*result.context.failures, *failures]}
    )
    sources = [kept[source.passage_id] for source in result.sources if source.passage_id in kept]
    return result.model_copy(update={"sources": sources, "context": context})
