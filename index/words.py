"""Which passages hold a term or a name: an inverted index, kept by tantivy.

A deleted passage stays in tantivy's files until they are merged, so it is given keys and never text.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import tantivy
from tantivy import Occur, Query

from .arrays import Array, run_starts
from .database import Connection
from .keys import term_key
from .names import LINK

Field = Literal["terms", "lead", "names", "subjects"]

LEAD_TERMS = 4
# A passage is also listed under its number less this many low bits, so that a few terms cover a long run.
_SHIFTS = (12, 8, 4, 0)
_MOST_SCOPE_TERMS = 3_000
_AT_ONCE = 4_000
_HEAP_BYTES = 200_000_000


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("number", fast=True)
    builder.add_unsigned_field("place", indexed=True)
    builder.add_text_field("terms", tokenizer_name="whitespace")
    for field in ("lead", "names", "subjects"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


def _token(key: int) -> str:
    return int(key).to_bytes(8, "little", signed=True).hex()


def _place(number: int, shift: int) -> int:
    return number >> shift << 4 | shift


def term(field: Field, key: int, weight: float = 1.0) -> Query:
    query = Query.term_query(_SCHEMA, field, _token(key), "freq" if field == "terms" else "basic")
    return query if weight == 1 else Query.boost_query(query, weight)


def phrase(keys: Sequence[int] | Array) -> Query:
    if len(keys) == 1:
        return term("terms", keys[0])
    return Query.phrase_query(_SCHEMA, "terms", list(map(_token, keys))) if len(keys) else Query.empty_query()


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def by_weights(weights: Mapping[str, float]) -> Query:
    """BM25, with each term's part multiplied by its weight."""
    return any_of(term("terms", term_key(text), weight) for text, weight in weights.items())


def all_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def one_of(field: Field, keys: Iterable[int]) -> Query:
    return Query.term_set_query(_SCHEMA, field, list(map(_token, keys)))


def ranked_by(ranking: Query, among: Query) -> Query:
    return aided_by(Query.const_score_query(among, 0), ranking)


def aided_by(query: Query, aid: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query), (Occur.Should, aid)])


def limited_to(query: Query, scope: Query) -> Query:
    return all_of([query, Query.const_score_query(scope, 0)])


def scope_query(numbers: Array, inside: Array) -> tuple[Query, bool]:
    """A query for the passages that are `inside`, and whether for no others: a scattered scope gets more."""
    places: list[int] = []
    for shift in _SHIFTS:
        starts = run_starts(numbers >> shift)
        sizes = np.diff(starts, append=len(numbers))
        held = np.add.reduceat(inside, starts, dtype=np.int32)
        partly = (held > 0) & (held < sizes)
        is_last = len(places) + held[partly].sum() > _MOST_SCOPE_TERMS < 16 * partly.sum()
        places += [
            _place(number, shift)
            for number in numbers[starts[held > 0 if is_last else held == sizes]].tolist()
        ]
        if is_last or not partly.any():
            break
        kept = np.repeat(partly, sizes)
        numbers, inside = numbers[kept], inside[kept]
    return Query.term_set_query(_SCHEMA, "place", places), not partly.any()


class Words:
    """One state of the index, whatever is written afterwards."""

    def __init__(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")
        self._searcher = index.searcher()
        self.passages = self._searcher.num_docs

    def best(self, query: Query, limit: int) -> Array:
        """The numbers of the passages that match, best first."""
        hits = self._searcher.search(query, max(min(limit, self.passages), 1), count=False).hits
        return np.array(self._searcher.fast_field_values("number", [hit[1] for hit in hits]), np.int64)

    def count(self, query: Query) -> int:
        result = self._searcher.search(Query.const_score_query(query, 0), 1)
        return int(result.count)  # type: ignore[attr-defined]

    def most_holders(self, field: Field, key: int) -> int:
        """At once, but with any deleted passages that are not merged away."""
        return self._searcher.doc_freq(field, _token(key))


def update_words(folder: Path, connection: Connection, gone: Array, new: Array, is_empty: bool) -> None:
    """Doing it again, as after a crash, changes nothing."""
    folder.mkdir(exist_ok=True)
    index = tantivy.Index(_SCHEMA, str(folder))
    index.config_reader("manual")
    writer = index.writer(_HEAP_BYTES, 1)
    try:
        if not is_empty:
            places = [_place(number, 0) for number in np.union1d(gone, new).tolist()]
            writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "place", places))
        for document in _documents(connection, new):
            writer.add_document(document)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _documents(connection: Connection, numbers: Array) -> Iterator[tantivy.Document]:
    select = "SELECT number, terms, title_terms, links FROM analyses WHERE number IN ?"
    for start in range(0, len(numbers), _AT_ONCE):
        for number, terms, title, links in connection.rows(
            select, numbers[start : start + _AT_ONCE].tolist()
        ):
            document = tantivy.Document()
            document.add_unsigned("number", number)
            for shift in _SHIFTS:
                document.add_unsigned("place", _place(number, shift))
            document.add_text("terms", title.hex(" ", 8))
            document.add_text("terms", terms.hex(" ", 8))
            document.add_text("lead", (title + terms[: 8 * LEAD_TERMS]).hex(" ", 8))
            named = np.frombuffer(links, LINK)
            document.add_text("names", named["key"].tobytes().hex(" ", 8))
            document.add_text("subjects", named["key"][named["about"] > 0].tobytes().hex(" ", 8))
            yield document
