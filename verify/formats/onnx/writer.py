"""Writes a network as one Gemm a layer, in operators that every runtime has."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gmpy2 import mpq
from onnx import NodeProto, TensorProto, helper, numpy_helper

from verify.formats.onnx.budget import TENSOR_ENTRIES
from verify.formats.onnx.model import FLOAT_TYPES, numpy_type
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.floats.rounding import FORMATS
from verify.kernel.formula import Real
from verify.kernel.network import Activation, Layer, Net, Row

_OPSET, _IR_VERSION = 13, 7
_PLAIN = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh", "exp": "Exp", "cos": "Cos"}


def onnx_bytes(net: Net, dtype: str) -> bytes:
    """The model for a network whose parameters are already numbers of the format `dtype`."""
    if dtype not in FLOAT_TYPES:
        raise InputError(f"ONNX has no type {quoted(dtype)}; known: {', '.join(FLOAT_TYPES)}")
    code = FLOAT_TYPES[dtype]
    sizes = [net.inputs, *(len(layer.rows) for layer in net.layers)]
    entries = sum((columns + 1) * rows for columns, rows in pairwise(sizes))
    # Reading an entry back is paid for three times: stored, used and multiplied.
    if entries > (most := min(TENSOR_ENTRIES // 4, limits.FILE_BYTES // 16)):
        raise TooLarge(f"as dense matrices the layers have {entries} entries; the limit is {most}")
    writer, value = _Writer(code), "X"
    for layer, columns in zip(net.layers, sizes):
        value = writer.layer(layer, value, columns)
    writer.nodes[-1].output[0] = "Y"
    graph = helper.make_graph(
        writer.nodes,
        "network",
        [helper.make_tensor_value_info("X", code, ["batch", net.inputs])],
        [helper.make_tensor_value_info("Y", code, ["batch", net.outputs])],
        writer.tensors,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="netproof"
    )
    return bytes(model.SerializeToString())


def _float(value: Real) -> float:
    if not isinstance(value, mpq) or mpq(float(value)) != value:
        raise InputError(f"{quoted(str(value))} must be rounded before it is written")
    return float(value)


class _Writer:
    def __init__(self, code: int) -> None:
        self._code = code
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []

    def _node(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], name, **attributes))
        return name

    def _tensor(self, values: Any, code: int | None = None) -> str:
        array = np.asarray(values).astype(numpy_type(code or self._code))
        self.tensors.append(numpy_helper.from_array(array, f"constant_{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def layer(self, layer: Layer, value: str, columns: int) -> str:
        """Units with the same activation share a Gemm, and are then put back in order."""
        groups: dict[Activation, list[int]] = {}
        for unit, activation in enumerate(layer.activations):
            groups.setdefault(activation, []).append(unit)
        parts = []
        for activation, units in groups.items():
            rows, bias = [layer.rows[i] for i in units], [layer.bias[i] for i in units]
            parts.append(self._activate(activation, self._affine(rows, bias, value, columns)))
        if len(parts) == 1:
            return parts[0]
        joined = self._node("Concat", *parts, axis=1)
        order = np.argsort([unit for units in groups.values() for unit in units])
        return self._node("Gather", joined, self._tensor(order, TensorProto.INT64), axis=1)

    def _affine(self, rows: Sequence[Row], bias: Sequence[Real], value: str, columns: int) -> str:
        matrix = np.zeros((len(rows), columns))
        for dense, row in zip(matrix, rows):
            dense[[column for column, _ in row]] = [_float(weight) for _, weight in row]
        operands = self._tensor(matrix), self._tensor(list(map(_float, bias)))
        return self._node("Gemm", value, *operands, transB=1)

    def _activate(self, activation: Activation, z: str) -> str:
        node = self._node
        match activation.name:
            case "identity":
                return z
            case "relu2":
                positive = node("Relu", z)
                return node("Mul", positive, positive)
            case "gaussian":
                return node("Exp", node("Neg", node("Mul", z, z)))
            case "heaviside":
                return node("Cast", node("GreaterOrEqual", z, self._tensor(0)), to=self._code)
            case "leaky_relu":
                return self._leaky_relu(_float(activation.slope), z)
        return node(_PLAIN[activation.name], z)

    def _leaky_relu(self, slope: float, z: str) -> str:
        # An attribute is a float32 in any model, so a float64 slope has to be a tensor.
        single = FORMATS["float32"]
        if abs(slope) <= single.largest and single.round(mpq(slope)) == mpq(slope):
            return self._node("LeakyRelu", z, alpha=slope)
        leak = self._node("Mul", self._node("Relu", self._node("Neg", z)), self._tensor(slope))
        return self._node("Sub", self._node("Relu", z), leak)
