import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.language.tokens import count_tokens
from graphcrew.library import open_library
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.files import write_files
from support.places import shared_data

TOPICS = {
    "flood": ("Ana Reyes", "River Board", "flood rainfall drainage levee sandbags pumps culvert storm"),
    "school": (
        "Ben Okoro",
        "Learning Trust",
        "school pupils teachers curriculum exams classroom homework reading",
    ),
    "clinic": ("Cho Minji", "Health Agency", "clinic nurses patients vaccine surgery ward medicine doctors"),
}
CHATTER = (
    "chair agenda minutes coffee apologies motion seconded adjourned parking biscuits microphone weather"
)
MEETINGS = 36


def minutes(number):
    """Each meeting has one topic, in the middle of much talk. Every fourth speaks of its cost."""
    pick = random.Random(number)
    person, body, vocabulary = list(TOPICS.values())[number % 3]

    def talk(words, sentences):
        said = (pick.sample(words.split(), 3) for _ in range(sentences))
        return " ".join(f"We heard about the {a} and the {b}, and then about the {c}." for a, b, c in said)

    cost = (
        f" The cost of the {vocabulary.split()[0]} rose to {number + 10} pounds." if number % 4 == 0 else ""
    )
    report = f"Then {person} spoke for the {body}. {talk(vocabulary, 8)}{cost}"
    return f"{talk(CHATTER, 5)} {report} {talk(CHATTER, 5)}"


def index_of(home, files):
    write_files(home / "docs", files)
    return open_library(Settings(home=home / "home", docs=home / "docs", _env_file=None)).current()


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return index_of(tmp_path_factory.mktemp("themes"), {f"{n}.txt": minutes(n) for n in range(MEETINGS)})


def topic_of(source):
    return list(TOPICS)[int(source.document.removesuffix(".txt")) % 3]


def topics_by_theme(result):
    sources = {source.passage_id: source for source in result.sources}
    return [{topic_of(sources[id_]) for id_ in theme.passage_ids} for theme in result.context.themes]


def test_an_overview_covers_every_topic_under_names_that_say_which(index):
    result = global_search(index, "What are the main themes across these documents?", max_tokens=2500)

    topics = topics_by_theme(result)
    assert all(len(own) == 1 for own in topics) and set.union(*topics) == set(TOPICS)
    for theme, (topic,) in zip(result.context.themes, topics, strict=True):
        assert any(word in theme.name.lower() for word in TOPICS[topic][2].split()), theme.name


