"""Writes a network as one Gemm a layer, in operators that every runtime has."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from verify.formats.float_bits import float_array
from verify.formats.onnx.budget import TENSOR_ENTRIES
from verify.formats.onnx.model import FLOAT_TYPES, FORMAT_OF, numpy_type
from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.floats.operations import spelled
from verify.kernel.formula import ZERO, Call, Formula, Real, variables_of
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import Activation, Layer, Net, Row, argument_names
from verify.kernel.parser import parse_formula

_OPSET, _GELU_OPSET = 13, 20
_OPERATORS = {"+": "Add", "*": "Mul", "/": "Div", "^": "Pow", "min": "Min", "max": "Max"}


def onnx_bytes(net: Net, dtype: str) -> bytes:
    """The model for a network whose parameters are already numbers of the format `dtype`."""
    if dtype not in FLOAT_TYPES:
        raise InputError(f"ONNX has no type {quoted(dtype)}; known: {', '.join(FLOAT_TYPES)}")
    code = FLOAT_TYPES[dtype]
    sizes = [net.inputs, *(len(layer.rows) for layer in net.layers)]
    sums = (sum(1 + len(a.others) for a in layer.activations) for layer in net.layers)
    entries = sum((columns + 1) * rows for columns, rows in zip(sizes, sums))
    # Reading an entry back is paid for three times: stored, used and multiplied.
    if entries > (most := min(TENSOR_ENTRIES // 4, limits.FILE_BYTES // 16)):
        raise TooLarge(f"as dense matrices the layers have {entries} entries; the limit is {most}")
    writer = _Writer(code)
    value = writer.widened("X")
    for layer, columns in zip(net.layers, sizes):
        value = writer.write(layer, value, columns)
    writer.end(value)
    graph = helper.make_graph(
        writer.nodes,
        "network",
        [helper.make_tensor_value_info("X", code, ["batch", net.inputs])],
        [helper.make_tensor_value_info("Y", code, ["batch", net.outputs])],
        writer.tensors,
    )
    opsets = [helper.make_opsetid("", _GELU_OPSET if "gelu" in net.kinds else _OPSET)]
    version = helper.find_min_ir_version_for(opsets)
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=version, producer_name="netproof"
    )
    return bytes(model.SerializeToString())


def _rational(value: Real) -> mpq:
    if not isinstance(value, mpq):
        raise InputError(f"{quoted(str(value))} must be rounded before it is written")
    return value


class _Writer(Algebra[str]):
    """Runtimes have no arithmetic in bfloat16, so it is done in float32 and each result rounded."""

    def __init__(self, code: int) -> None:
        self._code, self._dtype = code, numpy_type(code)
        self._working = TensorProto.FLOAT if code == TensorProto.BFLOAT16 else code
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []

    def _node(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], name, **attributes))
        return name

    def widened(self, value: str) -> str:
        return value if self._working == self._code else self._node("Cast", value, to=self._working)

    def _narrowed(self, value: str) -> str:
        return value if self._working == self._code else self._node("Cast", value, to=self._code)

    def _rounded(self, value: str) -> str:
        return self.widened(self._narrowed(value))

    def end(self, value: str) -> None:
        self._narrowed(value)
        self.nodes[-1].output[0] = "Y"

    def _tensor(self, array: NDArray[Any]) -> str:
        self.tensors.append(numpy_helper.from_array(array, f"constant_{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def _floats(self, values: Sequence[Real]) -> NDArray[Any]:
        return float_array(list(map(_rational, values)), self._dtype)

    def _number(self, value: Real) -> str:
        return self.widened(self._tensor(self._floats([value]).reshape(())))

    def write(self, layer: Layer, value: str, columns: int) -> str:
        """Units of one kind share a Gemm for each argument, and are then put back in order."""
        groups: dict[tuple[Activation, int], list[int]] = {}
        for unit, each in enumerate(layer.activations):
            groups.setdefault((each._replace(others=()), len(each.others)), []).append(unit)
        parts = []
        for (kind, _), units in groups.items():
            forms = ([(layer.rows[i], layer.bias[i]), *layer.activations[i].others] for i in units)
            args = [self._affine(argument, value, columns) for argument in zip(*forms)]
            parts.append(self._unit(kind, args))
        if len(parts) == 1:
            return parts[0]
        joined = self._node("Concat", *parts, axis=1)
        order = np.argsort([unit for units in groups.values() for unit in units])
        return self._node("Gather", joined, self._tensor(order.astype(np.int64)), axis=1)

    def _affine(self, forms: Sequence[tuple[Row, Real]], value: str, columns: int) -> str:
        rows, bias = zip(*forms)
        matrix = np.zeros((len(rows), columns), self._dtype)
        for dense, row in zip(matrix, rows):
            dense[[column for column, _ in row]] = self._floats([weight for _, weight in row])
        operands = (self.widened(self._tensor(each)) for each in (matrix, self._floats(bias)))
        return self._rounded(self._node("Gemm", value, *operands, transB=1))

    def _unit(self, kind: Activation, args: Sequence[str]) -> str:
        if kind.name == "leaky_relu":
            return self._rounded(self._leaky_relu(_rational(kind.slope), args[0]))
        if kind.name == "gelu":
            return self._rounded(self._node("Gelu", *args))
        formula = spelled(kind)
        if not variables_of(formula):  # it must still have an entry for each point
            formula = Call("+", (formula, parse_formula("0*z", ["z"])))
        return self.formula(formula, dict(zip(argument_names(len(args)), args)))

    def rational(self, value: mpq) -> str:
        return self.constant(value)

    def constant(self, value: Real) -> str:
        return self._number(FORMAT_OF[self._code].round(value))

    def formula(self, formula: Formula, values: Mapping[str, str]) -> str:
        """The log(2) in the meaning of log2 is no parameter, so it gets a node and stays exact."""
        if isinstance(formula, Call) and formula.op == "^" and formula.args[1] == 2:
            return self.apply("*", [self.formula(formula.args[0], values)] * 2)
        return super().formula(formula, values)

    def _is_reached(self, value: str) -> str:
        return self._node("GreaterOrEqual", value, self._number(ZERO))

    def where(self, args: Sequence[Formula], values: Mapping[str, str]) -> str:
        test, yes, no = (self.formula(arg, values) for arg in args)
        return self._node("Where", self._is_reached(test), yes, no)

    def apply(self, op: str, args: Sequence[str]) -> str:
        if op in _OPERATORS:
            return reduce(lambda a, b: self._rounded(self._node(_OPERATORS[op], a, b)), args)
        if op == "neg":
            return self._node("Neg", *args)
        if op == "heaviside":
            return self._node("Cast", self._is_reached(*args), to=self._working)
        if op not in FUNCTIONS or not (FUNCTIONS[op].onnx or FUNCTIONS[op].meaning):
            raise InputError(f"ONNX has no operator for {op}; save the network as .json")
        if FUNCTIONS[op].onnx:
            return self._rounded(self._node(FUNCTIONS[op].onnx, *args))
        return self.formula(parse_formula(FUNCTIONS[op].meaning, ["z"]), {"z": args[0]})

    def _leaky_relu(self, slope: mpq, z: str) -> str:
        # An attribute is a float32 in any model, and onnxruntime has no LeakyRelu in float64.
        if self._code != TensorProto.DOUBLE and abs(slope) >= mpq(2) ** -126:
            return self._node("LeakyRelu", z, alpha=float(slope))
        leak = self._node("Mul", self._node("Relu", self._node("Neg", z)), self._number(slope))
        return self._node("Sub", self._node("Relu", z), leak)
