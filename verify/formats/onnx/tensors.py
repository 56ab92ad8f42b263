"""Tensors while a graph is read: arrays of stored numbers, or object arrays of affine forms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from verify.formats.float_bits import exact_values
from verify.formats.onnx.values import FORM_COST, Scalar, Values
from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.network import Activation
from verify.kernel.parser import parse_formula

Tensor: TypeAlias = NDArray[Any]
Operator: TypeAlias = Callable[["Operation"], Tensor | list[Tensor]]


def tensor_of(entries: Sequence[object], shape: Sequence[int]) -> Tensor:
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def is_whole(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "iub"


def is_constant(tensor: Tensor) -> bool:
    return tensor.dtype != object or not any(form.terms for form in tensor.flat)


def rationals(tensor: Tensor) -> list[mpq]:
    """The entries of a constant, exactly."""
    if not is_constant(tensor):
        raise InputError("an operand that must be constant depends on the network's input")
    if tensor.dtype == object:
        return [form.offset for form in tensor.flat]
    return exact_values(tensor)


@dataclass
class Operation(Algebra[Tensor]):
    """One node, ready to run. `attributes` include the defaults of the model's opset."""

    operands: list[Tensor | None]
    attributes: dict[str, Any]
    units: Values
    # The types of the operands and of the result; None for whole numbers and truth values.
    operand_types: list[FloatFormat | None] = field(default_factory=list)
    result_type: FloatFormat | None = None
    operand_codes: list[int] = field(default_factory=list)  # as ONNX numbers the types
    is_fixed: bool = False  # no path leads here from an input
    opset: int = 1
    outputs: int = 1
    conversions: tuple[FloatFormat, ...] = ()  # that the model has been through, in turn

    def __getitem__(self, index: int) -> Tensor:
        if (operand := self.optional(index)) is None:
            raise InputError(f"operand {index} is missing")
        return operand

    def optional(self, index: int) -> Tensor | None:
        return self.operands[index] if index < len(self.operands) else None

    @property
    def every_operand(self) -> list[Tensor]:
        return [self[index] for index in range(len(self.operands))]

    def integers(self, name: str, index: int) -> list[int] | None:
        """A list: the attribute `name` in early opsets, operand `index` in later ones."""
        if (operand := self.optional(index)) is None:
            return self.attributes.get(name)
        if not is_whole(operand) or operand.ndim > 1 or operand.size > 64:
            raise InputError(f"{name} must be a short list of constant integers")
        return list(map(int, operand.flat))

    def forms(self, tensor: Tensor) -> Tensor:
        if tensor.dtype == object:
            return tensor
        self.units.budget.spend(FORM_COST * tensor.size, "coefficients")
        return tensor_of([Scalar({}, value) for value in rationals(tensor)], tensor.shape)

    def required(self, name: str, index: int) -> list[int]:
        if (values := self.integers(name, index)) is None:
            raise InputError(f"{name} is missing")
        return values

    def number(self, name: str) -> mpq:
        (value,) = exact_values(np.array(self.attributes[name]))
        return value

    def each(self, function: Callable[..., list[Scalar]], *tensors: Tensor) -> Tensor:
        """`function` of the tensors' forms as lists, after broadcasting."""
        shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))
        self.units.budget.require(FORM_COST * math.prod(shape), "coefficients")
        columns = (list(np.broadcast_to(self.forms(tensor), shape).flat) for tensor in tensors)
        return tensor_of(function(*columns), shape)

    def total(self, *parts: tuple[int, Tensor]) -> Tensor:
        """The sum of sign * tensor over `parts`."""
        signs, combine = [mpq(sign) for sign, _ in parts], self.units.combine

        def sums(*columns: list[Scalar]) -> list[Scalar]:
            return [combine(list(zip(signs, forms))) for forms in zip(*columns)]

        return self.each(sums, *(tensor for _, tensor in parts))

    def rational(self, value: mpq) -> Tensor:
        return tensor_of([Scalar({}, value)], ())

    def apply(self, op: str, args: Sequence[Tensor]) -> Tensor:
        if op in ("+", "neg"):
            return self.total(*((1 if op == "+" else -1, tensor) for tensor in args))
        values = list(args)
        while len(values) > 2:  # as a balanced tree
            results = [self.apply(op, pair) for pair in zip(values[::2], values[1::2])]
            values = results + values[2 * len(results) :]
        if len(values) == 1 and op in ("*", "min", "max"):
            return values[0]
        return self.each(partial(self.units.apply, op), *values)

    def activate(self, activation: Activation, z: Tensor) -> Tensor:
        return self.each(partial(self.units.activate, activation), z)

    def stepwise(self, text: str, **values: Tensor | mpq) -> Tensor:
        """A formula, one operation at a time."""
        tensors = {k: self.rational(v) if isinstance(v, mpq) else v for k, v in values.items()}
        return self.formula(parse_formula(text, values), tensors)
