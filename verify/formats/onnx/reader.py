"""Reads a model by running its graph on forms in place of numbers.

One pass gives the layers. A second, made only if it is asked for, gives the steps of a float run.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, defs, helper

from verify.formats.float_bits import nonzero
from verify.formats.onnx import (
    arithmetic,
    graph,
    indexing,
    learners,
    linear,
    logic,
    reductions,
    shapes,
)
from verify.formats.onnx.budget import Budget
from verify.formats.onnx.model import (
    FORMAT_OF,
    parse_model,
    read_tensor,
    rounded,
    stored_floats,
)
from verify.formats.onnx.steps import Steps
from verify.formats.onnx.tensors import (
    Operation,
    Operator,
    Tensor,
    is_constant,
    is_whole,
    tensor_of,
)
from verify.formats.onnx.units import Units
from verify.formats.onnx.values import Scalar, Values
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.floats.program import Program
from verify.kernel.floats.rounding import FORMATS, FloatFormat
from verify.kernel.network import Net

OPERATORS = {
    name: operator
    for family in (arithmetic, indexing, learners, linear, logic, reductions, shapes)
    for name, operator in family.OPERATORS.items()
}
_ON_ANY_TYPE = {*shapes.OPERATORS, *indexing.OPERATORS, *logic.OPERATORS, "ArrayFeatureExtractor"}
_ON_INTEGERS = arithmetic.ON_INTEGERS | reductions.ON_INTEGERS
_ON_TEXT = ("ArrayFeatureExtractor", "Reshape", "Identity", "Cast")
_RUN_ALLOWANCE = 4  # times the limits, as a run keeps what the layers merge
_MIXING_TYPES = ("Cast", "CastLike", "Pow", "Dropout", "Resize")


def read_onnx(data: bytes, path: Path) -> Net:
    budget = Budget()
    with located(str(path)):
        return OnnxModel(parse_model(data, budget), path).network(budget)


@dataclass(eq=False)
class OnnxModel:
    """The `source` of a loaded network. Its stored floats have been rounded to each of
    `conversions` in turn, and all its floats have the last one's type."""

    proto: ModelProto
    path: Path
    conversions: tuple[FloatFormat, ...] = ()
    form: FloatFormat = FORMATS["float32"]
    is_mixed: bool = False
    _programs: dict[FloatFormat, Program] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return self.path.name

    def network(self, budget: Budget) -> Net:
        units = Units(budget)
        reader = _Reader(self, units)
        net = units.network(reader.outputs(), source=self)
        self.form, self.is_mixed = reader.input_types[0], len(reader.float_types) > 1
        return net

    def converted(self, form: FloatFormat) -> Net:
        return OnnxModel(self.proto, self.path, (*self.conversions, form)).network(Budget())

    def program(self, form: FloatFormat) -> Program:
        if form not in self._programs:
            steps = Steps(Budget(_RUN_ALLOWANCE))
            is_imagined = form != self.form
            model = replace(self, conversions=(*self.conversions, form)) if is_imagined else self
            reader = _Reader(model, steps, is_imagined)
            self._programs[form] = steps.program(reader.outputs())
        return self._programs[form]


class _Value(NamedTuple):
    tensor: Tensor
    code: int  # its element type
    is_fixed: bool  # no path leads to it from an input


