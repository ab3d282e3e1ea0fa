"""One numbering of passages across texts that were each written with their own."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from ..evidence import OMISSION, Citation, Cited, Passage, SearchResult
from .citations import check_citations
from .context import fit, quoted
from .excerpts import condensed
from .markers import MARKER, outside_code

_SPACED_MARKER = re.compile(rf" ?{MARKER.pattern}")


class Numbering:
    """Numbers passages from 1, in the order that it meets them.

    One search may bring an excerpt of a passage, and another a different one, or the whole. All are kept.
    """

    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self._numbers: dict[str, int] = {}
        self._shown: dict[str, str] = {}  # What the prompt has had of each.

    def number(self, passage: Passage) -> int:
        number = self._numbers.setdefault(passage.passage_id, len(self.passages) + 1)
        if number > len(self.passages):
            self.passages.append(passage)
        else:
            self.passages[number - 1] = self.passages[number - 1].merged(passage)
        return number

    def adopt(self, cited: Cited) -> Cited:
        """The same text and citations, in this numbering."""
        if not cited.citations:
            return cited
        new = {citation.number: self.number(citation.passage()) for citation in cited.citations}

        def renumber(marker: re.Match[str]) -> str:
            return f"[{new.get(int(marker[1]), marker[1])}]"

        return Cited(
            text=_each(MARKER, renumber, cited.text),
            citations=_merged(c.model_copy(update={"number": new[c.number]}) for c in cited.citations),
            unsupported=[_each(MARKER, renumber, sentence) for sentence in cited.unsupported],
        )

    def join(self, parts: Iterable[str | Cited], separator: str = "\n\n") -> Cited:
        adopted = [Cited(text=part) if isinstance(part, str) else self.adopt(part) for part in parts]
        return Cited(
            text=separator.join(part.text for part in adopted if part.text),
            citations=_merged(citation for part in adopted for citation in part.citations),
            unsupported=[sentence for part in adopted for sentence in part.unsupported],
        )

    def show(
        self,
        passages: Sequence[Passage],
        tokens: int,
        queries: Sequence[str] = (),
        whole: Collection[str] = (),
    ) -> str:
        """Quoted material for a prompt: the passages that it has not shown yet.

        Where not all fit, they are `condensed` to what bears on the queries. With none, the last are dropped.
        """
        fresh: dict[str, Passage] = {}
        for each in passages:
            if not self.has_shown(each):
                fresh[each.passage_id] = fresh.get(each.passage_id, each).merged(each)
        wanted = list(fresh.values())
        fitting = condensed(wanted, queries, tokens, whole) if queries else fit(wanted, tokens)
        fitting = [each for each in fitting if not self.has_shown(each)]
        for each in fitting:
            self._shown[each.passage_id] = self._shown.get(each.passage_id, "") + OMISSION + each.text
        # The whole passage is kept for its citation, though the prompt may show only a part.
        return "\n".join(quoted(self.number(fresh[passage.passage_id]), passage) for passage in fitting)

    def show_again(
        self,
        tokens: int,
        passages: Sequence[Passage] | None = None,
        queries: Sequence[str] = (),
        whole: Collection[str] = (),
    ) -> str:
        """These passages, or else every one so far, for a prompt that starts afresh."""
        self._shown.clear()
        return self.show(list(self.passages if passages is None else passages), tokens, queries, whole)

    def shown_of(self, passage: Passage) -> str:
        return self._shown.get(passage.passage_id, "").removeprefix(OMISSION)

    def has_shown(self, passage: Passage) -> bool:
        """Whether the prompt has had all of it."""
        return passage.passage_id in self._shown and passage.is_within(self.shown_of(passage))

    def coverage(self, results: Sequence[SearchResult]) -> str:
        """A line that tells the writer whether it may count or list from the passages shown."""
        if any(result.context.complete and all(map(self.has_shown, result.sources)) for result in results):
            return "This list is complete: it has every passage in scope."
        return "This list is not complete, so say so if you count or list from it."

    def markers(self, passage_ids: Iterable[str]) -> str:
        return "".join(f"[{self._numbers[id_]}]" for id_ in passage_ids if id_ in self._shown)

    def checked(self, text: str, question: str = "") -> Cited:
        return check_citations(text, self.passages, question=question)


def without_markers(cited: Cited) -> str:
    """The text for a reader that will not see its passages."""
    return _each(_SPACED_MARKER, lambda _: "", cited.text) if cited.citations else cited.text


def _each(pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str) -> str:
    return outside_code(text, lambda prose: pattern.sub(change, prose))


def _merged(citations: Iterable[Citation]) -> list[Citation]:
    """One citation for each number. Two quotes from one passage become the stretch that holds both."""
    merged: dict[int, Citation] = {}
    for citation in citations:
        first = merged.setdefault(citation.number, citation)
        text = max(first.text, citation.text, key=len)
        starts = [text.find(quote) for quote in (first.quote, citation.quote)]
        if min(starts) >= 0:
            end = max(starts[0] + len(first.quote), starts[1] + len(citation.quote))
            parts = sorted({*first.parts, *citation.parts}, key=text.find)
            location = (first if starts[0] <= starts[1] else citation).location
            merged[citation.number] = first.model_copy(
                update={"text": text, "quote": text[min(starts) : end], "parts": parts, "location": location}
            )
    return [merged[number] for number in sorted(merged)]
