"""A file that takes too much to read is refused, and its reader's process ends."""

import json
import re
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from graphcrew import InputError
from graphcrew.ingest import parsing
from graphcrew.ingest.listing import SourceFile
from graphcrew.ingest.readers import formats
from graphcrew.ingest.workers import Budget, LimitError, Workers, run_limited
from support import files
from support.pdfs import nested_forms

PLENTY = Budget(60, 10**9)


def problems(name, data):
    Path(name).write_bytes(data)
    ((_, read),) = parsing.read_files([SourceFile(name, name, len(data), "")], {})
    assert len(read.digest) == 64
    return " ".join(json.loads(read.encoded)[1])


def test_every_packed_or_binary_kind_is_read_in_a_worker():
    plain = ("text.", "web.html", "tables.delimited")
    packed = {suffix for suffix, (module, _) in formats._READERS.items() if not module.startswith(plain)}
    assert packed <= set(parsing._ISOLATED.split())


def test_a_small_pdf_that_takes_long_is_refused(monkeypatch):
    monkeypatch.setattr(Budget, "for_file", lambda size: Budget(0.5, 10**9))
    assert "s of processor time. Split it" in problems("a.pdf", nested_forms(8))


def test_a_small_pdf_that_unpacks_to_much_is_refused(monkeypatch):
    monkeypatch.setattr(Budget, "for_file", lambda size: Budget(60, 10**8))
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(b" " * 10**6) for _ in range(200)) + packer.flush()
    data = nested_forms(0).replace(b">> stream\n/X Do", b"/Filter /FlateDecode >> stream\n" + stream)
    assert "limit of 0.1 GB of memory" in problems("a.pdf", data)


def test_text_out_of_all_proportion_to_its_file_is_refused(monkeypatch):
    monkeypatch.setattr(parsing, "_ALWAYS_FINE_BYTES", 0)
    monkeypatch.setattr(parsing, "_MOST_GROWTH", 1)
    assert "Its text is over the limit" in problems("a.docx", files.word("Ebb and flow. " * 10_000))


def test_files_that_wait_are_not_fetched_once_reading_is_stopped(monkeypatch):
    fetched = []
    monkeypatch.setattr(SourceFile, "read", lambda file: fetched.append(file) or nested_forms(2))
    with closing(parsing.read_files([SourceFile(f"{n}.pdf", "", 1, "") for n in range(500)], {})) as reads:
        next(reads)
    assert len(fetched) < 500


def test_waiting_costs_nothing_and_calls_share_their_time():
    budget, spin = (
        Budget(0.5, 10**9),
        "import time\nt = time.process_time()\nwhile time.process_time() < t + 0.3: pass",
    )
    with closing(Workers(1)) as workers:
        workers.call(budget, time.sleep, 0.7)
        workers.call(budget, exec, spin)
        with pytest.raises(LimitError, match="processor time"):
            workers.call(budget, exec, spin)
        assert workers.call(PLENTY, len, "next") == 4


def test_work_with_a_bound_of_its_own_is_not_counted():
    work = (
        "import time\nfrom graphcrew.ingest.workers import uncounted\n"
        "with uncounted(0):\n  while time.process_time() < 0.6: pass"
    )
    assert run_limited(Budget(0.2, 10**9), exec, work) is None


def test_an_error_is_raised_as_itself():
    with pytest.raises(InputError, match="No such sheet"):
        run_limited(PLENTY, exec, "import graphcrew.errors as e; raise e.InputError('No such sheet.')")


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere it ends once native code returns.")
def test_a_worker_stuck_in_native_code_ends_with_its_killed_parent():
    stuck = "import os, re; open('pid', 'w').write(f'{os.getpid()}.'); re.match('(a+)+b', 'a' * 60)"
    script = f"from graphcrew.ingest.workers import *; run_limited(Budget(60, 10**9), exec, {stuck!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not (Path("pid").exists() and (pid := re.match(r"(\d+)\.", Path("pid").read_text()))):
            assert parent.poll() is None
            time.sleep(0.02)
        worker = psutil.Process(int(pid[1]))
        parent.kill()
    try:
        deadline = time.monotonic() + 10
        while worker.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                worker.kill()
                pytest.fail("The worker lives on.")
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
