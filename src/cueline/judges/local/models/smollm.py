"""Converts the lower layers of a SmolLM3 language model into an ONNX graph, with no need for PyTorch.

The graph continues one unpadded sequence. Its inputs are the new `tokens`, their `positions`, the causal `mask`, and
`past`, the keys and values of the tokens before them. Its outputs are the last token's hidden state, and the keys and
values of the new tokens. Keys and values have the shape (2 * layers, key heads, tokens, head size).
"""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from cueline.judges.local.models.catalog import HEAD_SIZE, KEY_HEADS, LAYERS, LOWER_LAYERS_FILE, QUERY_HEADS
from cueline.judges.local.models.graph import Array, GraphWriter, read_tensor
from cueline.judges.local.models.layout import GRAPH

_ROPE_THETA = 5e6
_EPSILON = 1e-6
# Every fourth layer has no position encoding.
_NO_ROPE_INTERVAL = 4


def convert(source: Path, destination: Path) -> None:
    """Writes the graph and its weights into the folder `destination`."""
    with (destination / "weights.bin").open("wb") as weights_file:
        graph = GraphWriter(weights_file)
        graph.save(destination / GRAPH, _SmolLM(source / LOWER_LAYERS_FILE, graph).outputs())


class _SmolLM:
    def __init__(self, weights: Path, graph: GraphWriter) -> None:
        self._weights = weights
        self._graph = graph
        op = graph.op
        self._tokens = graph.input("tokens", TensorProto.INT64, "length")
        positions = graph.input("positions", TensorProto.FLOAT, "length", 1)
        self._past = graph.input("past", TensorProto.FLOAT, "tables", KEY_HEADS, "before", HEAD_SIZE)
        self._mask = graph.input("mask", TensorProto.FLOAT, "length", "total")
        frequencies = _ROPE_THETA ** -(np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        angles = op("Mul", positions, graph.constant(np.tile(frequencies, 2).astype(np.float32)))
        self._cos, self._sin = op("Cos", angles), op("Sin", angles)
        self._added: list[str] = []

    def outputs(self) -> list[str]:
        graph = self._graph
        x = graph.rows(read_tensor(self._weights, "model.embed_tokens.weight", np.float16), self._tokens)
        for number in range(LAYERS):
            x = self._layer(x, number)
        added = [graph.op("Unsqueeze", table, graph.integers(0)) for table in self._added]
        return [graph.op("Gather", x, graph.integers(-1)), graph.op("Concat", *added, axis=0)]

    def _layer(self, x: str, number: int) -> str:
        op, linear, name = self._graph.op, self._graph.linear, f"model.layers.{number}"
        x = op("Add", x, linear(self._attention(x, number), self._read(f"{name}.self_attn.o_proj")))
        # The gain of a normalization is multiplied into the weights that follow it.
        normalized, gain = self._normalize(x), self._read(f"{name}.post_attention_layernorm")
        gate, up = (linear(normalized, self._read(f"{name}.mlp.{part}_proj") * gain) for part in ("gate", "up"))
        gated = op("Mul", op("Mul", gate, op("Sigmoid", gate)), up)
        return op("Add", x, linear(gated, self._read(f"{name}.mlp.down_proj")))

    def _attention(self, x: str, number: int) -> str:
        graph, op, name = self._graph, self._graph.op, f"model.layers.{number}"
        normalized, gain = self._normalize(x), self._read(f"{name}.input_layernorm")
        query, key, value = (
            self._heads(graph.linear(normalized, self._read(f"{name}.self_attn.{part}_proj") * gain * scale))
            for part, scale in (("q", HEAD_SIZE**-0.5), ("k", 1.0), ("v", 1.0))
        )
        if (number + 1) % _NO_ROPE_INTERVAL:
            query, key = self._rotate(query), self._rotate(key)
        keys, values = self._with_past(key), self._with_past(value)
        grouped = op("Reshape", query, graph.integers(KEY_HEADS, QUERY_HEADS // KEY_HEADS, -1, HEAD_SIZE))
        scores = op("Add", op("MatMul", grouped, op("Transpose", keys, perm=[0, 1, 3, 2])), self._mask)
        mixed = op("MatMul", op("Softmax", scores, axis=-1), values)
        return op("Reshape", op("Transpose", mixed, perm=[2, 0, 1, 3]), graph.integers(0, -1))

    def _with_past(self, table: str) -> str:
        """The past keys or values joined to the new ones, with an axis for the query heads that share them."""
        graph = self._graph
        past = graph.op("Gather", self._past, graph.constant(np.int64(len(self._added))))
        self._added.append(table)
        return graph.op("Unsqueeze", graph.op("Concat", past, table, axis=1), graph.integers(1))

    def _heads(self, x: str) -> str:
        graph = self._graph
        return graph.op("Transpose", graph.op("Reshape", x, graph.integers(0, -1, HEAD_SIZE)), perm=[1, 0, 2])

    def _rotate(self, x: str) -> str:
        """Rotary position encoding."""
        op, integers, half = self._graph.op, self._graph.integers, HEAD_SIZE // 2
        first, second = (op("Slice", x, integers(start), integers(start + half), integers(2)) for start in (0, half))
        turned = op("Concat", op("Neg", second), first, axis=2)
        return op("Add", op("Mul", x, self._cos), op("Mul", turned, self._sin))

    def _normalize(self, x: str) -> str:
        graph, op = self._graph, self._graph.op
        mean_square = op("ReduceMean", op("Mul", x, x), graph.integers(1))
        return op("Div", x, op("Sqrt", op("Add", mean_square, graph.constant(np.float32(_EPSILON)))))

    def _read(self, name: str) -> Array:
        return read_tensor(self._weights, f"{name}.weight")
