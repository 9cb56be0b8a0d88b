"""Writes an ONNX graph whose weights go straight to disk, so that a model is never in memory whole."""

import os
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]

# Each run of this many weights has a scale of its own. One scale for a whole matrix changes verdicts.
_BLOCK = 32
# onnxruntime maps page-aligned weights into memory instead of reading them.
_PAGE = 4096
_INT8_ARITHMETIC = 4


class GraphWriter:
    """Each method adds to the graph and returns the name of the value that it made."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._file = weights_file
        self._names = (f"v{number}" for number in count())
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []

    def integer_input(self, name: str, *dimensions: str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, dimensions))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def integers(self, *values: int) -> str:
        self._tensors.append(numpy_helper.from_array(np.array(values, np.int64), next(self._names)))
        return self._tensors[-1].name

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

    def linear(self, x: str, matrix: Array, bias: Array) -> str:
        """`x @ matrix.T + bias`, with the matrix stored in 8 bits."""
        outputs, inputs = matrix.shape
        blocks = np.pad(matrix, ((0, 0), (0, -inputs % _BLOCK))).reshape(outputs, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True) / 127, np.finfo(np.float32).tiny)
        quantized = (np.rint(blocks / scales) + 128).astype(np.uint8)
        product = self.op(
            "MatMulNBits",
            x,
            self.weight(quantized),
            self.weight(scales.reshape(outputs, -1)),
            domain="com.microsoft",
            K=inputs,
            N=outputs,
            bits=8,
            block_size=_BLOCK,
            accuracy_level=_INT8_ARITHMETIC,
        )
        return self.op("Add", product, self.weight(bias))

    def save(self, path: Path, output: str) -> None:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "judge", self._inputs, [result], self._tensors)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        # The default IR version is that of the installed onnx, which onnxruntime may not know yet.
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
        self._file.flush()
        os.fsync(self._file.fileno())
