"""The check of a model's answer against the passages that it was given."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from ..evidence import Citation, Cited, Passage
from ..language.sentences import sentence_spans
from .markers import MARKER, blank_code, disarm, outside_code
from .support import Claim, Source
from .vocabulary import is_ordinary
from .writing import without_tags

_WRITTEN_MARKER = re.compile(
    r"(?P<space>(?<=\d\]), ?|[ \t]?)[\[【](?P<numbers>\^?(?:(?:passage|source)s? )?\d{1,9}"
    r"(?: ?[,;，–-] ?(?:(?:passage|source) )?\d{1,9}){0,30})[\]】]",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")
_TRAILING_MARKERS = re.compile(r"(?:[ \t]*\[\d{1,9}\])*[.。]?")
_LIST_MARK = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_HEADING = re.compile(r"[ \t]*(?:#{1,6}\s|\*\*[^*.\n]{1,200}\*\*:?[ \t\r]*$)", re.MULTILINE)
_LABEL = re.compile(r"\*\*([^*:]{1,60})(?::\*\*|\*\*:)")
_INTERVAL = re.compile(r"[\[⟦]\d[\d, ]*[\]⟧]")
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-{2,}:?\s*\|")


@dataclass(frozen=True, slots=True)
class _Sentence:
    start: int
    end: int
    numbers: list[int]
    claim: Claim | None


def check_citations(
    text: str, passages: Sequence[Passage], *, question: str = "", attach: bool = True
) -> Cited:
    """Remove invented numbers, attach missing ones, and list the sentences that no passage bears out.

    `[n]` is `passages[n - 1]`, before and after. Names and figures in `question` count as given.
    """
    text = _with_real_markers(without_tags(text), passages)
    sources = dict(enumerate(map(Source.of, passages), 1))
    asked = Source(question)
    claims: dict[int, list[Claim]] = {}
    pieces, unsupported, position = [], [], 0
    for sentence in _sentences(text):
        written, numbers = text[sentence.start : sentence.end], sentence.numbers
        if claim := sentence.claim:
            numbers, supported = _judge(claim, sentence.numbers, sources, asked)
            if attach and numbers != sentence.numbers:
                written = _cite(written, numbers)
            if not supported:
                unsupported.append(written)
            for number in numbers:
                claims.setdefault(number, []).append(claim)
        pieces += [text[position : sentence.start], written]
        position = sentence.end
    text = "".join([*pieces, text[position:]])
    used = sorted({int(number) for number in MARKER.findall(blank_code(text))} & sources.keys())
    citations = [
        citation(n, passages[n - 1], _quote(passages[n - 1], sources[n], claims.get(n, []))) for n in used
    ]
    return Cited(text=text, citations=citations, unsupported=list(dict.fromkeys(unsupported)))


def claims_in(text: str) -> list[str]:
    """The sentences that state something, each as written."""
    return [text[each.start : each.end] for each in _sentences(text) if each.claim]


def supported_share(cited: Cited) -> float:
    """The share of sentences that are cited and not listed as unsupported.

    Headings and lines that introduce a list are left out. A marker covers its line's earlier sentences too.
    """
    numbers, verdicts = {each.number for each in cited.citations}, []
    is_cited, later = False, len(cited.text)
    for sentence in reversed(_sentences(cited.text)):
        is_cited = is_cited and "\n" not in cited.text[sentence.end : later]
        is_cited, later = is_cited or not numbers.isdisjoint(sentence.numbers), sentence.start
        is_label = cited.text.startswith("**", sentence.start) and cited.text.startswith("\n- ", sentence.end)
        if sentence.claim and (is_cited or not (is_label or sentence.claim.text.endswith(":"))):
            verdicts.append(is_cited and cited.text[sentence.start : sentence.end] not in cited.unsupported)
    return sum(verdicts) / len(verdicts) if verdicts else 0.0


def citation(number: int, passage: Passage, quote: str) -> Citation:
    return Citation(
        number=number,
        document=passage.document,
        passage_id=passage.passage_id,
        quote=quote,
        location=passage.location,
        title=passage.title,
        date=passage.date,
        text=passage.text,
    )


def _with_real_markers(text: str, passages: Sequence[Passage]) -> str:
    """Write each marker as `[n]`, one number to a pair of brackets, and drop those that name no passage."""

    def rewrite(match: re.Match[str]) -> str:
        ranges = [(int(low), int(high or low)) for low, high in _RANGE.findall(match["numbers"])]
        brackets = match.string[match.end("space") : match.end("numbers") + 1]
        word = re.search(r"\w+$", match.string[max(match.start() - 30, 0) : match.end("space")], re.ASCII)
        if ranges[0][0] == 0 and (word or len(ranges) > 1):
            return match.group()  # a[0], or the interval [0, 1]
        real = [n for low, high in ranges for n in range(max(low, 1), min(high, len(passages)) + 1)]
        copied = (word.group() if word else "") + brackets
        if (word or not real) and any(copied in passage.text for passage in passages):
            return disarm(match.group())
        if not real:
            # "[9][1]" keeps the space before it for the marker that remains.
            return match["space"] if match.string.startswith("[", match.end()) else ""
        return match["space"] + "".join(f"[{n}]" for n in dict.fromkeys(real))

    return outside_code(text, lambda prose: _WRITTEN_MARKER.sub(rewrite, prose))


def _sentences(text: str) -> list[_Sentence]:
    """The sentences outside code blocks, each with the markers in it or just after its full stop."""
    prose = blank_code(text)
    bare = MARKER.sub(lambda marker: " " * len(marker.group()), prose)
    breaks = [-1, *(match.start() for match in re.finditer("\n", text)), len(text)]
    found, position = [], 0
    for start, end in sentence_spans(bare):
        row = bisect_right(breaks, start) - 1
        mark = _LIST_MARK.match(prose, breaks[row] + 1)
        if mark and (mark.end() > start or not bare[mark.end() : start].strip()):
            start = mark.end()
        start = max(start, position)
        trailing = _TRAILING_MARKERS.match(prose, end)
        end = trailing.end() if trailing else end
        if start >= end:
            continue
        is_heading = _HEADING.match(bare, breaks[row] + 1) or _TABLE_RULE.match(bare, breaks[row + 1])
        claim = None if is_heading else _claim(bare[start:end])
        numbers = list(
            dict.fromkeys(int(number) for number in MARKER.findall(prose, start, end) if int(number))
        )
        found.append(_Sentence(start, end, numbers, claim))
        position = end
    return found


def _claim(sentence: str) -> Claim:
    """A bold label such as "**Total Cost:**" has capitals for show, unless it holds a rare word."""

    def for_show(label: re.Match[str]) -> str:
        return label.group().lower() if all(map(is_ordinary, label[1].split())) else label.group()

    return Claim(" ".join(_INTERVAL.sub("", _LABEL.sub(for_show, sentence)).replace("**", "").split()))


def _judge(
    claim: Claim, cited: list[int], sources: dict[int, Source], asked: Source
) -> tuple[list[int], bool]:
    """The numbers that a sentence should carry, and whether their passages bear it out."""
    own = [sources[number] for number in cited if number in sources]
    if own and claim.facts_held_by([*own, asked]) and not claim.unrelated_to(own):
        return cited, not claim.contradicts(own)
    if not own and claim.text.endswith((":", "?")):
        return cited, claim.facts_held_by([*sources.values(), asked])
    if supporting := [
        number for number, source in sources.items() if claim.clearly_supported_by(source, asked)
    ]:
        best = max(supporting, key=lambda number: claim.overlap(sources[number]))
        return [*(n for n in cited if n in supporting), best], True
    everything = list(sources.values())
    return cited, not own and claim.facts_held_by([*everything, asked]) and not claim.contradicts(everything)


def _cite(sentence: str, numbers: list[int]) -> str:
    """The sentence with these markers for its own, before its full stop or its row's last bar."""
    bare = outside_code(sentence, lambda prose: re.sub(r" ?\[[1-9]\d{0,8}\]", "", prose))
    body = bare.rstrip(" .!。！|")
    return f"{body} {''.join(f'[{number}]' for number in numbers)}{bare[len(body) :]}"


def _quote(passage: Passage, source: Source, claims: list[Claim]) -> str:
    """The stretch of the passage that holds what was cited from it."""
    closest = [statement for claim in claims if (statement := claim.closest(source))] or source.statements[:1]
    if not closest:
        return passage.text.strip()
    return passage.text[min(one.start for one in closest) : max(one.end for one in closest)]
