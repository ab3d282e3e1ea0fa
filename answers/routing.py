"""Whether a question asks about particular things, about the documents as a whole, or both."""

import re
from functools import lru_cache
from typing import Literal

from ..evidence import SearchResult
from ..models.encoders.embedder import Embedder, LocalEmbedder, load_embedder
from ..models.encoders.reranker import load_reranker
from ..models.encoders.static import embed
from ..models.encoders.transformer import Floats
from ..settings import Settings
from .scoring import ranked

Route = Literal["entity", "themes", "both"]

_BROAD = (
    "What are the main themes?",
    "Summarize these documents",
    "Give me an overview of the big picture",
    "What is this collection about?",
    "Which patterns and trends recur across the files?",
    "What problems and challenges keep coming up?",
    "How do people's views and opinions differ?",
    "What are the overall priorities and strategy?",
    "What topics are discussed most often?",
)
_NARROW = (
    "Who signed the letter?",
    "How much does a ticket cost?",
    "When does the shop open?",
    "Where is the spare key kept?",
    "How do I change this setting?",
    "What is the weight of the box?",
    "Which cable should I use if the two files differ?",
    "Why did the engine stop last week?",
    "Tell me more about the boat",
)
# The further a clause leans to broad, the better an answer it takes to show that it is narrow.
_LEANS_BROAD, _EVEN, _LOGITS_PER_LEAN, _SURE_ANSWER = 0.09, 0.13, 100, 5.0
_ASKING = "who|whom|whose|what|which|when|where|why|how"
_NEXT_CLAUSE = re.compile(rf"(?<=[?？]) ?(?=\w)|(?:;|,? and|, but) (?=(?:{_ASKING}) \w+ \w)", re.IGNORECASE)


def route(question: str, settings: Settings, local: SearchResult | None = None) -> Route:
    """A clause is broad if it is nearer in meaning to broad questions, and nothing in `local` answers it."""
    broad = [_is_broad(clause, settings, local) for clause in clauses(question)]
    return "themes" if all(broad) else "both" if any(broad) else "entity"


def clauses(question: str) -> list[str]:
    """The separate things asked: "Who leads it and what does it cost?" has two, "When and where?" one."""
    parts = _NEXT_CLAUSE.split(" ".join(question.split()))
    is_whole = question.endswith(")") or any(part.isascii() and " " not in part for part in parts)
    return [question] if is_whole else parts


def _is_broad(clause: str, settings: Settings, local: SearchResult | None) -> bool:
    clause = re.sub(r"^(?:\S+ ){1,3}\((.*)\)$", r"\1", clause)  # "Go on" is as broad as the turn before.
    embedder, direction = _towards_broad(load_embedder(settings))  # type: ignore[arg-type]
    lean = float((embedder.embed_query(clause) if embedder else embed([clause])[0]) @ direction)
    if lean < _LEANS_BROAD or (embedder and not embedder.reads(clause)):
        return False
    if local is None:
        return True
    best = ranked(clause, local.sources[:3], load_reranker(settings, local.context.multilingual))
    return not best or best[0].score < min(_LOGITS_PER_LEAN * (lean - _EVEN), _SURE_ANSWER)


@lru_cache(maxsize=4)
def _towards_broad(embedder: Embedder | None) -> tuple[Embedder | None, Floats]:
    """The static embedding stands in for a server, which may be down, and for vectors too alike to lean."""
    own = embedder if isinstance(embedder, LocalEmbedder) else None
    broad, narrow = ((own.embed_passages if own else embed)(each).mean(axis=0) for each in (_BROAD, _NARROW))
    return _towards_broad(None) if own and broad @ (broad - narrow) < _EVEN else (own, broad - narrow)
