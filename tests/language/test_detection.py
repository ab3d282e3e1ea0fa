"""Telling the language of documents and questions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.language.detection import document_language, question_language
from graphcrew.language.stemming import DocumentStems, stem, terms_in
from graphcrew.language.terms import terms, written_words


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The ferry leaves at noon, and it does not wait for anyone."),
        ("de", "Die Fähre legt mittags ab und wartet auf niemanden."),
        ("de", "DIE FÄHRE LEGT MITTAGS AB UND WARTET AUF NIEMANDEN."),
        ("fr", "Le bac part à midi et n'attend personne."),
        ("ru", "Паром уходит в полдень и никого не ждёт."),
        ("zh", "渡轮中午12点出发，不等任何人。"),
        ("", "| Jean-Luc Marchand | Rue des Écoles 12 | Besançon | 0381 |"),
        ("", "def le_port(la_mer): return la_mer.de_la[0] / est_un"),
        ("", ""),
    ],
)
def test_a_document_has_a_language_only_if_it_has_prose(language, text):
    assert document_language([text]) == language


def test_an_english_cover_does_not_decide_for_a_long_document():
    cover = "This is the cover of the report, which was printed for all of the members."
    assert document_language([cover, *["Die Fähre legt mittags ab und wartet auf niemanden."] * 20]) == "de"


@pytest.mark.parametrize(
    "question",
    [
        "Who directed La Chair De L'Orchidée?",
        "force majeure",
        "What does 渡轮 mean?",
        "wher is teh ofice",
        "???",
    ],
)
def test_a_foreign_name_or_phrase_leaves_a_question_english(question):
    assert question_language(question) in ("en", "")


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("de", "Häuser", "Haus"),
        ("fr", "chevaux", "cheval"),
        ("ru", "новый", "новая"),
        ("es", "trabajan", "trabajar"),
    ],
)
def test_forms_of_one_word_share_a_stem(language, one, other):
    assert terms(one) != terms(other)
    assert terms_in(one, language) == terms_in(other, language) != []


def test_a_compound_is_split_by_the_documents_own_words():
    text = "Die Zeit am Tag: Ruhezeit, Ruhetage und Ruhepausen."
    assert stem("pause", "de") in DocumentStems([text], "de").beyond_terms("Ruhepausen")
    assert DocumentStems([text], "en").beyond_terms(text) == []


@given(st.text(st.characters(), max_size=80), st.sampled_from(["de", "fi", "ru", "ar", "tr"]))
def test_a_passage_is_listed_under_every_stem_by_which_its_words_are_asked_for(text, language):
    question_language(text), document_language([text])
    listed = DocumentStems([text], language).beyond_terms(text)
    listed += [term for word in written_words(text) for term in terms(word)]
    assert set(terms_in(text, language)) <= set(listed)
