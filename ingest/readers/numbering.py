"""The headings of a text that marks none: chapters, clauses, a changelog's versions and lines set apart.

A number alone proves nothing, as "Section 4" may be a reference and "3." a step. It counts only as one of a
sequence with text under it, which also tells a section from its line in the table of contents.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from ...language.sections import SPELLED, is_bibliography
from ...language.terms import STOP_WORDS
from .decoding import numeral, one_line

# From the outermost division inwards. Those with no word are `_ROMAN`, `_PLAIN` and `_DECIMAL`.
_DIVISIONS = (
    "book volume buch livre libro 卷 編 编",
    "part teil partie parte deel часть 部",
    "title titel titre título titolo",
    "chapter kapitel chapitre capítulo capitolo hoofdstuk глава 章 장",
    "abschnitt afdeling sección sezione 节 節",
    "article art. artikel artículo articolo artigo статья 条 條 조",
    "",
    "section sec. clause rule §",
)
_ANNEX, _ROMAN, _PLAIN, _DECIMAL = -1, 6, 8, 9
_RANKS = {word: rank for rank, words in enumerate(_DIVISIONS) for word in words.split()}
_HAN = ("", *"一二三四五六七八九")
_VALUES = {
    **{numeral(number, "i"): number for number in range(1, 200)},
    **SPELLED,
    **{(_HAN[n // 10] * (n >= 20) + "十") * (n >= 10) + _HAN[n % 10]: n for n in range(1, 100)},
}
_NUMBERED = re.compile(
    rf"(?<!\S)(?:(?P<word>(?![a-z])(?i:{'|'.join(map(re.escape, _RANKS))}))[^\S\n]*+)?"
    rf"(?P<number>\d{{1,3}}(?:\.\d\d?|[a-z])?|[IVXLC]{{1,8}}|(?(word)(?i:{'|'.join(SPELLED)})|(?!)))"
    r"(?(word)(?:er|\.?[º°])?)(?P<mark>[.:]?)(?:(?<=\.)[-–—])?(?:(?!\S)|(?<=[.:])(?=[A-Z][a-z]))"
    r"|(?<!\S)[第제](?P<han>\d{1,3}|[一二三四五六七八九十]{1,3})(?P<unit>[卷編编部章장节節条條조])(?![^\s（(])"
)
_ANNEX_LINE = re.compile(
    r"^[^\S\n]*+((?=[A-Z])(?i:exhibit|schedule|annexe?|appendix|attachment|anlage|anhang|anexo)"
    r" +(?:[A-Z]|[IVX]{2,4}|\d\d?))(?= *$| *[:–—-] |  | [A-Z]{2})",
    re.MULTILINE,
)
_VERSION_LINE = re.compile(
    r"^[*=\[ ]{0,4}(?:(?i:version |release |v)(?=\d+\.\d)|(?=\d+\.\d+\.\d))(\d{1,4}(?:\.\d{1,3}){1,3})"
    r"(?![.\d]*\d).{0,60}$",
    re.MULTILINE,
)
_OWN_LINE = re.compile(r"(?:\A|(?<=\n\n))[^\S\n]*+([^\W\d_]{3}[\w &/,'’-]{0,50}?):?[^\S\n]*+$", re.MULTILINE)
_FILLED_LINE = re.compile(r"^([^\S\n]*+)\S", re.MULTILINE)
_AT_THE_MARGIN = re.compile(
    r"(?<=\n\n)([^\W\d_](?: ?[^\s:;={}]){1,70}+)(?<![.,])(?=\n\n? {2,}+(?:[^\s=]++ ){5})"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_CAPTION = re.compile(r"[\s:–—-]*+(?P<words>[^\n]{1,90}?)(?P<end>[.:](?!\S)|[^\S\n]*(?:\n\s*\n|\n|\Z)|\s\s)")
_CAPITALS = re.compile(r"[\s:–—-]*+(?P<words>(?:[A-Z][A-Z,;&/'-]++ ){1,10})")
# What a sequence loses when it leaves out a number, or starts again. A heading with text under it gains 1.
_GAP, _RESTART, _LATE_START = 0.6, 1.5, 1.0
_LEAST_LETTERS = 25
_WRAPPED_LINE = 45
_INDENTED = 0.7
# Of the first words under a heading, so many are in lower case. Under a company that signs, they are not.
_OPENING_WORDS, _PROSE = 10, 4


class Heading(NamedTuple):
    """A higher `level` is deeper. The text may go on after `end`, on the same line."""

    start: int
    end: int
    level: int
    text: str


@dataclass
class _Candidate:
    start: int
    end: int
    rank: int
    number: tuple[int, ...]
    has_caption: bool = False
    has_text: bool = False
    opens_run: bool = False


def numbered_headings(text: str) -> list[Heading]:
    """A document may list its own earlier versions, and still be no changelog."""
    return max(_versions(text), _divisions(text), key=len)


def _divisions(text: str) -> list[Heading]:
    candidates = [found for match in _NUMBERED.finditer(text) if (found := _candidate(text, match))]
    if _is_indented(text):
        candidates = _without_steps(text, candidates)
    _measure(text, candidates)
    by_rank = groupby(sorted(candidates, key=lambda each: each.rank), lambda each: each.rank)
    runs = [run for _, alike in by_rank for run in _runs(list(alike)) if _is_outline(run)]
    chosen = _without_lists(sorted((each for run in runs for each in run), key=lambda each: each.start))
    headings = []
    parent = None
    for each in sorted([*chosen, *_annexes(text, chosen)], key=lambda each: each.start):
        level = each.rank
        if each.rank != _DECIMAL:
            parent = each
        elif parent and parent.rank > 4 and parent.number[0] != each.number[0]:
            level = parent.rank  # The heading of its own section was not found.
        headings.append(Heading(each.start, each.end, level + 2, one_line(text[each.start : each.end])))
    return [heading._replace(text=heading.text.rstrip(".:")) for heading in headings]


def capital_headings(text: str) -> list[Heading]:
    """Short lines in capitals with prose under them. A play's speakers come again, and headings do not."""
    lines = [line for line in _OWN_LINE.finditer(text) if line[1].isupper()]
    ends = [*(line.start() for line in lines[1:]), len(text)]
    filled = [
        Heading(*line.span(1), 2, one_line(line[1]))
        for line, end in zip(lines, ends, strict=False)
        if line.start() and sum(map(str.islower, text[line.end() : end].split()[:_OPENING_WORDS])) >= _PROSE
    ]
    is_outline = len(filled) > 1 and len({each.text for each in filled}) > 0.8 * len(filled)
    return filled if is_outline else []


