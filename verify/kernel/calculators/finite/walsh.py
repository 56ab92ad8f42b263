"""All 2^d values of a sum over sign vectors, by the integer Walsh-Hadamard transform.

w.x depends only on the bits in which w and x differ, so the sum of c(w) * profile(w.x) is an XOR
convolution, which the transform turns into a product.
"""

from collections.abc import Callable, Mapping

import numpy as np
from gmpy2 import mpq

from verify.kernel.calculators.finite.signs import Ensemble, Weights
from verify.kernel.calculators.finite.tables import (
    Integers,
    Table,
    Tables,
    combined,
    integer_type,
    rational,
)
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.network import Net
from verify.kernel.shallow.units import Shallow, read_shallow

MOST_DIMENSIONS = 24
Tick = Callable[[], None]


def coordinate_sums(dimension: int) -> Table:
    """x1 + ... + xd at a point with 0, 1, ..., d minus signs."""
    return Table(np.arange(dimension, -dimension - 1, -2, dtype=np.int64))


def _transform(values: Integers, tick: Tick) -> Integers:
    """Entry s of the result is the sum of (-1)^|s & i| * values[i]. Overwrites `values`."""
    half, spare = len(values) // 2, np.empty_like(values)
    for _ in range(half.bit_length()):
        tick()
        np.add(values[0::2], values[1::2], out=spare[:half])
        np.subtract(values[0::2], values[1::2], out=spare[half:])
        values, spare = spare, values
    return values


def _convolved(weights: Weights, levels: Table, dimension: int, tick: Tick) -> Table:
    """`levels` holds the profile where w and x differ in 0, 1, ..., d places."""
    size = 2**dimension
    minus_signs = np.bitwise_count(np.arange(size, dtype=np.uint32))
    coefficients = _table(weights, minus_signs)
    mass = int(Table(abs(coefficients.tops)).total(size))
    # No value passes mass * levels.bound. Each entry of each stage, forward or back, is a signed
    # sum of at most `size` coefficients, levels or values.
    kind = integer_type(size * max(mass, 1) * levels.bound, size)
    spectrum = _transform(coefficients.tops.astype(kind), tick)
    spectrum *= _transform(np.broadcast_to(levels.typed(kind), dimension + 1)[minus_signs], tick)
    return Table(_transform(spectrum, tick) >> dimension, coefficients.bottom * levels.bottom)


def _table(weights: Weights, minus_signs: Integers) -> Table:
    if isinstance(weights, str):
        return Table(1 - 2 * (minus_signs & 1).astype(np.int64))
    if isinstance(weights, tuple):
        return Table(np.array(weights, integer_type(max(map(abs, weights)), len(weights))))
    given = Table.of([ZERO, *weights.values()])
    tops = np.zeros(len(minus_signs), given.tops.dtype)
    tops[list(weights)] = given.tops[1:]
    return Table(tops, given.bottom)


def _by_offset(shallow: Shallow, dimension: int) -> Mapping[mpq, Weights]:
    """The coefficients of relu(w.x + offset) for each offset."""
    groups: dict[mpq, dict[int, mpq]] = {}
    for (normal, offset), jump in shallow.jumps.items():
        if len(normal) < dimension or any(weight not in (1, -1) for _, weight in normal):
            raise Inapplicable("a unit's weights are not a multiple of a sign vector")
        w = sum(1 << column for column, weight in normal if weight == -1)
        groups.setdefault(rational(offset), {})[w] = rational(jump)
    return groups


def all_values(function: Net | Ensemble, tick: Tick) -> Table:
    dimension, tables = function.inputs, Tables(tick)
    if dimension > MOST_DIMENSIONS:
        raise Inapplicable(f"the transform stops at {MOST_DIMENSIONS} dimensions")
    sums = coordinate_sums(dimension)
    if isinstance(function, Ensemble):
        (levels,) = tables.network(function.profile, [sums])
        return _convolved(function.weights, levels, dimension, tick)
    shallow = read_shallow(function, tick)
    groups, values = _by_offset(shallow, dimension), _affine_part(shallow, dimension)
    for offset, weights in groups.items():
        levels = tables.apply("relu", [tables.affine(((0, ONE),), offset, [sums])])
        values = combined([(ONE, values), (ONE, _convolved(weights, levels, dimension, tick))])
    return values


def _affine_part(shallow: Shallow, dimension: int) -> Table:
    slopes = dict(shallow.linear)
    given = Table.of([shallow.constant, *(slopes.get(j, ZERO) for j in range(dimension))])
    tops = given.typed(integer_type(given.bound * (dimension + 1), 2**dimension))
    values = tops[:1]
    for slope in tops[1:]:
        values = np.concatenate([values + slope, values - slope])
    return Table(values, given.bottom)
