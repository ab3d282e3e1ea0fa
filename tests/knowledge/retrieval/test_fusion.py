"""Words, vectors, paths and a reranker together. The stand-ins prove the wiring, not the models."""

import numpy as np
import pytest

from graphcrew.knowledge.library import open_library
from graphcrew.knowledge.retrieval.local import local_search
from graphcrew.models.reranker import load_reranker
from graphcrew.settings import Settings
from support.files import write_files

COLOURS = ["Grey", "Red", "Black", "Blue", "White", "Brown", "Green", "Pink"]
FILES = {
    "a.md": "# Silver Skua\n\nThe Silver Skua is a ferry designed by Maren Holt.",
    "b.md": "# Maren Holt\n\nMaren Holt grew up in Kilbrae.",
    "c.md": "# Leave\n\nStaff get 26 days of vacation.",
    "d.md": "# Parts\n\nThe spare is part 48213.",
    "e.md": "# Log\n\n"
    + "The sea was calm and the sky was clear. " * 30
    + "A walrus boarded the ferry at noon.",
} | {f"f{n}.md": f"# {name} Heron\n\nThe {name} Heron is a ferry." for n, name in enumerate(COLOURS)}


class Likes:
    """A reranker, and vectors, that like the passages with a word."""

    neural = True

    def __init__(self, word, missing=()):
        self.word, self.missing, self.read = word, list(missing), []

    def reads(self, query):
        return True

    def score(self, query, texts):
        self.read += texts
        return np.array([9 if self.word in text else -11 for text in texts], np.float32)

    def similarities(self, index, query):
        cosines = np.array([0.6 * (self.word in text) for text in index.column("text").to_pylist()])
        cosines[self.missing] = np.nan
        return cosines


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


def documents(result):
    return [passage.document for passage in result.sources]


@pytest.mark.parametrize("missing", [[], [0, 7]])
def test_vectors_find_a_passage_that_shares_no_word(index, missing):
    assert documents(local_search(index, "gizmo?", 1)) != ["c.md"]
    assert documents(local_search(index, "gizmo?", 1, vectors=Likes("vacation", missing))) == ["c.md"]


def test_with_no_vector_yet_the_search_is_the_one_without_any(index):
    none_yet = Likes("vacation", range(index.passage_count))
    assert local_search(index, "Which ferry?", vectors=none_yet) == local_search(index, "Which ferry?")


def test_the_reranker_reads_the_stretch_that_matters_and_its_score_is_kept(index):
    reranker = Likes("walrus")
    best = local_search(index, "What got onto the ferry?", reranker=reranker).sources[0]
    assert (best.document, best.relevance) == ("e.md", 9)
    assert max(map(len, reranker.read)) < len(best.text)


def test_a_second_hop_survives_a_reranker_that_sees_nothing_in_it(index):
    question = "Is the designer of the Silver Skua from Kilbrae?"
    first, second = local_search(index, question, 2, reranker=Likes("is a ferry")).sources
    assert (second.document, second.relevance, second.via.passage_id) == ("b.md", -11, first.passage_id)


def test_nothing_is_reranked_when_the_first_stage_is_sure(index):
    reranker = Likes("walrus")
    assert documents(local_search(index, "What is 48213?", 1, reranker=reranker)) == ["d.md"]
    assert reranker.read == []


def test_neither_one_section_nor_copies_of_one_text_fill_the_results(index_of):
    steps = [f"Step {n} of a backup. " + f"Copy disk {n} to tape {n * 7}. " * 40 for n in range(8)]
    copy = "Every backup is checked on Fridays by the night shift, who sign the green book."
    files = {"guide.md": "# Guide\n\n## Backup\n\n" + "\n\n".join(steps)}
    files |= {f"copy{n}.txt": copy for n in range(8)}
    files |= {"other.txt": "The vault across the yard holds one more backup, and some old chairs."}
    assert "other.txt" in documents(local_search(index_of(files), "backup", 6))


def test_the_default_models_find_a_passage_by_its_meaning(search_models, tmp_path):
    settings = Settings.load(docs=write_files(tmp_path / "docs", FILES), home=tmp_path / "home")
    library = open_library(settings)
    models = {"vectors": library.vectors, "reranker": load_reranker(settings)}
    assert documents(local_search(library.current(), "How much time off do I have?", 1, **models)) == ["c.md"]
