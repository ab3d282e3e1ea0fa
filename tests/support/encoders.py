"""A transformer of one layer with random weights, saved as the hub's models are."""

import json
import math

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *"abcdefgh"]
WIDTH = 32
LAYER = "encoder.layer.0"


def write_model(folder, kind="bert", scores=0):
    """With `scores`, it has a classifier of that many outputs."""
    folder.mkdir()
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    types = 2 if kind == "bert" else 1
    config = {
        "model_type": kind,
        "hidden_size": WIDTH,
        "hidden_act": "gelu",
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "layer_norm_eps": 1e-12,
        "max_position_embeddings": 64,
        "type_vocab_size": types,
        "pad_token_id": 1,
    }
    (folder / "config.json").write_text(json.dumps(config))
    tables = {"word": len(WORDS), "position": 64, "token_type": types}
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()}
    inside = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
    layers = {f"{LAYER}.{name}": WIDTH for name in (*inside, "intermediate.dense", "output.dense")}
    for name, rows in (layers | ({"pooler.dense": WIDTH, "classifier": scores} if scores else {})).items():
        shapes |= {f"{name}.weight": (rows, WIDTH), f"{name}.bias": (rows,)}
    for name in ("embeddings", f"{LAYER}.attention.output", f"{LAYER}.output"):
        shapes |= {f"{name}.LayerNorm.{part}": (WIDTH,) for part in ("weight", "bias")}
    chance = np.random.default_rng(0)
    weights = {name: chance.normal(0, 0.15, shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return folder


def reference_states(folder, text):
    """The model's output for each token, worked out plainly."""
    weights = load_file(folder / "model.safetensors")
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    first = 0 if json.loads((folder / "config.json").read_text())["model_type"] == "bert" else 2

    def linear(x, name):
        return x @ weights[f"{LAYER}.{name}.weight"].T + weights[f"{LAYER}.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, position, kind = (
        weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    x = norm(word[ids] + position[first : first + len(ids)] + kind[0], "embeddings")
    query, key, value = (linear(x, f"attention.self.{name}") for name in ("query", "key", "value"))
    attention = np.exp(query @ key.T / math.sqrt(WIDTH))
    mixed = attention / attention.sum(axis=1, keepdims=True) @ value
    x = norm(x + linear(mixed, "attention.output.dense"), f"{LAYER}.attention.output")
    inner = linear(x, "intermediate.dense")
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm(x + linear(inner, "output.dense"), f"{LAYER}.output")
