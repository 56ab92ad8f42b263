"""Operators that act entry by entry."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from verify.formats.onnx.tensors import (
    Operation,
    Tensor,
    is_constant,
    is_whole,
    rationals,
    tensor_of,
)
from verify.formats.onnx.units import Form
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real, call
from verify.kernel.network import RELU, Activation


def _add(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    return node.total((1, a), (1, b))


def _subtract(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    return node.total((1, a), (-1, b))


def _multiply(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    def product(left: Form, right: Form) -> Form:
        if left.terms and right.terms:
            raise InputError("both factors depend on the network's input; one must be constant")
        return node.units.combine([(right.offset, left) if left.terms else (left.offset, right)])

    return node.each(product, a, b)


def _divide(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    def quotient(top: Form, bottom: Form) -> Form:
        if bottom.terms:
            raise InputError("the divisor depends on the network's input; it must be constant")
        if bottom.offset == 0:
            raise InputError("division by zero")
        return node.units.combine([(1 / bottom.offset, top)])

    return node.each(quotient, a, b)


def _truncated_quotient(a: Tensor, b: Tensor) -> Tensor:
    if not b.all():
        raise InputError("division by zero")
    return np.asarray((a - np.fmod(a, b)) // b)


def _maximum(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    a, b = (b, a) if is_constant(a) else (a, b)
    return _add(node, b, _relu(node, _subtract(node, a, b)))


def _minimum(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    a, b = (b, a) if is_constant(a) else (a, b)
    return _subtract(node, b, _relu(node, _subtract(node, b, a)))


def _folded(
    on_reals: Callable[[Operation, Tensor, Tensor], Tensor],
    on_integers: Callable[[Tensor, Tensor], Tensor],
    node: Operation,
) -> Tensor:
    """Combine the operands pairwise, as a balanced tree."""

    def pair(a: Tensor, b: Tensor) -> Tensor:
        if not (is_whole(a) and is_whole(b)):
            return on_reals(node, a, b)
        node.units.budget.allot(np.broadcast_shapes(a.shape, b.shape))
        return np.asarray(on_integers(a, b))

    values = node.every_operand
    if node.attributes.get("broadcast") and "axis" in node.attributes:
        # Before opset 7, `axis` says where the second operand's axes start among the first's.
        a, b = values
        spare = a.ndim - b.ndim - normalize_axis_index(node.attributes["axis"], a.ndim)
        values = [a, b.reshape(b.shape + (1,) * spare)]
    while len(values) > 1:
        results = list(map(pair, values[::2], values[1::2]))
        values = results + values[2 * len(results) :]
    return values[0]


def _activated(node: Operation, activation: Activation, tensor: Tensor) -> Tensor:
    forms = node.forms(tensor)
    return tensor_of(node.units.activate(activation, list(forms.flat)), forms.shape)


def _relu(node: Operation, tensor: Tensor) -> Tensor:
    if is_constant(tensor):  # it may go on to be a weight
        return node.each(lambda form: Form({}, max(form.offset, ZERO)), tensor)
    return _activated(node, RELU, tensor)


def _leaky_relu(node: Operation) -> Tensor:
    (slope,) = rationals(np.array(node.attributes["alpha"]))
    return _activated(node, Activation("leaky_relu", slope), node[0])


def _negative(node: Operation) -> Tensor:
    return np.asarray(-node[0]) if is_whole(node[0]) else node.total((-1, node[0]))


def _absolute(node: Operation) -> Tensor:
    if node[0].dtype != object:
        return np.asarray(abs(node[0]))
    return _add(node, _relu(node, node[0]), _relu(node, _negative(node)))


def _clip_end(node: Operation, name: str, index: int, absent: float) -> Tensor | None:
    end = node.optional(index)
    if end is None:
        end = np.array(node.attributes.get(name, absent))
    if end.size != 1:
        raise InputError(f"{name} must be a single number")
    return None if end.dtype != object and end.item() == absent else end.reshape(())


def _clip(node: Operation) -> Tensor:
    """min(max(x, low), high), so `high` wins if the two cross."""
    value, low, high = (
        node[0],
        _clip_end(node, "min", 1, -np.inf),
        _clip_end(node, "max", 2, np.inf),
    )
    if is_whole(value):
        raise InputError("clipping integers is not supported")
    if low is None or high is None or not (is_constant(low) and is_constant(high)):
        value = value if low is None else _maximum(node, value, low)
        return value if high is None else _minimum(node, value, high)
    low = _minimum(node, low, high)
    rising, falling = (_relu(node, _subtract(node, value, end)) for end in (low, high))
    return node.total((1, low), (1, rising), (-1, falling))


def _batch_normalization(node: Operation) -> Tensor:
    """scale * (x - mean) / sqrt(variance + epsilon) + bias, channel by channel."""
    if node.attributes.get("training_mode") or node.attributes.get("is_test") == 0:
        raise InputError("the node is in training mode; export the model for inference")
    x, *statistics = node.every_operand
    shape = x.shape[1:] if node.attributes.get("spatial") == 0 else x.shape[1:2] or (1,)
    if any(each.shape != shape for each in statistics):
        raise InputError(f"scale, bias, mean and variance must have the shape {list(shape)}")
    node.units.budget.spend(8 * (x.size + statistics[0].size), "coefficients")
    (epsilon,) = rationals(np.array(node.attributes["epsilon"]))
    maps: list[tuple[Real, Real]] = []
    for scale, bias, mean, variance in zip(*map(rationals, statistics)):
        if variance + epsilon <= 0:
            raise InputError("variance + epsilon must be positive")
        slope = call("/", ONE, call("sqrt", variance + epsilon)) * scale
        maps.append((slope, slope * -mean + bias))
    by_channel = tensor_of(maps, shape + (1,) * (x.ndim - 1 - len(shape)))
    forms = node.units.rescale(list(node.forms(x).flat), np.broadcast_to(by_channel, x.shape).flat)
    return tensor_of(forms, x.shape)


OPERATORS: dict[str, Callable[[Operation], Tensor]] = {
    "Add": partial(_folded, _add, np.add),
    "Sub": partial(_folded, _subtract, np.subtract),
    "Mul": partial(_folded, _multiply, np.multiply),
    "Div": partial(_folded, _divide, _truncated_quotient),
    "Max": partial(_folded, _maximum, np.maximum),
    "Min": partial(_folded, _minimum, np.minimum),
    "Neg": _negative,
    "Abs": _absolute,
    "Clip": _clip,
    "Relu": lambda node: _relu(node, node[0]),
    "LeakyRelu": _leaky_relu,
    "Sigmoid": lambda node: _activated(node, Activation("sigmoid"), node[0]),
    "Tanh": lambda node: _activated(node, Activation("tanh"), node[0]),
    "Exp": lambda node: _activated(node, Activation("exp"), node[0]),
    "Cos": lambda node: _activated(node, Activation("cos"), node[0]),
    "BatchNormalization": _batch_normalization,
}
