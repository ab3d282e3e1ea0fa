"""Naming a theme with the phrases that set its passages apart."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log1p

from ...evidence import Passage
from ...index.arrays import Array, top
from ...index.keys import term_key, term_keys
from ...index.snapshot import Index
from ...index.words import all_of, term
from ...language.terms import terms, words
from ...models.encoders.static import embed, salience
from .nouns import Key, Phrase, phrases_in, speakers_in
from .subject import is_everywhere

PHRASES = 3
LONGEST_NAME = 60
_UNDER_ONE_HEADING = 0.6
_SHORTLIST = 30
_MANY, _SHARED = 4, 0.25
_HEADINGS_COMPARED = 100
# How strongly a phrase's nearness to the theme's meaning counts, against how distinctive it is.
_NEARNESS = 1.5
# What a candidate's score is multiplied by.
_PHRASE = 1.5
_NAMED = 2.0
_PERSON = 0.02
_USED = 0.02
_NO_NOUN = 0.03
_IN_ONE_SOURCE = 0.15
_WEAKEST = 0.1
_SPECIFIC = 16.0  # A salience.

_TITLE_PARTS = re.compile(r" [-–—|] ")


class Namer:
    """Names the themes of one search, each as far as it can in words that no earlier name has used."""

    def __init__(self, index: Index, in_one_work: bool) -> None:
        self._index, self._in_one_work = index, in_one_work
        self._used: set[Key] = set()

    def name(self, sources: Sequence[Passage], distinctive: dict[int, float], direction: Array) -> str:
        """The heading that most of the sources stand under, if any, and nouns that they use.

        The nouns are those with the most `distinctive` terms that lie nearest to `direction`.
        """
        heading = self._shared_heading(sources)
        taken = set(terms(heading))
        phrases: list[str] = []
        for key, phrase in self._ranked_phrases(sources, distinctive, direction):
            # A heading says more than any one word, or somebody's name, that could follow it.
            if not taken.isdisjoint(key) or (heading and (len(key) == 1 or phrase.istitle())):
                continue
            if len(phrases) == PHRASES or len(", ".join([heading, *phrases, phrase])) > LONGEST_NAME:
                break
            phrases.append(phrase)
            taken.update(key)
            self._used.add(key)
        name = ": ".join(filter(None, [heading, ", ".join(phrases)]))
        name = name or _titles(sources)
        return name[0].upper() + name[1:] if name.partition(" ")[0].islower() else name

    def _shared_heading(self, sources: Sequence[Passage]) -> str:
        """The deepest one, without the parts that every document has, such as the firm's name."""
        paths = [source.title.split(" > ") for source in sources]
        shared = Counter(
            tuple(path[:depth]) for path in paths if len(path) > 1 for depth in range(1, len(path) + 1)
        )
        enough = max(_UNDER_ONE_HEADING * len(sources), 2)
        for path in sorted((path for path in shared if shared[path] >= enough), key=len, reverse=True):
            parts = _TITLE_PARTS.split(path[-1])
            own = " - ".join(part for part in parts if not is_everywhere(self._index, part))
            if 0 < len(own) <= LONGEST_NAME and (own.lower(),) not in self._used and not self._recurs(path):
                self._used.add((own.lower(),))
                return own
        return ""

    def _recurs(self, path: Sequence[str]) -> bool:
        """Whether the last heading also stands under other titles, as "Description" does in a manual."""
        if len(path) == 1:
            return False
        own = all_of(term("lead", key) for key in term_keys(terms(path[-1])))
        units = self._index.units(self._index.lexicon.best(own, _HEADINGS_COMPARED))
        return any(
            f" > {path[-1]} > " in f"{unit.title} > " and not unit.title.startswith(" > ".join(path))
            for unit in units
        )

    def _ranked_phrases(
        self, sources: Sequence[Passage], distinctive: dict[int, float], direction: Array
    ) -> list[tuple[Key, str]]:
        phrases = _shared_phrases(sources)
        weights = {
            key: distinctive.get(term_key(key[0]), 0)
            * (_NO_NOUN + phrase.noun)
            * log1p(len(phrase.spellings))
            * (1 if len(phrase.texts) > 1 else _IN_ONE_SOURCE)
            for key, phrase in phrases.items()
            if " " not in phrase.spellings[0]
        }
        heads = sorted(filter(weights.get, weights), key=weights.__getitem__, reverse=True)[:_SHORTLIST]
        wholes = [key for key, phrase in phrases.items() if phrase.is_whole]
        keys = [_usual_whole(head, wholes, phrases) for head in heads]
        texts = [phrases[key].text for key in keys]
        scores = (embed(texts) @ direction).clip(min=0.02) ** _NEARNESS * [weights[head] for head in heads]
        speakers = speakers_in(source.text for source in sources)
        scores *= [self._as_name(text, speakers) for text in texts]
        scores *= [_specificity(text) for text in texts]
        scores *= [_USED if key in self._used else 1 for key in keys]
        scores *= [_PHRASE if " " in text else 1 for text in texts]
        ranked = [
            (keys[place], texts[place])
            for place in top(scores, len(keys))
            if scores[place] >= _WEAKEST * scores.max()
        ]
        return [(key, text) for key, text in ranked if phrases[key].as_noun] or ranked

    def _as_name(self, text: str, speakers: set[str]) -> float:
        """Who speaks or holds a post is no theme, but the parts of one book are known by who is in them."""
        entity = self._index.graph.find(text)
        if text[0].isupper() and speakers.issuperset(words(text)):
            return _PERSON
        if entity is None:
            return 1
        if self._in_one_work:
            return _NAMED
        return _PERSON if self._index.graph.type(entity).upper() in ("PERSON", "ROLE") else 1


def _shared_phrases(sources: Sequence[Passage]) -> dict[Key, Phrase]:
    """A phrase that is in one passage of many, or in few of their documents, does not name them all."""
    documents = [source.document for source in sources]
    least = max(2, _SHARED * len(set(documents))) if len(set(documents)) >= _MANY else 1
    return {
        key: phrase
        for key, phrase in phrases_in(source.text for source in sources).items()
        if len({documents[at] for at in phrase.texts}) >= least
        and (len(phrase.texts) > 1 or len(sources) < _MANY)
    }


def _titles(sources: Sequence[Passage]) -> str:
    """For passages with no words in common: what their documents are called."""
    titles = Counter(source.title.partition(" > ")[0] or source.document for source in sources)
    return ", ".join(title for title, _ in titles.most_common(PHRASES)) + " and others" * (
        len(titles) > PHRASES
    )


def _specificity(phrase: str) -> float:
    """Near 0 for a noun that fits any subject, such as "approach", and 1 for one such as "orchard"."""
    return min(sum(salience(word.lower()) for word in phrase.split()) / _SPECIFIC, 1) ** 4


def _usual_whole(head: Key, others: list[Key], phrases: dict[Key, Phrase]) -> Key:
    """The longer phrase that most uses of a word are part of: "machine learning" for "machine"."""
    uses = len(phrases[head].spellings)
    wholes = [key for key in others if head[0] in key and 2 * len(phrases[key].spellings) >= uses]
    return max([head, *wholes], key=len)
