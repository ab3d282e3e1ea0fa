"""The embedder and the reranker: real ones, tiny ones from a folder, and none."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest
from huggingface_hub.errors import GatedRepoError

from graphcrew import GraphcrewError, InputError
from graphcrew.models.encoders import hub
from graphcrew.models.encoders.embedder import load_embedder
from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.settings import Settings
from support.encoders import reference_states, write_model
from support.places import EXAMPLE_DOCS, free_port

TEXTS = ["a b c", "c", "d e f g h a b " * 30, "", "b \ud800 a"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_an_embedder_in_a_folder_gives_what_its_weights_say(kind):
    folder = write_model(Path("model"), kind)
    vectors = load_embedder(Settings(embedder="model")).embed_passages(TEXTS)
    for text, vector in zip(TEXTS[:2], vectors, strict=False):
        expected = reference_states(folder, text).mean(axis=0)
        assert vector @ expected / np.linalg.norm(expected) > 0.995


def test_a_vector_and_a_score_do_not_depend_on_the_other_texts():
    write_model(Path("model"), scores=1)
    settings = Settings(embedder="model", reranker="model")
    embedder, reranker = load_embedder(settings), load_reranker(settings)
    alone = np.concatenate([embedder.embed_passages([text]) for text in TEXTS])
    assert np.allclose(embedder.embed_passages(TEXTS), alone, atol=0.01)
    together = reranker.score("a", TEXTS)
    assert np.allclose(together, [reranker.score("a ", [text])[0] for text in TEXTS], atol=0.01)
    assert len(set(together.round(3))) > 1
    assert reranker.score("a", []).shape == (0,)


def test_the_default_models_find_by_meaning(search_models):
    question = "How much time off do new mothers get?"
    texts = ["Maternity leave lasts 16 weeks.", "How much do new time clocks cost?", "The ferry is late."]
    settings = Settings()
    embedder, reranker = load_embedder(settings), load_reranker(settings)
    assert np.argmax(embedder.embed_passages(texts) @ embedder.embed_query(question)) == 0
    assert np.argmax(reranker.score(question, texts)) == 0
    # Neither was made for Chinese, so shared words decide.
    assert not embedder.reads("消防演习在哪里集合")
    assert np.argmax(reranker.score("消防演习在哪里集合", ["食堂中午开门", "消防演习在东门集合"])) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda folder: (folder / hub.WEIGHTS).write_bytes(b"cut"), "cannot be loaded"),
        (lambda folder: (folder / "config.json").write_text(json.dumps({"model_type": "t5"})), "of type t5"),
        (lambda folder: folder.rename("elsewhere"), "neither a folder nor a model"),
        (lambda folder: None, "not a cross-encoder"),
    ],
)
def test_a_model_that_cannot_be_used_is_named_with_the_cause(damage, message):
    damage(write_model(Path("model")))
    with pytest.raises(InputError, match=message):
        load_reranker(Settings(reranker="model")).score("a", ["b"])


def test_with_no_hub_a_question_is_answered_and_one_line_says_what_is_missing(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("GRAPHCREW_", "HF_"))
    }
    environment |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    command = ["-m", "graphcrew", "ask", "--docs", EXAMPLE_DOCS, "Who leads Project Undertow?"]
    done = subprocess.run(
        [sys.executable, *command], env=environment, capture_output=True, text=True, check=True
    )
    assert "Maren Okafor" in done.stdout
    assert (done.stdout + done.stderr).count("Could not download the embedder") == 1


@pytest.fixture
def embedding_server():
    """Refuses any text of over 300 characters, and gives the others their length as a vector."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            server.texts += texts
            rows = [{"index": at, "embedding": [len(text), 1]} for at, text in enumerate(texts)]
            fits = max(map(len, texts)) <= server.window
            body = json.dumps({"data": rows} if fits else {"error": "input is too large to process"}).encode()
            self.send_response(200 if fits else server.refusal)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.window, server.refusal = [], 300, 400
        address = f"http://127.0.0.1:{server.server_port}/v1"
        server.embedder = lambda model: load_embedder(Settings(embedder=f"openai:{model}@{address}"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_passage_too_long_for_the_server_is_cut_and_the_others_stay_whole(embedding_server, status):
    embedding_server.refusal = status
    vectors = embedding_server.embedder("m").embed_passages(["a" * 10, "b" * 1500, "c" * 290])
    first, long, last = (vectors[:, 0] / vectors[:, 1]).round()
    assert (first, last) == (10, 290)
    assert 200 <= long <= 300


def test_a_server_that_refuses_everything_is_soon_given_up(embedding_server):
    embedding_server.window = 0
    with pytest.raises(GraphcrewError, match="HTTP 400"):
        embedding_server.embedder("m").embed_passages(["a" * 1500] * 32)
    assert len(embedding_server.texts) < 80


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("nomic-embed-text:latest", ["search_query: Q", "search_document: P"]),
        ("intfloat/multilingual-e5-large", ["query: Q", "passage: P"]),
        ("text-embedding-3-small", ["Q", "P"]),
    ],
)
def test_a_served_model_gets_the_prefixes_that_it_was_trained_with(embedding_server, model, sent):
    embedder = embedding_server.embedder(model)
    embedder.embed_query("Q")
    embedder.embed_passages(["P"])
    assert embedding_server.texts == sent


@pytest.fixture
def half_downloaded(tmp_path, monkeypatch):
    """The cache holds the weights of `owner/model`, but not its pooling. Returns its folder there."""
    repository = tmp_path / "hub" / "models--owner--model"
    (repository / "snapshots").mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("1" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(hub, "_unreachable", set())
    monkeypatch.setattr(hub, "_files_of", lambda name: {*hub._NEEDED, hub.POOLING})
    return write_model(repository / "snapshots" / ("1" * 40))


def test_a_half_downloaded_model_is_completed_or_not_used(half_downloaded, monkeypatch):
    def download(name, file, **how):
        if not is_online:
            raise ConnectionError
        if file == hub.POOLING:
            (half_downloaded / file).parent.mkdir()
            (half_downloaded / file).write_text('{"pooling_mode_cls_token": true}')
        return half_downloaded / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    settings, is_online = Settings(embedder="owner/model"), False
    assert load_embedder(settings) is None

    is_online = True
    hub._unreachable.clear()
    expected = reference_states(half_downloaded, "a b c")[0]
    assert load_embedder(settings).embed_query("a b c") @ expected / np.linalg.norm(expected) > 0.995
    assert hub.on_disk("embedder", "owner/model") == half_downloaded


def test_a_gated_model_is_named_as_gated(half_downloaded, monkeypatch):
    def download(name, file, **how):
        raise GatedRepoError("", response=httpx.Response(401, request=httpx.Request("GET", "http://hub")))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    shutil.rmtree(half_downloaded)
    with pytest.raises(InputError, match=r"is gated.*HF_TOKEN"):
        load_embedder(Settings(embedder="owner/model"))


@pytest.mark.parametrize(("pooling", "message"), [(None, "Copy the whole"), ("max_tokens", "max pooling")])
def test_a_folder_is_never_given_another_pooling_than_its_own(pooling, message):
    folder = write_model(Path("model"))
    (folder / "modules.json").write_text('[{"path": "1_Pooling", "type": "models.Pooling"}]')
    if pooling:
        (folder / "1_Pooling").mkdir()
        (folder / hub.POOLING).write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    with pytest.raises(InputError, match=message):
        load_embedder(Settings(embedder="model"))
