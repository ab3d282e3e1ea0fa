import numpy as np

from graphcrew.models.encoders.static import embed


def test_a_rewording_is_nearer_than_another_subject():
    question, rewording, other = embed(["What is the price?", "How much does it cost?", "The cat sleeps."])
    assert question @ rewording > question @ other + 0.2


def test_a_vector_does_not_depend_on_the_other_texts():
    together = embed(["ferry \ud800", "", "A much longer text about the harbour."])
    assert np.array_equal(together[0], embed(["ferry"])[0])
    assert np.allclose(np.linalg.norm(together, axis=1), [1, 0, 1])
