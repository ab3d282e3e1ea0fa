"""A small model judges names."""

from pathlib import Path

import numpy as np
import pytest

from graphcrew.errors import InputError
from graphcrew.ingest.graph import judging
from graphcrew.models.encoders.tagger import KINDS
from support.encoders import write_model
from support.files import write_files
from support.names import Tagger, library_of, listed, typed


def test_the_real_model_types_names_and_drops_what_is_none(entity_model):
    text = (
        "Ottoline Mbeki flew to Lisbon for the Harbour Foundation, where she leads Project Skua. "
        "To Whom It May Concern: we said Ok, and raised wal_level for our Danish crew."
    )
    library = library_of({"a.md": text})
    assert library.has_untyped and library.type_entities() == [] and not library.has_untyped
    assert {name: kind for name, (kind, _) in listed(library).items()} == {
        "Ottoline Mbeki": "PERSON",
        "Lisbon": "GEO",
        "Harbour Foundation": "ORGANIZATION",
        "Project Skua": "PROJECT",
        "wal_level": "CONCEPT",
    }


def test_a_model_of_another_kind_is_refused(tmp_path):
    library = library_of({"a.md": "We pay Brask."}, entity_model=str(write_model(tmp_path / "embedder")))
    with pytest.raises(InputError, match="not a token classifier for names"):
        library.type_entities()


def test_a_language_that_the_model_cannot_read_stays_untyped():
    text = "Das Schiff wird von Maren Holt gesteuert, und es liegt seit dem Winter nicht mehr in Hamburg."
    assert {kind for kind, _ in listed(typed(library_of({"a.md": text}))).values()} == {"UNTYPED"}


def test_judging_takes_the_most_mentioned_first_and_goes_on_where_it_stopped(monkeypatch):
    monkeypatch.setattr(judging, "_NAMES_AT_ONCE", 1)
    library, tagger = library_of({"a.md": "We pay Brask and Tarn.", "b.md": "We owe Tarn."}), Tagger()

    def stop(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        typed(library, tagger, stop)
    assert listed(library) == {"Tarn": ("ORGANIZATION", 2), "Brask": ("UNTYPED", 1)}
    typed(library, tagger)
    assert tagger.asked == ["Tarn", "Tarn", "Brask"]


def test_only_names_whose_sentences_changed_are_judged_again_and_deleted_ones_are_forgotten():
    library, tagger = typed(library_of({"a.md": "We pay Brask.", "b.md": "We owe Tarn and Oban."})), Tagger()
    write_files(Path("docs"), {"a.md": "We pay Brask.\n\nThat is all.", "b.md": "We live in Tarn."})
    library.refresh()
    assert listed(typed(library, tagger)) == {"Brask": ("ORGANIZATION", 1), "Tarn": ("GEO", 1)}
    assert tagger.asked == ["Tarn"]
    assert library.current().reader.connection.rows("SELECT count(*) FROM judgements") == [(2,)]


def test_a_name_is_judged_by_itself_and_not_as_the_start_of_a_longer_one():
    library = typed(library_of({"a.md": "We all live in Tarn Valley now. We still pay Tarn for it."}))
    assert listed(library)["Tarn"][0] == "ORGANIZATION"


def test_headings_and_citations_are_no_organisations():
    text = "We pay Brask, as Oban & Quill (2014) advise.\n\n8.3 Set-off, Estoppel\n\n9.1 Notices, Estoppel"
    assert listed(typed(library_of({"a.md": text}))).keys() == {"Brask"}


def test_a_speaker_whom_the_model_takes_for_a_place_is_joined_to_the_full_name():
    class Datelines(Tagger):
        def _kind(self, text, start, end):
            return "GEO" if text[end:].startswith(":") else super()._kind(text, start, end)

    text = "We heard from Darshan Holt today.\n\nDarshan: we should ship it this week."
    assert listed(typed(library_of({"a.md": text}), Datelines())).keys() == {"Darshan Holt"}


def test_a_name_that_was_left_out_is_brought_back_by_giving_it_a_type():
    library = typed(library_of({"a.md": "“Base Pay” means wages. We owe Brask his Base Pay."}))
    assert listed(library).keys() == {"Brask"}
    library.correct("retype", "base pay", "term")
    assert listed(library)["Base Pay"] == ("TERM", 1)
    library.correct("hide", "Base Pay")
    with pytest.raises(InputError, match=r"is hidden\. Undo that first: graphcrew entities undo 2"):
        library.correct("retype", "Base Pay", "wage")


class Odds(Tagger):
    """Gives every name the same odds."""

    def __init__(self, doubt=0.0, **kinds):
        self._odds = [doubt, *(kinds.get(kind, 0.0) for kind in KINDS[1:])]

    def judge(self, snippets):
        return np.array([self._odds] * len(snippets))


def kinds_in(text, tagger):
    return {name: kind for name, (kind, _) in listed(typed(library_of({"a.md": text}), tagger)).items()}


def thrice(words):
    return " ".join(f"We hear that {words} was there in the {time}." for time in ("night", "day", "end"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (thrice("Quillo"), {"Quillo": "CONCEPT"}),
        (thrice("Quillo") + " It is a quillo.", {}),
        (thrice("TARNEX"), {"TARNEX": "CONCEPT"}),
        ("We hired TARNEX, Inc. to do the work. " + thrice("TARNEX"), {"TARNEX": "ORGANIZATION"}),
        ('"TARNEX" means the one who does the work. ' + thrice("TARNEX"), {}),
        (thrice("NOW, THEREFORE,").replace("We hear that ", ""), {}),
        (thrice("the Final Result"), {}),
    ],
)
def test_a_name_that_the_model_doubts_is_judged_by_how_it_is_used(text, expected):
    assert kinds_in(text, Odds(doubt=0.7, CONCEPT=0.3)) == expected


def test_a_name_in_one_sentence_is_kept_though_its_type_is_in_doubt():
    assert kinds_in("We read of Scarno today.", Odds(PERSON=0.55, CONCEPT=0.45)) == {"Scarno": "PERSON"}


def test_a_word_that_looks_like_an_adjective_is_a_name_if_it_is_mostly_a_noun():
    text = thrice("Oarman") + " " + thrice("the Danish crew")
    assert kinds_in(text, Odds(CONCEPT=1)).keys() == {"Oarman"}


def test_an_abbreviation_of_ordinary_words_is_no_organisation():
    text = "We spend much on upkeep and repair (U&R) here. " + thrice("U&R")
    assert kinds_in(text, Odds(ORGANIZATION=1)) == {"U&R": "CONCEPT"}


def test_a_word_that_is_always_numbered_is_no_place():
    assert kinds_in(thrice("the office in Oban, Suite 400,"), Odds(GEO=1)) == {"Oban": "GEO"}
