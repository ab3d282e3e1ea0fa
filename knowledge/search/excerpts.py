"""Cutting long passages down to the stretch that matters, so that a budget holds more of them."""

import numpy as np

from ...language.sentences import sentence_spans
from ...language.terms import terms
from ...language.tokens import clip_to_tokens, count_tokens
from ...models.embedding import embed
from ..arrays import Array

_SLACK = 1.25
_REPEATED = 0.6
_TERMS_IN_A_FULL_SENTENCE = 8


class Excerpter:
    """Makes the excerpts of one search. It remembers their sentences, and gives none of them twice."""

    def __init__(self, term_weights: dict[str, float]) -> None:
        total = sum(term_weights.values())
        self._weights = {term: weight / total for term, weight in term_weights.items()}
        self._given: set[frozenset[str]] = set()

    def excerpt(self, text: str, towards: Array, tokens: int) -> str | None:
        """A verbatim run of whole sentences of about `tokens`, or None if it would repeat earlier ones.

        The run is the one that holds the most of the question's terms and lies nearest to `towards`.
        """
        spans = sentence_spans(text)
        sentences = [text[start:end] for start, end in spans]
        said = [frozenset(terms(sentence)) for sentence in sentences]
        fresh = np.array([words not in self._given for words in said], bool)
        first, last = 0, len(spans)
        if spans and count_tokens(text) > tokens * _SLACK:
            matched = np.array([sum(self._weights.get(term, 0) for term in sorted(words)) for words in said])
            fullness = np.minimum([len(words) / _TERMS_IN_A_FULL_SENTENCE for words in said], 1)
            worth = (matched + fullness * (embed(sentences) @ towards).clip(min=0.01)) ** 2
            first, last = _best_run(worth * fresh, np.array([count_tokens(s) + 2 for s in sentences]), tokens)
            # From the start of its line, so that a heading, a bullet or a table row keeps its mark.
            line = text.rfind("\n", 0, spans[first][0]) + 1
            start = line if first == 0 or spans[first - 1][1] <= line else spans[first][0]
            text = clip_to_tokens(text[start : spans[last - 1][1]], int(tokens * _SLACK))
        lengths = np.array([len(words) for words in said[first:last]])
        if lengths[~fresh[first:last]].sum() > _REPEATED * lengths.sum():
            return None
        self._given.update(said[first:last])
        return text


def _best_run(worth: Array, sizes: Array, tokens: int) -> tuple[int, int]:
    """The first sentence and the one after the last, of the run that is worth the most within `tokens`."""
    ends = np.cumsum(sizes)
    firsts = np.arange(len(sizes))
    lasts = np.maximum(np.searchsorted(ends, ends - sizes + tokens, side="right"), firsts + 1)
    totals = np.concatenate([[0], np.cumsum(worth)])
    first = int((totals[lasts] - totals[firsts]).argmax())
    return first, int(lasts[first])
