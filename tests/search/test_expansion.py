"""A server meets new words for as long as it runs."""

import gc
import sys

from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings


def test_the_spellings_tried_for_an_unknown_word_are_not_kept(example_index):
    index = open_library(Settings.load(index=example_index)).current()

    def objects_after(letters):
        for letter in letters:
            local_search(index, f"Who leads Project Undertow for {letter}qzvkwxjh?")
        gc.collect()
        return sys.getallocatedblocks()

    before = objects_after("abc")
    # Each of these ten words has over 400 other spellings.
    assert objects_after("defghijklm") - before < 4000
