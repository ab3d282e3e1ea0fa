"""Documents and questions in other languages than English."""

from pathlib import Path

import pytest

from graphcrew import InputError, KnowledgeBase, library
from graphcrew.answers.followups import candidate_queries
from graphcrew.index import vectors
from graphcrew.library import Library, open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.models.encoders import hub
from graphcrew.models.encoders.embedder import load_embedder
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.encoders import write_model

GERMAN = {
    "a.md": "Wer hat wann was zu tun, und wie viele sind es? Das steht in der Liste, die es am Tor gibt.",
    "b.md": "Die Häuser am Hafen werden im Winter nicht vermietet, weil sie nicht beheizt sind.",
    "c.md": "Die Zeit am Tag zählt: auf die Ruhezeit und die Ruhetage folgen kurze Ruhepausen.",
    "d.md": "Der Kran wird jeden Monat geprüft, und die Wartung ist immer am ersten Tag.",
}
ENGLISH = {f"{n}.md": f"Berth {n} is kept for the ferry, and nobody else may use it." for n in range(10)}
SPANISH_QUESTION = "¿Cuántos barcos pueden usar el muelle del puerto?"


def opened(files, **options):
    Path("docs").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("docs", name).write_text(text, encoding="utf-8")
    return open_library(Settings.load(docs="docs", index="index", **options))


def languages(of):
    return set(of.current().catalog.column("language").to_pylist())