class _Reader:
    def __init__(self, model: OnnxModel, units: Values, is_imagined: bool = False) -> None:
        self._proto, self._graph, self._folder = model.proto, model.proto.graph, model.path.parent
        self._conversions, self._own, self._is_imagined = model.conversions, model.form, is_imagined
        self._units, self._budget = units, units.budget
        self._opsets = {"": graph.opset(model.proto, "")}
        self._values: dict[str, _Value] = {}
        self.input_types: list[FloatFormat] = []

    def outputs(self) -> list[Scalar]:
        for index, node in enumerate(self._graph.node):
            if _name(node) not in OPERATORS:
                known = ", ".join(sorted(name.split(":")[-1] for name in OPERATORS))
                place = graph.describe(index, node)
                raise InputError(f"{place}: not supported; supported: {known}")
        with np.errstate(all="ignore"):
            self._read_initialisers()
            self._read_inputs()
            for index, node in graph.in_order(self._graph, set(self._values)):
                with located(place := graph.describe(index, node)):
                    self._run(node, place)
        with located("outputs"):
            tensors = [self._value(value.name).tensor for value in self._graph.output]
            self._budget.spend(sum(tensor.size for tensor in tensors), "units")
            ending = Operation([], {}, self._units)
            if not (outputs := [form for each in tensors for form in ending.forms(each).flat]):
                raise InputError("the graph has none")
        return outputs

    def _history(self, code: int) -> list[FloatFormat]:
        """The file's type, and then each that it was converted to; none unless it is a float."""
        return [FORMAT_OF[code], *self._conversions] if code in FORMAT_OF else []

    def _type(self, code: int) -> FloatFormat | None:
        return self._history(code)[-1] if code in FORMAT_OF else None

    @property
    def float_types(self) -> set[FloatFormat]:
        return {form for value in self._values.values() if (form := self._type(value.code))}

    def _stored(self, values: Tensor, code: int) -> Tensor:
        for held, form in pairwise(self._history(code)):
            if not held.is_within(form):
                values = rounded(values, form, strictly=True)
        return values

    def _read_initialisers(self) -> None:
        if self._graph.sparse_initializer:
            raise InputError("sparse initialisers are not supported")
        count = 0
        for tensor in self._graph.initializer:
            with located(f"initialiser {quoted(tensor.name)}"):
                values = read_tensor(tensor, self._folder, self._budget)
                count += int(np.count_nonzero(nonzero(values)))
                self._budget.require(count, "coefficients")
                values = self._stored(values, tensor.data_type)
                self._define(tensor.name, _Value(values, tensor.data_type, True))

    def _read_inputs(self) -> None:
        stored = set(self._values)
        for value in self._graph.input:
            if value.name in stored:
                continue
            with located(place := f"input {quoted(value.name)}"):
                shape, code = graph.input_shape(value), value.type.tensor_type.elem_type
                self.input_types.append(form := self._history(code)[-1])
                self._units.begin(place, form)
                if form != self.input_types[0]:
                    self._units.refuse_run("its type differs from that of the first input")
                if self._is_imagined and form.name in FORMATS:
                    self._units.refuse_run(
                        f"the model takes {self._own.name}; ask for that type, or first convert "
                        f'the model: round_weights(network, "{form.name}")'
                    )
                forms = tensor_of(self._units.inputs(math.prod(shape)), shape)
                self._define(value.name, _Value(forms, code, False))

    def _define(self, name: str, value: _Value) -> None:
        if name in self._values:
            raise InputError(f"the name {quoted(name)} is defined twice")
        self._values[name] = value

    def _value(self, name: str) -> _Value:
        if name not in self._values:
            raise InputError(f"{quoted(name)} is no input, initialiser or output that is read")
        # Every use may pass over all entries, even one that makes nothing new.
        self._budget.allot(self._values[name].tensor.shape)
        return self._values[name]

    def _schema(self, node: NodeProto) -> tuple[Any, int]:
        if (domain := graph.domain_of(node)) not in self._opsets:
            self._opsets[domain] = graph.opset(self._proto, domain)
        if not defs.has(node.op_type, version := self._opsets[domain], domain):
            raise InputError(f"opset {version} has no such operator")
        schema = defs.get_schema(node.op_type, version, domain)
        if not schema.min_input <= len(node.input) <= schema.max_input:
            raise InputError(f"cannot take {len(node.input)} operand(s) in opset {version}")
        # A batch normalisation with more outputs is in training mode.
        most = 1 if node.op_type == "BatchNormalization" else schema.max_output
        if not node.output or any(node.output[most:]):
            raise InputError("expected one output; export the model for inference")
        return schema, version

    def _run(self, node: NodeProto, place: str) -> None:
        schema, version = self._schema(node)
        given = graph.attributes(node, schema, version)
        attributes = {name: self._attribute(attribute) for name, attribute in given.items()}
        values = [self._value(name) if name else None for name in node.input]
        present = [value for value in values if value is not None]
        codes = graph.result_codes(node, schema, [v and v.code for v in values], attributes)
        if node.op_type == "CastLike":
            attributes["to"] = codes[0]
        operation = Operation(
            [value.tensor if value else None for value in values],
            attributes,
            self._units,
            [self._type(value.code) for value in present],
            next(filter(None, map(self._type, codes)), None),
            [value.code for value in present],
            node.op_type in ("Shape", "Size") or all(value.is_fixed for value in present),
            version,
            len(node.output),
            self._conversions,
        )
        self._units.begin(place, form := operation.result_type)
        if form and node.op_type not in _MIXING_TYPES and {*operation.operand_types} - {form, None}:
            self._units.refuse_run("its operands and result differ in type")
        try:
            results = _operator(node, operation)(operation)
        except InputError:
            raise
        except (ValueError, IndexError, OverflowError, TypeError) as error:
            # NumPy checks shapes, axes and indices as ONNX does, and says what is wrong.
            found = ", ".join(str(list(each.tensor.shape)) for each in present[:8])
            raise InputError(f"does not fit its operands, of shapes {found}: {error}") from None
        for name, made, code in zip(
            node.output, results if isinstance(results, list) else [results], codes
        ):
            tensor = np.asarray(made)
            if node.op_type.startswith("Constant"):
                tensor = self._stored(tensor, code)
            elif operation.is_fixed and tensor.dtype == object and code not in FORMAT_OF:
                tensor = logic.as_integers(tensor, code) if is_constant(tensor) else tensor
            if name:
                self._define(name, _Value(tensor, code, operation.is_fixed))

    def _attribute(self, attribute: AttributeProto) -> Any:
        if attribute.type == AttributeProto.TENSOR:
            return read_tensor(attribute.t, self._folder, self._budget)
        if attribute.type == AttributeProto.FLOAT:
            return float(stored_floats(attribute, "f").sum())  # 0 if it is left out
        if attribute.type == AttributeProto.FLOATS:
            return stored_floats(attribute, "floats")
        if attribute.name == "to" and attribute.type == AttributeProto.STRING:
            return dict(TensorProto.DataType.items()).get(attribute.s.decode("latin-1"), 0)
        return helper.get_attribute_value(attribute)


def _name(node: NodeProto) -> str:
    domain = graph.domain_of(node)
    return f"{domain}:{node.op_type}" if domain else str(node.op_type)


def _operator(node: NodeProto, operation: Operation) -> Operator:
    operands, name = [each for each in operation.operands if each is not None], node.op_type
    if TensorProto.STRING in operation.operand_codes and name not in _ON_TEXT:
        raise InputError("it is not supported on text")
    if operation.result_type is None:
        if name in _ON_INTEGERS and all(map(is_whole, operands)):
            return _ON_INTEGERS[name]
        if name not in _ON_ANY_TYPE and name not in reductions.COUNTS:
            raise InputError("it is not supported on these integers")
    return cast(Operator, OPERATORS[_name(node)])
