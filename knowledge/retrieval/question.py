"""What an index knows about a question: its terms, the entities it names, and the names it gets wrong."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...evidence import MAX_QUESTION_CHARS, SearchContext
from ...language.names import name_key, name_spans, opens_sentence
from ...language.terms import STOP_WORDS, terms, words
from ..arrays import Array, find
from ..graph.phrases import find_phrases, is_nested, pair_keys, text_keys, word_keys
from ..index import Index

_MAX_UNKNOWN_NAMES = 5


class Named(NamedTuple):
    """An entity or subject whose name is in the question."""

    node: int
    terms: list[str]
    nested: bool
    # From 0 to 1: how much of the corpus's use of these words is this name.
    certainty: float


def check_question(query: str) -> None:
    if not query.strip():
        raise InputError('The question is empty. Give one, such as "Who leads the project?"')
    if len(query) > MAX_QUESTION_CHARS:
        raise InputError(
            f"The question has {len(query):,} characters; the limit is {MAX_QUESTION_CHARS:,}. Shorten it."
        )


def named_nodes(index: Index, query: str) -> list[Named]:
    """Names are found by their words alone, so a question typed in lower case finds the same."""
    graph = index.graph
    pieces = [
        (piece, key)
        for word in words(query)
        for piece, key in zip(word if len(word_keys(word)) > 1 else [word], word_keys(word), strict=True)
    ]
    keys = np.array([key for _, key in pieces], np.uint64)
    first, lengths, places = find_phrases(
        keys, graph.alias_keys, np.arange(len(keys)), np.full(len(keys), len(keys))
    )
    named: dict[int, Named] = {}
    for start, length, place, nested in zip(first, lengths, places, is_nested(first, lengths), strict=True):
        node = int(graph.alias_nodes[place])
        parts = [piece for piece, _ in pieces[start : start + length]]
        if node not in named and (length > 1 or parts[0] not in STOP_WORDS):
            own_terms = terms(" ".join(parts))
            holders = _passages_with_phrase(index, own_terms) if own_terms else index.passage_count
            named[node] = Named(
                node, own_terms, bool(nested), min(1.0, len(graph.node_links[node]) / max(holders, 1))
            )
    return list(named.values())


def search_context(index: Index, query: str, named: list[Named] | None = None) -> SearchContext:
    weights = {term: index.lexicon.idf(term) for term in terms(query)}
    spelt = {name_key(query[start:end]) for start, end in name_spans(query)}
    graph = index.graph
    return SearchContext(
        entities=[
            graph.name(name.node)
            for name in (named_nodes(index, query) if named is None else named)
            if name.node < graph.entity_count
            and not name.nested
            and (name.certainty >= 0.5 or name_key(graph.name(name.node)) in spelt)
        ],
        unknown_names={
            name: graph.near(name, 3) for name in _unknown_names(index, query)[:_MAX_UNKNOWN_NAMES]
        },
        term_weights={term: round(weight, 4) for term, weight in weights.items() if weight},
        unknown_terms=[term for term, weight in weights.items() if not weight],
        passage_count=index.passage_count,
    )


def _unknown_names(index: Index, query: str) -> list[str]:
    """Capitalised names whose words no single passage holds."""
    unknown = []
    for start, end in name_spans(query):
        name = query[start:end]
        # "Describe Project Nova" may owe its first capital to the sentence.
        surely = name.partition(" ")[2] if opens_sentence(query, start) else name
        own_terms = terms(name_key(surely))
        if (
            own_terms
            and index.graph.find(name) is None
            and not _passages_with_all(index, text_keys(own_terms))
        ):
            unknown.append(name)
    return list(dict.fromkeys(unknown))


def _passages_with_phrase(index: Index, phrase: list[str]) -> int:
    keys = text_keys(phrase)
    return _passages_with_all(index, pair_keys(keys) if len(keys) > 1 else keys)


def _passages_with_all(index: Index, keys: Array) -> int:
    rows = sorted(map(index.lexicon.holders, keys), key=len)
    return len(reduce(lambda few, many: few[find(many, few) >= 0], rows))
