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
from ...models.encoders.static import embed
from .nouns import Key, Phrase, is_general, phrases_in, speakers_in
from .subject import is_everywhere

PHRASES = 3
LONGEST_NAME = 60
_UNDER_ONE_HEADING = 0.6
_SHORTLIST = 30
_HEADINGS_COMPARED = 100
# How strongly a phrase's nearness to the theme's meaning counts, against how distinctive it is.
_FOCUS = 1.5
# What a candidate's score is multiplied by.
_PHRASE = 1.5
_PERSON = 0.02
_USED = 0.02
_NO_NOUN = 0.03
_GENERAL = 0.05
_IN_ONE_SOURCE = 0.3
_WEAKEST = 0.1

_TITLE_PARTS = re.compile(r" [-–—|] ")


class Namer:
    """Names the themes of one search, each as far as it can in words that no earlier name has used."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._used: set[Key] = set()

    def name(self, sources: Sequence[Passage], distinctive: dict[int, float], direction: Array) -> str:
        """The heading that most of the sources stand under, if any, and nouns that they use.

        The nouns are those with the most `distinctive` terms that lie nearest to `direction`.
        """
        heading = self._shared_heading(sources)
        taken = set(terms(heading))
        phrases: list[str] = []
        for key, phrase in self._ranked_phrases(sources, distinctive, direction):
            # A heading says more than any one word that could follow it.
            if not taken.isdisjoint(key) or (heading and len(key) == 1):
                continue
            if len(phrases) == PHRASES or len(", ".join([heading, *phrases, phrase])) > LONGEST_NAME:
                break
            phrases.append(phrase)
            taken.update(key)
            self._used.add(key)
        name = ": ".join(filter(None, [heading, ", ".join(phrases)]))
        name = name or sources[0].title or sources[0].document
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
            if 0 < len(own) <= LONGEST_NAME and (own,) not in self._used and not self._recurs(path):
                self._used.add((own,))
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
        phrases = phrases_in(source.text for source in sources)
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
        scores = (embed(texts) @ direction).clip(min=0.02) ** _FOCUS * [weights[head] for head in heads]
        speakers = speakers_in(source.text for source in sources)
        scores *= [_PERSON if self._is_person(text, speakers) else 1 for text in texts]
        scores *= [_GENERAL if is_general(key) else 1 for key in keys]
        scores *= [_USED if key in self._used else 1 for key in keys]
        scores *= [_PHRASE if " " in text else 1 for text in texts]
        ranked = [
            (keys[place], texts[place])
            for place in top(scores, len(keys))
            if scores[place] >= _WEAKEST * scores.max()
        ]
        return [(key, text) for key, text in ranked if phrases[key].as_noun] or ranked

    def _is_person(self, text: str, speakers: set[str]) -> bool:
        """Or a job title: who speaks is no theme."""
        row = self._index.graph.find(text)
        kind = "CONCEPT" if row is None else self._index.graph.type(row).upper()
        is_speaker = kind == "CONCEPT" and text[0].isupper() and speakers.issuperset(words(text))
        return is_speaker or kind in ("PERSON", "ROLE")


def leading_part(name: str) -> str:
    """What a theme's name starts with: "Project Nova" in "Project Nova - Plan: budget, risks"."""
    return re.split("[:,] | - ", name, maxsplit=1)[0]


def _usual_whole(head: Key, others: list[Key], phrases: dict[Key, Phrase]) -> Key:
    """The longer phrase that most uses of a word are part of: "machine learning" for "machine"."""
    uses = len(phrases[head].spellings)
    wholes = [key for key in others if head[0] in key and 2 * len(phrases[key].spellings) >= uses]
    return max([head, *wholes], key=len)
