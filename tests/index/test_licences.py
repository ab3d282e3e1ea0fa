import numpy as np

from graphcrew.index.licences import appended_licences
from graphcrew.models.encoders.static import embed

STORY = ["The ship left at dawn.", "A storm broke the mast.", "She sailed home to her sister."]
LICENCE = [
    "You may copy and redistribute this work under the terms of the license, with its copyright notice.",
    "It comes without warranty of any kind.",
]
CONTRACT = ["The licensee shall pay the fees under this agreement.", "Either party may end these terms."]


def marked(*documents):
    firsts = np.array([place == 0 for texts in documents for place in range(len(texts))])
    texts = [text for own in documents for text in own]
    return [text for text, found in zip(texts, appended_licences(embed(texts), firsts), strict=True) if found]


def test_a_licence_after_a_story_is_marked_and_the_next_document_is_not():
    assert marked(STORY + LICENCE, STORY) == LICENCE


def test_a_contracts_own_clauses_are_not_marked():
    assert marked(CONTRACT + LICENCE, LICENCE) == []
