"""Queries over indexed files: their figures, their scope and what they leave behind."""

import asyncio
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest

from graphcrew import InputError
from graphcrew.filters import Filters
from graphcrew.ingest.workers import Budget
from graphcrew.library import open_library
from graphcrew.search.sql import cache, query, sandbox
from graphcrew.search.sql.prepared import prepare
from graphcrew.settings import Settings
from support import files

FILES = {
    "hours.csv": "name,hours,day\na,2.5,2031-03-01\nb,3.0,2031-03-03\n",
    "costs.csv": "item,cost\nRope,10\nBuoy,#DIV/0!\nFlag,5\n",
    "fees.csv": "id,text,owner,fee\nb,Lamp,ann,5\na,Rope,bo,CHF 70\nc,Buoy,ann,6\n",
    "fares.md": "# Fares\n\nIn thousands\n\n| Route | Fare |\n|-|-|\n| Oban | £1,200 |\n| Skye | £300 |\n",
}


@pytest.fixture
def library(tmp_path):
    docs = files.write_files(tmp_path / "docs", FILES)
    return open_library(Settings(home=tmp_path, docs=docs, _env_file=None))


@pytest.fixture
def ask(library):
    return query.TableQueries(library.current, library.original).query


@pytest.fixture
def reads(monkeypatch):
    """The files that were parsed, here and not in a process each."""
    seen = []
    monkeypatch.setattr(cache, "_read", lambda file, *rest: seen.append(file) or prepare(file, *rest))
    return seen


async def test_a_median_has_the_places_that_it_needs(ask, reads):
    sql = "SELECT median(hours), percentile_cont(0.25) WITHIN GROUP (ORDER BY hours), median(day) FROM t"
    assert (await ask("hours.csv", sql)).rows == [[2.75, 2.625, "2031-03-02"]]


async def test_an_error_cell_allows_no_plain_total(ask, reads):
    with pytest.raises(InputError, match="#DIV/0! in 1 of its 3 rows"):
        await ask("costs.csv", "SELECT sum(cost) FROM t")
    assert (
        "is no total" in (await ask("costs.csv", "SELECT sum(TRY_CAST(cost AS INT)) FROM t")).sources[0].text
    )


async def test_a_documents_table_is_summed_with_its_currency_and_caption(ask):
    result = await ask("fares.md", "SELECT sum(Fare) FROM t")
    assert (result.rows, result.legend) == ([[1500]], ['"Fare" is in £.', "Above the table: In thousands"])


async def test_nothing_is_said_of_rows_outside_the_scope(ask, reads):
    assert "CHF" in (await ask("fees.csv", "SELECT sum(fee) FROM t")).sources[0].text
    own = await ask("fees.csv", "SELECT sum(fee) FROM t", filters=Filters(where={"owner": "ann"}))
    assert own.rows == [[11]]
    assert "CHF" not in own.model_dump_json()


async def test_a_file_is_read_once_for_each_version(ask, reads, library):
    assert [(await ask("hours.csv")).table_rows for _ in range(2)] == [2, 2]
    (library.sources[0] / "hours.csv").write_text("name,hours\nc,9\n")
    library.refresh()
    assert (await ask("hours.csv")).rows == [["c", 9]]
    assert reads == ["hours.csv"] * 2


def test_a_table_leaves_the_cache_when_it_is_deleted_idle_or_crowded_out(reads, monkeypatch):
    tables = cache.TableCache()

    def is_read(name):
        reads.clear()
        tables.tables(name, name, FILES[name].encode, None)
        return bool(reads)

    assert [is_read("hours.csv"), is_read("hours.csv")] == [True, False]
    tables.keep_only(lambda name: False)
    assert is_read("hours.csv")
    monkeypatch.setattr(cache, "MAX_FILES", 1)
    assert [is_read("costs.csv"), is_read("hours.csv")] == [True, True]
    monkeypatch.setattr(cache, "IDLE_SECONDS", 0)
    assert any(time.sleep(0.01) or is_read("hours.csv") for _ in range(500))


async def test_a_file_is_read_under_the_readers_limits(ask, monkeypatch):
    monkeypatch.setattr(Budget, "for_file", lambda size: Budget(30, 10**6))
    with pytest.raises(InputError, match="Reading it takes more than the limit"):
        await ask("hours.csv")


async def test_waiting_queries_hold_up_nothing_else(ask, reads, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(sandbox, "run", lambda *_: go_on.wait() and {"columns": [], "rows": []})
    waiting = [asyncio.create_task(ask("hours.csv")) for _ in range(query.MAX_RUNNING + query.MAX_WAITING)]
    try:
        await asyncio.sleep(0)
        assert await asyncio.wait_for(asyncio.to_thread(len, "free"), 20) == 4
        with pytest.raises(InputError, match="waiting already"):
            await ask("hours.csv")
    finally:
        go_on.set()
        await asyncio.gather(*waiting)


def test_a_query_ends_with_a_killed_server():
    program = (
        "from graphcrew.search.sql import prepared, sandbox; sandbox.MAX_SECONDS = 600\n"
        "table = prepared.prepare('a.csv', b'a,b\\n1,2', None).tables[0]\n"
        "sandbox.run(table.parquet, 'SELECT sum(hash(range)) FROM range(10000000000000)', 0)"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as server:
        busy = []
        while not busy and server.poll() is None:
            time.sleep(0.05)
            busy = [child for child in psutil.Process(server.pid).children() if child.cpu_times().user > 1]
        server.kill()
    (child,) = busy
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                child.kill()
                pytest.fail("The query outlived its server.")
            time.sleep(0.05)
