import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.library import open_library
from graphcrew.search.lookup import find_path, get_entity, get_passage, list_entities
from graphcrew.settings import Settings
from support.files import write_files
from support.names import library_of

FILES = {
    "a.md": "The engineer Zoë Brandt trained Omar Haddad. Zoë Brandt writes in C++ for fun.",
    "b.md": "Last spring Omar Haddad founded Larkspur Labs.",
    "c.md": "In May, Larkspur Labs hired Priya Nair.",
    "d.md": "The keeper Hamish Muir lives alone.",
    "log.md": "\n\n".join(f"## Day {n}\n\n" + f"Nothing happened on day {n}. " * 20 for n in range(3)),
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    home = tmp_path_factory.mktemp("lookup")
    write_files(home / "docs", FILES)
    return open_library(Settings(home=home / "home", docs=home / "docs", _env_file=None)).current()


def test_entities_are_listed_by_type_the_most_mentioned_first():
    library = library_of(FILES)
    for name in ("Omar Haddad", "Priya Nair"):
        library.correct("retype", name, "person")
    index = library.current()
    people = list_entities(index, " Person ", 1)

    assert [(entity.name, entity.mentions) for entity in people.entities] == [("Omar Haddad", 2)]
    assert people.total == people.types["PERSON"] > 1
    assert list_entities(index, "spaceship").model_dump() == {
        "entities": [],
        "total": 0,
        "notices": people.notices,
        "types": people.types,
    }


def test_an_entity_is_found_without_case_or_accents(index):
    profile = get_entity(index, "zoe brandt")

    assert profile.entity.name == "Zoë Brandt"
    assert [source.document for source in profile.sources] == ["a.md"]
    assert {"Zoë Brandt", "Omar Haddad"} in [{link.source, link.target} for link in profile.relationships]


def test_an_unknown_name_gets_near_matches(index):
    assert get_entity(index, "Omar Hadad").near_matches[0] == "Omar Haddad"
    assert find_path(index, "Priya Nayr", "Omar Haddad").near_matches == {"Priya Nayr": ["Priya Nair"]}


@pytest.mark.parametrize("name", [".*", "Om.r Haddad", "(", "[a-z]+", "%", "\\"])
def test_a_name_is_never_a_pattern(index, name):
    assert not get_entity(index, name).found


@given(st.text(min_size=1).filter(str.strip))
def test_any_name_is_either_found_or_not(index, name):
    profile = get_entity(index, name)
    assert profile.found == (profile.entity is not None) == find_path(index, name, name).found


def test_a_path_crosses_documents_with_a_passage_for_each_step(index):
    path = find_path(index, "Zoë Brandt", "Priya Nair")

    assert path.path == ["Zoë Brandt", "Omar Haddad", "Larkspur Labs", "Priya Nair"]
    assert [source.document for source in path.sources] == ["a.md", "b.md", "c.md"]
    assert [step.passage_id for step in path.relationships] == [source.passage_id for source in path.sources]


def test_unconnected_entities_have_no_path(index):
    path = find_path(index, "Zoë Brandt", "Hamish Muir")
    assert (path.found, path.near_matches) == (False, {})


def test_a_document_can_be_read_passage_by_passage(index):
    passage = get_passage(index, index.passage_id(index.passage_count - 1))
    assert passage.next_id is None
    read = passage.sources
    while passage.previous_id:
        passage = get_passage(index, passage.previous_id)
        read = passage.sources + read

    assert "\n\n".join(source.text for source in read).split() == FILES["log.md"].split()


def test_each_fact_is_about_the_entity_and_names_its_passage(index_of):
    index = index_of(
        {
            "tide.md": "# Project Tideway\n\nProject Tideway is a plan for three turbines in the sound.",
            "shed.md": "# Sheds\n\nThe net shed burns coal. "
            "It will go electric once Project Tideway reaches Kilbrae.",
        }
    )
    profile = get_entity(index, "Project Tideway")

    assert [fact.document for fact in profile.facts] == ["tide.md", "shed.md"]
    assert profile.facts[1].text.startswith("The net shed burns coal. It will go electric")
    assert profile.entity.description == "\n".join(fact.text for fact in profile.facts)
    assert profile.relationships[0].description.startswith("The net shed burns coal. It will go electric")
    pages = [get_entity(index, "Project Tideway", offset=offset, limit=1).sources for offset in range(3)]
    assert [[source.document for source in page] for page in pages] == [["tide.md"], ["shed.md"], []]
    assert profile.entity.mentions == 2
