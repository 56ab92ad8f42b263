"""Batched evaluation in NumPy: rounded, so for plots and for leads, never part of a proof."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import ArrayLike, DTypeLike, NDArray

from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.formula import Real
from verify.kernel.network import Layer, Net
from verify.kernel.reals import enclose_real

Array = NDArray[Any]

# What the activations are made of, where NumPy has no function of that name.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(operator.add, terms),
    "*": lambda *factors: reduce(operator.mul, factors),
    "neg": np.negative,
    "^": np.power,
    "relu": lambda z: np.maximum(z, 0),
    "heaviside": lambda z: np.heaviside(z, 1),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
}


def _to_float(value: Real) -> float:
    """The nearest float64; infinite past its range."""
    rational = value if isinstance(value, mpq) else enclose_real(value, 25)[0]
    try:
        return float(rational)
    except OverflowError:
        return math.inf if rational > 0 else -math.inf


class _Floats(Algebra[Array]):
    """Each value is an array over the batch. Use inside `np.errstate(all="ignore")`."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype

    def rational(self, value: mpq) -> Array:
        return self.constant(value)

    def constant(self, value: Real) -> Array:
        return np.asarray(_to_float(value), self.dtype)

    def apply(self, op: str, args: Sequence[Array]) -> Array:
        return np.asarray((_OPERATIONS.get(op) or getattr(np, op))(*args), self.dtype)

    def _preactivations(self, layer: Layer, values: Array) -> Array:
        columns = [[column for column, _ in row] for row in layer.rows]
        weights = [np.array([_to_float(w) for _, w in row], self.dtype) for row in layer.rows]
        if 8 * sum(map(len, columns)) >= len(columns) * len(values):
            matrix = np.zeros((len(columns), len(values)), self.dtype)
            for dense, where, row in zip(matrix, columns, weights):
                dense[where] = row
            sums = matrix @ values
        else:
            sums = np.stack([row @ values[where] for where, row in zip(columns, weights)])
        bias = np.array(list(map(_to_float, layer.bias)), self.dtype)
        return np.asarray(sums + bias[:, None])

    def network(self, net: Net, inputs: Sequence[Array]) -> list[Array]:
        values = np.stack(inputs)
        for layer in net.layers:
            values = self._preactivations(layer, values)
            for activation in set(layer.activations):
                units = [i for i, each in enumerate(layer.activations) if each == activation]
                values[units] = self.activate(activation, values[units])
        return list(values)


def batch_outputs(net: Net, points: ArrayLike, dtype: DTypeLike) -> Array:
    try:
        batch = np.asarray(points, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the points are not an array of floats: {error}") from None
    if batch.dtype.kind != "f":
        raise InputError(f"dtype must be a floating-point type, not {batch.dtype}")
    if batch.ndim == 1:
        batch = batch[:, None] if net.inputs == 1 else batch[None, :]
    if batch.ndim != 2 or batch.shape[1] != net.inputs:
        raise InputError(f"expected floats of shape (n, {net.inputs}), found {batch.shape}")
    with np.errstate(all="ignore"):
        return np.stack(_Floats(batch.dtype).network(net, list(batch.T)), axis=1)
