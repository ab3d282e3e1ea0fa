"""Whether a question asks about particular things, about the documents as a whole, or both."""

import re
from functools import lru_cache
from typing import Literal

from ..evidence import SearchResult
from ..models.embedder import Embedder, load_embedder
from ..models.embedding import embed
from ..models.encoder import Floats
from ..models.reranker import load_reranker
from ..settings import Settings
from .scoring import ranked

Route = Literal["entity", "themes", "both"]

_BROAD = (
    "What are the main themes? | Summarize these documents | Give me an overview of everything | "
    "What is this collection about? | Which patterns and trends recur across the files? | "
    "What problems and challenges keep coming up? | How do people's views and opinions differ? | "
    "What are the overall priorities and strategy? | What topics are discussed most often? | "
    "What are the key takeaways and lessons? | How have things changed over time? | "
    "Catch me up on the big picture"
)
_NARROW = (
    "Who runs the team? | How much does it cost? | When was it founded? | Where is the office? | "
    "How do I change this setting? | What is the maximum size? | What does this error mean? | "
    "Which company supplies the parts? | Why did it fail last week? | When is the project due? | "
    "Am I allowed to take time off? | What does section 4 say?"
)
_LEANS_BROAD = 0.04
_ASKING = "who|whom|whose|what|which|when|where|why|how"
_NEXT_CLAUSE = re.compile(rf"(?<=[?？]) ?(?=\w)|(?:;|,? and|, but) (?=(?:{_ASKING}) \w+ \w)", re.IGNORECASE)


def route(question: str, settings: Settings | None = None, local: SearchResult | None = None) -> Route:
    """A clause is broad if it is nearer in meaning to broad questions, and nothing in `local` answers it."""
    settings = settings or Settings.load()
    kinds: set[Route] = {
        "themes" if _is_broad(each, settings, local) else "entity" for each in clauses(question)
    }
    return kinds.pop() if len(kinds) == 1 else "both"


def clauses(question: str) -> list[str]:
    """The separate things asked: "Who leads it and what does it cost?" has two, "When and where?" one."""
    parts = _NEXT_CLAUSE.split(" ".join(question.split()))
    is_whole = question.endswith(")") or any(part.isascii() and " " not in part for part in parts)
    return [question] if is_whole else parts


def breadth(clause: str, settings: Settings) -> float:
    embedder = load_embedder(settings)
    if embedder and not embedder.reads(clause):
        return 0.0
    return float(
        (embedder.embed_query(clause) if embedder else embed([clause])[0]) @ _towards_broad(embedder)
    )


def _is_broad(clause: str, settings: Settings, local: SearchResult | None) -> bool:
    lean = breadth(clause, settings)
    if lean < _LEANS_BROAD or local is None:
        return lean >= _LEANS_BROAD
    quotes = ranked(clause, local.sources[:3], load_reranker(settings))
    return not quotes or quotes[0].score < 50 * (lean - 0.08)


@lru_cache(maxsize=4)
def _towards_broad(embedder: Embedder | None) -> Floats:
    broad, narrow = (
        (embedder.embed_passages if embedder else embed)(each.split(" | ")) for each in (_BROAD, _NARROW)
    )
    towards: Floats = broad.mean(axis=0) - narrow.mean(axis=0)
    return towards
