"""Converts a DeBERTa-v3 classifier's safetensors into an ONNX graph, with no need for PyTorch.

The graph takes one unpadded sequence, so a score cannot depend on what else is being judged. Its inputs:

- `tokens`: the token ids.
- `distances`: the rows of the relative position table that the sequence uses.
- `pairs`: for each pair of tokens, the index in `distances` of the distance between them.
"""

from pathlib import Path

import numpy as np
from onnx import TensorProto
from safetensors import SafetensorError

from cueline.judges.local.models.graph import Array, GraphWriter, read_tensor
from cueline.judges.local.models.layout import GRAPH, TOKENIZER, WEIGHTS, Config, read_config, unusable
from cueline.judges.local.models.tokens import Tokenizer


def convert(source: Path, destination: Path) -> None:
    """Writes the graph and its weights into the folder `destination`."""
    config = read_config(source)
    try:
        Tokenizer(source / TOKENIZER)
    except Exception as error:  # The library raises a bare Exception for some faults.
        raise unusable(source / TOKENIZER, error) from error
    with (destination / "weights.bin").open("wb") as weights_file:
        graph = GraphWriter(weights_file)
        try:
            logits = _Deberta(config, source / WEIGHTS, graph).logits()
        except (SafetensorError, TypeError, ValueError) as error:
            raise unusable(source / WEIGHTS, error) from error
        graph.save(destination / GRAPH, [logits])


class _Deberta:
    def __init__(self, config: Config, weights: Path, graph: GraphWriter) -> None:
        self._config = config
        self._weights = weights
        self._graph = graph
        self._head_size = config.hidden_size // config.num_attention_heads
        self._tokens = graph.input("tokens", TensorProto.INT64, "length")
        self._distances = graph.input("distances", TensorProto.INT64, "span")
        pairs = graph.input("pairs", TensorProto.INT64, "length", "length")
        every_head = graph.integers(config.num_attention_heads, 1, 1)
        self._by_query = graph.op("Expand", pairs, every_head)
        self._by_key = graph.op("Expand", graph.op("Transpose", pairs), every_head)
        self._positions = self._position_table()

    def logits(self) -> str:
        graph = self._graph
        x = graph.rows(self._read("deberta.embeddings.word_embeddings.weight"), self._tokens)
        x = self._normalize(x, "deberta.embeddings")
        for number in range(self._config.num_hidden_layers):
            x = self._layer(x, f"deberta.encoder.layer.{number}")
        first = graph.op("Gather", x, graph.integers(0))
        pooled = graph.op("Gelu", graph.op("Gemm", first, *self._stored("pooler.dense"), transB=1))
        return graph.op("Gemm", pooled, *self._stored("classifier"), transB=1)

    def _layer(self, x: str, name: str) -> str:
        op = self._graph.op
        attended = self._dense(self._attention(x, f"{name}.attention.self"), f"{name}.attention.output")
        x = self._normalize(op("Add", x, attended), f"{name}.attention.output")
        widened = op("Gelu", self._dense(x, f"{name}.intermediate"))
        return self._normalize(op("Add", x, self._dense(widened, f"{name}.output")), f"{name}.output")

    def _attention(self, x: str, name: str) -> str:
        """Scores are the sum of three terms: content to content, content to position, and position to content."""
        op = self._graph.op
        # Every term has a query as one factor, so scaling the queries scales the sum.
        scale = (3 * self._head_size) ** -0.5
        matrix, bias = self._parameters(f"{name}.query_proj")
        query, position_query = self._project(x, matrix * scale, bias * scale)
        key, position_key = self._project(x, *self._parameters(f"{name}.key_proj"))
        value = self._heads(self._graph.linear(x, *self._parameters(f"{name}.value_proj")))

        to_position = op("GatherElements", self._dot(query, position_key), self._by_query, axis=2)
        from_position = op("GatherElements", self._dot(key, position_query), self._by_key, axis=2)
        scores = op("Sum", self._dot(query, key), to_position, op("Transpose", from_position, perm=[0, 2, 1]))
        mixed = op("MatMul", op("Softmax", scores, axis=-1), value)
        return op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), self._graph.integers(0, -1))

    def _project(self, x: str, matrix: Array, bias: Array) -> tuple[str, str]:
        """Project the tokens and the positions. The positions do not depend on the text, so that is done here."""
        positions = self._graph.rows(self._positions @ matrix.T + bias, self._distances)
        return self._heads(self._graph.linear(x, matrix, bias)), self._heads(positions)

    def _heads(self, x: str) -> str:
        shape = self._graph.integers(0, self._config.num_attention_heads, self._head_size)
        return self._graph.op("Transpose", self._graph.op("Reshape", x, shape), perm=[1, 0, 2])

    def _dot(self, left: str, right: str) -> str:
        return self._graph.op("MatMul", left, self._graph.op("Transpose", right, perm=[0, 2, 1]))

    def _dense(self, x: str, name: str) -> str:
        return self._graph.linear(x, *self._parameters(f"{name}.dense"))

    def _normalize(self, x: str, name: str) -> str:
        parameters = self._stored(f"{name}.LayerNorm")
        return self._graph.op("LayerNormalization", x, *parameters, epsilon=self._config.layer_norm_eps)

    def _position_table(self) -> Array:
        table = self._read("deberta.encoder.rel_embeddings.weight")
        if table.shape != (2 * self._config.position_buckets, self._config.hidden_size):
            raise ValueError("its sizes are not those in config.json")
        gain, bias = self._parameters("deberta.encoder.LayerNorm")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self._config.layer_norm_eps)
        normalized: Array = (table - table.mean(axis=1, keepdims=True)) / spread * gain + bias
        return normalized

    def _stored(self, name: str) -> list[str]:
        return [self._graph.weight(array) for array in self._parameters(name)]

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _read(self, name: str) -> Array:
        return read_tensor(self._weights, name)
