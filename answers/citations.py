"""The check of a model's answer against the passages that it was given."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ..evidence import Citation, Cited, Passage
from ..language.sentences import sentence_spans
from .markers import MARKER, blank_code, outside_code, with_real_markers
from .statements import Statement
from .support import Claim, Source
from .tables import valid_tables

_TRAILING_MARKERS = re.compile(r"(?:[ \t]*\[\d{1,9}\])*[.。]?")
_LIST_MARK = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_HEADING = re.compile(r"[ \t]*(?:#{1,6}\s|\*\*[^*\n]{1,200}(?<!\.)\*\*:?[ \t\r]*$)", re.MULTILINE)
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-{2,}:?\s*\|")
_LABEL = re.compile(r"\*\*[^*:]{1,60}(?::\*\*|\*\*:)")
_NOT_CLAIMED = re.compile(r"[\[⟦]\d[\d, ]*[\]⟧]|\*\*(?:\d\d?\.)?|\b[Pp]assages? \d+")


class _Sentence(NamedTuple):
    start: int
    end: int
    numbers: list[int]  # Of the markers in it, or just after its full stop.
    claim: Claim


def check_citations(text: str, passages: Sequence[Passage], *, question: str = "") -> Cited:
    """Remove invented numbers, attach missing ones, and list the sentences that no passage supports."""
    text = valid_tables(with_real_markers(text, [passage.text for passage in passages]))
    sentences = _sentences(text)
    checker = _Checker(passages, question, sentences)
    used: dict[int, list[Statement]] = {}
    pieces, unsupported, position = [], [], 0
    for sentence in sentences:
        written, numbers = text[sentence.start : sentence.end], sentence.numbers
        is_supported = checker.supports(sentence)
        needs_source = not is_supported if numbers else not sentence.claim.text.endswith((":", "?"))
        if needs_source and (best := checker.clear_source(sentence.claim)):
            written, numbers, is_supported = _cite(written, best), [best], True
        if not is_supported:
            unsupported.append(written)
        for number in checker.sources.keys() & numbers:
            used.setdefault(number, []).extend(sentence.claim.closest(checker.sources[number]))
        pieces += [text[position : sentence.start], written]
        position = sentence.end
    text = "".join([*pieces, text[position:]])
    numbers = sorted(checker.sources.keys() & map(int, MARKER.findall(blank_code(text))))
    citations = [citation(n, passages[n - 1], used.get(n, [])) for n in numbers]
    return Cited(text=text, citations=citations, unsupported=list(dict.fromkeys(unsupported)))


class _Checker:
    """Judges each sentence of one answer, in the light of its other sentences."""

    def __init__(self, passages: Sequence[Passage], question: str, sentences: Sequence[_Sentence]) -> None:
        self.sources = dict(enumerate(map(Source, passages), 1))
        self._every, self._asked = list(self.sources.values()), Source(question)
        self._subjects = {each.claim.subject for each in sentences} - {""}
        self._stated = {
            figure for each in sentences for figure in each.claim.given_figures(self._cited(each))
        }

    def supports(self, sentence: _Sentence) -> bool:
        """By the passages that it cites or, if it cites none, by any."""
        claim, cited = sentence.claim, self._cited(sentence)
        if cited and claim.strays_from([*self._every, self._asked]):
            return False
        return claim.supported_by(cited or self._every, self._asked, self._stated) and self._is_in_place(
            claim
        )

    def clear_source(self, claim: Claim) -> int | None:
        """The number of the first passage that supports it best, if any does so clearly."""
        shares = {number: claim.overlap(source, self._asked) for number, source in self.sources.items()}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] and self._is_in_place(claim) else None

    def _is_in_place(self, claim: Claim) -> bool:
        return not claim.misplaces_figure(self._every, self._subjects)

    def _cited(self, sentence: _Sentence) -> list[Source]:
        return [self.sources[number] for number in sentence.numbers if number in self.sources]


def claims_in(text: str) -> list[str]:
    """The sentences that state something, each as written."""
    return [text[start:end] for start, end, _, _ in _sentences(text)]


def supported_share(cited: Cited) -> float:
    """The share of sentences that are cited and not marked.

    A marker covers the rest of its line too and, in a table, the rows and the label above it.
    """
    numbers, verdicts = {each.number for each in cited.citations}, []
    is_cited, later = False, len(cited.text)
    for start, end, own, claim in reversed(_sentences(cited.text)):
        line = cited.text[cited.text.rfind("\n", 0, start) + 1 : end]
        heads_table = line.startswith(("|", "**")) and cited.text.startswith("|", later)
        is_cited = is_cited and (heads_table or "\n" not in cited.text[end:later])
        is_cited = is_cited or not numbers.isdisjoint(own)
        later = start
        if is_cited or not claim.text.endswith(":"):
            verdicts.append(is_cited and cited.text[start:end] not in cited.unsupported)
    return sum(verdicts) / len(verdicts) if verdicts else 0.0


def citation(number: int, passage: Passage, used: Sequence[Statement] = ()) -> Citation:
    """Its quote spans the statements used, with the line that opens their list, or else is the whole."""
    spans = sorted({span for one in used for span in (one.spans[-1:] if one.is_row else one.spans)})
    quote = (passage.text[spans[0][0] : max(end for _, end in spans)] if spans else passage.text).strip()
    parts = [passage.text[start:end].strip() for start, end in spans]
    place = {"location": passage.location_at(passage.text.find(quote))}
    return Citation(number=number, quote=quote, parts=parts, **passage.model_dump() | place)


def _sentences(text: str) -> list[_Sentence]:
    """The sentences outside code and headings."""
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
            found.append(_Sentence(start, position, numbers, Claim(" ".join(said.split()))))
    return found


def _cite(sentence: str, number: int) -> str:
    """The sentence with this marker for its own, before its full stop or its row's last bar."""
    bare = outside_code(sentence, lambda prose: re.sub(r" ?\[[1-9]\d{0,8}\]", "", prose))
    body = bare.rstrip(" .!。！|")
    return f"{body} [{number}]{bare[len(body) :]}"
