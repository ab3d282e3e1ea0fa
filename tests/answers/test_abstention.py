import pytest

from graphcrew.answers.abstention import missing_evidence
from graphcrew.knowledge.library import open_library
from graphcrew.knowledge.retrieval.local import local_search
from graphcrew.knowledge.retrieval.themes import global_search
from graphcrew.settings import Settings


@pytest.fixture
def index(example_index):
    return open_library(Settings(index=example_index)).current()


def reason(index, question, search=local_search):
    return missing_evidence(question, [search(index, question)])


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("Who leads Project Zephyr?", "Project Zephyr"),
        ("who leads project zephyr", "project zephyr"),
        ("What did Helga Marwick say about Project Undertow?", "Helga Marwick"),
        ("When was Maren Brandvold hired?", "Maren Brandvold"),
        ("What is the capital of Australia?", "Australia"),
    ],
)
def test_a_name_that_is_not_there_is_named(index, question, name):
    assert f'"{name}"' in reason(index, question)


@pytest.mark.parametrize("question", ["How do I bake sourdough bread?", "how do volcanoes form", "xyzzy"])
def test_a_question_on_another_subject_is_declined(index, question):
    assert reason(index, question) == "Nothing in them is close to the question."


@pytest.mark.parametrize(
    "question",
    [
        "who leeds project undertow",
        "Where did Maren Okafr study?",
        "What Is The Price Of A Share?",
        "WHO IS THE TREASURER?",
        "Hi! Could you please tell me who looks after the money?",
        "Why can't youngsters find a place to live?",
    ],
)
def test_typos_capitals_and_other_words_are_forgiven(index, question):
    assert reason(index, question) is None


@pytest.mark.parametrize(
    "question",
    [
        "What are the main themes?",
        "Give me the TL;DR",
        "Summarise everything",
        "What challenges is the company facing?",
        "What trends emerge?",
    ],
)
def test_a_question_about_everything_is_always_answered(index, question):
    assert reason(index, question, global_search) is None


def test_a_broad_question_on_another_subject_is_declined(index):
    assert reason(index, "What challenges do astronauts face?", global_search) is not None


@pytest.mark.parametrize("name", ["Ada Lindgren", "Project Delta"])
def test_known_words_side_by_side_do_not_make_a_known_name(tmp_path, name):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "staff.txt").write_text(
        "We have Project Heron and Project Tern, whose data is kept in Delta Lake. "
        "Staff: Ada Okoro, Bo Lindgren, and Eva and Ivo Marsh."
    )
    index = open_library(Settings(docs=tmp_path / "notes")).current()
    assert f'"{name}"' in reason(index, f"What do we know of {name}?")
    assert reason(index, "What do we know of Eva Marsh?") is None


def test_a_corpus_of_one_line_answers_its_own_subject_and_no_other(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "de.txt").write_text("Nordwind baut Segelboote. Ihre Chefin ist Petra Sommer.")
    (tmp_path / "notes" / "key.txt").write_text("The spare key is under the blue flowerpot.")
    index = open_library(Settings(docs=tmp_path / "notes")).current()
    assert reason(index, "Where did we hide the key?") is None
    assert reason(index, "Wer ist die Chefin von Nordwind?") is None
    assert reason(index, "how do volcanoes form") is not None
