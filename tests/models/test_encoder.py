"""The embedder and the reranker: real ones, tiny ones from a folder, and none."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graphcrew import InputError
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
