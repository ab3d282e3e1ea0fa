"""What an index knows about a question: its terms, the entities it names, and the names it gets wrong."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS, SearchContext
from ..index.phrases import find_phrases, is_nested, text_keys, word_keys
from ..index.snapshot import Index
from ..language.names import FISCAL_YEAR, name_key, name_spans, opens_sentence
from ..language.terms import STOP_WORDS, terms, words
from .expansion import corrections

_MAX_UNKNOWN_NAMES = 5
_GERMAN = re.compile(
    r"^(?:wer|wie|wo|wann|warum|welche\w*)\b|\b(?:das|dem|eine\w?|und|ist|sind|wird|wurden?|für|zu[mr]?)\b",
    re.IGNORECASE,
)
_PART_OF_YEAR = re.compile(r"\b(?:Q[1-4]|H[12])\b")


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
        if node not in named and len(graph.node_links[node]) and (length > 1 or parts[0] not in STOP_WORDS):
            own_terms = terms(" ".join(parts))
            holders = len(index.lexicon.holders_of_phrase(own_terms)) if own_terms else index.passage_count
            named[node] = Named(
                node, own_terms, bool(nested), min(1.0, len(graph.node_links[node]) / max(holders, 1))
            )
    return list(named.values())


def search_context(
    index: Index, query: str, labels: Sequence[str] = (), missing: Sequence[str] = ()
) -> SearchContext:
    """`labels` are file names and identifiers that were found; `missing`, identifiers that were not."""
    weights = {term: index.lexicon.idf(term) for term in terms(query)}
    spelt = {name_key(query[start:end]) for start, end in name_spans(query)}
    graph = index.graph
    rest = FISCAL_YEAR.sub(",", query)
    for label in labels:
        rest = re.sub(rf"(?<![A-Za-z0-9]){re.escape(label)}(?![A-Za-z0-9])", ",", rest)
    known = set(terms(query)) - set(terms(rest))
    names = _unknown_names(index, _PART_OF_YEAR.sub(",", rest))
    names += [
        identifier for identifier in missing if identifier in rest and identifier not in " ".join(names)
    ]
    unknown = {name: graph.near(name, 3) for name in names[:_MAX_UNKNOWN_NAMES]}
    # "Citus" is no typo for "cites".
    meant_as_typed = {word for name, near in unknown.items() if not near for word in words(name)}
    typos = corrections(index, rest)
    return SearchContext(
        entities=[
            graph.name(name.node)
            for name in named_nodes(index, query)
            if name.node < graph.entity_count
            and not name.nested
            and (name.certainty >= 0.5 or name_key(graph.name(name.node)) in spelt)
        ],
        unknown_names=unknown,
        corrections={typo: word for typo, word in typos.items() if typo not in meant_as_typed},
        term_weights={term: round(weight, 4) for term, weight in weights.items() if weight},
        unknown_terms=[term for term, weight in weights.items() if not weight and term not in known],
        passage_count=index.lexicon.passage_count,
    )


def _unknown_names(index: Index, query: str) -> list[str]:
    """Capitalised names whose words no single passage holds."""
    if _GERMAN.search(query):  # Every noun has a capital.
        return []
    unknown = []
    for start, end in name_spans(query):
        name = query[start:end]
        # "Describe Project Nova" may owe its first capital to the sentence.
        surely = name.partition(" ")[2] if opens_sentence(query, start) else name
        own_terms = terms(name_key(surely))
        if (
            own_terms
            and index.graph.find(name) is None
            and not len(index.lexicon.holders_of_all(text_keys(own_terms)))
        ):
            unknown.append(name)
    return list(dict.fromkeys(unknown))
