import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.index.arrays import Ragged, load_arrays, save_arrays, top


@given(st.lists(st.lists(st.integers(0, 9))), st.lists(st.lists(st.text())))
def test_rows_come_back_as_saved_even_after_the_file_is_deleted(numbers, texts):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "arrays"
        save_arrays(path, {"numbers": Ragged.of_rows(numbers, np.int32), "texts": Ragged.of_rows(texts, str)})
        loaded = load_arrays(path)
    backwards = loaded["numbers"].take(np.arange(len(numbers))[::-1])[1]
    assert backwards.tolist() == [number for row in numbers[::-1] for number in row]
    assert loaded["numbers"].counts(np.array([7, 2])).tolist() == [
        [row.count(7), row.count(2)] for row in numbers
    ]
    assert [loaded["texts"][row].to_pylist() for row in range(len(texts))] == texts


@given(st.lists(st.integers(0, 4)), st.integers(1, 8))
def test_top_is_a_stable_sort_cut_short(scores, count):
    expected = sorted(range(len(scores)), key=lambda place: -scores[place])[:count]
    assert top(np.array(scores), count).tolist() == expected
