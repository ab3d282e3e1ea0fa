"""Whatever happens to a writer or a database, readers have whole documents and nothing is lost."""

import gc
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graphcrew import Runs, Workflow
from graphcrew.errors import GraphcrewError, InputError
from graphcrew.index.stored import check
from graphcrew.index.writer import writing
from graphcrew.ingest import updating
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index, mend_index, store_for
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.commands import graphcrew
from support.files import write_files

OLD, NEW = "Maren Holt steers the ferry.", "Ivo Brandt steers the ferry."


def build(index, text=None, progress=None):
    if text:
        write_files(Path("docs"), {"crew.md": text})
    return build_index(Settings.load(docs="docs", index=index), progress=progress)


def opened(index, home=None):
    return open_library(Settings.load(index=index, home=home))


def answer(library):
    return local_search(library.current(), "Who steers?").sources[0].text


WRITER = """
import importlib, sys
from graphcrew.lifecycle.build import build_index
from graphcrew.settings import Settings
from graphcrew.library import open_library

module, *path, name = sys.argv[2].split(":")
owner = importlib.import_module(f"graphcrew.index.{module}")
owner = getattr(owner, *path) if path else owner
real = getattr(owner, name)

def then_wait_until_killed(*arguments, **options):
    real(*arguments, **options)
    print("writing", flush=True)
    sys.stdin.read()

setattr(owner, name, then_wait_until_killed)
build_index(Settings.load(docs="docs", index=sys.argv[1]))
open_library(Settings.load(index=sys.argv[1]))
"""


def writer_held_after(index, step):
    writer = subprocess.Popen(
        [sys.executable, "-c", WRITER, index, step], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert writer.stdout.readline().strip() == b"writing"
    return writer


def test_a_second_writer_waits_and_takes_over_when_the_first_is_killed(place):
    build(place, OLD)
    write_files(Path("docs"), {"crew.md": NEW})
    seen_while_waiting = []
    with writer_held_after(place, "writer:Writer:finish") as first:

        def kill_the_first(stage, done, total):
            if stage.startswith("Waiting") and not done:
                seen_while_waiting.append(answer(opened(place)))
                first.kill()

        build(place, progress=kill_the_first)
    assert (seen_while_waiting, answer(library := opened(place))) == ([OLD], NEW)
    assert library.check() == []


def test_a_kill_while_the_search_structures_are_written_loses_nothing(place):
    build(place, OLD)
    library = opened(place)
    write_files(Path("docs"), {"crew.md": NEW, "more.md": "More."})
    with writer_held_after(place, "replica:update_words") as writer:
        writer.kill()
    assert answer(library) == NEW
    Path("docs/more.md").unlink()
    build(place, OLD)
    assert (answer(opened(place)), library.current().passage_count) == (OLD, 1)


def test_a_build_that_is_stopped_says_so_and_goes_on_where_it_was(place, monkeypatch):
    def stop_at_the_third(stage, done, total):
        if (stage, done) == ("Indexing files", 3):
            raise KeyboardInterrupt

    monkeypatch.setattr(updating, "_LEAST_BATCH_BYTES", 1)
    monkeypatch.setattr(updating, "_BATCH_BYTES_FOR_A_PASSAGE", 0)
    write_files(Path("docs"), dict.fromkeys(["a.md", "b.md", "c.md", "d.md"], OLD))
    with pytest.raises(KeyboardInterrupt):
        build(place, progress=stop_at_the_third)
    library = opened(place)
    assert (library.current().catalog.names, "lacks some files" in library.notices[0]) == (
        ["a.md", "b.md"],
        True,
    )
    assert (build(place).changes.added, library.notices) == (["c.md", "d.md"], [])


def test_writers_that_start_together_build_once_and_lose_no_addition(place):
    write_files(Path("docs"), {"crew.md": NEW})
    with ThreadPoolExecutor(4) as pool:
        assert sum(summary.written for summary in pool.map(lambda _: build(place), range(4))) == 1
        list(pool.map(lambda n: opened(place).add_documents([(f"memo {n}", OLD, {})]), range(8)))
    library = opened(place)
    assert (len(library.current().catalog), library.check()) == (9, [])


def test_a_search_under_way_keeps_its_state_and_every_other_machine_sees_the_change(place):
    build(place, OLD)
    libraries = [opened(place, home) for home in ("one", "other")]
    under_way = libraries[0].current()
    build(place, NEW)
    assert list(map(answer, libraries)) == [NEW, NEW]
    assert local_search(under_way, "Who steers?").sources[0].text == OLD


def test_deleted_text_leaves_the_files_when_the_last_search_of_it_ends():
    def holding():
        files = filter(Path.is_file, Path("index").rglob("*"))
        return [path.name for path in files if b"Maren Holt" in path.read_bytes()]

    build("index", OLD)
    library = opened("index")
    gc.disable()  # An idle server never collects.
    try:
        under_way = library.current()
        assert local_search(under_way, "What does Maren Holt steer?").sources
        build("index", NEW)
        assert (answer(library), bool(holding())) == (NEW, True)
        del under_way
        assert holding() == []
    finally:
        gc.enable()


def test_a_writer_that_waited_sees_the_other_whatever_the_servers_default_isolation(index_server):
    def add_one(library):
        with writing(library.store) as writer:
            writer.meta.relationships += 1

    url = f"{index_server.new_database()}?options=-c%20default_transaction_isolation%3Dserializable"
    before, library = build(url, OLD).relationships, opened(url)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, [library] * 12))
    assert library.store.meta().relationships == before + 12


