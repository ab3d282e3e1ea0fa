"""Once people's names are known, short ones are joined to full ones, and namesakes are kept apart."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphcrew.filters import Filters
from graphcrew.search.local import local_search
from graphcrew.search.lookup import get_entity
from support.files import write_files
from support.names import library_of, listed, typed

DAVIDS = {
    "handbook/leave.md": "Ask your manager, David, before you book a holiday.",
    "handbook/pay.md": "Invoices and expenses go to David at Tarn Shipyard.",
    "psalms.txt": "A psalm of David, when he fled into the wilderness and sang unto the heavens.",
}


def test_a_given_name_joins_its_full_name_only_where_there_is_no_doubt():
    files = {
        "a.md": "We thank James Snell. The notes are by James.",
        "b.md": "We thank James Snell and James Holt. The boat belongs to James.",
    }
    library = typed(library_of(files))
    assert listed(library) == {
        "James Snell": ("PERSON", 2),
        "James Holt": ("PERSON", 1),
        "James": ("PERSON", 1),
    }
    james = get_entity(library.current(), "James")
    assert [each.document for each in james.sources] == ["b.md"]
    assert [each.name for each in james.namesakes] == ["James Snell"]


def test_namesakes_in_unrelated_documents_get_titles_and_search_still_finds_both():
    library = typed(library_of(DAVIDS))
    index = library.current()
    david = get_entity(index, "David")
    assert (david.entity.name, david.entity.mentions) == ("David (handbook)", 2)
    assert [each.name for each in david.namesakes] == ["David (psalms)"] and "David" not in listed(library)
    assert get_entity(index, "David (psalms)").facts[0].text == DAVIDS["psalms.txt"]
    assert {each.document for each in local_search(index, "Who is David?").sources} == DAVIDS.keys()


def test_a_scope_shows_no_namesake_or_title_from_outside_it():
    files = DAVIDS | {"other/memo.md": "The invoices for Tarn Shipyard are signed by David."}
    library, scope = typed(library_of(files)), Filters.of(documents="other/")
    index = library.current()
    assert get_entity(index, "David").entity.mentions == 3
    shown = [get_entity(index, "David", filters=scope), local_search(index, "Who is David?", filters=scope)]
    assert shown[0].found and not any(word in repr(shown) for word in ("handbook", "psalms"))
    assert set(listed(library, scope)) == {"David", "Tarn Shipyard"}
    assert not get_entity(index, "David (handbook)", filters=scope).found


NAMES = st.sampled_from(["David", "James", "James Snell", "Snell", "David Holt", "Tarn", "in Tarn", "Ok"])
TEXTS = st.lists(
    st.builds("We met {} and {}.".format, NAMES, NAMES) | st.just(DAVIDS["psalms.txt"]), max_size=2
)
FILES = st.dictionaries(
    st.sampled_from(["a.md", "b.md", "x/a.md", "x/b.md"]), TEXTS.map(" ".join), max_size=4
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(FILES, min_size=2, max_size=3))
def test_judging_after_each_edit_ends_as_judging_once(new_place, rounds):
    def graph(library):
        index = library.current()
        return [get_entity(index, name) for name in sorted(listed(library))]

    with tempfile.TemporaryDirectory() as docs:
        updated = library_of({"kept.md": "We met nobody."}, docs, index=new_place())
        for files in rounds:
            write_files(Path(docs), files)
            updated.refresh()
            typed(updated)
        fresh = typed(library_of({}, docs, index=new_place()))
        assert graph(updated) == graph(fresh)
        assert updated.current().meta.entities == len(listed(fresh))
        for each in (updated, fresh):
            each.store.database.close()
