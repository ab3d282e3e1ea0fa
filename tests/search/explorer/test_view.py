import pytest

from graphcrew.errors import InputError
from graphcrew.filters import Filters
from graphcrew.search.explorer.view import view_map

FILES = {
    "lab/2031-01-05.md": "The engineer Zoë Brandt trained Omar Haddad. In time, Zoë Brandt met Priya Nair.",
    "lab/2031-02-05.md": "Last spring Omar Haddad founded Larkspur Labs with Zoë Brandt.",
    "lab/2031-03-05.md": "In May, Larkspur Labs hired Priya Nair. By June, Omar Haddad had met Zoë Brandt.",
    "light/2020-01-05.md": "The keeper Hamish Muir wrote to Isla Drever.",
    "light/2020-02-05.md": "That winter Isla Drever visited Hamish Muir.",
}
LAB, LIGHT = {"Zoë Brandt", "Omar Haddad", "Larkspur Labs", "Priya Nair"}, {"Hamish Muir", "Isla Drever"}


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


def names(view):
    return [entity.name for entity in view.entities]


def test_the_most_mentioned_come_first_and_strangers_are_in_other_communities(index):
    whole, some = view_map(index, 100), view_map(index, 2)

    assert set(names(whole)) == LAB | LIGHT
    assert {(each.name, each.mentions) for each in some.entities} == {("Zoë Brandt", 3), ("Omar Haddad", 3)}
    assert (some.total, [ends[:2] for ends in some.links]) == (6, [(0, 1)])
    lab, light = ({each.community for each in whole.entities if each.name in own} for own in (LAB, LIGHT))
    assert lab.isdisjoint(light)
    assert LIGHT in [set(community.names) for community in whole.communities]


def test_a_box_gives_what_lies_in_it_at_the_same_places(index):
    whole = view_map(index, 100)
    (box,) = (community.box for community in whole.communities if set(community.names) == LIGHT)

    part = view_map(index, 100, box=box)

    assert part.entities == [each for each in whole.entities if each.name in LIGHT]
    assert (part.total, part.version) == (2, whole.version)
    with pytest.raises(InputError, match="inside out"):
        view_map(index, 100, box=[1, 0, 0, 1])


@pytest.mark.parametrize(
    ("search", "found"),
    [("ZOE", ["Zoë Brandt"]), ("labs lark", ["Larkspur Labs"]), ("Hamsih Muir", ["Hamish Muir"]), (".*", [])],
)
def test_a_search_takes_any_case_order_or_slip_and_no_pattern(index, search, found):
    assert names(view_map(index, 100, search=search)) == found


def test_a_neighbourhood_starts_with_the_named_whatever_the_types(index):
    around = view_map(index, 100, names=["hamish muir", "Nobody", "Larkspur Labs"], neighbours=True)

    assert (names(around)[:2], around.named) == (["Hamish Muir", "Larkspur Labs"], 2)
    assert set(names(around)) == LAB | LIGHT
    assert names(view_map(index, 100, names=["Hamish Muir"], neighbours=True, types=["ship"])) == [
        "Hamish Muir"
    ]
    assert names(view_map(index, 100, names=["Nobody"], neighbours=True)) == []


@pytest.mark.parametrize("scope", [{"documents": "light/"}, {"until": "2025"}])
def test_a_scopes_map_is_that_of_an_index_of_the_scope_alone(index, index_of, scope):
    alone = index_of({name: text for name, text in FILES.items() if name.startswith("light/")})

    assert view_map(index, 100, filters=Filters.of(**scope)) == view_map(alone, 100)
    assert set(names(view_map(alone, 100))) == LIGHT


def test_an_empty_scope_gives_an_empty_map_and_says_why(index):
    view = view_map(index, 100, search="Zoë", filters=Filters.of(documents="nothing/"))

    assert (view.entities, view.communities, view.types) == ([], [], {})
    assert "nothing/" in view.notices[0]