def test_a_second_indexer_with_no_sources_waits_for_a_build_under_way(place):
    waiting, second = threading.Event(), []

    def join(stage, done, total):
        if stage == "Reading files" and not second:
            settings = Settings.load(index=place)
            second.append(pool.submit(mend_index, store_for(settings), settings, lambda *_: waiting.set()))
            second[0].add_done_callback(lambda _: waiting.set())
            waiting.wait()

    with ThreadPoolExecutor(1) as pool:
        build(place, OLD, progress=join)
    assert second[0].result().documents == 1


@pytest.mark.parametrize("largest_file", [0, 40_000])
def test_a_full_disk_is_named_and_leaves_the_old_index(largest_file):
    resource = pytest.importorskip("resource")
    build("index", OLD)
    write_files(Path("docs"), {"crew.md": NEW * 2_000})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, limits[1]))
    try:
        with pytest.raises(GraphcrewError, match="Free some space"):
            build("index")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (answer(library := opened("index")), library.check()) == (OLD, [])


def test_a_database_with_no_room_is_named_and_leaves_the_old_index(index_server):
    import psycopg

    build(url := index_server.new_database(), OLD)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            "CREATE TRIGGER no_room BEFORE INSERT ON graphcrew_index.names EXECUTE FUNCTION no_room()"
        )
    with pytest.raises(GraphcrewError, match=r"disk_full.*unchanged"):
        build(url, NEW)
    assert answer(opened(url)) == OLD


def test_a_restarted_database_loses_nothing_and_its_readers_go_on(index_server):
    def restart(stage, done, total):
        if (stage, done) == ("Finding names", total):
            index_server.stop()
            assert index_server.start()

    build(url := index_server.new_database(), OLD)
    library = opened(url)
    with pytest.raises(GraphcrewError, match="Check the server"):
        build(url, NEW, progress=restart)
    assert answer(library) == OLD
    build(url)
    assert answer(library) == NEW
    check(library.store)


def test_a_build_that_lost_its_lock_in_a_restart_writes_no_more(index_server, monkeypatch):
    monkeypatch.setattr(updating, "_next_batch", lambda files, size: [files.pop(0)])
    write_files(Path("docs"), {"a.md": "Tea is at four.", "crew.md": OLD})
    url, waiting, parse = index_server.new_database(), [True], updating.parse

    def parse_then_restart(batch, *rest):
        parsed = list(parse(batch, *rest))
        if batch[0].name == "crew.md" and waiting:
            waiting.pop()
            index_server.stop()
            assert index_server.start()
            build(url, NEW)
        return iter(parsed)

    monkeypatch.setattr(updating, "parse", parse_then_restart)
    with pytest.raises(GraphcrewError, match="Check the server"):
        build(url)
    assert answer(opened(url)) == NEW


@pytest.mark.parametrize("form", ["postgres:{}@127.0.0.1:{}/{}", "postgres@127.0.0.1:{1}/{2}?password={0}"])
async def test_a_databases_password_is_never_shown_or_stored(index_server, form):
    name = index_server.new_database().rpartition("/")[2]
    url, absent = (
        f"postgresql://{form.format('sesame', index_server.port, each)}" for each in (name, "absent")
    )
    shown = [build(url, OLD).model_dump_json(), graphcrew("index", "docs", "--index", absent).stderr]
    async with Workflow("handoff", index=url) as workflow:
        result = await workflow.run("Who steers the ferry?")
    async with Runs() as runs:
        shown.append((await runs.get(result.run_id)).model_dump_json())
    assert (result.status, "does not exist" in shown[1]) == ("completed", True)
    stored = [path.read_bytes() for path in Path(".graphcrew").rglob("*") if path.is_file()]
    assert not any("sesame" in text for text in shown) and not any(b"sesame" in data for data in stored)
    assert answer(open_library(Settings.load())) == OLD


def test_a_read_only_index_opens_and_is_left_as_it_is(monkeypatch):
    build("index", OLD)
    before = {path: path.stat().st_mtime_ns for path in Path("index").rglob("*")}
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode: "index" not in Path(path).parts and access(path, mode)
    )
    assert answer(open_library(Settings.load(docs="docs", index="index"))) == OLD
    assert before == {path: path.stat().st_mtime_ns for path in Path("index").rglob("*")}


def test_another_users_private_index_is_refused_with_the_fix(monkeypatch):
    def refusing(real):
        def call(path, *arguments, **options):
            if path.parent.name == "index":
                raise PermissionError(13, "Permission denied")
            return real(path, *arguments, **options)

        return call

    build("index", OLD)
    monkeypatch.setattr(Path, "exists", refusing(Path.exists))
    for use in (opened, build):
        with pytest.raises(InputError, match="chmod -R a"):
            use("index")


def test_an_index_of_a_newer_format_is_neither_read_nor_replaced():
    build("index", OLD)
    Path("index/graphcrew-index.json").write_text(json.dumps({"format": 99}))
    for use in (opened, build):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            use("index")
