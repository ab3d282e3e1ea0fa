"""A BERT, DistilBERT or XLM-RoBERTa checkpoint as an 8-bit CTranslate2 model, with no PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, EmbeddingsMerge, TransformerEncoderModelSpec, TransformerEncoderSpec
from safetensors.numpy import save_file

from .hub import WEIGHTS
from .weights import read_weights

_ACTIVATIONS = {"gelu": Activation.GELU, "gelu_new": Activation.GELUTanh, "relu": Activation.RELU}
# A classifier's last layers, by the names that BERT and RoBERTa give them.
_HEAD_LAYERS = {
    "pooler.dense": "hidden",
    "classifier": "output",
    "classifier.dense": "hidden",
    "classifier.out_proj": "output",
}
_DISTILBERT_LAYERS = {
    "distilbert.": "",
    "transformer.layer.": "encoder.layer.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


def convert(checkpoint: Path, config: dict[str, Any], target: Path, head_file: str) -> None:
    """Fill the empty folder `target`. A checkpoint of another shape raises `KeyError`."""
    weights = {_bert_name(name): value for name, value in read_weights(checkpoint / WEIGHTS).items()}
    if not config["type_vocab_size"]:
        weights["embeddings.token_type_embeddings.weight"] = np.zeros((1, config["hidden_size"]), np.float32)

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    encoder = TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=_ACTIVATIONS[config["hidden_act"]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for spec, kind in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        spec.weight = weights[f"embeddings.{kind}_embeddings.weight"]
    # RoBERTa counts positions from just after its padding token.
    first = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first:]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        linear(
            layer.self_attention.linear[0], *(f"{at}.attention.self.{p}" for p in ("query", "key", "value"))
        )
        linear(layer.self_attention.linear[1], f"{at}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{at}.attention.output")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")

    model = TransformerEncoderModelSpec(encoder)
    # It is always given token ids, so the vocabulary only has to be of the right size.
    model.register_vocabulary(list(map(str, range(len(encoder.embeddings[0].weight)))))
    model.config.unk_token = "0"
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.validate()
    model.optimize("int8")
    model.save(str(target))
    head = {
        f"{role}.{part}": weights[f"{name}.{part}"]
        for name, role in _HEAD_LAYERS.items()
        for part in ("weight", "bias")
        if f"{name}.{part}" in weights
    }
    save_file(head, target / head_file)


def _bert_name(name: str) -> str:
    for theirs, berts in _DISTILBERT_LAYERS.items():
        name = name.replace(theirs, berts)
    return name.removeprefix("bert.").removeprefix("roberta.")
