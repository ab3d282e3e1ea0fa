"""A survey's documents. They come only through the MCP tools, so the run's scope and rights bind them."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from ..agents.step import Step
from ..agents.tool_runs import within_scope
from ..answers.question_kinds import survey_kind
from ..evidence import Passage
from ..models.encoders.transformer import in_model_thread
from ..state import Dumped
from ..surveys.file_names import labels_in, named_in, unknown_in
from ..surveys.reading import Listed

_PAGE = 1_000
_PAGE_TOKENS = 1_000_000
_EVERY_PASSAGE = 10**9
_PAGES_OF_NAMES = 25


async def call(step: Step, tool_name: str, **arguments: object) -> Dumped:
    """It sends no event, since a survey makes thousands of these calls."""
    bound = within_scope(step.scope.filters, arguments)
    return await step.retrying(partial(step.scope.services.knowledge.call, tool_name, bound))


async def pages(step: Step, tool_name: str, **arguments: object) -> AsyncIterator[Dumped]:
    offset: int | None = 0
    while offset is not None:
        yield (page := await call(step, tool_name, **arguments, offset=offset))
        offset = page["next_offset"]


def whole_pages(step: Step, tool_name: str, **arguments: object) -> AsyncIterator[Dumped]:
    """Pages far larger than a model's client would take."""
    return pages(step, tool_name, limit=_PAGE, max_tokens=_PAGE_TOKENS, **arguments)


def listed_in(page: Dumped) -> list[Listed]:
    return [Listed(e["document"], e["digest"], e["tokens"], e["passages"]) for e in page["documents"]]


async def fetch(
    step: Step, names: Sequence[str], query: str | None = None, passages: int = _EVERY_PASSAGE
) -> dict[Listed, list[Passage]]:
    """Each document as it is now, whole or by its best passages. One that is gone is left out."""
    found: dict[Listed, list[Passage]] = {}
    for start in range(0, len(names), _PAGE):
        some = names[start : start + _PAGE]
        async for page in whole_pages(step, "search_documents", names=some, query=query, passages=passages):
            by_name = {each.name: found.setdefault(each, []) for each in listed_in(page)}
            for source in page["sources"]:
                by_name[source["document"]].append(Passage(**source))
    return found


async def named_files(step: Step, question: str) -> list[str]:
    names: list[str] = []
    for label in labels_in(question):
        left = _PAGES_OF_NAMES
        async for page in pages(step, "list_documents", search=label, limit=_PAGE):
            names += [each["name"] for each in page["documents"]]
            if not (left := left - 1):
                break
    return named_in(question, dict.fromkeys(names))


async def absent_targets(question: str, named: Sequence[str]) -> list[str]:
    """The files to summarize or compare that are not there. Two unknown names may be a look-up's subjects."""
    if not (unknown := unknown_in(question, named)):
        return []
    kind = await in_model_thread(partial(survey_kind, question))
    return unknown if (kind, len(named)) in (("summary", 0), ("comparison", 1)) else []


async def whole_targets(step: Step, question: str, count: int) -> list[str]:
    """What to summarize or compare with no model: the files named, or a scope of just `count` documents."""
    if named := await named_files(step, question):
        return named if count in (1, len(named)) else []
    page = await call(step, "list_documents", sort="oldest", limit=count)
    return [each["name"] for each in page["documents"]] if page["total"] == count else []
