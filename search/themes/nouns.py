"""Finding the phrases in a text that could name something, with no tagger or grammar."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from ...language.names import HONORIFICS
from ...language.sentences import sentence_spans
from ...language.terms import is_unspaced, terms, words
from ...models.encoders.static import salience

_LONGEST_PHRASE = 3
_LONGEST_WORD = 24
_FILLER = 8.5  # Above the salience of words such as "really", "thing" and "stuff".

# Who speaks in a transcript, or a field's label: it recurs without being what the text is about.
_LABEL = re.compile(r"(?m)^[\W\d]{0,6}(?:[A-Z][\w.'’-]{0,20}+ ?){1,5}(?:\([^()\n]{0,80}\))?\**:")
# Stage directions, hedges, a speaker's name in mid-line, and an email address.
_ASIDE = re.compile(
    r"[(\[][A-Za-z]{2,20}+\.?[)\]]|\b(?:sort|kind) of\b|\b(?:[A-Z]{2,20}+[ -]?){2,4}:|\b[\w.]{1,40}+@[\w.]++"
)
_WEEKDAY = re.compile("(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?")
_NO_NOUN_ENDS = ("ed", "ly", "est", "ful", "ous", "ical", "ible")
_PIECE = re.compile(r"\w++(?>(?:[-'’&/.]\w++)*)\+*|[^\w ]")
_IDEOGRAPHS = re.compile("(?P<katakana>[\u30a1-\u30fc]{3,})|[^\u3041-\u30ff]{2,}")
# fmt: off
_BEFORE_A_NOUN = frozenset({
    "the", "a", "an", "of", "in", "on", "for", "with", "about", "from", "by", "into", "at", "between",
    "through", "our", "their", "its", "your", "my", "his", "these", "those", "#",
})
# fmt: on

Key = tuple[str, ...]


@dataclass
class Phrase:
    spellings: list[str] = field(default_factory=list)
    as_noun: list[str] = field(default_factory=list)
    texts: set[int] = field(default_factory=set)

    @property
    def text(self) -> str:
        """Its usual spelling as a noun: "success", though "successful" has the same stem."""
        return Counter(self.as_noun or self.spellings).most_common(1)[0][0]

    @property
    def is_whole(self) -> bool:
        """Whether it is a set phrase or a name, rather than words that once happened to meet."""
        named = all(word[0].isupper() for word in self.spellings[0].split())
        return len(self.as_noun) > (0 if named else 1)

    @property
    def noun(self) -> float:
        """From 0 to 1, how surely it is a noun."""
        return min(2 * len(self.as_noun) / (len(self.spellings) + 1), 1)


def speakers_in(texts: Iterable[str]) -> set[str]:
    """The words of the names that label a transcript's turns."""
    return {word for text in texts for label in _LABEL.findall(text) for word in words(label)}


def phrases_in(texts: Iterable[str]) -> dict[Key, Phrase]:
    """The phrases by their terms, so that "Pumps" and "pump" are one.

    A sentence that overlapping passages or a standing introduction repeat counts once.
    """
    seen: set[str] = set()
    phrases: defaultdict[Key, Phrase] = defaultdict(Phrase)
    for number, text in enumerate(texts):
        prose = _ASIDE.sub(".", _LABEL.sub("", text))
        sentences = [prose[start:end] for start, end in sentence_spans(prose)]
        fresh = "\n".join(sentence for sentence in sentences if sentence not in seen)
        seen.update(sentences)
        for key, spelling, is_noun in _phrases(fresh):
            phrase = phrases[key]
            phrase.spellings.append(spelling)
            phrase.as_noun += [spelling] * is_noun
            phrase.texts.add(number)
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
            closes = end == len(run) and not run[-1].endswith(_NO_NOUN_ENDS)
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
    plain = 1 < len(word) <= _LONGEST_WORD and word[0].isalpha() and not re.search("['’_]", word)
    if not plain or is_unspaced(word) or word.lower() in HONORIFICS or _WEEKDAY.fullmatch(word):
        return ()
    return tuple(terms(word)) if salience(word.lower()) > _FILLER else ()


def _unspaced_parts(text: str) -> Iterator[str]:
    """With no spaces to go by: a word in katakana, or any two to four characters other than kana."""
    for run in _IDEOGRAPHS.finditer(text):
        if run["katakana"]:
            yield run[0]
        else:
            yield from (run[0][at : at + n] for n in (2, 3, 4) for at in range(len(run[0]) - n + 1))
