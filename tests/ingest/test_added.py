"""Documents that a program adds, several sources, and indexes that are empty or watched."""

import datetime
import itertools
import queue
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from graphcrew.errors import InputError
from graphcrew.filters import Filters
from graphcrew.index.stored import parsed_contents, stored_file
from graphcrew.library import open_library
from graphcrew.lifecycle import watch
from graphcrew.lifecycle.build import build_index
from graphcrew.search.local import local_search
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.files import write_files

CREW, MEMO = "Maren Holt steers the ferry.", "Ivo Brandt cooks on Fridays."


def names(library):
    return sorted(library.current().catalog.names)


def opened(allow_empty=False, **settings):
    return open_library(Settings.load(**settings), allow_empty=allow_empty)


def test_an_index_needs_no_folder():
    library = opened(True, index="new")
    assert local_search(library.current(), "Who cooks?").sources == []
    assert global_search(library.current(), "What are the themes?").sources == []
    library.add_documents([("memo", CREW, {}), (None, "No name.", {})])
    library.add_documents(
        [("memo", MEMO, {"Date": datetime.date(2031, 4, 9), "title": "Rota", "tags": ["a"]})]
    )
    index = opened(index="new").current()
    info = index.catalog.info(index.catalog.find("memo"))
    assert (info.title, info.date, info.fields["tags"], len(index.catalog)) == (
        "Rota",
        "2031-04-09",
        ["a"],
        2,
    )
    assert local_search(index, "Who cooks?").sources[0].text == MEMO
    with pytest.warns(UserWarning, match="not deleted: other"):
        assert len(library.delete([*names(library), "other"])) == 2
    assert names(library) == []


def test_the_pages_of_one_source_are_one_document():
    library = opened(True, index="new")
    library.add_documents([("a.pdf", text, {"page": page}) for page, text in enumerate([CREW, "", MEMO])])
    index = library.current()
    assert [index.passage(row).location for row in index.catalog.rows(0)] == ["page 1", "page 3"]
    with pytest.raises(InputError, match="'blank' holds no text"):
        library.add_documents([("blank", " ", {})])


@pytest.mark.parametrize("place", ["page", "row", "seq_num"])
def test_more_pages_or_rows_join_their_source_and_any_that_it_has_replace_it(place):
    def texts():
        index = library.current()
        return sorted(passage.text for passage in index.passages(range(index.passage_count)))

    library = opened(True, index="new")
    for numbers in ([0, 1], [3], [2]):
        library.add_documents([("a", f"Part {number}.", {place: number}) for number in numbers])
    assert texts() == ["Part 0.", "Part 1.", "Part 2.", "Part 3."]
    if place == "page":
        assert [each.location for each in library.current().passages(range(4))] == [
            f"page {n}" for n in "1234"
        ]
    library.add_documents([("a", "New.", {place: 0})])
    assert texts() == ["New."]
    assert (library.delete("a"), texts()) == (["a"], [])


@pytest.mark.parametrize("places", [({}, {}), ({"row": 0}, {"row": 1}), ({"row": 0}, {"row": 0})])
def test_a_filter_gives_only_the_rows_that_meet_it(places):
    library = opened(True, index="new")
    rows = zip([CREW, MEMO], ["ann", "bo"], places, strict=True)
    library.add_documents([("a.csv", text, {"owner": owner, **place}) for text, owner, place in rows])
    for filters, expected in [({"where": {"owner": "ann"}}, {CREW}), ({"documents": "a.csv"}, {CREW, MEMO})]:
        found = local_search(library.current(), "Who cooks?", filters=Filters.of(**filters))
        assert {passage.text for passage in found.sources} == expected


@pytest.mark.parametrize("calls", [[[0, 1, 2]], [[2], [0], [1]]])
def test_a_filter_gives_only_the_pages_that_meet_it(calls):
    library = opened(True, index="new")
    pages = [(CREW, "ann"), (MEMO, "bo"), ("Laura Fenn sings.", "ann")]
    for numbers in calls:
        library.add_documents([("a.pdf", pages[n][0], {"owner": pages[n][1], "page": n}) for n in numbers])
    for filters, expected in [({"where": {"owner": "ann"}}, "13"), ({"documents": "a.pdf"}, "123")]:
        found = local_search(library.current(), "Who cooks, steers or sings?", filters=Filters.of(**filters))
        assert sorted(each.location for each in found.sources) == [f"page {n}" for n in expected]
    assert (library.delete("a.pdf"), names(library)) == (["a.pdf"], [])


