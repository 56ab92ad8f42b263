"""Affine arithmetic: enclosures that remember which unknowns they share, so that these can cancel.

Use inside `with precision(bits)`.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import count
from typing import NamedTuple

from flint import arb


class Noisy(NamedTuple):
    """A number in center + the sum of c * noise[k] over `terms`, for unknown noise in [-1, 1]."""

    center: arb
    terms: dict[int, arb]

    def ends(self) -> tuple[arb, arb]:
        spread = sum(map(abs, self.terms.values()), arb(0))
        return (self.center - spread).lower(), (self.center + spread).upper()

    def hull(self) -> arb:
        return arb.union(*self.ends()) if self.terms else self.center

    def multiple_of(self, other: "Noisy") -> arb:
        """A guess at the ratio to `other`: that of the terms in its largest unknown."""
        symbol = max(other.terms, key=lambda each: abs(other.terms[each]).mid(), default=None)
        if symbol not in self.terms or other.terms[symbol].contains(0):
            return arb(0)
        return (self.terms[symbol] / other.terms[symbol]).mid()


NOTHING = Noisy(arb(0), {})


def combination(parts: Iterable[tuple[arb | int, Noisy]], center: arb | int = 0) -> Noisy:
    """center + the sum of weight * value over `parts`."""
    total = arb(center)
    terms: dict[int, arb] = {}
    for weight, value in parts:
        total += weight * value.center
        for symbol, c in value.terms.items():
            terms[symbol] = terms[symbol] + weight * c if symbol in terms else weight * c
    return Noisy(total, terms)


class Noise:
    """A source of unknowns. Unless `correlated`, each is a plain ball, which is cheaper."""

    def __init__(self, *, correlated: bool) -> None:
        self.correlated, self._symbols = correlated, count()

    def between(self, low: arb, high: arb) -> Noisy:
        """Some number from `low` to `high`; it is the same number wherever the result is used."""
        if not self.correlated or (high - low).is_zero():
            return Noisy(low.union(high), {})
        return Noisy((low + high) / 2, {next(self._symbols): (high - low) / 2})

    def within(self, ball: arb) -> Noisy:
        return self.between(ball.lower(), ball.upper())

    def relu(self, z: Noisy) -> Noisy:
        low, high = z.ends()
        if low >= 0:
            return z
        if high <= 0:
            return NOTHING
        # relu(z) - slope*z is least and greatest at an end or at 0, whatever the slope.
        slope = (high / (high - low)).mid()
        at = [-slope * low, arb(0), (1 - slope) * high]
        rest = self.between(reduce(arb.min, at), reduce(arb.max, at))
        return combination([(slope, z), (1, rest)])
