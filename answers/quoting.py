"""Earlier names, kept until their users have moved."""

from collections.abc import Sequence

from ..evidence import Cited, SearchResult
from ..models.reranker import load_reranker
from ..settings import Settings
from .extractive import BROAD_LIMIT, DEFAULT_LIMIT, PASSAGES_TO_QUOTE, extractive_answer

__all__ = ["BROAD_LIMIT", "DEFAULT_LIMIT", "PASSAGES_TO_QUOTE"]


def quote_answer(question: str, results: Sequence[SearchResult], limit: int | None = None) -> Cited | None:
    return extractive_answer(question, results, load_reranker(Settings.load()), limit)


def quote_detail(question: str, results: Sequence[SearchResult], summary: Cited, limit: int) -> Cited | None:
    return quote_answer(question, results, limit)