def with_outdented(text: str, headings: Sequence[Heading]) -> list[Heading]:
    """Where prose is indented, as in a manual page or a saved web page, a line at the margin heads it."""
    starts, level = {each.start for each in headings}, min((each.level for each in headings), default=2)
    lines = _AT_THE_MARGIN.finditer(text) if _is_indented(text) else ()
    found = [Heading(*line.span(1), level, line[1]) for line in lines if line.start() not in starts]
    is_outline = len({each.text for each in found}) > max(0.8 * len(found), not headings)
    return sorted([*headings, *found * is_outline])


def _is_indented(text: str) -> bool:
    indents = _FILLED_LINE.findall(text)
    return sum(map(bool, indents)) > _INDENTED * len(indents)


def with_bibliography(text: str, headings: Sequence[Heading]) -> list[Heading]:
    """A paper's "References" has no number, and would pass for the end of its last section."""
    for line in _OWN_LINE.finditer(text):
        is_last = all(each.end <= line.start(1) for each in headings[-1:])
        if (
            is_bibliography(line[1])
            and is_last
            and len(_YEAR.findall(text, line.end(), line.end() + 600)) > 1
        ):
            return [*headings, Heading(*line.span(1), 1, one_line(line[1]))]
    return list(headings)


def is_title(words: str) -> bool:
    """Whether it is written as titles are in English: with a capital for each longer word."""
    longer = [word for word in words.split() if len(word) > 4 and word[0].isalpha()]
    return words.lstrip("\"“'[(")[:1].isupper() and all(word[0].isupper() for word in longer)


def _versions(text: str) -> list[Heading]:
    """A changelog counts down, which a contract's clause 4.2.1 does not."""
    lines = [line for line in _VERSION_LINE.finditer(text) if not _runs_on(*_above(text, line.start()))]
    numbers = [tuple(map(int, line[1].split("."))) for line in lines]
    falls = sum(earlier > later for earlier, later in pairwise(numbers))
    if not falls or falls < 0.75 * (len(lines) - 1):
        return []
    return [Heading(line.start(), line.end(1), 1, one_line(line[0]).strip("*=: ")) for line in lines]


