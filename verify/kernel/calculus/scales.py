"""The scales on which functions of s >= 1 grow and decay, such as s^2 * exp(-3 s)."""

from collections.abc import Hashable, Iterable
from functools import cmp_to_key
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import INFINITY, Extended
from verify.kernel.intervals import NOUGHT, Interval
from verify.kernel.smooth.images import image


class Scale(NamedTuple):
    """s^power * (1 + log s)^logs * exp(the sum of c * rate * g over ((g, rate), c) in `exponent`).

    Each g outgrows log s. A rate is named by its key in `Scales.rates`.
    """

    power: mpq = ZERO
    logs: mpq = ZERO
    exponent: frozenset[tuple[tuple["Scale", Hashable], mpq]] = frozenset()

    def times(self, other: "Scale", count: mpq | int = 1) -> "Scale":
        """self * other^count"""
        exponent = self.exponent
        if other.exponent:
            total = dict(exponent)
            for key, c in other.exponent:
                total[key] = total.get(key, ZERO) + count * c
            exponent = frozenset(term for term in total.items() if term[1])
        return Scale(self.power + count * other.power, self.logs + count * other.logs, exponent)


FLAT, LINEAR, LOGARITHM = Scale(), Scale(power=ONE), Scale(logs=ONE)


class Scales:
    """A rate may vary from point to point, within its finite interval."""

    def __init__(self) -> None:
        self.rates: dict[Hashable, Interval] = {1: (ONE, ONE)}
        self._trends: dict[Scale, int] = {}
        self._ceilings: dict[Scale, Extended] = {}

    def _exponent(self, scale: Scale) -> dict[Scale, Interval]:
        total: dict[Scale, Interval] = {}
        for (g, rate), c in scale.exponent:
            total[g] = intervals.add(total.get(g, NOUGHT), intervals.scale(c, self.rates[rate]))
        return total

    def trend(self, scale: Scale) -> int:
        """1 if it is sure to tend to infinity, -1 if to 0, and otherwise 0."""
        if not scale.exponent:
            return (scale[:2] > FLAT[:2]) - (scale[:2] < FLAT[:2])
        if scale not in self._trends:
            terms = self._exponent(scale)
            lead, *rest = self.descending(terms)
            low, high = terms[lead]
            is_clear = all(self.trend(g.times(lead, -1)) < 0 for g in rest)
            self._trends[scale] = (low > 0) - (high < 0) if is_clear else 0
        return self._trends[scale]

    def descending(self, scales: Iterable[Scale]) -> list[Scale]:
        """As far as trends tell. No bound rests on this order."""

        def order(a: Scale, b: Scale) -> int:
            return self.trend(b.times(a, -1)) or (str(a) > str(b)) - (str(a) < str(b))

        return sorted(scales, key=cmp_to_key(order))

    def values(self, scale: Scale) -> Interval:
        inverse = self._ceiling(FLAT.times(scale, -1))
        return 1 / inverse if isinstance(inverse, mpq) else ZERO, self._ceiling(scale)

    def _ceiling(self, scale: Scale) -> Extended:
        """By 1 + log s <= s^d / d, for d in (0, 1]."""
        power, logs, exponent = scale
        if not exponent:
            if self.trend(scale) > 0:
                return INFINITY
            if power + logs <= 0:
                return ONE
            return image(0, "^", (logs / -power,) * 2, (logs, logs))[1]
        if scale not in self._ceilings:
            growth = max(power + max(logs, ZERO), ZERO)
            terms = self._exponent(scale) | ({LOGARITHM: (growth, growth)} if growth else {})
            lead, total = self.descending(terms)[0], NOUGHT
            for g, rate in terms.items():
                total = intervals.add(
                    total, intervals.product(rate, self.values(g.times(lead, -1)))
                )
            top = intervals.plus(intervals.product(total, self.values(lead))[1], -growth)
            self._ceilings[scale] = image(0, "exp", (-INFINITY, top))[1]
        return self._ceilings[scale]

    def integral(self, scale: Scale) -> Extended:
        """A bound on that from 1 to infinity: the scale is at most a multiple of some s^-q."""
        q = 2 * ONE if scale.exponent else (1 - scale.power) / 2 if scale.logs > 0 else -scale.power
        if q <= 1:
            return INFINITY
        return intervals.times(self._ceiling(scale.times(LINEAR, q)), 1 / (q - 1))
