"""Functions on the cube that depend only on the number of minus signs, so have d + 1 values."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np
from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.calculators.finite.signs import Ensemble
from verify.kernel.calculators.finite.tables import Table, Tables, combined, product
from verify.kernel.calculators.finite.walsh import coordinate_sums
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, Real
from verify.kernel.network import Row

Level: TypeAlias = Table | int  # a value for each number of minus signs, or the index of an input
_NOT_SYMMETRIC = "the function is not seen to be symmetric in its inputs"


def symmetric(value: Level) -> Table:
    if isinstance(value, int):
        raise Inapplicable(_NOT_SYMMETRIC)
    return value


class Levels(Algebra[Level]):
    """The inputs may enter only through the sum, or the product, of all of them."""

    def __init__(self, dimension: int, tick: Callable[[], None]) -> None:
        self.tables = Tables(tick)
        self._sum = coordinate_sums(dimension)
        # A lone input is its own sum.
        self.inputs: list[Level] = [self._sum] if dimension == 1 else list(range(dimension))
        self._parity = Table(1 - 2 * (np.arange(dimension + 1, dtype=np.int64) & 1))
        counts = [1]
        for j in range(dimension):
            counts.append(counts[-1] * (dimension - j) // (j + 1))
        self.counts = Table(np.array(counts, object))  # of the points on each level

    def rational(self, value: mpq) -> Level:
        return self.tables.rational(value)

    def apply(self, op: str, args: Sequence[Level]) -> Level:
        inputs = sorted(arg for arg in args if isinstance(arg, int))
        rest = [arg for arg in args if not isinstance(arg, int)]
        if inputs:
            if inputs != self.inputs or op not in ("+", "*"):
                raise Inapplicable(_NOT_SYMMETRIC)
            rest.append(self._sum if op == "+" else self._parity)
        return self.tables.apply(op, rest)

    def affine(self, row: Row, bias: Real, values: Sequence[Level]) -> Level:
        read = [values[column] for column, _ in row]
        if not any(isinstance(value, int) for value in read):
            return self.tables.affine(row, bias, cast(Sequence[Table], values))
        weight = row[0][1]
        if read != self.inputs or any(other != weight for _, other in row):
            raise Inapplicable(_NOT_SYMMETRIC)
        return self.tables.affine(((0, weight),), bias, [self._sum])

    def ensemble(self, function: Ensemble) -> Table:
        if function.weights == "parity":
            # Put v = w*x coordinatewise. Then parity(w) = parity(x) * parity(v) and w.x = sum(v).
            signed = product(self._parity, self._profile(function, ONE))
            return combined(
                [(product(self.counts, signed).total(len(self.inputs) + 1), self._parity)]
            )
        terms = [(ONE, self.tables.rational(mpq(0)))]
        for w, c in function.terms():
            if w not in (0, 2**function.inputs - 1):
                raise Inapplicable(_NOT_SYMMETRIC)
            terms.append((c, self._profile(function, -ONE if w else ONE)))
        return combined(terms)

    def _profile(self, function: Ensemble, sign: mpq) -> Table:
        return self.tables.network(function.profile, [combined([(sign, self._sum)])])[0]
