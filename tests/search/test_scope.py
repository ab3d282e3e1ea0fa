"""Nothing from outside a filter reaches a search or a look-up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.errors import InputError
from graphcrew.filters import Filters
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity, get_passage, list_entities
from graphcrew.search.themes.overview import global_search

FILES = {
    "open/ferry.md": "# Ferry\n\nThe Silver Skua is a ferry designed by Maren Holt. It answers to the CSB.",
    "open/crew.md": "# Crew\n\nThe mate Omar Haddad sails on the Silver Skua.",
    "closed/holt.md": "# Maren Holt\n\nMaren Holt is an engineer who was bribed by Viktor Straal.",
    "closed/deal.md": "# Deal\n\nThe Silver Skua was secretly designed by Maren Holt for a bribe of 9,000. "
    "Last year Omar Haddad paid Maren Holt. The Coastal Safety Board (CSB) knew.",
}
SECRETS = ("closed/", "bribe", "Straal", "secretly", "9,000", "Coastal Safety")
OPEN = Filters(documents=["open/"])
NAMES = st.sampled_from(["Maren Holt", "Silver Skua", "Omar Haddad", "CSB", "Viktor Strall", "Maren Hollt"])


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


def leaks(result):
    return [secret for secret in SECRETS if secret in result.model_dump_json()]


@given(NAMES, NAMES)
def test_no_search_or_look_up_shows_anything_from_outside(index, name, other):
    question = f"What did {name} do for {other}?"
    for result in (
        local_search(index, question, 50, filters=OPEN),
        global_search(index, question, filters=OPEN),
        global_search(index, "What are the main themes?", filters=OPEN),
        get_entity(index, name, filters=OPEN),
        find_path(index, name, other, filters=OPEN),
        list_entities(index, filters=OPEN),
    ):
        assert leaks(result) == []


def test_with_no_filter_the_same_calls_show_it_all(index):
    assert leaks(local_search(index, "Who designed the Silver Skua?"))
    assert leaks(get_entity(index, "Maren Holt")) and leaks(list_entities(index))
    assert local_search(index, "Who is Viktor Strall?").context.unknown_names["Viktor Strall"]


def test_a_filter_applies_before_ranking(index):
    result = local_search(index, "Who was bribed?", 2, filters=OPEN)
    assert {passage.document for passage in result.sources} == {"open/ferry.md", "open/crew.md"}
    assert result.context.complete and result.context.passage_count == 2
    assert not local_search(index, "Who was bribed?", 2).context.complete


def test_an_entity_keeps_what_the_scope_says_of_it(index):
    profile = get_entity(index, "Maren Holt", filters=OPEN)
    assert profile.entity.mentions == 1
    assert profile.entity.description == "The Silver Skua is a ferry designed by Maren Holt."
    assert not get_entity(index, "Viktor Straal", filters=OPEN).found


def test_a_path_goes_round_a_link_that_is_out_of_scope(index):
    assert find_path(index, "Omar Haddad", "Maren Holt").path == ["Omar Haddad", "Maren Holt"]
    assert find_path(index, "Omar Haddad", "Maren Holt", filters=OPEN).path[1] == "Silver Skua"


def test_a_passage_out_of_scope_cannot_be_fetched_by_its_id(index):
    hidden = get_entity(index, "Viktor Straal").sources[0].passage_id
    with pytest.raises(InputError, match="in open/"):
        get_passage(index, hidden, filters=OPEN)


def test_a_filter_that_matches_nothing_says_so(index):
    nothing = Filters(documents=["elsewhere/"])
    for search in (local_search, global_search):
        result = search(index, "Who designed the Silver Skua?", filters=nothing)
        assert result.sources == [] and "elsewhere/" in result.context.notices[0]
    assert "elsewhere/" in get_entity(index, "Maren Holt", filters=nothing).notices[0]
    assert "elsewhere/" in list_entities(index, filters=nothing).notices[0]
