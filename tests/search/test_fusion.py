import numpy as np
import pytest

from graphcrew.search.candidates import Candidates
from graphcrew.search.fusion import log_odds


@pytest.mark.parametrize(("meaning", "hop_is_second"), [([5, 1, 4], True), ([3, 1, 4], False)])
def test_a_second_hop_beats_a_look_alike_only_once_paths_and_vectors_agree(meaning, hop_is_second):
    found = Candidates(
        rows=np.arange(3),
        words=np.array([0.0, -9, -9]),
        meaning=np.array(meaning, float),
        embedded=1.0,
        share=np.array([0.99, 0.001, 0]),
        sources=np.array([-1, 0, -1]),
        nodes=np.array([-1, 7, -1]),
        boost=np.zeros(3),
        term_weights={},
        runners_up=np.zeros(3),
    )
    _, hop, look_alike = log_odds(found)
    assert (hop > look_alike) == hop_is_second
