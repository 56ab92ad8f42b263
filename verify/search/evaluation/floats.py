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

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(operator.add, terms),
    "*": lambda *factors: reduce(operator.mul, factors),
    "neg": np.negative,
    "/": np.divide,
    "^": np.power,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "relu": lambda z: np.maximum(z, 0),
    "heaviside": lambda z: np.heaviside(z, 1),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "factorial": np.vectorize(lambda n: math.gamma(n + 1)),
    "binomial": np.vectorize(lambda n, k: float(math.comb(int(n), int(k)))),
}


def to_float(value: Real) -> float:
    """The nearest float64; infinite past its range."""
    rational = value if isinstance(value, mpq) else enclose_real(value, 25)[0]
    try:
        return float(rational)
    except OverflowError:
        return math.inf if rational > 0 else -math.inf


class Floats(Algebra[Array]):
    """Each value is an array over the batch. Use inside `np.errstate(all="ignore")`."""

    def __init__(self, dtype: DTypeLike = "float64") -> None:
        self.dtype = np.dtype(dtype)

    def rational(self, value: mpq) -> Array:
        return self.constant(value)

    def constant(self, value: Real) -> Array:
        return np.asarray(to_float(value), self.dtype)

    def apply(self, op: str, args: Sequence[Array]) -> Array:
        value = (_OPERATIONS.get(op) or getattr(np, op))(*args) if args else getattr(np, op)
        return np.asarray(value, self.dtype)

    def _preactivations(self, layer: Layer, values: Array) -> Array:
        columns = [[column for column, _ in row] for row in layer.rows]
        weights = [np.array([to_float(w) for _, w in row], self.dtype) for row in layer.rows]
        if 8 * sum(map(len, columns)) >= len(columns) * len(values):
            matrix = np.zeros((len(columns), len(values)), self.dtype)
            for dense, where, row in zip(matrix, columns, weights):
                dense[where] = row
            sums = matrix @ values
        else:
            sums = np.stack([row @ values[where] for where, row in zip(columns, weights)])
        bias = np.array(list(map(to_float, layer.bias)), self.dtype)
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
    algebra = Floats(dtype)
    batch = np.asarray(points, algebra.dtype)
    if batch.ndim == 1:
        batch = batch[:, None] if net.inputs == 1 else batch[None, :]
    if batch.ndim != 2 or batch.shape[1] != net.inputs or algebra.dtype.kind != "f":
        raise InputError(f"expected floats of shape (n, {net.inputs}), found {batch.shape}")
    with np.errstate(all="ignore"):
        return np.stack(algebra.network(net, list(batch.T)), axis=1)
