"""The answer with no chat model: the sentences and rows that the reranker thinks best, with their context."""

from .quoting import BROAD_LIMIT, DEFAULT_LIMIT, PASSAGES_TO_QUOTE

__all__ = ["BROAD_LIMIT", "DEFAULT_LIMIT", "PASSAGES_TO_QUOTE"]
