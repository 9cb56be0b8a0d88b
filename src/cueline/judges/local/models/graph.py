"""Writes an ONNX graph whose weights go straight to disk, so that a model is never in memory whole."""

import math
import os
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  # It teaches numpy the type bfloat16.
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

Array = NDArray[Any]

# A few features are far larger than the rest, and rounding to 8 bits would wipe the rest out. So each run of this many
# is first mixed by a rotation, which the weights undo.
_BLOCK = 64
# Processors without VNNI add two products in 16 bits, which larger weights could overflow.
_LARGEST_WEIGHT = 63
# onnxruntime maps page-aligned weights into memory instead of reading them.
_PAGE = 4096
_ZERO = np.uint8(128)
_TINY = np.float32(1e-12)


class GraphWriter:
    """Each method adds to the graph and returns the name of the value that it made."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._file = weights_file
        self._names = (f"v{number}" for number in count())
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._constants: dict[object, str] = {}
        self._rounded: dict[str, tuple[str, str]] = {}

    def input(self, name: str, kind: int, *dimensions: str | int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, dimensions))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, array: Array) -> str:
        self._file.write(bytes(-self._file.tell() % _PAGE))
        tensor = TensorProto(
            name=next(self._names),
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": Path(self._file.name).name, "offset": self._file.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(np.ascontiguousarray(array).data)
        self._tensors.append(tensor)
        return tensor.name

    def rows(self, table: Array, indices: str) -> str:
        """Look up rows of a table, which is stored at half precision."""
        found = self.op("Gather", self.weight(table.astype(np.float16, copy=False)), indices)
        return self.op("Cast", found, to=TensorProto.FLOAT)

    def linear(self, x: str, matrix: Array, bias: Array | None = None) -> str:
        """`x @ matrix.T + bias` in 8-bit arithmetic, with a scale for each row of `x` and of the matrix."""
        rotation = _rotation(math.gcd(matrix.shape[1], _BLOCK))
        rotated = (matrix.reshape(-1, len(rotation)) @ rotation).reshape(matrix.shape)
        scales = np.maximum(np.maximum(rotated.max(axis=1), -rotated.min(axis=1)) / _LARGEST_WEIGHT, _TINY)
        rotated /= scales[:, None]
        weights = self.weight(_transposed(np.rint(rotated, out=rotated).astype(np.int8)))
        if x not in self._rounded:
            self._rounded[x] = self._round(x, rotation)
        rounded, peaks = self._rounded[x]
        inputs = (rounded, weights, self.constant(np.float32(1 / 127)), self.weight(scales), self.constant(_ZERO))
        product = self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        scaled = self.op("Mul", product, peaks)
        return scaled if bias is None else self.op("Add", scaled, self.weight(bias))

    def _round(self, x: str, rotation: Array) -> tuple[str, str]:
        """`x` rotated and in 8 bits, and the largest magnitude in each of its rows."""
        blocks = self.op("Reshape", x, self.integers(-1, len(rotation)))
        rotated = self.op("Reshape", self.op("MatMul", blocks, self.constant(rotation)), self.op("Shape", x))
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", rotated), self.integers(1)), self.constant(_TINY))
        step = self.constant(np.float32(1 / 127))
        return self.op("QuantizeLinear", self.op("Div", rotated, peaks), step, self.constant(_ZERO)), peaks

    def constant(self, value: Array | np.generic) -> str:
        """A small value, which is kept inside the graph, once."""
        key = (value.dtype.str, value.shape, value.tobytes())
        if key not in self._constants:
            self._constants[key] = next(self._names)
            self._tensors.append(numpy_helper.from_array(np.asarray(value), self._constants[key]))
        return self._constants[key]

    def save(self, path: Path, outputs: list[str]) -> None:
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, "judge", self._inputs, results, self._tensors)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        # The default IR version is that of the installed onnx, which onnxruntime may not know yet.
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
        self._file.flush()
        os.fsync(self._file.fileno())


def read_tensor(file: Path, name: str, kind: type = np.float32) -> Array:
    """One tensor of a safetensors file."""
    # Opened for each tensor, since the pages of a mapped file count as memory in use until it is closed.
    with safe_open(file, framework="numpy") as tensors:
        tensor: Array = tensors.get_tensor(name).astype(kind, copy=False)
    return tensor


def _transposed(matrix: Array) -> Array:
    """Copies a few rows at a time, which stay in the processor's cache."""
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    for start in range(0, len(matrix), _BLOCK):
        result[:, start : start + _BLOCK] = matrix[start : start + _BLOCK].T
    return result


def _rotation(size: int) -> Array:
    """The orthogonal Hadamard matrix. `size` is a power of two."""
    matrix: Array = np.ones((1, 1), np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix / np.float32(math.sqrt(size))
