"""The differences between two documents: their sections are aligned, and then the sentences in each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pydantic import BaseModel, Field
from rapidfuzz.distance import LCSseq

from ..answers.statements import plain
from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms

_SAME_SECTION, _SAME_SENTENCE, _SAME_ELSEWHERE = 0.3, 0.4, 0.7
_MOVABLE_WORDS = 8  # A shorter sentence, such as "Fee: $10", takes its meaning from its place.
_COMMON = 50  # A term of more texts than this finds no candidates, or pairing would take their square.
_LIST_MARK = re.compile(r"^(?:[#>*+•-]+ |\(?(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z])[.)] )+")
# What is left out is typography. Signs that go with figures stay.
_MEANING = re.compile(
    r"[^\W_]+(?:[.,]\d+)*|[%‰$¢£¥\u20a0-\u20c0<>=+±≤≥≠☐☑☒✓✗]|~~|(?<!\w)[-−](?=\d)"
    r"|\((?=\d[\d.,]{2,}\))"  # In accounts, a negative amount.
    r"|\|(?= *\|.*\w)"  # An empty cell, which tells the column of those after it.
)


class Side(BaseModel):
    passage_id: str
    quote: str


class Change(BaseModel):
    kind: Literal["added", "removed", "changed"]
    section: str = Field(description="Its headings, in the second document if that has the section.")
    before: Side | None = None
    after: Side | None = None


@dataclass(eq=False)
class _Sentence:
    side: Side
    section: str
    words: tuple[str, ...]
    place: float = 0  # In the second document's order.


def changes_between(first: Sequence[Passage], second: Sequence[Passage]) -> list[Change]:
    """In the second document's order. Text that was only moved, renumbered or restyled is no change."""
    old, new = _sections(first), _sections(second)
    for number, sentence in enumerate(sentence for section in new for sentence in section):
        sentence.place = number
    aligned = _aligned(old, new)
    pairs: dict[_Sentence, _Sentence] = {}
    for at, other in aligned.items():
        was, now_is = ([each.words for each in section] for section in (old[at], new[other]))
        for a, b, size in LCSseq.editops(was, now_is).as_matching_blocks():
            pairs |= zip(old[at][a : a + size], new[other][b : b + size], strict=True)
    before, after = ([each for section in side for each in section] for side in (old, new))
    taken = set(pairs.values())

    def pair_up(some: Sequence[_Sentence], others: Sequence[_Sentence], least: float) -> None:
        some, others = [each for each in some if each not in pairs], [e for e in others if e not in taken]
        for a, b in _likest([set(each.words) for each in some], [set(each.words) for each in others], least):
            pairs[some[a]] = others[b]
            taken.add(others[b])

    long = [[each for each in side if len(each.words) >= _MOVABLE_WORDS] for side in (before, after)]
    pair_up(long[0], long[1], 1)
    for at, other in aligned.items():
        pair_up(old[at], new[other], _SAME_SENTENCE)
    pair_up(long[0], long[1], _SAME_ELSEWHERE)

    found = [
        (e.place, Change(kind="added", section=e.section, after=e.side)) for e in after if e not in taken
    ]
    place, renamed = -0.5, {old[at][0].section: new[other][0].section for at, other in aligned.items()}
    for each in before:
        if (now := pairs.get(each)) is None:
            section = renamed.get(each.section, each.section)
            found.append((place, Change(kind="removed", section=section, before=each.side)))
            continue
        place = now.place + 0.5
        if now.words != each.words:
            found.append(
                (now.place, Change(kind="changed", section=now.section, before=each.side, after=now.side))
            )
    return [change for _, change in sorted(found, key=lambda pair: pair[0])]


def _sections(passages: Sequence[Passage]) -> list[list[_Sentence]]:
    sentences = []
    for passage in passages:
        section = passage.title.partition(" > ")[2]
        for start, end in sentence_spans(passage.text):
            quote = passage.text[start:end]
            if quote.startswith("#"):  # A passage may hold several short sections.
                heading = plain(quote.lstrip("# "))
                section = section if heading in passage.title.split(" > ") else _beside(passage, heading)
            if words := _words(quote):
                sentences.append(_Sentence(Side(passage_id=passage.passage_id, quote=quote), section, words))
    return [list(own) for _, own in groupby(sentences, lambda each: each.section)]


def _beside(passage: Passage, heading: str) -> str:
    return " > ".join([*passage.title.split(" > ")[1:2], heading])


def _words(text: str) -> tuple[str, ...]:
    return tuple(_MEANING.findall(_LIST_MARK.sub("", plain(text)).casefold()))


def _aligned(old: list[list[_Sentence]], new: list[list[_Sentence]]) -> dict[int, int]:
    """By their headings where each side has just one of that name, and otherwise by their words."""
    if len(old) == len(new) == 1:
        return {0: 0}
    names = [[_words(section[0].section.rpartition(" > ")[2]) for section in side] for side in (old, new)]
    uses = [Counter(side) for side in names]
    places = {name: at for at, name in enumerate(names[1])}
    aligned = {at: places[name] for at, name in enumerate(names[0]) if uses[0][name] == uses[1][name] == 1}
    left = [
        [
            set() if at in done else set(terms(" ".join(each.side.quote for each in own)))
            for at, own in enumerate(side)
        ]
        for side, done in ((old, set(aligned)), (new, set(aligned.values())))
    ]
    return aligned | dict(_likest(left[0], left[1], _SAME_SECTION))


def _likest(some: Sequence[set[str]], others: Sequence[set[str]], least: float) -> Iterator[tuple[int, int]]:
    """Pairs that share at least that much of their words, the likest first, with none in two pairs."""
    holders: dict[str, list[int]] = {}
    for at, own in enumerate(others):
        for word in own:
            holders.setdefault(word, []).append(at)
    scored = []
    for at, own in enumerate(some):
        near = Counter(o for word in own if len(held := holders.get(word, [])) <= _COMMON for o in held)
        for other in sorted(near, key=lambda other: (-near[other], other))[:_COMMON]:
            if (share := len(own & others[other]) / len(own | others[other])) >= least:
                scored.append((-share, at, other))
    paired, taken = set(), set()
    for _, at, other in sorted(scored):
        if at not in paired and other not in taken:
            paired.add(at)
            taken.add(other)
            yield at, other
