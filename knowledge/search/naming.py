"""Naming a theme with the phrases that set its passages apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import log1p

from ...evidence import Passage
from ...language.terms import fold, is_unspaced, terms
from ...models.embedding import embed
from ..arrays import Array, top
from ..index import Index

PHRASES_IN_A_NAME = 3
_LONGEST_PHRASE = 3
_SHORTLIST = 60
_LONGEST_UNSPACED = 8

# Who speaks in a transcript, or a field's label: it recurs without being what the text is about.
_LABEL = re.compile(r"(?m)^[\W\d]{0,6}(?:[A-Z][\w.'’-]{0,20}[ ]?){1,5}(?:\([^()\n]{0,80}\))?\**:")
_CLAUSE = re.compile(r"[^\W_](?:[\w ]|[-'’&/.](?=\w))*")

Key = tuple[str, ...]


@dataclass
class _Phrase:
    spellings: Counter[str] = field(default_factory=Counter)
    passages: set[int] = field(default_factory=set)

    @property
    def text(self) -> str:
        return self.spellings.most_common(1)[0][0]


class Namer:
    """Names the themes of one search, each in words that no earlier name has used."""

    def __init__(self, index: Index) -> None:
        self._lexicon = index.lexicon
        self._used: set[Key] = set()

    def name(self, passages: Sequence[Passage], direction: Array) -> str:
        """Phrases that several of the passages use, that are rare elsewhere, and that lie near `direction`."""
        phrases: defaultdict[Key, _Phrase] = defaultdict(_Phrase)
        for number, passage in enumerate(passages):
            for key, spelling in _phrases(_LABEL.sub("", passage.text)):
                phrases[key].spellings[spelling] += 1
                phrases[key].passages.add(number)
        weights = {key: self._weight(key, phrase) for key, phrase in phrases.items() if key not in self._used}
        keys = sorted(weights, key=lambda key: -weights[key])[:_SHORTLIST]
        nearness = (embed([phrases[key].text for key in keys]) @ direction).clip(min=0.01)
        chosen: list[Key] = []
        for place in top(nearness * [weights[key] for key in keys], len(keys)):
            if len(chosen) < PHRASES_IN_A_NAME and all(set(keys[place]).isdisjoint(key) for key in chosen):
                chosen.append(keys[place])
        self._used.update(chosen)
        name = ", ".join(phrases[key].text for key in chosen) or passages[0].title or passages[0].document
        return name[0].upper() + name[1:] if name.split()[0].islower() else name

    def _weight(self, key: Key, phrase: _Phrase) -> float:
        rarity = sum(map(self._lexicon.idf, key)) / len(key) ** 0.3
        uses = phrase.spellings.total()
        return float(rarity * log1p(len(phrase.passages) - 0.7) * log1p(uses - 0.7))


def _phrases(text: str) -> Iterator[tuple[Key, str]]:
    """Every run of up to three words with no stop word, figure or punctuation in it."""
    for clause in _CLAUSE.findall(text):
        run: list[tuple[Key, str]] = []
        for word in clause.split():
            key = tuple(terms(word))
            if not key or len(word) < 2 or word[0].isdigit() or re.search("['’]", word):
                run.clear()
                continue
            run = [*run[1 - _LONGEST_PHRASE :], (key, word)]
            for start in range(len(run)):
                yield sum((key for key, _ in run[start:]), ()), " ".join(word for _, word in run[start:])
