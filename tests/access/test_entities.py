"""What a hidden document says of entities that a user can read of does not reach that user."""

import pytest

from graphcrew.filters import Permitted, Rights
from graphcrew.search.explorer.view import view_map
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity, list_entities
from support.names import library_of, typed

STAFF = Permitted(rights=(Rights(grants=(("/open/",),)),))
SHOWN = {
    "open/plan.md": "We expect Maren Holt to finish the purchase of NFC by June.",
    "open/ferries.md": "Our rival is the Northern Ferry Company, where Ivo Brandt works.",
    "open/port.md": "We pay the Harbour Works Board (HWB) each year.",
    "open/fees.md": "Fees go to HWB, says Maren Holt.",
}
HIDDEN = {
    "board/deal.md": "We will buy the Northern Ferry Company (NFC). The Harbour Works Board (HWB) agrees."
}
SPANISH = "La empresa paga a todos los empleados cada mes, y el sueldo se revisa en el verano."
NAMES = ["NFC", "Northern Ferry Company", "HWB", "Harbour Works Board"]


def seen(library, filters):
    index = library.current()
    found = local_search(index, "Who buys NFC?", filters=filters)
    return [
        *(get_entity(index, name, filters=filters) for name in NAMES),
        *(list_entities(index, search=search, filters=filters) for search in ("", "NFC")),
        find_path(index, "Maren Holt", "Ivo Brandt", filters=filters),
        view_map(index, 50, filters=filters),
        found.context,
        {each.document: each.entities for each in found.sources},
    ]


@pytest.mark.parametrize("prepare", [typed, lambda library: library], ids=["typed", "untyped"])
@pytest.mark.parametrize("documents", [[], ["plan.md", "ferries.md", "fees.md"]])
def test_two_names_are_not_one_because_a_hidden_document_says_so(prepare, documents):
    whole, without = prepare(library_of(SHOWN | HIDDEN)), prepare(library_of(SHOWN, "without"))
    filters = STAFF.model_copy(update={"documents": documents})
    assert get_entity(whole.current(), "NFC").entity.name == "Northern Ferry Company"
    assert seen(whole, filters) == seen(without, filters)


def test_a_name_is_spelt_as_the_users_own_documents_have_it():
    hidden = {f"board/{n}.md": f"In week {n} we met Zeller Marine GmbH again." for n in range(3)}
    index = library_of({"open/a.md": "We buy rope from Zeller Marine in May."} | hidden).current()
    assert get_entity(index, "Zeller Marine").entity.name == "Zeller Marine GmbH"
    shown = [
        get_entity(index, "Zeller Marine", filters=STAFF),
        get_entity(index, "Zeler Marine", filters=STAFF),
        list_entities(index, filters=STAFF),
        view_map(index, 50, filters=STAFF),
        local_search(index, "What does Zeller Marine sell?", filters=STAFF),
    ]
    assert all("Zeller Marine" in str(each) and "GmbH" not in str(each) for each in shown)


def test_an_admins_merge_holds_for_everyone():
    library = library_of(SHOWN | HIDDEN)
    library.correct("split", "NFC")
    library.correct("merge", "NFC", "Northern Ferry Company")
    assert get_entity(library.current(), "NFC", filters=STAFF).entity.name == "Northern Ferry Company"


def test_a_hidden_documents_language_does_not_show():
    index = library_of(SHOWN | {"board/aviso.md": SPANISH}).current()
    found = [local_search(index, "Who pays?", filters=each) for each in (None, STAFF)]
    assert [each.context.multilingual for each in found] == [True, False]
