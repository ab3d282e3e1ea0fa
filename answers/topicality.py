"""Whether the passages found are about a question at all, or share its words by chance."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from ..evidence import SearchResult
from ..language.terms import terms, words
from ..models.embedding import embed, salience
from .coverage import MOST_TERMS, likeness
from .questions import ASKING
from .routing import route, without_framing
from .vocabulary import names_in
from .weights import Signals, log_odds

_SIZES_FITTED = (30, 10_000)
_MOST_SALIENT = 28
_LONG_QUESTION = 16
_US = frozenset({"we", "our", "us", "they", "here", "these"})
_MOST_MISSING_WORDS = 3
_ENGLISH = frozenset([*ASKING.split("|"), "the", "of", "is", "are", "does", "about"])


def is_on_topic(question: str, texts: Sequence[str], results: Sequence[SearchResult]) -> bool:
    """`texts` are the best passages of `results`."""
    signals = topic_signals(question, texts, results)
    return signals is None or bool(log_odds("topic", signals) >= 0)


def topic_signals(question: str, texts: Sequence[str], results: Sequence[SearchResult]) -> Signals | None:
    """None for a question with no subject, such as "What are the main themes?"."""
    idf = {term: weight for result in results for term, weight in result.context.term_weights.items()}
    subject, is_broad = set(words(without_framing(question))), route(question) != "entity"
    spellings = [(term, word) for word in words(question) for term in terms(word)]
    if not any(word in subject for _, word in spellings):
        return None
    # "Key" frames "the key risks", but in a narrow question it may be a thing that the documents know.
    kept = ((term, word) for term, word in spellings if word in subject or (term in idf and not is_broad))
    asked = dict(islice(kept, MOST_TERMS))
    known = {word: idf[term] for term, word in asked.items() if term in idf}
    unknown = [word for term, word in asked.items() if term not in idf]
    vectors = embed([question, *texts])
    phrases = set(pairwise(terms(question)))
    shared = len(phrases.intersection(pair for text in texts for pair in pairwise(terms(text))))
    phrase_share = shared / max(len(phrases), 1)
    # Another language's small words are no stop words, so they would all count as missing.
    is_english = not _ENGLISH.isdisjoint(words(question))
    missing = (1 - likeness(unknown, texts).max(axis=0)).sum() if unknown else 0.0
    # A word that is special in English and common here is what the documents are about.
    keyness = (
        max([0.0, *(min(salience(word), _MOST_SALIENT) / 4 - rarity for word, rarity in known.items())]) / 4
    )
    # The larger the corpus, the likelier that some passage has the question's words by chance.
    count = max(result.context.passage_count for result in results)
    size = np.log(np.clip(count, *_SIZES_FITTED) / 100) / 4
    return {
        "base": 1.0,
        "meaning": (vectors[1:] @ vectors[0]).max(),
        "phrases": phrase_share,
        "keyness": keyness,
        "missing_words": is_english * min(missing, _MOST_MISSING_WORDS),
        "nothing_known": 0.0 if known else missing / len(unknown),
        "length": np.log(min(len(asked), _LONG_QUESTION)),
        "names_found": _names_found(question, texts),
        "about_us": not _US.isdisjoint(words(question)),
        "size": size,
        "size_by_rarity": size * sum(known.values()) / max(len(known), 1) / 4,
        "size_by_breadth": size * is_broad,
        "size_by_phrases": size * phrase_share,
        "size_by_keyness": size * keyness,
    }


def _names_found(question: str, texts: Sequence[str]) -> bool:
    everything = f" {' | '.join(' '.join(words(text)) for text in texts)} "
    names = [f" {' '.join(words(name))} " for name in names_in(question) if len(name) > 2]
    return bool(names) and all(name in everything for name in names)
