"""Tensors while a graph is read: arrays of stored numbers, or object arrays of affine forms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from verify.formats.onnx.units import FORM_COST, Form, Units
from verify.kernel.errors import InputError

Tensor: TypeAlias = NDArray[Any]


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
    if not np.isfinite(tensor).all():
        raise InputError("a constant holds NaN or an infinity")
    return [mpq(*value.as_integer_ratio()) for value in tensor.ravel().tolist()]


@dataclass
class Operation:
    """One node, ready to run. `attributes` include the defaults of the model's opset."""

    operands: list[Tensor | None]
    attributes: dict[str, Any]
    units: Units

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
        return tensor_of([Form({}, value) for value in rationals(tensor)], tensor.shape)

    def each(self, function: Callable[..., Form], *tensors: Tensor) -> Tensor:
        """`function` of the forms at each place, after broadcasting."""
        shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))
        self.units.budget.require(FORM_COST * math.prod(shape), "coefficients")
        columns = (np.broadcast_to(self.forms(tensor), shape).flat for tensor in tensors)
        return tensor_of(list(map(function, *columns)), shape)

    def total(self, *parts: tuple[int | float, Tensor]) -> Tensor:
        """The sum of scale * tensor over `parts`."""
        scales = rationals(np.array([scale for scale, _ in parts]))
        combine = self.units.combine
        return self.each(lambda *forms: combine(list(zip(scales, forms))), *(t for _, t in parts))
