"""GraphRAG's references, such as `[Data: Entities (5, 7); Sources (2)]`, and the passages behind them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .rows import Row
from .tables import Tables

_REFERENCE = re.compile(r" ?\[Data:([^\[\]]{0,2000})\]", re.IGNORECASE)
_KIND_OR_NUMBERS = re.compile(r"([A-Za-z]+)|([0-9]{1,12})")
_KINDS = {
    "source": "sources",
    "entit": "entities",
    "relation": "relationships",
    "report": "reports",
    "claim": "claims",
}
_LIKE_OUR_MARKER = re.compile(r"\[([0-9][0-9, –-]{0,50})\]")


@dataclass(frozen=True)
class Resolved:
    """`[n]` in the text is the nth source. `unknown` names the references that led to no passage."""

    text: str
    sources: list[Passage]
    unknown: list[str]


class Records:
    """The passages that each numbered record of an index came from."""

    def __init__(self, tables: Tables, claims: Sequence[Row] = ()) -> None:
        self._units = tables.text_units.select(["id", "document", "location", "title", "text"])
        row_of = {unit_id: row for row, unit_id in enumerate(self._units["id"].to_pylist())}
        self._rows: dict[tuple[str, int], list[int]] = {}
        for kind, table, number in (
            ("entities", tables.entities, "human_readable_id"),
            ("relationships", tables.relationships, "human_readable_id"),
            ("reports", tables.communities, "community"),
        ):
            for short_id, units in zip(
                table[number].to_pylist(), table["text_unit_ids"].to_pylist(), strict=True
            ):
                self._rows[kind, short_id] = [row_of[unit] for unit in units if unit in row_of]
        for claim in claims:
            if claim["text_unit_id"] in row_of:
                self._rows["claims", int(claim["human_readable_id"])] = [row_of[claim["text_unit_id"]]]

    def resolve(self, answer: str, shown: Collection[int]) -> Resolved:
        """Turn references into `[n]`. `shown` holds the rows of the text units that the model was given.

        A reference to a text unit is exact. Any other record sums up several passages, and the one most
        like the sentence is cited. The sources are the cited passages, then the others that were shown.
        """
        answer = _LIKE_OUR_MARKER.sub(r"(\1)", answer)
        terms_of = cache(lambda row: frozenset(terms(self._units["text"][row].as_py())))
        numbers: dict[int, int] = {}
        unknown: dict[str, None] = {}
        pieces, position, sentence = [], 0, ""
        for reference in _REFERENCE.finditer(answer):
            before = answer[position : reference.start()]
            if spans := sentence_spans(before):
                sentence = before[spans[-1][0] :]
            rows = []
            for kind, number in _records_in(reference[1]):
                behind = [number] if kind == "sources" and number in shown else self._rows.get((kind, number))
                if behind:
                    rows.append(_most_like(sentence, {row: terms_of(row) for row in behind}))
                else:
                    unknown[f"{kind} {number}"] = None
            markers = dict.fromkeys(f"[{numbers.setdefault(row, len(numbers) + 1)}]" for row in rows)
            pieces += [before, f" {''.join(markers)}".rstrip()]
            position = reference.end()
        sources = [self._passage(row) for row in dict.fromkeys([*numbers, *shown])]
        return Resolved("".join(pieces) + answer[position:], sources, list(unknown))

    def _passage(self, row: int) -> Passage:
        unit = self._units.slice(row, 1).to_pylist()[0]
        return Passage(passage_id=unit.pop("id"), **unit)


def renumber_references(text: str, rows: Mapping[str, Sequence[int]]) -> str:
    """Replace each record's number by `rows[kind][number]`, and drop the records that have none."""

    def renumbered(reference: re.Match[str]) -> str:
        kept: dict[str, list[str]] = {}
        for kind, number in _records_in(reference[1]):
            if number < len(rows.get(kind, ())):
                kept.setdefault(kind, []).append(str(rows[kind][number]))
        listed = "; ".join(f"{kind.title()} ({', '.join(numbers)})" for kind, numbers in kept.items())
        return listed and f" [Data: {listed}]"

    return _REFERENCE.sub(renumbered, text)


def _records_in(reference: str) -> Iterator[tuple[str, int]]:
    kind = "records"
    for word, number in _KIND_OR_NUMBERS.findall(reference):
        if number:
            yield kind, int(number)
        else:
            kind = next((name for stem, name in _KINDS.items() if word.lower().startswith(stem)), kind)


def _most_like(sentence: str, candidates: Mapping[int, frozenset[str]]) -> int:
    """The candidate that shares most with the sentence. A term counts for less the more of them hold it."""
    wanted = frozenset(terms(sentence))
    shared = {row: held & wanted for row, held in candidates.items()}
    holders = Counter(term for common in shared.values() for term in common)
    return max(
        shared, key=lambda row: math.fsum(math.log(1 + len(shared) / holders[term]) for term in shared[row])
    )
