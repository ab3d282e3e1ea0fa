"""What a path of passages is scored on. `benchmarks/recall_fit.py` fits the numbers."""

from typing import Any

import numpy as np

from ..arrays import Array

_WEIGHTS = {
    # What a passage adds to the path's cover of the question. Each is scaled by rarity.
    "term": 1.8,  # It holds a term.
    "name_term": 1.6,  # BM25 of a term that is part of a name.
    "name_pair": -1.8,  # BM25 of two terms in a row in a name, which `mention` has counted already.
    "pair": 1.2,  # BM25 of any other two terms in a row.
    "lead": 0.9,  # The term is in its title or first words.
    "related": 2.7,  # It holds the term, or a word near it in meaning.
    "mention": 4.6,  # It mentions a name in the question.
    "subject": 2.8,  # It is about that name,
    "shared_subject": -0.7,  # as other passages are.
    "inner_subject": 1.6,  # It is about a name within a longer one.
    # The first passage.
    "start_bm25": 0.3,
    "start_subject": 1.6,
    "start_meaning": 5.6,
    "start_whole": 2.2,  # It holds every term, or nearly.
    # Each later passage.
    "second": -4.9,
    "third": -9.1,
    "fourth": -6.5,
    "long_question": 2.3,
    "meaning": 3.8,
    "bm25": -0.3,  # Beyond what it adds, a match is a repeat.
    "length": -0.3,  # A long passage holds more by chance.
    "alike": 1.8,  # Its meaning is near that of a passage on the path.
    "adjacent": 4.6,  # It goes on with the same section.
    "same_title": -1.4,
    "same_work": -1.2,  # Sections of one file share names whatever they say.
    "jump": -1.4,  # No entity leads to it.
    "jump_to_subject": 1.2,
    "branch": -2.1,  # It is the second to be reached from one passage.
    # The entity that leads to it.
    "rare": 5.4,
    "about": 3.9,  # The passage reached is about the entity,
    "namesakes": -0.4,  # as others are.
    "in_lead": 1.7,  # Or else the name is in its title or first words.
    "near_question": 1.3,  # The name stands near the question's words in the passage left.
    "asked": -3.4,  # The question names it, so it is no discovery.
    "person": 1.0,
    "place": 0.7,
    "also_a_word": -0.8,  # As "Brand" is.
    "inside_a_name": -0.8,
    "repeated": -1.4,
    "one_of_many": -1.1,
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
