"""People correct entities, and their corrections last."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graphcrew.errors import InputError
from graphcrew.filters import Filters
from graphcrew.library import Library
from graphcrew.lifecycle.build import build_index
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity
from support.files import write_files
from support.names import library_of, listed, typed

FILES = {
    "crew/boat.md": "The ferry is steered by Maren Holt for Bluebird.",
    "crew/yard.md": "Repairs go to the Tarn Ship Yard (TSY), which bills Oban Ferries.",
    "town/choir.md": "The choir is led by Maren Holt, and paid by Oban Ferries and the TSY.",
}
CORRECTIONS = [
    ("merge", "Bluebird", "Oban Ferries"),
    ("rename", "TSY", "Tarn Works"),
    ("retype", "Tarn Works", "yard"),
    ("split", "Maren Holt", "", ["town/"]),
    ("hide", "Maren Holt"),
]
CORRECTED = {"Oban Ferries": ("UNTYPED", 3), "Tarn Works": ("YARD", 2), "Maren Holt (town)": ("UNTYPED", 1)}


@pytest.fixture
def library(new_place):
    return library_of(FILES, index=new_place())


def corrected(library):
    for correction in CORRECTIONS:
        library.correct(*correction)
    return library


def test_corrections_hold_and_each_can_be_undone_in_any_order(library):
    def everything():
        return [get_entity(library.current(), name) for name in listed(library)]

    before = everything()
    assert listed(corrected(library)) == CORRECTED
    assert get_entity(library.current(), "Tarn Ship Yard").entity.name == "Tarn Works"
    for number in (2, 4, None, 1, None):
        library.undo_correction(number)
    assert everything() == before and library.corrections == []


def test_corrections_reach_search(library):
    assert not find_path(library.current(), "Bluebird", "Tarn Works").found
    index = corrected(library).current()
    assert find_path(index, "Bluebird", "Tarn Works").path == ["Oban Ferries", "Tarn Works"]
    found = local_search(index, "What is Tarn Works?")
    assert {each.document for each in found.sources[:2]} == {"crew/yard.md", "town/choir.md"}
    assert "Maren Holt" not in [name for each in found.sources for name in each.entities]


def test_corrections_survive_updates_moves_rereading_and_the_model(library):
    corrected(library)
    Path("docs/town/choir.md").rename("docs/choir.md")
    library.refresh()
    write_files(Path("docs"), {"town/fair.md": "The fair is opened by Maren Holt."})
    build_index(library.settings, reread=True)
    assert listed(typed(library)) == {
        "Oban Ferries": ("ORGANIZATION", 3),
        "Tarn Works": ("YARD", 2),
        "Maren Holt (town)": ("PERSON", 2),
    }


def test_a_repair_keeps_the_corrections_that_it_can_read_and_names_the_others():
    library = corrected(library_of(FILES, index="index"))
    library.store.database.close()
    with closing(sqlite3.connect("index/record.sqlite")) as database, database:
        database.execute("UPDATE corrections SET correction = replace(correction, 'YARD', 'CARD')")
    assert "Make them again: 3." in " ".join(build_index(library.settings).notices)
    assert listed(Library.open(library.settings)) == CORRECTED | {"Tarn Works": ("UNTYPED", 2)}


def test_an_alias_is_split_off_and_part_of_a_name_is_given_to_another_entity(library):
    library.correct("split", "TSY")
    library.correct("split", "Oban Ferries", "Bluebird", ["town/choir.md"])
    counts = {name: count for name, (_, count) in listed(library).items()}
    assert counts == {"Maren Holt": 2, "Bluebird": 2, "Oban Ferries": 1, "Tarn Ship Yard": 1, "TSY": 2}


def test_a_scope_shows_no_name_that_was_merged_in_from_outside_it(library):
    scope = Filters.of(documents="crew/boat.md")
    assert set(listed(corrected(library), scope)) == {"Bluebird"}
    for name in ("Oban Ferries", "Tarn Works", "Maren Holt (town)"):
        profile = get_entity(library.current(), name, filters=scope)
        assert not profile.found and not profile.near_matches


@pytest.mark.parametrize(
    ("correction", "message"),
    [
        (("hide", "Nobody"), "There is no entity 'Nobody'"),
        (("merge", "TSY", "Tarn Ship Yard"), "one entity already"),
        (("rename", "Bluebird", "Oban Ferries"), "Merge the two"),
        (("rename", "Bluebird", "\x1b[2J"), "is no name"),
        (("retype", "Bluebird", ""), "is no type"),
        (("split", "Bluebird"), "Say in which files"),
        (("split", "Bluebird", "", ["town"]), "such as crew/boat.md"),
        (("split", "Bluebird", "bluebird", ["crew"]), "a name of its own"),
    ],
)
def test_a_wrong_correction_names_the_fix_and_changes_nothing(correction, message):
    library = library_of(FILES)
    with pytest.raises(InputError, match=message):
        library.correct(*correction)
    assert library.corrections == []
