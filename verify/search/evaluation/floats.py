"""Batched evaluation in NumPy: one of the float runs, and never part of a proof."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np
from flint import arb
from gmpy2 import mpq
from numpy.typing import ArrayLike, DTypeLike, NDArray

from verify.kernel.balls import ball, precision
from verify.kernel.errors import InputError
from verify.kernel.floats.operations import operation
from verify.kernel.floats.program import Apply, Choice, Program, Step, Sum, program_of
from verify.kernel.floats.rounding import FORMATS, FloatFormat, Overflow
from verify.kernel.formula import Real
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import Net
from verify.kernel.reals import enclose_real

Array = NDArray[Any]

# The operations for which NumPy has no function.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "max": np.maximum,
    "min": np.minimum,
    "square": np.square,
    "cast": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "relu2": lambda z: np.square(np.maximum(z, 0)),
    "leaky_relu": lambda z, slope: np.where(z >= 0, z, slope * z),
    "gaussian": lambda z: np.exp(-z * z),
    "heaviside": lambda z: np.heaviside(z, 1),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
}
_DOUBLE = FORMATS["float64"]


def _function(op: str) -> Callable[..., Any]:
    """NumPy's if it has one; else Python's, or the middle of a ball, entry by entry."""
    if op in _OPERATIONS:
        return _OPERATIONS[op]
    entry = FUNCTIONS[op]
    if known := getattr(np, op if entry.numpy is None else entry.numpy, None):
        return cast("Callable[..., Any]", known)

    def by_ball(z: float) -> float:
        with precision(2 * _DOUBLE.bits):
            return float(ball(entry.ball(arb(z))))

    return lambda z: np.vectorize(getattr(math, op, by_ball), otypes=[z.dtype])(z.astype(float))


def _reads(step: Step) -> Sequence[int]:
    return step.read if isinstance(step, Sum) else ()


def _is_short(value: mpq) -> bool:
    return value.denominator.bit_count() == 1 and value.numerator.bit_length() <= _DOUBLE.bits


def _nearest(value: Real, form: FloatFormat) -> float:
    """A float64 that rounds to `form` as `value` does; infinite past the range."""
    try:
        if isinstance(value, mpq) and (form == _DOUBLE or _is_short(value)):
            return float(value)
        return float(form.round(value if isinstance(value, mpq) else enclose_real(value, 40)[0]))
    except (Overflow, OverflowError):
        return math.inf if enclose_real(value, 1)[0] > 0 else -math.inf


def _batches(program: Program) -> Iterator[Sequence[Step]]:
    """The steps in order, with the sums of one matrix product together."""
    batch: list[Step] = []
    for step in program.steps:
        last = batch[-1] if batch else None
        if batch and not (
            isinstance(step, Sum) and isinstance(last, Sum) and step.read and step.read is last.read
        ):
            yield batch
            batch = []
        batch.append(step)
    yield from [batch] if batch else []


class _Run:
    """Each value is an array over the points. Use inside `np.errstate(all="ignore")`."""

    def __init__(self, inputs: Array) -> None:
        self._values: dict[int, Array] = dict(enumerate(inputs))
        self._count, self._size = inputs.shape
        self._widest = np.promote_types(inputs.dtype, np.float64)

    def outputs(self, program: Program) -> list[Array]:
        batches, last_uses, values = list(_batches(program)), {}, self._values
        for index, batch in enumerate(batches):
            last_uses.update({value: index for step in batch for value in step.operands})
            last_uses.update(dict.fromkeys(_reads(batch[0]), index))
        spent: list[list[int]] = [[] for _ in batches]
        for value in last_uses.keys() - set(program.outputs):
            spent[last_uses[value]].append(value)
        for batch, done in zip(batches, spent):
            values.update(enumerate(self._results(batch), self._count))
            self._count += len(batch)
            for value in done:
                del values[value]
        return [values[value] for value in program.outputs]

    def _dtype(self, form: FloatFormat | None) -> np.dtype[Any]:
        if form is None or form == _DOUBLE:
            return self._widest
        return np.dtype("float32" if form.name == "bfloat16" else form.name)

    def _rounded(self, array: Array, form: FloatFormat | None) -> Array:
        if form is not None and form.name == "bfloat16":
            exponent = np.maximum(np.frexp(array)[1], 2 - form.most_exponent) - form.bits
            array = np.ldexp(np.rint(np.ldexp(array, -exponent)), exponent)
        return array.astype(self._dtype(form), copy=False)

    def _results(self, batch: Sequence[Step]) -> Sequence[Array] | Array:
        step = batch[0]
        operands = [self._values[value] for value in step.operands]
        if isinstance(step, Choice):
            return [np.where(operands[0] >= 0, *operands[1:])]
        if isinstance(step, Apply):
            if operation(step.op).accuracy == "library":  # to be nearly right in any format
                operands = [each.astype(self._widest, copy=False) for each in operands]
            return [self._rounded(_function(step.op)(*operands), step.form)]
        return self._rounded(self._sums([s for s in batch if isinstance(s, Sum)]), step.form)

    def _sums(self, sums: Sequence[Sum]) -> Array:
        form, dtype = sums[0].form or _DOUBLE, self._dtype(sums[0].form)
        used = sorted({value for each in sums for value, _ in each.terms}.union(sums[0].read))
        column = {value: index for index, value in enumerate(used)}
        values = np.array([self._values[v] for v in used], dtype).reshape(len(used), self._size)
        columns = [[column[value] for value, _ in each.terms] for each in sums]
        weights = [np.array([_nearest(w, form) for _, w in each.terms], dtype) for each in sums]
        is_plain = all(len(set(row)) == len(row) for row in columns)
        if is_plain and 8 * sum(map(len, columns)) + 64 >= len(sums) * len(used):
            matrix = np.zeros((len(sums), len(used)), dtype)
            for dense, where, row in zip(matrix, columns, weights):
                dense[where] = row
            products = matrix @ values
        else:
            products = np.stack([row @ values[where] for where, row in zip(columns, weights)])
        bias = np.array([_nearest(each.bias, form) for each in sums], dtype)
        return np.asarray(products + bias[:, None])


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
    program = program_of(net, FORMATS.get(batch.dtype.name, _DOUBLE))
    with np.errstate(all="ignore"):
        return np.stack(_Run(batch.T).outputs(program), axis=1)
