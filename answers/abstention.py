"""Deciding, with no model, that the documents do not hold an answer."""

from collections.abc import Sequence

from ..evidence import SearchResult
from .routing import route


def missing_evidence(question: str, results: Sequence[SearchResult]) -> str | None:
    """Why the question cannot be answered, as a sentence for the user, or None if it may be."""
    if not any(result.sources for result in results):
        return "Nothing in the documents matches the question."
    for result in results:
        for name, near in result.context.unknown_names.items():
            hint = f" The nearest names are: {', '.join(near[:3])}." if near else ""
            return f'The documents do not mention "{name}".{hint}'
    known = {term for result in results for term in result.context.term_weights}
    unknown = {term for result in results for term in result.context.unknown_terms}
    if route(question) == "entity" and len(unknown) > len(known):
        return "Nothing in the documents is about this question."
    return None
