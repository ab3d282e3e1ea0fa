"""Vectors are made once for each text, by an embedding server of the test's own."""

import json
import shutil
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from graphcrew import GraphcrewError, Workflow
from graphcrew.index import vectors
from graphcrew.ingest.build import build_index
from graphcrew.library import open_library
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


def opened(server):
    """The index brought up to date with no embedder, and its vectors as a new process would find them."""
    build_index(Settings(docs="docs", index="index"))
    settings = Settings(embedder=server.embedder, openai_api_key="a-key-for-openai")
    return open_library(Settings(index="index")).current(), vectors.PassageVectors(Path("index"), settings)


def nearest(index, store, word):
    return index.passage(int(np.nanargmax(store.similarities(index, word)))).document


def test_an_update_embeds_only_what_changed_and_forgets_what_is_gone(server):
    index, store = opened(server)
    assert store.similarities(index, "boat7") is None
    assert store.fill(index) == []
    assert (nearest(index, store, "boat7"), len(server.notes)) == ("7.md", 100)
    Path("docs/7.md").write_text("Note on raft")
    Path("docs/8.md").unlink()
    index, store = opened(server)
    store.fill(index)
    assert (nearest(index, store, "raft"), len(server.notes)) == ("7.md", 101)
    assert sum(len(np.load(part)) for part in Path("index").rglob("*.npy")) == 99
    assert server.keys == {"Bearer unused"}


def test_a_run_that_broke_off_goes_on_and_an_open_index_picks_it_up(server):
    server.most = 64
    index, store = opened(server)
    with pytest.raises(GraphcrewError, match="HTTP 400"):
        store.fill(index)
    assert store.similarities(index, "boat7") is None
    assert "without vectors" in store.failure
    server.most = 10**6
    assert np.isnan(store.similarities(index, "boat7")).sum() == 36
    later_index, later = opened(server)
    later.fill(later_index)
    assert (store.missing(index), len(server.notes)) == (0, 100)


def test_work_past_the_time_allowed_is_left_and_named(server, monkeypatch):
    monkeypatch.setattr(vectors, "_TRIAL_SECONDS", 0)
    server.delay = 0.1
    index, store = opened(server)
    (notice,) = store.fill(index, max_seconds=0.2)
    assert notice.startswith("68 of 100 passages have no vectors")


def test_damaged_vectors_are_made_again(server):
    index, store = opened(server)
    store.fill(index)
    for part in Path("index").rglob("*.npy"):
        part.write_bytes(part.read_bytes()[:-500] + bytes(500))
    index, store = opened(server)
    assert store.missing(index) == 100
    store.fill(index)
    shutil.move("index", "moved")
    assert vectors.PassageVectors(Path("moved"), Settings(embedder=server.embedder)).missing(index) == 0


def test_another_model_under_the_same_name_is_named_as_the_cause(server):
    index, store = opened(server)
    store.fill(index)
    server.width = 48
    assert store.similarities(index, "boat7") is None
    assert "48 dimensions" in store.failure
    Path("docs/7.md").write_text("Note on raft")
    index, store = opened(server)
    with pytest.raises(GraphcrewError, match="a name of its own"):
        store.fill(index)


async def test_a_question_is_answered_while_the_embedding_server_fails(server):
    index, store = opened(server)
    store.fill(index)
    server.most = 0
    async with Workflow("handoff", settings=Settings(index="index", embedder=server.embedder)) as workflow:
        result = await workflow.run("Which note is on boat7?")
    assert (result.status, result.citations[0].document) == ("completed", "7.md")
    assert any("without vectors" in notice for notice in result.notices)