def test_at_level_zero_each_theme_is_a_community_with_its_count_of_documents(index):
    result = global_search(index, "Summarize the documents", community_level=0)

    assert sorted(map(sorted, topics_by_theme(result))) == [["clinic"], ["flood"], ["school"]]
    assert [theme.documents for theme in result.context.themes] == [MEETINGS // 3] * 3
    assert global_search(index, "Summarize the documents", community_level=99) == result


@pytest.mark.parametrize(
    "question",
    ["What do the chairs usually say about floods?", "What was said of heavy rain and inundation?"],
)
def test_evidence_is_on_the_question_in_its_words_or_others(index, question):
    result = global_search(index, question, max_tokens=1200)

    assert len(result.sources) > 4 and {topic_of(source) for source in result.sources} == {"flood"}


def test_a_tight_budget_holds_the_sentences_that_matter_from_many_documents(index):
    result = global_search(index, "How did costs develop?", max_tokens=2000)

    assert sum("The cost of the" in source.text for source in result.sources) == MEETINGS // 4
    assert "cost" in result.context.term_weights and result.context.unknown_terms == ["develop"]


def test_the_point_is_found_in_speech_with_no_punctuation(tmp_path):
    talk = "and so we went on and on about the weather " * 25
    index = index_of(tmp_path, {"captions.txt": f"{talk}then the levee broke at dawn {talk[:200]}"})

    (source,) = global_search(index, "the levee", max_tokens=120).sources

    assert "the levee broke at dawn" in source.text


def test_words_that_usually_frame_a_question_can_be_its_subject(tmp_path):
    files = {f"{n}.txt": f"Our market share in region {n} grew. The market was busy." for n in range(3)}
    files |= {f"stall{n}.txt": f"The market has {n} stalls, and each market stall is busy." for n in range(3)}
    index = index_of(tmp_path, files | {"other.txt": "Turnips were planted."})

    assert all("share" in source.text for source in global_search(index, "market share", limit=3).sources)


def test_a_theme_under_one_heading_takes_its_name(tmp_path):
    def manual(title, topic):
        sections = (f"## Part {n}\n\n{minutes(3 * n + topic)}" for n in range(1, 7))
        return "\n\n".join([f"# {title}", *sections])

    index = index_of(tmp_path, {"a.md": manual("Flood Defences", 0), "b.md": manual("School Plans", 1)})

    names = [theme.name for theme in global_search(index, "Give me an overview", limit=6).context.themes]
    assert sorted(name.partition(":")[0] for name in names) == ["Flood Defences", "School Plans"]


@pytest.mark.parametrize(
    "question", ["Was sind die Hauptthemen?", "主要主题是什么？", "主なテーマは何ですか"]
)
def test_an_overview_can_be_asked_for_in_another_language(index, question):
    result = global_search(index, question, max_tokens=2500)

    assert {topic_of(source) for source in result.sources} == set(TOPICS)


def test_a_theme_counts_the_documents_that_it_gives_and_stated_priorities_lead(example_index):
    index = open_library(Settings.load(index=example_index)).current()

    result = global_search(index, "What are the main themes in these documents?")
    themes, documents = result.context.themes, {one.passage_id: one.document for one in result.sources}

    assert [one.documents for one in themes] == [
        len(set(map(documents.get, one.passage_ids))) for one in themes
    ]
    leading = {id_ for theme in themes[:3] for id_ in theme.passage_ids}
    assert any("three priorities" in one.text for one in result.sources if one.passage_id in leading)


def test_a_copy_of_a_document_is_not_given_twice(tmp_path):
    index = index_of(tmp_path, {"a.txt": minutes(0), "copy of a.txt": minutes(0), "b.txt": minutes(3)})

    texts = [source.text for source in global_search(index, "floods").sources]

    assert len(texts) == len(set(texts)) == 2


def test_a_question_on_something_else_says_what_is_unknown(index):
    result = global_search(index, "What are the main themes of Zorblax Quuxington?")

    assert list(result.context.unknown_names) == ["Zorblax Quuxington"] and result.context.term_weights == {}


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("no names here, only turnips.", "What are the main themes?"),
        ("It is as it was.", "Summarize everything"),
        ("潮汐发电站建在海峡。潮汐发电很可靠。", "潮汐发电的主要主题是什么？"),
    ],
)
@pytest.mark.parametrize("level", [None, 0])
def test_one_small_document_is_one_theme(tmp_path, text, question, level):
    result = global_search(index_of(tmp_path, {"only.txt": text}), question, level)

    (theme,) = result.context.themes
    assert theme.name and theme.documents == 1 and [source.text for source in result.sources] == [text]


@given(
    words=st.lists(
        st.sampled_from(["flood", "cost", "themes", "Ana Reyes", "nurses", "?", "雨"]), min_size=1
    ),
    level=st.none() | st.integers(0, 3),
    budget=st.integers(1, 3000),
    limit=st.none() | st.integers(1, 10),
)
def test_any_search_is_verbatim_grouped_and_within_its_limits(index, words, level, budget, limit):
    result = global_search(index, " ".join(words), level, budget, limit)

    ids = [source.passage_id for source in result.sources]
    assert ids == [id_ for theme in result.context.themes for id_ in theme.passage_ids]
    assert len(ids) == len(set(ids)) <= (limit or len(ids))
    assert sum(count_tokens(source.text) for source in result.sources) <= budget
    for source in result.sources:
        assert source.text and source.text in index.passage(index.passage_row(source.passage_id)).text


def test_a_model_built_index_gives_its_reports_titles_and_its_levels_differ():
    index = open_library(Settings.load(index=shared_data("graphrag-indexes/v3-carol"))).current()

    broad, fine = (global_search(index, "What are the top themes in this story?", level) for level in (0, 2))

    assert any("Cratchit" in theme.name and theme.summary for theme in broad.context.themes)
    assert {theme.name for theme in broad.context.themes} != {theme.name for theme in fine.context.themes}
    assert len(broad.sources) > 20


def test_a_theme_is_named_by_nouns_and_not_by_days_addresses_or_adjectives(tmp_path):
    text = (
        "The harvest was successful on Fridays, and a successful way to start. Pickers were successful. "
        "It is the success of the orchard. Write to pickers@example.org about the harvest on Fridays."
    )
    rest = {f"other{n}.txt": f"Invoice {n} was paid." for n in range(9)}
    index = index_of(tmp_path, {f"{n}.txt": text.replace(". ", f" in row {n}. ") for n in range(3)} | rest)

    names = " ".join(theme.name for theme in global_search(index, "harvest success").context.themes).lower()

    assert "orchard" in names
    assert not any(word in names for word in ("successful", "friday", "example", "pickers"))


