"""Naming a theme with the phrases that set its passages apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import log1p

from ...evidence import Passage
from ...language.names import HONORIFICS
from ...language.terms import is_unspaced, terms, words
from ...models.embedding import embed
from ..arrays import Array, top
from ..graph.phrases import text_key
from ..index import Index
from .subject import is_everywhere

PHRASES = 3
LONGEST_NAME = 60
_LONGEST_PHRASE = 3
_LONGEST_WORD = 24
_UNDER_ONE_HEADING = 0.6
_SHORTLIST = 20
# What a candidate's score is multiplied by.
_PHRASE = 1.5
_PERSON = 0.1
_USED = 0.02
_NO_NOUN = 0.03
_WEAKEST = 0.1

# Who speaks in a transcript, or a field's label: it recurs without being what the text is about.
_LABEL = re.compile(r"(?m)^[\W\d]{0,6}(?:[A-Z][\w.'’-]{0,20}+ ?){1,5}(?:\([^()\n]{0,80}\))?\**:")
_ASIDE = re.compile(r"[(\[][A-Za-z]{2,20}+\.?[)\]]|\b(?:sort|kind) of\b|\b(?:[A-Z]{2,20}+[ -]?){2,4}:")
_PIECE = re.compile(r"\w++(?:[-'’&/.]\w++)*+\+*|[^\w ]")
_IDEOGRAPHS = re.compile("(?P<katakana>[\u30a1-\u30fc]{3,})|[^\u3041-\u30ff]{2,}")
_TITLE_PARTS = re.compile(r" [-–—|] ")
# fmt: off
# Words that name nothing in particular, whatever the subject.
_VAGUE = frozenset({
    "thing", "things", "something", "anything", "everything", "nothing", "someone", "everyone", "people",
    "folks", "stuff", "lot", "lots", "bunch", "bit", "kind", "kinds", "sort", "sorts", "type", "types", "way",
    "ways", "one", "ones", "few", "us", "yourself", "ourselves", "today", "ago", "time", "times", "sense",
    "fact", "term", "terms", "example", "like", "really", "actually", "whatever", "without", "yes", "yeah",
    "okay", "oh", "thanks", "thank", "welcome", "interesting", "important", "new", "overview",
})
_BEFORE_A_NOUN = frozenset({
    "the", "a", "an", "of", "in", "on", "for", "with", "about", "from", "by", "into", "at", "between",
    "through", "our", "their", "its", "your", "my", "his", "these", "those", "#",
})
# fmt: on

Key = tuple[str, ...]


@dataclass
class _Phrase:
    spellings: list[str] = field(default_factory=list)
    uses_as_noun: int = 0

    @property
    def text(self) -> str:
        return Counter(self.spellings).most_common(1)[0][0]

    @property
    def is_head(self) -> bool:
        first = self.spellings[0]
        return len(first) == 2 if is_unspaced(first) else " " not in first

    @property
    def is_whole(self) -> bool:
        """Whether it is a set phrase or a name, rather than words that once happened to meet."""
        named = all(word[0].isupper() for word in self.spellings[0].split())
        return self.uses_as_noun > 0 and (named or len(self.spellings) > 1)

    @property
    def noun(self) -> float:
        return _NO_NOUN + min(2 * self.uses_as_noun / (len(self.spellings) + 1), 1)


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
            if 0 < len(own) <= LONGEST_NAME and (own,) not in self._used:
                self._used.add((own,))
                return own
        return ""

    def _ranked_phrases(
        self, sources: Sequence[Passage], distinctive: dict[int, float], direction: Array
    ) -> list[tuple[Key, str]]:
        phrases = _phrases_in(sources)
        weights = {
            key: distinctive.get(text_key(key[0]), 0) * phrase.noun * log1p(len(phrase.spellings))
            for key, phrase in phrases.items()
            if phrase.is_head
        }
        heads = sorted(filter(weights.get, weights), key=weights.__getitem__, reverse=True)[:_SHORTLIST]
        wholes = [key for key, phrase in phrases.items() if phrase.is_whole]
        keys = [_usual_whole(head, wholes, phrases) for head in heads]
        texts = [phrases[key].text for key in keys]
        scores = (embed(texts) @ direction).clip(min=0.02) * [weights[head] for head in heads]
        speakers = {
            word for source in sources for label in _LABEL.findall(source.text) for word in words(label)
        }
        scores *= [_PERSON if self._is_person(text, speakers) else 1 for text in texts]
        scores *= [_USED if key in self._used else 1 for key in keys]
        scores *= [_PHRASE if " " in text else 1 for text in texts]
        return [
            (keys[place], texts[place])
            for place in top(scores, len(keys))
            if scores[place] >= _WEAKEST * scores.max()
        ]

    def _is_person(self, text: str, speakers: set[str]) -> bool:
        row = self._index.graph.find(text)
        if row is None:
            return text[0].isupper() and speakers.issuperset(words(text))
        return self._index.graph.type(row).upper() == "PERSON"


def _usual_whole(head: Key, others: list[Key], phrases: dict[Key, _Phrase]) -> Key:
    """The longer phrase that most uses of a word are part of: "machine learning" for "machine"."""
    uses = len(phrases[head].spellings)
    wholes = [key for key in others if head[0] in key and 2 * len(phrases[key].spellings) >= uses]
    return max([head, *wholes], key=len)


def _phrases_in(passages: Sequence[Passage]) -> dict[Key, _Phrase]:
    phrases: defaultdict[Key, _Phrase] = defaultdict(_Phrase)
    for passage in passages:
        for key, spelling, is_noun in _phrases(_ASIDE.sub(".", _LABEL.sub("", passage.text))):
            phrase = phrases[key]
            phrase.spellings.append(spelling)
            phrase.uses_as_noun += is_noun
    return phrases


def _phrases(text: str) -> Iterator[tuple[Key, str, bool]]:
    """Each run of up to three words with no stop word, figure or mark in it, and whether it reads as a noun.

    It does when it ends the words that follow an article or a preposition, or has a capital in mid-sentence.
    """
    run: list[str] = []
    opener = "."
    for piece in [*_PIECE.findall(text), "."]:
        if _key(piece):
            run.append(piece)
            continue
        for end in range(1, len(run) + 1):
            named = run[end - 1][0].isupper() and (end > 1 or opener.isalpha())
            closes = end == len(run) and not run[-1].endswith(("ed", "ly", "est"))
            is_noun = closes and (named or opener.lower() in _BEFORE_A_NOUN)
            key: Key = ()
            for start in reversed(range(max(end - _LONGEST_PHRASE, 0), end)):
                key = _key(run[start]) + key
                yield key, " ".join(run[start:end]), is_noun
        run, opener = [], piece
        if is_unspaced(piece):
            yield from ((tuple(terms(part)), part, True) for part in _unspaced_parts(piece))


@lru_cache(maxsize=1 << 16)
def _key(word: str) -> Key:
    """A word's terms, or none if it has no place in a name."""
    fit = 1 < len(word) <= _LONGEST_WORD and word[0].isalpha() and not is_unspaced(word)
    return (
        tuple(terms(word))
        if fit and word.lower() not in _VAGUE | HONORIFICS and not re.search("['’_]", word)
        else ()
    )


def _unspaced_parts(text: str) -> Iterator[str]:
    """With no spaces to go by: a word in katakana, or any two to four characters other than kana."""
    for run in _IDEOGRAPHS.finditer(text):
        if run["katakana"]:
            yield run[0]
        else:
            yield from (run[0][at : at + n] for n in (2, 3, 4) for at in range(len(run[0]) - n + 1))
