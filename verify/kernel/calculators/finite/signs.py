"""Sums over sign vectors, f(x) = sum of c(w) * profile(w.x), held without their units.

A sign vector or a point of the cube is an integer whose bit j is set where coordinate j is -1.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import IDENTITY, Layer, Net
from verify.kernel.shallow.constants import declining_huge, enclosable, magnitude, order, plain
from verify.kernel.shallow.roots import square, sum_of_roots
from verify.kernel.shallow.units import read_shallow

MOST_DIMENSIONS = 20_000
MOST_WEIGHTS = 10**7

# c(w): the product of w's signs, an integer for every w, or a rational for some w and else 0.
Weights: TypeAlias = Literal["parity"] | tuple[int, ...] | Mapping[int, mpq]


def signs_of(index: int, dimension: int) -> tuple[mpq, ...]:
    return tuple(-ONE if index >> j & 1 else ONE for j in range(dimension))


class BallKinks(NamedTuple):
    planes: int
    norm: Real


@dataclass(frozen=True, eq=False)
class Ensemble:
    inputs: int
    profile: Net  # one input, one hidden layer, one output
    weights: Weights

    def terms(self) -> Iterator[tuple[int, mpq]]:
        """Each w whose coefficient is not zero, with that coefficient."""
        if isinstance(self.weights, str):
            return ((w, (-ONE) ** w.bit_count()) for w in range(2**self.inputs))
        given = enumerate(self.weights) if isinstance(self.weights, tuple) else self.weights.items()
        return ((w, mpq(c)) for w, c in given if c)

    def expanded(self) -> Net:
        """The network with one copy of the profile's units for each term."""
        hidden, output = self.profile.layers
        count = 2**self.inputs if isinstance(self.weights, str) else len(self.weights)
        units = count * len(hidden.rows)
        if units + self.inputs >= limits.UNITS or units * self.inputs > MOST_WEIGHTS:
            raise Inapplicable(
                f"written out, the sum would pass {limits.UNITS} units or {MOST_WEIGHTS} weights"
            )
        terms = list(self.terms()) or [(0, ZERO)]

        def along(w: int) -> Layer:
            signs = list(enumerate(signs_of(w, self.inputs)))
            return hidden.mapped(
                lambda row, b: (tuple((j, s * slope) for _, slope in row for j, s in signs), b)
            )

        outer = tuple(
            (index * len(hidden.rows) + unit, c * weight)
            for index, (_, c) in enumerate(terms)
            for unit, weight in output.rows[0]
            if c
        )
        bias = sum((c for _, c in terms), ZERO) * output.bias[0]
        first = Layer._make(tuple(chain(*each)) for each in zip(*(along(w) for w, _ in terms)))
        return Net(self.inputs, (first, Layer((outer,), (bias,), (IDENTITY,))))

    def _opposite_pairs(self) -> Mapping[tuple[mpq, mpq], int]:
        """How many pairs {w, -w} have each (c(w), c(-w)), up to a common sign."""
        if isinstance(self.weights, str):
            return {(ONE, (-ONE) ** self.inputs): 2 ** (self.inputs - 1)}
        flip, c = 2**self.inputs - 1, dict(self.terms())
        leaders = {min(w, w ^ flip) for w in c}
        return Counter((c.get(w, ZERO), c.get(w ^ flip, ZERO)) for w in leaders)

    @declining_huge()
    def kinks_in_ball(self, radius: Real, tick: Callable[[], None]) -> BallKinks:
        """The planes are w.x + offset = 0, and only opposite sign vectors can share one."""
        jumps = {}
        for plane, jump in read_shallow(self.profile, tick).jumps.items():
            if not isinstance(plane.offset, mpq):
                raise Inapplicable("a kink of the profile is irrational")
            jumps[plane.offset] = jump
        reach = plain(square(radius) * mpq(self.inputs))
        offsets = [b for b in {*jumps, *(-b for b in jumps)} if order(b * b, reach) < 0]
        planes, terms = 0, []
        for (own, opposite), pairs in self._opposite_pairs().items():
            tick()
            for b in offsets:
                jump = own * jumps.get(b, ZERO) + opposite * jumps.get(-b, ZERO)
                if order(jump, ZERO):
                    planes += pairs
                    terms.append((mpq(pairs) * magnitude(jump), mpq(self.inputs)))
        return BallKinks(planes, enclosable(sum_of_roots(terms)))
