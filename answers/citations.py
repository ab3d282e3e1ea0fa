"""The check of a model's answer against the passages that it was given."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from ..evidence import Citation, Cited, Passage
from ..language.sentences import sentence_spans
from .markers import MARKER, blank_code, outside_code, with_real_markers
from .statements import Statement
from .support import Claim, Source

_TRAILING_MARKERS = re.compile(r"(?:[ \t]*\[\d{1,9}\])*[.。]?")
_LIST_MARK = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_HEADING = re.compile(r"[ \t]*(?:#{1,6}\s|\*\*[^*\n]{1,200}(?<!\.)\*\*:?[ \t\r]*$)", re.MULTILINE)
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-{2,}:?\s*\|")
_LABEL = re.compile(r"\*\*[^*:]{1,60}(?::\*\*|\*\*:)")
_NOT_CLAIMED = re.compile(r"[\[⟦]\d[\d, ]*[\]⟧]|\*\*(?:\d\d?\.)?|\b[Pp]assages? \d+")


def check_citations(text: str, passages: Sequence[Passage], *, question: str = "") -> Cited:
    """Remove invented numbers, attach missing ones, and list the sentences that no passage supports."""
    text = with_real_markers(text, [passage.text for passage in passages])
    sources, asked, sentences = dict(enumerate(map(Source, passages), 1)), Source(question), _sentences(text)
    cited = [[sources[n] for n in numbers if n in sources] for _, _, numbers, _ in sentences]
    stated = {f for (*_, claim), own in zip(sentences, cited, strict=True) for f in claim.given_figures(own)}
    used: dict[int, list[Statement]] = {}
    pieces, unsupported, position = [], [], 0
    for (start, end, numbers, claim), own in zip(sentences, cited, strict=True):
        written, every = text[start:end], list(sources.values())
        strays = own and claim.strays_from([*every, asked])
        supported = not strays and claim.supported_by(own or every, asked, stated)
        if not (supported if own else claim.text.endswith((":", "?"))):
            share, best = max(((claim.overlap(one, asked), -n) for n, one in sources.items()), default=(0, 0))
            if share:
                numbers, supported, written = [-best], True, _cite(written, -best)
        unsupported += [] if supported else [written]
        for number in sources.keys() & numbers:
            used.setdefault(number, []).extend(claim.closest(sources[number]))
        pieces += [text[position:start], written]
        position = end
    text = "".join([*pieces, text[position:]])
    numbers = sorted(sources.keys() & map(int, MARKER.findall(blank_code(text))))
    citations = [citation(n, passages[n - 1], used.get(n, [])) for n in numbers]
    return Cited(text=text, citations=citations, unsupported=list(dict.fromkeys(unsupported)))


def claims_in(text: str) -> list[str]:
    """The sentences that state something, each as written."""
    return [text[start:end] for start, end, _, _ in _sentences(text)]


def supported_share(cited: Cited) -> float:
    """The share of sentences that are cited and not marked. A marker covers the rest of its line too."""
    numbers, verdicts = {each.number for each in cited.citations}, []
    is_cited, later = False, len(cited.text)
    for start, end, own, claim in reversed(_sentences(cited.text)):
        is_cited = (is_cited and "\n" not in cited.text[end:later]) or not numbers.isdisjoint(own)
        later = start
        if is_cited or not claim.text.endswith(":"):
            verdicts.append(is_cited and cited.text[start:end] not in cited.unsupported)
    return sum(verdicts) / len(verdicts) if verdicts else 0.0


def citation(number: int, passage: Passage, used: Sequence[Statement] = ()) -> Citation:
    """Its quote spans the statements used, or else is the whole passage."""
    spans = sorted({(one.start, one.end) for one in used})
    quote = passage.text[spans[0][0] : max(end for _, end in spans)] if spans else passage.text
    parts = [passage.text[start:end].strip() for start, end in spans]
    return Citation(number=number, quote=quote.strip(), parts=parts, **passage.model_dump())


def _sentences(text: str) -> list[tuple[int, int, list[int], Claim]]:
    """The sentences outside code and headings, each with the markers in it or just after its full stop."""
    prose = blank_code(text)
    bare = MARKER.sub(lambda marker: " " * len(marker.group()), prose)
    breaks = [-1, *(match.start() for match in re.finditer("\n", text)), len(text)]
    found, position = [], 0
    for start, end in sentence_spans(bare):
        row = bisect_right(breaks, start) - 1
        mark = _LIST_MARK.match(prose, breaks[row] + 1)
        if mark and (mark.end() > start or not bare[mark.end() : start].strip()):
            start = mark.end()
        trailing = _TRAILING_MARKERS.match(prose, end)
        start, position = max(start, position), trailing.end() if trailing else end
        is_heading = _HEADING.match(bare, breaks[row] + 1) or _TABLE_RULE.match(bare, breaks[row + 1])
        if start < position and not is_heading:
            numbers = list(dict.fromkeys(filter(None, map(int, MARKER.findall(prose, start, position)))))
            # A bold label, such as "**Total Cost:**", has its capitals for show.
            said = _NOT_CLAIMED.sub("", _LABEL.sub(lambda label: label[0].lower(), bare[start:position]))
            found.append((start, position, numbers, Claim(" ".join(said.split()))))
    return found


def _cite(sentence: str, number: int) -> str:
    """The sentence with this marker for its own, before its full stop or its row's last bar."""
    bare = outside_code(sentence, lambda prose: re.sub(r" ?\[[1-9]\d{0,8}\]", "", prose))
    body = bare.rstrip(" .!。！|")
    return f"{body} [{number}]{bare[len(body) :]}"