def _above(text: str, start: int) -> tuple[str, str]:
    """The words before a place, and the white space between."""
    before = text[max(start - 200, 0) : start]
    above = before.rstrip()
    return above, before[len(above) :]


def _runs_on(above: str, space: str) -> bool:
    """Whether the line above was wrapped in the middle of a sentence."""
    is_wrapped = space.count("\n") == 1 and len(above.rpartition("\n")[2]) >= _WRAPPED_LINE
    return is_wrapped and (above[-1].islower() or above[-1] == ",")


def _candidate(text: str, match: re.Match[str]) -> _Candidate | None:
    start, end = match.span()
    word, written = match["word"] or match["unit"], (match["number"] or match["han"]).lower()
    above, space = _above(text, start)
    following = text[end : end + 80].partition("\n")[0].lstrip(" \t\xa0:–—-")[:1]
    opens_line = "\n" in space or not above
    if opens_line:
        is_start = not _runs_on(above, space)
    else:
        # Text that was copied from a page has lost its line ends.
        last = above.rpartition(" ")[2]
        is_first = written.endswith((".1", ".01")) and last.istitle()
        is_start = last[-1] in '.:;"”)]' or len(space) > 1 or last.isupper() or last.isdecimal() or is_first
    if not is_start or following.islower() or not (following.isalpha() or following in '"“([*'):
        return None
    if not written[0].isdecimal():
        is_heading = word or (opens_line and (match["mark"] or not following))
        if not is_heading or written not in _VALUES:
            return None
        return _Candidate(start, end, _RANKS[word.lower()] if word else _ROMAN, (_VALUES[written], 0))
    if "." in written:
        number = tuple(map(int, written.split(".")))
        return _Candidate(start, end, _DECIMAL, number) if word or following else None
    # Alone on its line, it is the number of a page.
    if not word and not (match["mark"] == "." or (opens_line and following and not match["mark"])):
        return None
    letter = written.lstrip("0123456789") if not written.isdecimal() else ""
    number = (int(written.removesuffix(letter)), ord(letter) - ord("a") + 1 if letter else 0)
    return _Candidate(start, end, _RANKS[word.lower()] if word else _PLAIN, number)


def _without_steps(text: str, candidates: list[_Candidate]) -> list[_Candidate]:
    """If plain numbers stand at the margin of indented prose, those inside it are the items of lists."""
    plain = [each for each in candidates if each.rank == _PLAIN]
    outer = {each.start: each.number for each in plain if text[each.start - 1 : each.start] in "\n"}
    if len(taken := set(outer.values())) < 3:
        return candidates
    last = max(taken)
    steps = {each.start for each in plain if each.number in taken or each.number > last} - outer.keys()
    return [each for each in candidates if each.start not in steps]


def _measure(text: str, candidates: Sequence[_Candidate]) -> None:
    """Take in each one's caption, and see whether it has text, of its own or in a first subsection."""
    following = _Candidate(len(text), len(text), _ANNEX, ())
    for each in reversed(candidates):
        own = text[each.end : min(following.start, each.end + 400)]
        length = _caption_length(own, each.rank)
        each.end, each.has_caption = each.end + length, length > 0
        is_long = sum(map(str.isalpha, own[length:])) >= _LEAST_LETTERS
        has_own = (is_long or _is_sentence(own[length:])) and "...." not in own[:150]
        opens_list = (each.rank, following.rank, following.number) == (_DECIMAL, _PLAIN, (1, 0))
        each.has_text = has_own or ((following.rank > each.rank or opens_list) and following.has_text)
        following = each


