"""Whether the passages found are about a question at all, or share its words by chance."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from ..evidence import SearchResult
from ..language.terms import STOP_WORDS, terms, words
from ..models.embedding import embed, salience
from .coverage import MOST_TERMS, likeness
from .questions import ASKING
from .routing import route, without_framing
from .vocabulary import names_in
from .weights import Signals, log_odds

_SIZES_FITTED = (100, 10_000)
_SALIENT, _MOST_SALIENT = 20, 25
# The inverse document frequency that a salient word has in text on other subjects.
_RARITY_OF_SALIENT = 5
_SOMEWHAT_ALIKE = 0.4
_US = frozenset({"we", "our", "us", "they", "here", "these"})
# All that is left of "What problems does the firm face?" or "What trends emerge?" without its framing.
_OF_ANY_SUBJECT = frozenset(
    terms("face exist emerge arise appear raise stand going happen learned identify address cover matter")
)
_MOST_MISSING_WORDS = 3
_ENGLISH = frozenset([*ASKING.split("|"), "the", "of", "is", "are", "does", "about"])


def is_on_topic(question: str, texts: Sequence[str], results: Sequence[SearchResult]) -> bool:
    """`texts` are the best passages of `results`."""
    signals = topic_signals(question, texts, results)
    return signals if isinstance(signals, bool) else bool(log_odds("topic", signals) >= 0)


def topic_signals(question: str, texts: Sequence[str], results: Sequence[SearchResult]) -> Signals | bool:
    """The signals to weigh, or the verdict where it is plain: "What are the main themes?" fits any corpus."""
    idf = {term: weight for result in results for term, weight in result.context.term_weights.items()}
    subject = {term: word for word in words(without_framing(question)) for term in terms(word)}
    is_broad = route(question) != "entity"
    if not subject or (is_broad and _OF_ANY_SUBJECT.issuperset(subject)):
        return True
    if not is_broad:
        # "Key" frames "the key risks", but in a narrow question it may be a thing that the documents know.
        subject |= {term: word for word in words(question) for term in terms(word) if term in idf}
    asked = dict(islice(subject.items(), MOST_TERMS))
    count = max(result.context.passage_count for result in results)
    rarity = np.array([idf.get(term, 0.0) for term in asked])
    special = np.array([min(salience(word), _MOST_SALIENT) for word in asked.values()]) / _SALIENT
    held = np.maximum(likeness(list(asked.values()), texts).max(axis=0), rarity > 0)
    # With no word in common, nor one like it, whatever is quoted would be picked by chance.
    if held.max() < _SOMEWHAT_ALIKE and _US.isdisjoint(words(question)):
        return False
    missing = (1 - held) ** 2 @ special
    # Another language's small words are no stop words, so they would all count as missing.
    is_foreign = (
        rarity.any() and _ENGLISH.isdisjoint(words(question)) and STOP_WORDS.isdisjoint(words(question)[:1])
    )
    # A word that is special in English and recurs here is what the documents are about.
    recurs = (rarity > 0) & (rarity < np.log((count + 1) / 2))
    keyness = (_RARITY_OF_SALIENT * special - rarity).clip(min=0) @ recurs / _RARITY_OF_SALIENT
    vectors = embed([question, *texts])
    meaning = (vectors[1:] @ vectors[0]).max()
    phrases = set(pairwise(terms(question)))
    shared = len(phrases.intersection(pair for text in texts for pair in pairwise(terms(text))))
    # The larger the corpus, the likelier that some passage has the question's words by chance.
    size = np.log(np.clip(count, *_SIZES_FITTED) / _SIZES_FITTED[0]) / 4
    return {
        "base": 1.0,
        "meaning": meaning,
        "phrases": shared / max(len(phrases), 1) * np.log(len(asked)),
        "keyness": keyness,
        "keyness_if_broad": keyness * is_broad,
        "missing_figure": any(term.isdigit() and not any(term in text for text in texts) for term in asked),
        "missing_words": 0.0 if is_foreign else min(missing, _MOST_MISSING_WORDS),
        "names_found": _names_found(question, texts),
        "about_us": not _US.isdisjoint(words(question)),
        "size": size,
        "size_by_meaning": size * meaning,
    }


def _names_found(question: str, texts: Sequence[str]) -> bool:
    everything = f" {' | '.join(' '.join(words(text)) for text in texts)} "
    names = [f" {' '.join(words(name))} " for name in names_in(question) if len(name) > 2]
    return bool(names) and all(name in everything for name in names)
