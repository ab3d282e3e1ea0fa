"""Any sequence of edits ends as a fresh build would."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphcrew.filters import Filters
from graphcrew.index import blocks, writer
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.search.documents.listing import list_documents
from graphcrew.search.documents.matches import find_text
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity, list_entities
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.files import write_files
from support.indexes import tables_of

PEOPLE = [
    *("Maren Holt", "Dr. Holt", "Dr. Maren Holt", "Ivo Brandt", "Oban Ferries", "the Silver Skua", "Skua"),
    *("a skua", "Tarn Shipyard", "Tarn Shipyard (TS)", "TS", "Tidal Survey (TS)", "TARN SHIPYARD"),
]
SENTENCES = st.builds(
    "{} {} {}.".format, st.sampled_from(PEOPLE), st.sampled_from(["pays", "met"]), st.sampled_from(PEOPLE)
)
TEXTS = st.lists(SENTENCES | st.sampled_from(["# Crew", "## Ivo Brandt"]), max_size=5).map("\n\n".join)
NAMES = st.sampled_from(["a.md", "b.md", "sub/a.md", "sub/c.txt", "d.csv"])
EDITS = st.one_of(
    st.tuples(st.sampled_from(["write", "append"]), NAMES, TEXTS),
    st.tuples(st.sampled_from(["rename", "copy", "delete"]), NAMES, NAMES),
    st.tuples(st.sampled_from(["add", "drop"]), st.sampled_from(["memo", "a.md"]), SENTENCES),
)


def apply(docs, library, added, kind, name, argument):
    path = docs / name
    text = path.read_text() if path.exists() else ""
    if kind in ("write", "append"):
        write_files(docs, {name: text * (kind == "append") + "\n\n" + argument})
    if kind in ("rename", "delete"):
        path.unlink(missing_ok=True)
    if kind in ("rename", "copy"):
        write_files(docs, {argument: text})
    if kind == "add":
        library.add_documents([(name, argument, {})])
        added[name] = argument
    if kind == "drop" and added.pop(name, None):
        library.delete(name)


def everything(index):
    for filters in (None, Filters.of(documents=["sub/", "kept.md"])):
        for question in ("Who pays Maren Holt?", "who met ivo brandt", "What are the main themes?"):
            yield local_search(index, question, filters=filters)
            yield global_search(index, question, filters=filters)
        yield list_entities(index, filters=filters), list_documents(index, filters=filters)
        yield get_entity(index, "Holt", filters=filters), find_text(index, "holt", filters=filters)
        yield find_path(index, "Ivo Brandt", "Oban Ferries", filters=filters)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(NAMES, TEXTS), st.lists(st.lists(EDITS, min_size=1, max_size=3), min_size=1, max_size=3)
)
def test_any_series_of_updates_equals_a_fresh_build(new_place, monkeypatch, start, rounds):
    for module in (blocks, writer):
        monkeypatch.setattr(module, "BLOCK", 4)  # So that documents span blocks, and blocks go empty.
    with tempfile.TemporaryDirectory() as scratch:
        kept = "# Crew\n\nMaren Holt steers the Silver Skua for Oban Ferries."
        docs = write_files(Path(scratch), {**start, "kept.md": kept})
        places, added = (new_place(), new_place()), {}
        updated, fresh = (Settings.load(docs=docs, index=place) for place in places)
        library = open_library(updated)
        for edits in rounds:
            for edit in edits:
                apply(docs, library, added, *edit)
            library.refresh()
        other = open_library(fresh)
        other.add_documents((name, text, {}) for name, text in added.items())
        counts = {"skipped", "files", "documents", "passages", "entities", "relationships", "communities"}
        one, two = (build_index(each).model_dump(include=counts) for each in (updated, fresh))
        assert one == two
        assert tables_of(places[0]) == tables_of(places[1])
        for found, expected in zip(everything(library.current()), everything(other.current()), strict=True):
            assert found == expected
        for each in (library, other):
            each.store.database.close()