@pytest.mark.parametrize("question", ["What challenges do we face?", "What concerns are raised?"])
def test_trouble_is_found_under_the_word_that_the_documents_use(tmp_path, question):
    rest = {f"other{n}.txt": f"Invoice {n} was paid." for n in range(9)}
    index = index_of(tmp_path, rest | {"plan.txt": "Frost is the orchard's greatest risk."})

    assert [source.document for source in global_search(index, question).sources] == ["plan.txt"]


def test_a_heading_that_many_pages_have_names_no_theme(tmp_path):
    def page(topic, words):
        parts = (f"### The {word}\n\nThe {topic} needs the {word}." for word in words.split())
        return f"# {topic.title()} guide\n\n## Description\n\n" + "\n\n".join(parts)

    pages = {f"{topic}.md": page(topic, words) for topic, (_, _, words) in TOPICS.items()}
    pages |= {f"other{n}.md": f"# Other\n\n{CHATTER} {n}." for n in range(60)}
    result = global_search(index_of(tmp_path, pages), "What is said about the flood?")

    names = [theme.name for theme in result.context.themes]
    assert names[0].startswith("Flood guide") and not any("Description" in name for name in names)


LICENCE = """
You may copy and redistribute this electronic work under the terms of the Open Shelf License, provided that
the copyright notice and these terms are retained in all copies and derivative works. The work is provided
as is, without warranty of any kind, and the copyright holders are not liable for damages. Clause {n}.
"""
ENDING = "At last she sailed home, and was never lonely again."


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Sixty chapters, of which the first twenty say the most of storms, and then a licence."""
    chapters = [f"{minutes(n)} {'The storm raged. ' * (3 if n < 20 else 1)}Day {n} ended." for n in range(60)]
    text = "\n\n".join([*chapters, ENDING, *(LICENCE.format(n=n) for n in range(20))])
    return index_of(tmp_path_factory.mktemp("book"), {"book.txt": text})


@pytest.mark.parametrize("question", ["What are the main themes?", "What is said of storms and work?"])
def test_evidence_spans_a_book_to_its_ending_and_leaves_out_its_licence(book, question):
    sources = global_search(book, question, max_tokens=4000).sources

    rows = [book.passage_row(source.passage_id) for source in sources]
    last = next(row for row in range(book.passage_count) if ENDING in book.passage(row).text)
    assert max(rows) in (last - 1, last)
    assert {6 * row // (last + 1) for row in rows} == set(range(6))


@pytest.mark.parametrize("question", ["What does the licence allow?", "What is said of Open Shelf?"])
def test_a_licence_is_found_when_it_is_asked_about(book, question):
    assert "Open Shelf" in global_search(book, question).sources[0].text


def test_a_folder_of_nothing_but_licences_has_themes(tmp_path):
    assert global_search(index_of(tmp_path, {"LICENSE.txt": LICENCE}), "What are the main themes?").sources


def test_no_theme_rests_on_empty_sections_or_a_bibliography(tmp_path):
    def page(n):
        cited = f"Reyes, A. ({1990 + n}). Flood, school and clinic budgets compared. Town Studies {n}, 1-20."
        return f"## News\n\nNo news this week.\n\n## Report\n\n{minutes(n)}\n\n## References\n\n{cited}"

    index = index_of(tmp_path, {f"{n}.md": f"# Week {n}\n\n{page(n)}" for n in range(12)})

    titles = {source.title for source in global_search(index, "What are the main themes?").sources}

    assert {title.rpartition(" > ")[2] for title in titles} == {"Report"}


def test_an_excerpt_is_whole_sentences_and_starts_on_the_line_that_it_gives(tmp_path):
    long = f"The levee {'held against the water and ' * 22}broke at dawn."
    lines = ["# Log", "", *(f"- Nothing happened on day {n}." for n in range(40))]
    lines[30] = f"- {long}"
    index = index_of(tmp_path, {"log.md": "\n".join(lines)})

    source = global_search(index, "the levee", max_tokens=800).sources[0]

    assert long in source.text and source.text.endswith(".")
    assert source.location.endswith(f"line {lines.index(source.text.splitlines()[0]) + 1}")
