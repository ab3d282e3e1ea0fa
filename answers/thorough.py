"""The map half of a thorough search: a model reads far more passages than one prompt holds, in batches."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ..errors import GraphcrewError, root_cause
from ..evidence import Passage, SearchResult
from .citations import citation
from .context import QUOTED_MATERIAL, fit, quoted
from .policy import read_reply
from .prompts import NO_EVIDENCE
from .support import Claim, Source

THOROUGH_TOKENS, MAX_BATCHES = 56_000, 16

INSTRUCTIONS = (
    "Find the points in the passages that help to answer the question. Write one line for each point: the "
    "passage's number, the point's importance from 1 to 5, and the sentence that makes it, copied from the "
    f"passage. For example:\n[2] 4: The sentence.\n{QUOTED_MATERIAL} "
    f"If no passage helps, reply with {NO_EVIDENCE} and nothing else."
)

_RATING = re.compile(r"\d\] ?\(?([1-5])\)? ?[:|–-]")
_UNRATED, _UNREAD = 3, 0
Complete = Callable[[list[BaseMessage]], Awaitable[str]]


async def map_batches(
    question: str, result: SearchResult, complete: Complete, *, batch_tokens: int, concurrency: int = 4
) -> SearchResult:
    """The passages that mattered, each cut to the points found in it, as many as fit one batch.

    The model only chooses: what comes back is verbatim, so the answer's citations can be checked.
    A batch that fails is named in `context.failures`, and its passages fill whatever room is left.
    """
    batches = _batches(result.sources, batch_tokens)
    slots = asyncio.Semaphore(concurrency)

    async def read(batch: list[Passage]) -> list[tuple[int, Passage]]:
        material = "\n".join(quoted(number, passage) for number, passage in enumerate(batch, 1))
        asked = HumanMessage(f"{material}\n\nQuestion: {question}")
        async with slots:
            reply = await complete([SystemMessage(INSTRUCTIONS), asked])
        return _points(reply, batch)

    outcomes = await asyncio.gather(*map(read, batches), return_exceptions=True)
    points: list[tuple[int, Passage]] = []
    failures = []
    for number, (batch, outcome) in enumerate(zip(batches, outcomes, strict=True), 1):
        if isinstance(outcome, BaseException):
            if hasattr(outcome, "stop"):  # A spent budget ends the run.
                raise outcome
            cause = str(root_cause(outcome)) or type(outcome).__name__
            failures.append(f"Batch {number} of {len(batches)} ({len(batch)} passages) failed: {cause}")
            points += [(_UNREAD, passage) for passage in batch]
        else:
            points += outcome
    points.sort(key=lambda point: (-point[0], -point[1].score))
    kept = {passage.passage_id: passage for passage in fit([each for _, each in points], batch_tokens)}
    context = result.context.model_copy(deep=True)
    for theme in context.themes:
        theme.passage_ids = [id_ for id_ in theme.passage_ids if id_ in kept]
        theme.documents = len({kept[id_].document for id_ in theme.passage_ids})
    context.themes = [theme for theme in context.themes if theme.passage_ids]
    context.failures += failures
    sources = [kept[source.passage_id] for source in result.sources if source.passage_id in kept]
    return result.model_copy(update={"sources": sources, "context": context})


def _batches(passages: Sequence[Passage], tokens: int) -> list[list[Passage]]:
    """The best passages first, so that past MAX_BATCHES it is the weakest that go."""
    left = sorted(passages, key=lambda passage: -passage.score)
    batches: list[list[Passage]] = []
    while len(batches) < MAX_BATCHES and (batch := fit(left, tokens)):
        # One that was cut short opens the next batch instead.
        batches.append(batch[:-1] if len(batch) > 1 and batch[-1] != left[len(batch) - 1] else batch)
        del left[: len(batches[-1])]
    return batches


def _points(reply: str, batch: Sequence[Passage]) -> list[tuple[int, Passage]]:
    """Each passage named, with its importance, cut to the stretch that holds the sentences copied from it."""
    points = []
    for number, passage in enumerate(batch, 1):
        if said := [line for line in reply.splitlines() if f"[{number}]" in line]:
            source, claims = Source(passage), [Claim(_RATING.sub(" ", line)) for line in said]
            closest = [
                one for claim in claims for one in claim.closest(source)[:1] if claim.terms & one.terms
            ]
            cut = passage.model_copy(update={"text": citation(number, passage, closest).quote})
            points.append((max(map(int, _RATING.findall("\n".join(said))), default=_UNRATED), cut))
    if not points and read_reply(reply, []) != "declined":
        raise GraphcrewError("The model's reply named none of its passages.")
    return points
