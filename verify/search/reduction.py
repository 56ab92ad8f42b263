"""Fewer ReLU units for the same values at given points, at no greater R-norm."""

from collections.abc import Sequence
from typing import cast

from flint import fmpq_mat
from gmpy2 import mpq

from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.shallow.constants import order
from verify.kernel.shallow.roots import squared_length, sum_of_roots
from verify.kernel.shallow.units import Plane, Shallow

Vector = Sequence[mpq]


def _values(plane: Plane, points: Sequence[Vector]) -> list[mpq]:
    levels = (sum((w * point[j] for j, w in plane.normal), plane.offset) for point in points)
    return [max(cast(mpq, level), ZERO) for level in levels]


def _null_vector(columns: Sequence[Vector]) -> dict[int, mpq] | None:
    """Weights on `columns` that sum to 0 and put 1 on the last; None if there are none."""
    reduced, rank = fmpq_mat([list(map(to_fmpq, row)) for row in zip(*columns)]).rref()
    last = len(columns) - 1
    pivots = [next(j for j in range(last + 1) if reduced[i, j] != 0) for i in range(rank)]
    if last in pivots:
        return None
    return {last: ONE} | {j: -from_fmpq(reduced[i, last]) for i, j in enumerate(pivots)}


def find_few_units(function: Shallow, points: Sequence[Vector]) -> Shallow:
    """Caratheodory's argument, for rational data. Units join one by one. While their columns of
    values are dependent modulo affine functions, the weights move along a null vector, in the
    direction in which the norm does not rise, until one of them vanishes."""
    size, slopes = len(points[0]), dict(function.linear)
    affine = size + 1
    columns: list[Vector] = [[ONE] * len(points), *zip(*points)]
    weights = cast(list[mpq], [function.constant, *(slopes.get(j, ZERO) for j in range(size))])
    planes: list[Plane] = []
    for plane, jump in function.jumps.items():
        planes.append(plane)
        columns.append(_values(plane, points))
        weights.append(cast(mpq, jump))
        if (null := _null_vector(columns)) is None:
            continue
        moving = {j: v for j, v in null.items() if j >= affine and v}
        slope = sum_of_roots(
            (v if weights[j] > 0 else -v, squared_length(planes[j - affine].normal))
            for j, v in moving.items()
        )
        direction = -1 if order(slope, ZERO) > 0 else 1
        stops = (-weights[j] / v for j, v in moving.items())
        step = min((stop for stop in stops if stop * direction > 0), key=abs)
        for j, v in null.items():
            weights[j] += step * v
        for j in sorted((j for j in moving if not weights[j]), reverse=True):
            del weights[j], columns[j], planes[j - affine]
    linear = tuple((j, slope) for j, slope in enumerate(weights[1:affine]) if slope)
    return Shallow(weights[0], linear, dict[Plane, Real](zip(planes, weights[affine:])))
