"""Whatever happens to a writer, readers have a whole index."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graphcrew.errors import GraphcrewError, InputError
from graphcrew.ingest.build import build_index
from graphcrew.library import open_library
from graphcrew.search.local import local_search
from graphcrew.search.lookup import find_path, get_entity, get_passage
from graphcrew.search.themes.overview import global_search
from graphcrew.settings import Settings
from support.files import write_files

OLD, NEW = "Maren Holt steers the ferry.", "Ivo Brandt steers the ferry."
# Made by the first release. Never make it again: it stands for the indexes on users' disks.
FORMAT_1 = Path(__file__).with_name("format-1")


def build(text=None, index="index", progress=None):
    if text:
        write_files(Path("docs"), {"crew.md": text})
    return build_index(Settings.load(docs="docs", index=index), progress=progress)


def answer(index="index"):
    return local_search(open_library(Settings.load(index=index)).current(), "Who steers?").sources[0].text


def generations(index="index"):
    return len(list(Path(index).glob("generation-*")))


def before_each_change_on_disk(patch, action):
    busy = []

    def watched(change):
        def call(*arguments, **options):
            if not busy:
                busy.append(True)
                try:
                    action()
                finally:
                    busy.clear()
            return change(*arguments, **options)

        return call

    for name in ("mkdir", "fsync", "replace", "symlink", "unlink", "rmdir"):
        patch.setattr(os, name, watched(getattr(os, name)))


@pytest.mark.parametrize("first_build", [False, True])
def test_stopping_at_any_moment_leaves_an_index_that_is_whole_and_can_be_updated(monkeypatch, first_build):
    Path("index").mkdir()
    if not first_build:
        build(OLD)
    moments = []
    with monkeypatch.context() as patch:
        before_each_change_on_disk(
            patch, lambda: moments.append(shutil.copytree("index", f"at-{len(moments)}", symlinks=True))
        )
        build(NEW)
    answers = [answer(at) if Path(at, "graphcrew-index.json").exists() else None for at in moments]
    switch = answers.index(NEW)
    assert answers == [None if first_build else OLD] * switch + [NEW] * (len(moments) - switch)
    for moment in [*moments[:switch:4], *moments[switch:]]:
        build(index=moment)
        assert (answer(moment), generations(moment)) == (NEW, 1)
        assert Path(moment, "output", "entities.parquet").exists()


def test_stopping_at_any_moment_of_adding_leaves_all_of_it_or_none(monkeypatch):
    build(OLD)
    library, moments = open_library(Settings.load(index="index")), []
    with monkeypatch.context() as patch:
        before_each_change_on_disk(
            patch, lambda: moments.append(shutil.copytree("index", f"at-{len(moments)}", symlinks=True))
        )
        library.add_documents([("memo", NEW, {}), ("note", NEW, {})])
    counts = [len(open_library(Settings.load(index=at)).current().catalog) for at in moments]
    assert (counts == sorted(counts), set(counts)) == (True, {1, 3})


WRITER = """
import sys
from graphcrew.ingest.build import build_index
from graphcrew.settings import Settings

def wait_until_killed(stage, done, total):
    if stage != "Reading files" and done == total:
        print("writing", flush=True)
        sys.stdin.read()

build_index(Settings.load(docs="docs", index="index"), progress=wait_until_killed)
"""


def test_a_second_writer_waits_and_takes_over_when_the_first_is_killed():
    build(OLD)
    write_files(Path("docs"), {"crew.md": NEW})
    seen_while_waiting = []
    with subprocess.Popen(
        [sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        assert first.stdout.readline().strip() == b"writing"

        def kill_the_first(stage, done, total):
            if stage.startswith("Waiting") and not done:
                seen_while_waiting.append((answer(), generations()))
                first.kill()

        build(progress=kill_the_first)
    assert seen_while_waiting == [(OLD, 2)]
    assert (answer(), generations()) == (NEW, 1)


def test_writers_that_start_together_build_once():
    write_files(Path("docs"), {"crew.md": NEW})
    with ThreadPoolExecutor(4) as pool:
        summaries = list(pool.map(lambda _: build(), range(4)))
    assert sum(summary.written for summary in summaries) == 1
    assert (answer(), generations()) == (NEW, 1)


@pytest.mark.parametrize("largest_file", [0, 300, 3000])
def test_a_full_disk_is_named_and_leaves_the_old_index(largest_file):
    resource = pytest.importorskip("resource")
    build(OLD)
    write_files(Path("docs"), {"crew.md": NEW})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, limits[1]))
    try:
        with pytest.raises(GraphcrewError, match="Free some space"):
            build()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (answer(), generations()) == (OLD, 1)


def test_a_disk_that_fills_at_the_last_step_leaves_the_old_index(monkeypatch):
    build(OLD)
    replace = os.replace

    def no_room_for_the_manifest(draft, path):
        if Path(path).name == "graphcrew-index.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", no_room_for_the_manifest)
    with pytest.raises(GraphcrewError, match="No space left"):
        build(NEW)
    assert (answer(), generations()) == (OLD, 1)


@pytest.mark.parametrize("name", ["graphcrew-index.json", "output/search.arrow", "output/readings.parquet"])
def test_a_damaged_index_says_so_and_indexing_mends_it(name):
    build(OLD)
    os.truncate(Path("index", name), 10)
    with pytest.raises(InputError, match=r"damaged.*graphcrew index"):
        answer()
    build()
    assert answer() == OLD


def test_an_index_stored_in_format_1_is_searched_and_updated():
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    index = open_library(Settings.load(index="index")).current()
    found = local_search(index, "Where was the ferry that Maren Holt steers built?").sources
    assert {passage.location for passage in found[:2]} == {"Maren Holt, line 1", "Grey Skua, line 1"}
    assert get_passage(index, found[0].passage_id).sources[0].text == found[0].text
    assert find_path(index, "Maren Holt", "Lindqvist Yard").path[1] == "Grey Skua"
    assert global_search(index, "What are the main themes?").sources

    changes = build(NEW).changes
    assert (changes.edited, changes.added, answer()) == (["crew.md"], [], NEW)
    assert get_entity(open_library(Settings.load(index="index")).current(), "Lindqvist Yard").found


def test_an_index_of_a_newer_format_is_neither_read_nor_replaced():
    build(OLD)
    Path("index/graphcrew-index.json").write_text(json.dumps({"format": 99}))
    for use in (answer, build):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            use()
    assert generations() == 1