@pytest.fixture
def models(monkeypatch, tmp_path):
    """Small stand-ins for the default models and the multilingual ones, by setting."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "converted")
    pairs = {
        setting: [
            str(write_model(tmp_path / f"{setting}-{kind}", kind, scores)) for kind in ("bert", "xlm-roberta")
        ]
        for setting, scores in (("embedder", 0), ("reranker", 1))
    }
    monkeypatch.setattr(hub, "_MULTILINGUAL", dict(pairs.values()))
    for setting, (default, _) in pairs.items():
        monkeypatch.setenv(f"GRAPHCREW_{setting.upper()}", default)
    return pairs


def embedded_by(of, name):
    fingerprint = load_embedder(Settings.load(embedder=name)).fingerprint
    return len(of.current().structures.embedded(fingerprint))


@pytest.mark.parametrize(
    ("question", "document"),
    [
        ("Wer hat wann ein Haus?", "b.md"),
        ("Wie viele Pausen gibt es?", "c.md"),
        ("Wann ist die Kranwartung?", "d.md"),
    ],
)
def test_german_is_found_by_stems_and_compounds_and_not_by_its_small_words(question, document):
    found = local_search(opened(GERMAN).current(), question)
    assert found.sources[0].document == document
    assert (found.context.unknown_names, found.context.corrections) == ({}, {})
    assert not {"wer", "wann", "wie", "es"} & {*found.context.term_weights, *found.context.unknown_terms}


def test_a_name_matches_across_languages():
    files = GERMAN | {"e.md": "The new crane was built by Hartmanns, who will also look after it."}
    assert (
        local_search(opened(files).current(), "Was hat Hartmanns für uns gebaut?").sources[0].document
        == "e.md"
    )


def test_a_german_follow_up_keeps_the_nouns_of_the_question_before():
    earlier = [("Wie oft wird der Kran im Hafen geprüft?", "Jeden Monat.")]
    assert "der Kran im Hafen" in candidate_queries("Und wie ist es im Winter?", earlier)[-1]


def test_an_index_with_no_text_can_be_asked():
    assert not local_search(open_library(Settings.load(index="new"), None, True).current(), "Wer?").sources


def test_the_setting_overrides_detection_until_it_is_set_back():
    assert languages(opened(GERMAN)) == {"de"}
    assert languages(opened(GERMAN, language="en-GB")) == {"en"}
    assert languages(opened(GERMAN | {"e.md": GERMAN["b.md"]})) == {"en"}
    assert languages(opened(GERMAN, language="auto")) == {"de"}
    with pytest.raises(InputError, match="two-letter"):
        Settings.load(language="German")


def test_the_words_of_a_foreign_question_are_no_unknown_names_or_typos():
    context = local_search(opened(ENGLISH).current(), SPANISH_QUESTION).context
    assert (context.unknown_names, context.unknown_terms, context.corrections) == ({}, [], {})


def test_foreign_words_that_english_documents_use_leave_the_question_english():
    index = opened(
        ENGLISH | {"boat.md": "Our oldest boat is the one that is named la vie en rose."}
    ).current()
    assert not local_search(index, "la vie en rose").context.multilingual


def test_the_models_change_at_a_tenth_of_the_text_and_the_old_vectors_serve_meanwhile(models):
    english, multilingual = models["embedder"]
    before = opened(ENGLISH | {"b.md": GERMAN["b.md"]})
    assert (embedded_by(before, english), embedded_by(before, multilingual)) == (11, 0)
    assert before.prepare_question("Who may use the berth?")[0].name == models["reranker"][0]

    Path("docs/c.md").write_text(GERMAN["c.md"], encoding="utf-8")
    build_index(Settings.load(docs="docs", index="index"))
    after = Library.open(Settings.load(index="index"))
    assert after.prepare_question("Who may use the berth?")[0].name == models["reranker"][1]
    assert after.vectors.similarity(after.current(), "a ferry", True).share == 11 / 12
    after.prepare_search(None, None)
    assert after.vectors.similarity(after.current(), "a ferry", True).share == 1


def test_a_foreign_question_gets_its_vectors_at_once(models):
    kept = opened(ENGLISH)
    assert KnowledgeBase(index="index").search(SPANISH_QUESTION).context.notices == []
    assert embedded_by(kept, models["embedder"][1]) == 10


def test_vectors_that_would_take_long_are_left_to_the_command_that_the_search_names(models, monkeypatch):
    kept, multilingual = opened(ENGLISH), models["embedder"][1]
    for module, name, value in (
        (vectors, "_RUN", 2),
        (vectors, "_TRIAL_SECONDS", 0),
        (library, "_VECTOR_SECONDS", 0),
    ):
        monkeypatch.setattr(module, name, value)
    for _ in range(2):
        (notice,) = kept.prepare_question(SPANISH_QUESTION)[1]
        assert notice.endswith(f"GRAPHCREW_EMBEDDER={multilingual} graphcrew index --index index")
        assert embedded_by(kept, multilingual) == 2
    Library.open(Settings.load(index="index", embedder=multilingual)).prepare_search(None, None)
    assert kept.prepare_question(SPANISH_QUESTION)[1] == []


def test_an_index_that_is_set_to_english_never_takes_the_multilingual_models(models):
    opened(GERMAN, language="en")
    kept = open_library(Settings.load(index="index"))
    assert kept.prepare_question(SPANISH_QUESTION)[0].name == models["reranker"][0]
    assert embedded_by(kept, models["embedder"][1]) == 0


def test_a_later_statute_with_a_section_of_the_same_number_amends_nothing():
    def statute(title, date, third):
        filler = "Die Behörde wird von dem Land bestimmt, und sie ist für alle zuständig, die dort wohnen."
        parts = [f"## § {n} Teil\n\n{third if n == 3 else filler * 6}" for n in range(1, 7)]
        return f"---\ndate: {date}\n---\n# {title}\n\n" + "\n\n".join(parts)

    files = {
        "hafen.md": statute("Gesetz über den Hafen", "2020-01-01", "Die Liegezeit beträgt nur 24 Stunden."),
        "wald.md": statute(
            "Gesetz über den Wald",
            "2030-01-01",
            "Ein Feuer nach § 3 beträgt nur 24 Meter und brennt 2 Stunden.",
        ),
    }
    sources = local_search(opened(files).current(), "Wie viele Stunden beträgt die Liegezeit?").sources
    assert sources[0].document == "hafen.md"
    assert not any(passage.amends or passage.earlier_than for passage in sources)