def _caption_length(text: str, rank: int) -> int:
    if match := _CAPTION.match(text):
        words, end = match["words"], match["end"]
        is_below = "\n" in text[: match.start("words")]
        is_line = "\n" in end or not (end.strip() or text[match.end() :])
        is_prose = words[-1] in ",;?!\"”'。" or len(words.split()) > 12
        is_prose |= rank == _DECIMAL and _is_sentence(text) and not text[match.end() :].strip()
        if is_below:
            is_caption = is_line and (is_title(words) or end.count("\n") > 1) and len(words) < 60
        elif is_line:
            is_alone = (end.count("\n") != 1 and len(words) < 70) or (
                rank != _PLAIN and len(words) < _WRAPPED_LINE
            )
            is_caption = is_title(words) or is_alone
        else:
            is_caption = is_title(words) or (rank != _PLAIN and end == "." and len(words.split()) <= 3)
        if is_caption and not is_prose:
            return match.end("words") + (end in (".", ":"))
    match = _CAPITALS.match(text)
    is_caption = match is not None and len(match["words"]) > 5 and not text[match.end() :][:40].isupper()
    return match.end() - 1 if match and is_caption and text[match.end() :][:1].isupper() else 0


def _is_sentence(text: str) -> bool:
    """A short clause, such as "Risk passes on unloading.", which "Risk of Loss." is not."""
    words = text.split()
    is_lower = (word.isalpha() and word.islower() and word not in STOP_WORDS for word in words)
    return len(words) > 3 and words[-1].endswith(".") and any(is_lower)


def _runs(candidates: Sequence[_Candidate]) -> list[list[_Candidate]]:
    """The best sequence among those of one rank, cut where it starts again."""
    # For each number, the best score of a sequence that ends in it, and the place of that end.
    best: dict[tuple[int, ...], tuple[float, int]] = {}
    overall = (0.0, -1)
    links: list[int] = []
    for at, each in enumerate(candidates):
        is_first = each.number in ((1, 0), (1, 1))
        late = 0 if is_first or each.rank < _PLAIN else _LATE_START
        options = [(-late, -1, True), (overall[0] - _RESTART * (1 if is_first else 2), overall[1], True)]
        options += [(best[key][0] - cost, best[key][1], False) for key, cost in _before(each) if key in best]
        score, link, each.opens_run = max(options)
        score += 1 + each.has_caption / 2 if each.has_text else -0.1
        links.append(link)
        for key in (each.number, each.number[:1]):
            best[key] = max(best.get(key, (score, at)), (score, at))
        overall = max(overall, (score, at))
    runs: list[list[_Candidate]] = [[]]
    at = overall[1]
    while at >= 0:
        runs[-1].append(candidates[at])
        runs += [[]] * candidates[at].opens_run
        at = links[at]
    return [run[::-1] for run in runs if run]


def _before(each: _Candidate) -> Iterator[tuple[tuple[int, ...], float]]:
    """The numbers that it may follow, with what each costs. (4,) stands for 4, 4a, 4.7 and so on."""
    major, minor = each.number
    first = int(each.rank == _DECIMAL)
    for gap in range(3):
        yield (major, minor - 1 - gap), gap * _GAP
        if minor <= first + 1:
            # A section need have no subsections.
            yield (major - 1 - gap,), gap * _GAP * (not first) + max(minor - first, 0) * _GAP


def _is_outline(run: Sequence[_Candidate]) -> bool:
    filled = sum(each.has_text for each in run)
    if run[0].rank == _PLAIN and sum(each.has_caption for each in run) <= len(run) / 2:
        return False
    return filled >= (2 if run[0].rank < _PLAIN else 3) and filled > len(run) / 2


def _without_lists(chosen: Sequence[_Candidate]) -> list[_Candidate]:
    """What is numbered 1, 2, 3 between clauses 4.1 and 4.2 is a list inside the first."""
    kept: list[_Candidate] = []
    last, since = None, 0
    for each in chosen:
        if each.rank == _DECIMAL:
            if last == each.number[0] and not each.opens_run:
                del kept[since:]
            last, since = each.number[0], len(kept) + 1
        kept.append(each)
    return kept


def _annexes(text: str, chosen: Sequence[_Candidate]) -> Iterator[_Candidate]:
    """They end the last section. One that stands amid a sequence is only named there."""
    end = _Candidate(len(text), len(text), _ANNEX, (), opens_run=True)
    for above, below in pairwise([*chosen, end]):
        if below.opens_run and below.number[:1] <= (1,) and (below is end or above.number[0] > 1):
            for match in _ANNEX_LINE.finditer(text, above.end, below.start):
                length = _caption_length(text[match.end() : min(match.end() + 400, below.start)], _ANNEX)
                yield _Candidate(match.start(1), match.end() + length, _ANNEX, ())
