"""What a path of passages is scored on. `benchmarks/recall_fit.py` fits the numbers."""

from typing import Any

import numpy as np

from ..index.arrays import Array

_WEIGHTS = {
    # What a passage adds to the path's cover of the question. Each is scaled by rarity.
    "term": 2.6,  # It holds a term.
    "name_term": 1.4,  # BM25 of a term that is part of a name.
    "name_pair": -1.5,  # BM25 of two terms in a row in a name, which `mention` has counted already.
    "pair": 1.4,  # BM25 of any other two terms in a row.
    "lead": 0.9,  # The term is in its title or first words.
    "related": 1.2,  # It holds the term, or a word near it in meaning.
    "mention": 3.7,  # It mentions a name in the question.
    "subject": 3.0,  # It is about that name,
    "shared_subject": -0.8,  # as other passages are.
    "inner_subject": 0.4,  # It is about a name within a longer one.
    # The first passage.
    "start_bm25": 0.3,
    "start_subject": 1.2,
    "start_meaning": 2.8,
    "start_whole": 2.9,  # It holds every term, or nearly.
    # Each later passage.
    "second": -5.3,
    "third": -8.7,
    "fourth": -6.0,
    "long_question": 1.6,
    "meaning": 2.8,
    "bm25": -0.2,  # Beyond what it adds, a match is a repeat.
    "length": -0.2,  # A long passage holds more by chance.
    "alike": 1.5,  # Its meaning is near that of a passage on the path.
    "adjacent": 5.4,  # It goes on with a text that has no headings, such as a transcript.
    "same_title": -1.6,
    "jump": -1.8,  # No entity leads to it.
    "jump_to_subject": 1.2,
    "branch": -1.9,  # It is the second to be reached from one passage.
    # The entity that leads to it.
    "rare": 5.2,
    "about": 4.1,  # The passage reached is about the entity,
    "namesakes": -0.8,  # as others are.
    "in_lead": 1.1,  # Or else the name is in its title or first words.
    "near_question": 0.8,  # The name stands near the question's words in the passage left.
    "asked": -3.0,  # The question names it, so it is no discovery.
    "proper_name": -0.5,  # It is no identifier, and not only a heading.
    "also_a_word": -0.7,  # As "Brand" is.
    "inside_a_name": -1.5,
    "repeated": -0.6,
    "one_of_many": -0.8,
}

NAMES = list(_WEIGHTS)
WEIGHTS = np.array(list(_WEIGHTS.values()), np.float32)
PLACES = {name: place for place, name in enumerate(NAMES)}


def features(count: int, **values: Any) -> Array:
    """A row for each of `count` things, and a column for each weight. Those not named are zero."""
    table = np.zeros((count, len(NAMES)), np.float32)
    for name, value in values.items():
        table[:, PLACES[name]] = value
    return table


def weighed(**values: Any) -> Array:
    """`features(...) @ WEIGHTS`, without making the table."""
    return np.asarray(sum(WEIGHTS[PLACES[name]] * value for name, value in values.items()))
