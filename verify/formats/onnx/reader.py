"""Reads a model by running its graph once, on affine forms in place of numbers."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, ValueInfoProto, defs, helper

from verify.formats.files import read_bytes
from verify.formats.onnx import arithmetic, linear, shapes
from verify.formats.onnx.budget import Budget
from verify.formats.onnx.model import FLOAT_TYPES, MOST_AXES, parse_model, read_tensor
from verify.formats.onnx.tensors import Operation, Tensor, tensor_of
from verify.formats.onnx.units import Units
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.network import Net

OPERATORS = arithmetic.OPERATORS | linear.OPERATORS | shapes.OPERATORS
_STANDARD_DOMAINS = ("", "ai.onnx")
_UNSUPPORTED_ATTRIBUTES = ("sparse_value", "value_string", "value_strings")


def read_onnx(path: Path) -> Net:
    data, budget = read_bytes(path), Budget()
    with located(str(path)), np.errstate(all="ignore"):
        return _Reader(parse_model(data, budget), path.parent, budget).network()


def _opset(model: ModelProto) -> int:
    versions = {each.version for each in model.opset_import if each.domain in _STANDARD_DOMAINS}
    if not versions and 0 < model.ir_version < 3:
        return 1  # such files predate opsets
    if len(versions) != 1 or min(versions) < 1:
        raise InputError("the model must name one version of the standard operator set")
    if (version := int(min(versions))) > defs.onnx_opset_version():
        raise InputError(f"opset {version} needs a newer onnx: pip install --upgrade onnx")
    return version


def _input_shape(value: ValueInfoProto) -> list[int]:
    """The declared shape, for a batch of one."""
    declared = value.type.tensor_type
    if declared.elem_type not in FLOAT_TYPES.values():
        raise InputError("expected a tensor of floats")
    sizes = [axis.dim_value for axis in declared.shape.dim]
    if (
        not declared.HasField("shape")
        or sum(size < 1 for size in sizes) > 1
        or len(sizes) > MOST_AXES
    ):
        raise InputError("the shape must be given, with a size for every axis but the batch")
    return [max(size, 1) for size in sizes]


def _describe(index: int, node: NodeProto) -> str:
    domain = "" if node.domain in _STANDARD_DOMAINS else f" of the domain {quoted(node.domain)}"
    name = node.name or next(iter(node.output), "")
    return f"node {index} ({quoted(name)}), operator {quoted(node.op_type)}{domain}"


class _Reader:
    def __init__(self, model: ModelProto, folder: Path, budget: Budget) -> None:
        self._graph, self._opset = model.graph, _opset(model)
        self._folder, self._budget = folder, budget
        self._units = Units(budget)
        self._values: dict[str, Tensor] = {}

    def network(self) -> Net:
        graph = self._graph
        for index, node in enumerate(graph.node):
            if node.op_type not in OPERATORS or node.domain not in _STANDARD_DOMAINS:
                known = ", ".join(sorted(OPERATORS))
                raise InputError(f"{_describe(index, node)}: not supported; supported: {known}")
        self._read_initialisers()
        stored = set(self._values)
        for value in graph.input:
            if value.name not in stored:
                with located(f"input {quoted(value.name)}"):
                    shape = _input_shape(value)
                    self._define(value.name, tensor_of(self._units.inputs(math.prod(shape)), shape))
        for index, node in enumerate(graph.node):
            with located(_describe(index, node)):
                self._run(node)
        with located("outputs"):
            ending = Operation([self._value(v.name) for v in graph.output], {}, self._units)
            self._budget.spend(sum(tensor.size for tensor in ending.every_operand), "units")
            outputs = [form for each in ending.every_operand for form in ending.forms(each).flat]
            if not outputs:
                raise InputError("the graph has none")
        return self._units.network(outputs)

    def _read_initialisers(self) -> None:
        if self._graph.sparse_initializer:
            raise InputError("sparse initialisers are not supported")
        nonzero = 0
        for tensor in self._graph.initializer:
            with located(f"initialiser {quoted(tensor.name)}"):
                values = read_tensor(tensor, self._folder, self._budget)
                self._define(tensor.name, values)
            nonzero += int(np.count_nonzero(values))
            self._budget.require(nonzero, "coefficients")

    def _define(self, name: str, tensor: Tensor) -> None:
        if name in self._values:
            raise InputError(f"the name {quoted(name)} is defined twice")
        self._values[name] = tensor

    def _value(self, name: str) -> Tensor:
        if name not in self._values:
            raise InputError(
                f"{quoted(name)} is no input, initialiser or earlier node's first output"
            )
        # Every use may pass over all entries, even one that makes nothing new.
        self._budget.allot(self._values[name].shape)
        return self._values[name]

    def _run(self, node: NodeProto) -> None:
        schema = defs.get_schema(node.op_type, self._opset)
        if not schema.min_input <= len(node.input) <= schema.max_input:
            raise InputError(f"cannot take {len(node.input)} operand(s) in opset {self._opset}")
        # A batch normalisation with more outputs is in training mode; a dropout's mask is harmless.
        if not node.output or any(node.output[2 if node.op_type == "Dropout" else 1 :]):
            raise InputError("expected one output; export the model for inference")
        operands = [self._value(name) if name else None for name in node.input]
        operation = Operation(operands, self._attributes(node, schema), self._units)
        try:
            result = OPERATORS[node.op_type](operation)
        except InputError:
            raise
        except (ValueError, IndexError, OverflowError, TypeError) as error:
            # NumPy checks shapes, axes and indices as ONNX does, and says what is wrong.
            found = ", ".join(str(list(each.shape)) for each in operands[:8] if each is not None)
            raise InputError(f"does not fit its operands, of shapes {found}: {error}") from None
        self._define(node.output[0], result)

    def _attributes(self, node: NodeProto, schema: Any) -> dict[str, Any]:
        known, given = schema.attributes, {each.name: each for each in node.attribute}
        if len(given) < len(node.attribute):
            raise InputError("an attribute is given twice")
        for name, attribute in given.items():
            if name not in known or name in _UNSUPPORTED_ATTRIBUTES or attribute.ref_attr_name:
                raise InputError(f"the attribute {quoted(name)} is not read in opset {self._opset}")
            if attribute.type != known[name].type.value:
                raise InputError(f"the attribute {name} must be of type {known[name].type.name}")
        for name, declared in known.items():
            if declared.required and name not in given:
                raise InputError(f"the attribute {name} is missing")
            # Clip's defaults, the ends of the range of floats, stand for no bound.
            if declared.default_value.type and node.op_type != "Clip":
                given.setdefault(name, declared.default_value)
        return {name: self._attribute(attribute) for name, attribute in given.items()}

    def _attribute(self, attribute: AttributeProto) -> Any:
        if attribute.type == AttributeProto.TENSOR:
            return read_tensor(attribute.t, self._folder, self._budget)
        return helper.get_attribute_value(attribute)
