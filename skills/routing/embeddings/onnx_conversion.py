"""Turns a BERT-family model's published weights into an 8-bit ONNX graph, once.

It runs as a process of its own, so that the server never holds the full-size weights or the `onnx` package.
The table of word vectors, four fifths of a multilingual model, stays outside the graph, in a file from which only the
rows in use are read.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

# Seven bits: on CPUs without VNNI, products of full 8-bit weights overflow.
WEIGHT_RANGE = 63


class _Graph:
    def __init__(self, config: dict[str, Any], weights: dict[str, Any]) -> None:
        self.config, self.weights = config, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, list(inputs), [f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def dense(self, x: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / WEIGHT_RANGE
        packed = self.constant(np.round(matrix / scale).astype(np.int8))
        bias = self.constant(self.weights[f"{name}.bias"])
        return self.op("DynamicQuantizeMatMul", x, packed, self.constant(scale), "", bias, domain="com.microsoft")

    def norm(self, x: str, name: str) -> str:
        gain, bias = (self.constant(self.weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def layer(self, x: str, name: str) -> str:
        query, key, value = (self.dense(x, f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        heads = self.config["num_attention_heads"]
        attended = self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain="com.microsoft")
        x = self.norm(
            self.op("Add", x, self.dense(attended, f"{name}.attention.output.dense")), f"{name}.attention.output"
        )
        inner = self.op("Gelu", self.dense(x, f"{name}.intermediate.dense"), domain="com.microsoft")
        return self.norm(self.op("Add", x, self.dense(inner, f"{name}.output.dense")), f"{name}.output")

    def build(self) -> bytes:
        x = self.norm("tokens", "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        shape: list[int | str] = [1, "length", self.config["hidden_size"]]
        inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("tokens", x))
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    if config.get("model_type") not in ("bert", "roberta", "xlm-roberta") or config.get("hidden_act") != "gelu":
        raise ValueError(
            f"it is a {config.get('model_type')} model, and only BERT, RoBERTa and XLM-RoBERTa run locally"
        )
    published = load_file(source / "model.safetensors")
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): value.astype(np.float32)
        for name, value in published.items()
    }
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weights["embeddings.position_embeddings.weight"][first_position:]
    np.save(target / "positions.npy", positions + weights["embeddings.token_type_embeddings.weight"][0])
    np.save(target / "words.npy", weights["embeddings.word_embeddings.weight"].astype(np.float16))
    (target / "encoder.onnx").write_bytes(_Graph(config, weights).build())


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