def test_the_secrets_of_an_added_document_are_stored_nowhere():
    library = opened(True, index="new")
    metadata = {"password": "Otter7Weir", "title": "See postgresql://ann:Heron8Reed@db"}
    library.add_documents([("login", "Log in.\n\npassword: Stoat9Ford", metadata)])
    info = library.current().catalog.info(0)
    assert (info.fields["password"], info.title) == ("[redacted]", "See postgresql://ann:[redacted]@db")
    with library.store.database.reading() as connection:
        assert b"Stoat9Ford" not in parsed_contents(connection, stored_file(connection, "login", added=True))
    with pytest.raises(InputError, match="'key' is a credential"):
        library.add_documents([("key", f"-----BEGIN PRIVATE KEY-----\n{'MIIE' * 16}", {})])


def test_an_update_of_the_folder_keeps_what_was_added():
    docs = write_files(Path("docs"), {"crew.md": CREW, "old.md": "Old."})
    library = opened(docs=docs)
    library.add_documents([("memo", MEMO, {}), ("old.md", "New.", {})])
    assert not library.refresh().written
    write_files(docs, {"more.md": "More."})
    assert build_index(Settings.load(docs=docs)).changes.added == ["more.md"]
    assert names(library) == ["crew.md", "memo", "more.md", "old.md"]
    with pytest.raises(InputError, match="Remove the file"):
        library.delete(["crew.md"])
    library.delete(["old.md"])
    assert library.original("old.md")[1] == b"Old."


def test_adding_to_format_1_keeps_its_documents_with_no_folder_at_hand():
    shutil.copytree(Path(__file__).parents[1] / "index/format-1" / "index", "index")
    library = opened(index="index")
    assert library.current().catalog.info(0).kind == "md"
    library.add_documents([("memo", MEMO, {})])
    assert names(library) == ["crew.md", "ferry.md", "memo"]


def test_several_sources_have_names_that_do_not_collide():
    write_files(
        Path(), dict.fromkeys(["a/docs/x.md", "b/docs/x.md", "mail/x.md", "mail/in/x.md", "x.md"], CREW)
    )
    sources = ["a/docs", "b/docs", "mail", "mail/in", "x.md"]
    library = opened(docs=sources)
    assert names(library) == ["a/docs/x.md", "b/docs/x.md", "mail/in/x.md", "mail/x.md", "x.md"]
    assert not build_index(Settings.load(docs=sources[::-1])).written
    for name in names(library):
        assert library.original(name)[1] == CREW.encode()
        assert library.name_of(Path(name)) == name


def test_only_indexed_files_are_given_and_only_as_they_were_read():
    docs = write_files(Path("docs"), {"rows.jsonl": '{"id": 7, "text": "A row."}', ".hidden.md": CREW})
    library = opened(docs=docs)
    assert library.original("rows.jsonl#7") == library.original("rows.jsonl")
    for name in (".hidden.md", "../docs/rows.jsonl", ""):
        with pytest.raises(InputError, match="no document"):
            library.original(name)
    write_files(docs, {"rows.jsonl": "{}"})
    with pytest.raises(InputError, match="has changed"):
        library.original("rows.jsonl#7")
    shutil.rmtree(docs)
    with pytest.raises(InputError, match="is gone"):
        library.original("rows.jsonl#7")


def test_a_watched_folder_may_start_empty_and_keeps_its_index_when_unmounted(monkeypatch):
    monkeypatch.setattr(watch, "_SECONDS_BETWEEN_LOOKS", 0.01)
    Path("docs").mkdir()
    library, notices = opened(docs="docs", watch=True), queue.Queue()
    with watch.watching(library, notices.put):
        (write_files(Path("draft"), {"crew.md": CREW}) / "crew.md").rename("docs/crew.md")
        assert (notices.get(timeout=60), names(library)) == ("Updated the index: 1 added.", ["crew.md"])
        Path("docs/crew.md").unlink()
        assert ("Kept 1 file" in notices.get(timeout=60), names(library)) == (True, ["crew.md"])
        Path("docs").rmdir()
        assert "Could not update" in notices.get(timeout=60)
    Path("docs").mkdir()
    with pytest.raises(InputError, match="no documents"):
        opened(docs="docs")


def test_one_look_that_waited_for_another_writer_does_not_put_off_the_next(monkeypatch):
    def clock():
        yield 0
        (write_files(Path("draft"), {"crew.md": CREW}) / "crew.md").rename("docs/crew.md")
        yield from itertools.repeat(3600)

    monkeypatch.setattr(watch, "_SECONDS_BETWEEN_LOOKS", 0.01)
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=clock().__next__))
    Path("docs").mkdir()
    notices = queue.Queue()
    with watch.watching(opened(docs="docs", watch=True), notices.put):
        assert notices.get(timeout=60) == "Updated the index: 1 added."


def test_patterns_beside_a_built_index_warn():
    opened(docs=write_files(Path("docs"), {"crew.md": CREW}), index="index")
    with pytest.warns(UserWarning, match="include and exclude"):
        assert "--in" in opened(index="index", include=["*.pdf"]).notices[0]
