"""Local search, on a small folder and on a slice of a public set."""

import json

import pytest

from graphcrew.errors import InputError
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.commands import graphcrew_json
from support.files import write_files
from support.places import shared_data

FILES = {
    "skua.md": "# Silver Skua\n\nThe Silver Skua is a ferry designed by Maren Holt.",
    "holt.md": "# Maren Holt\n\nMaren Holt is an engineer who was born in Kilbrae.",
    "kilbrae.md": "# Kilbrae\n\nKilbrae is a village on the river Ousk.",
    "money.md": "# Accounts\n\nThe budget for the year is 4 million dollars.",
    "plain.txt": "remember to water the tomatoes twice a week",
    "zh.md": "# 灯塔\n\n灯塔的管理员每天晚上检查发电机。",
    "ja.md": "# 図書館\n\n図書館は月曜日に休館します。",
    "ru.txt": "Смотритель маяка живёт на острове.",
} | {
    f"other{n}.md": f"# {name}\n\n{name} is a ferry that was designed for a river."
    for n, name in enumerate(
        ["Grey Heron", "Red Kite", "Black Swan", "Blue Tern", "White Egret", "Brown Owl"]
    )
}


def opened(docs, home):
    return open_library(Settings.load(docs=docs, home=home)).current()


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("docs"), FILES)


@pytest.fixture(scope="module")
def index(docs, tmp_path_factory):
    return opened(docs, tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
def test_a_three_step_question_is_followed_and_each_step_says_how(index, spell):
    result = local_search(index, spell("On which river was the designer of the Silver Skua born?"), k=3)
    found = {passage.document: passage for passage in result.sources}
    assert found.keys() == {"skua.md", "holt.md", "kilbrae.md"}
    assert found["skua.md"].via is None
    assert found["holt.md"].reached == f"linked from {found['skua.md'].passage_id} through Maren Holt"
    assert found["kilbrae.md"].reached == f"linked from {found['holt.md'].passage_id} through Kilbrae"
    assert result.context.entities == ["Silver Skua"]


@pytest.mark.parametrize(
    ("question", "document"),
    [
        ("how often do tomatoes need water", "plain.txt"),
        ("How much money can we spend?", "money.md"),
        ("谁检查发电机？", "zh.md"),
        ("休館日はいつですか", "ja.md"),
        ("где живет смотритель", "ru.txt"),
    ],
)
def test_text_without_names_in_other_words_or_in_other_scripts_is_found(index, question, document):
    assert local_search(index, question).sources[0].document == document


@pytest.mark.parametrize(
    ("question", "document"),
    [
        ("tomatose", "plain.txt"),
        ("the yearly budgte", "money.md"),
        ("a town", "kilbrae.md"),
        ("ferry designed holt", "skua.md"),
    ],
)
def test_typos_related_words_and_bare_keywords_find_their_passage(index, question, document):
    assert local_search(index, question).sources[0].document == document


def test_a_german_noun_is_no_unknown_name(index):
    assert local_search(index, "Wie hoch ist die Gebühr für den Liegeplatz?").context.unknown_names == {}


def test_an_abbreviation_is_only_an_unknown_word(index):
    context = local_search(index, "Did the CEO print the Silver Skua on A4?").context
    assert context.unknown_names == {} and {"ceo", "a4"} <= set(context.unknown_terms)


def test_an_unknown_name_is_reported_with_near_matches(index):
    context = local_search(index, "Where was Marin Hollt born?").context
    assert context.unknown_names == {"Marin Hollt": ["Maren Holt"]}
    assert context.unknown_terms == ["marin", "hollt"]
    assert list(context.term_weights) == ["born"]


def test_asking_for_more_passages_only_adds_to_the_list(index):
    few, every = (local_search(index, "Who designed the Silver Skua?", k).sources for k in (2, 100))
    assert every[:2] == few and len(every) == len(FILES)
    assert [passage.score for passage in every] == sorted((passage.score for passage in every), reverse=True)


@pytest.mark.parametrize(("question", "cause"), [(" ", "empty"), ("ferry " * 4000, "limit")])
def test_an_empty_or_endless_question_is_refused(index, question, cause):
    with pytest.raises(InputError, match=cause):
        local_search(index, question)


def test_results_do_not_depend_on_the_hash_seed(docs):
    question = "Where was the designer of the Silver Skua born?"
    first, second = (
        graphcrew_json("search", question, "--docs", docs, "--index", seed, env={"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert first["passages"] == second["passages"] != []


@pytest.mark.parametrize(("fields", "floor"), [(("id", "title", "text"), 0.915), (("id", "text"), 0.875)])
def test_recall_on_a_slice_of_multi_hop_questions_does_not_drop(tmp_path, fields, floor):
    def rows(name):
        return map(json.loads, (shared_data("musique") / name).read_text("utf-8").rstrip().split("\n"))

    questions = list(rows("questions.jsonl"))
    gold = {name for question in questions for name in question["gold_ids"]}
    corpus = [row for at, row in enumerate(rows("corpus.jsonl")) if row["id"] in gold or at % 20 == 0]
    lines = (json.dumps({field: row[field] for field in fields}) for row in corpus)
    index = opened(write_files(tmp_path / "docs", {"c.jsonl": "\n".join(lines)}), tmp_path / "home")
    recall = 0
    for question in questions:
        found = {p.document.partition("#")[2] for p in local_search(index, question["question"], 5).sources}
        recall += len(found & set(question["gold_ids"])) / len(question["gold_ids"]) / len(questions)
    assert recall >= floor
