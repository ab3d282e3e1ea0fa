"""Vectors are made once for each text, by an embedding server of the test's own."""

import json
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from graphcrew import GraphcrewError, Workflow
from graphcrew.index import vectors
from graphcrew.library import Library
from graphcrew.lifecycle.build import build_index
from graphcrew.settings import Settings


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.keys.add(self.headers["authorization"])
        is_up = len(self.server.notes) < self.server.most
        self.server.notes += [text for text in texts if "Note" in text and is_up]
        time.sleep(self.server.delay)
        rows = [
            np.random.default_rng(zlib.crc32(text.split()[-1].encode())).normal(size=self.server.width)
            for text in texts
        ]
        data = [{"index": at, "embedding": row.tolist()} for at, row in enumerate(rows)]
        self.send_response(200 if is_up else 400)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.notes, server.keys, server.most, server.delay = [], set(), 10**6, 0
        server.width = 32
        server.embedder = f"openai:small@http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        Path("docs").mkdir()
        for n in range(100):
            Path(f"docs/{n}.md").write_text(f"Note on boat{n}")
        yield server
        server.shutdown()


def opened(server, index):
    """Brought up to date with no embedder, and then opened as a new process would."""
    build_index(Settings(docs="docs", index=index))
    return Library.open(Settings(index=index, embedder=server.embedder, openai_api_key="a-key-for-openai"))


def fill(library, max_seconds=None):
    return library.prepare_search(None, max_seconds)


def missing(library):
    return library.vectors.missing(library.current())


def nearest(library, word):
    index = library.current()
    similarity = library.vectors.similarity(index, word)
    return similarity and index.passage(similarity.nearest(index, 1)[0]).document


def test_an_update_embeds_only_what_changed_and_forgets_what_is_gone(server, place):
    Path("docs/two.md").write_text("## A\n\nFirst ferry\n\n## B\n\nNote on skiff")
    library = opened(server, place)
    assert nearest(library, "boat7") is None
    assert fill(library) == []
    assert (nearest(library, "boat7"), len(server.notes)) == ("7.md", 101)
    Path("docs/7.md").write_text("Note on raft")
    Path("docs/two.md").write_text("## A\n\nSecond ferry\n\n## B\n\nNote on skiff")
    Path("docs/8.md").unlink()
    fill(opened(server, place))
    assert (nearest(library, "raft"), nearest(library, "skiff"), len(server.notes)) == ("7.md", "two.md", 102)
    index = library.current()
    assert index.reader.connection.rows("SELECT count(*) FROM vectors") == [(index.passage_count,)]
    assert server.keys == {"Bearer unused"}


def test_a_run_that_broke_off_goes_on_and_an_open_index_picks_it_up(server, place, monkeypatch):
    monkeypatch.setattr(vectors, "_RUN", 25)
    server.most = 50
    library = opened(server, place)
    with pytest.raises(GraphcrewError, match="HTTP 400"):
        fill(library)
    assert (nearest(library, "boat7"), missing(library)) == (None, 50)
    assert "without vectors" in library.vectors.failure
    server.most = 10**6
    fill(opened(server, place))
    assert (missing(library), len(server.notes)) == (0, 100)


EMBEDDING = """
import sys
from graphcrew.index import vectors
from graphcrew.library import Library
from graphcrew.models.encoders.embedder import ServerEmbedder
from graphcrew.settings import Settings

vectors._RUN = 10
ServerEmbedder.embed_query = lambda self, query: None
ServerEmbedder.embed_passages = lambda self, texts: print("holding", flush=True) or sys.stdin.read()
Library.open(Settings(index=sys.argv[1], embedder=sys.argv[2])).prepare_search(None, None)
"""


def test_writers_share_the_work_and_take_over_from_one_that_is_killed(server, place, monkeypatch):
    monkeypatch.setattr(vectors, "_RUN", 10)
    libraries = [opened(server, place) for _ in range(2)]
    command = [sys.executable, "-c", EMBEDDING, place, server.embedder]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first,
        ThreadPoolExecutor() as pool,
    ):
        assert first.stdout.readline().strip() == b"holding"
        others = [pool.submit(fill, library) for library in libraries]
        while missing(libraries[0]) > 10 and not any(other.done() for other in others):
            time.sleep(0.02)
        assert not any(other.done() for other in others)
        first.kill()
    assert ([other.result() for other in others], missing(libraries[0]), len(server.notes)) == (
        [[], []],
        0,
        100,
    )


def test_work_past_the_time_allowed_is_left_and_named(server, monkeypatch):
    monkeypatch.setattr(vectors, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(vectors, "_RUN", 25)
    server.delay = 0.1
    (notice,) = fill(opened(server, "index"), max_seconds=0.2)
    assert notice.startswith("75 of 100 passages have no vectors")


def test_another_model_under_the_same_name_is_named_as_the_cause(server):
    fill(library := opened(server, "index"))
    server.width = 48
    assert nearest(library, "boat7") is None
    assert "48 dimensions" in library.vectors.failure
    Path("docs/7.md").write_text("Note on raft")
    with pytest.raises(GraphcrewError, match="a name of its own"):
        fill(opened(server, "index"))


async def test_a_question_is_answered_while_the_embedding_server_fails(server):
    fill(opened(server, "index"))
    server.most = 0
    async with Workflow("handoff", settings=Settings(index="index", embedder=server.embedder)) as workflow:
        result = await workflow.run("Which note is on boat7?")
    assert (result.status, result.citations[0].document) == ("completed", "7.md")
    assert any("without vectors" in notice for notice in result.notices)
