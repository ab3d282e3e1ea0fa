from hypothesis import given
from hypothesis import strategies as st

from graphcrew.index.records import Document, TextUnit
from graphcrew.language.tokens import count_tokens
from graphcrew.microsoft_graphrag.chunks import chunks_of


def document(texts):
    units = tuple(TextUnit(f"u{n}", "notes.txt", "notes", f"line {n}", text) for n, text in enumerate(texts))
    return Document("d", "notes.txt", "notes", units)


@given(st.lists(st.integers(1, 150), max_size=40))
def test_chunks_hold_every_passage_once_in_order_and_within_the_size(sizes):
    whole = document([" ".join([str(n)] * size) for n, size in enumerate(sizes)])

    chunks = list(chunks_of(whole, 100, count_tokens))

    assert tuple(unit for chunk in chunks for unit in chunk.units) == whole.units
    for chunk in chunks:
        assert len(chunk.units) == 1 or sum(count_tokens(unit.text) for unit in chunk.units) <= 100


def test_an_insertion_at_the_start_of_a_long_document_changes_few_chunks():
    texts = [f"Passage {n} " + "word " * 100 for n in range(500)]

    before = {chunk.text for chunk in chunks_of(document(texts), 1_200, count_tokens)}
    after = {chunk.text for chunk in chunks_of(document(["New " * 300, *texts]), 1_200, count_tokens)}

    assert len(before) > 45
    assert len(after - before) <= 3
