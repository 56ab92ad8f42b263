"""Whether a sum is at least 0 at every point, by taking out one symbol after another.

True is proved. False only says that these rules did not show it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from typing import NamedTuple, TypeVar

from gmpy2 import mpq

from verify.kernel.balls import BALLS
from verify.kernel.errors import Rejected
from verify.kernel.families.probes import Probes
from verify.kernel.families.sums import NOTHING, UNITY, Sum, Term, joined
from verify.kernel.families.symbols import End
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.pieces import polynomial_range
from verify.kernel.piecewise.polytope import cell_of
from verify.kernel.region import Part, Span

T = TypeVar("T")

# Sums that one question may look at, and that it may spend on the ranges of what has a meaning.
_FUEL, _FUEL_FOR_RANGES = 3000, 100


class Option(NamedTuple):
    """f is at least the least of `values`. If none is negative and each of `decisive` (by default,
    each value) is positive, then f is positive."""

    values: Sequence[Sum]
    decisive: Sequence[Sum] | None = None


def composed(coefficients: Sequence[Sum], start: Sum, step: Sum) -> list[Sum]:
    """The coefficients in s of a polynomial at start + step * s."""
    result = list(coefficients)
    for first in range(len(result) - 1) if start else ():
        for j in range(len(result) - 2, first - 1, -1):
            result[j] += result[j + 1] * start
    return [c * step**j for j, c in enumerate(result)]


def _cancelled(f: Sum, inverse: str, z: Sum) -> Sum:
    if z != Sum.symbol(name := min(z.names)):
        return f

    def shorter(term: Term) -> Term:
        powers = {each: power for each, power, _ in term}
        times = max(0, min(powers.get(name, 0), powers.get(inverse, 0)))
        return joined(term, tuple((each, -times, 1) for each in (name, inverse) if times))

    return Sum.collected((shorter(term), c) for term, c in f.terms.items())


class Signs(Probes):
    _fuel = 0
    _opening = True  # whether a symbol may be replaced by its meaning

    def _opened(self, f: Sum) -> Sum | None:
        """A sum that is at most f, with meanings in place of the symbols that have one."""
        raise NotImplementedError

    def power(self, base: Sum, exponent: Sum) -> Sum:
        raise NotImplementedError

    def _can_open(self, name: str) -> bool:
        raise NotImplementedError

    def _expansions(self, f: Sum, name: str) -> Iterator[Option]:
        """What is tried when the range of a function has not been enough."""
        return iter(())

    def _with(self, fuel: int, work: Callable[[], T], *, opening: bool = True) -> T:
        saved, self._fuel, self._opening = (self._fuel, self._opening), fuel, opening
        try:
            return work()
        finally:
            self._fuel, self._opening = saved

    def _once(self, key: object, work: Callable[[], T], failure: T) -> T:
        """Remembers `work()`, unless the fuel ran out on the way."""
        key = key, self._opening
        if key not in self._known:
            self.tick()
            self._fuel -= 1
            result = work() if self._fuel > 0 else failure
            if self._fuel <= 0:
                return result
            self._known[key] = result
        known: T = self._known[key]
        return known

    def holds(self, f: Sum, *, strict: bool = False) -> bool:
        """f >= 0, or f > 0."""
        if (key := (f, strict)) not in self._known:
            self._known[key] = self._with(_FUEL, lambda: self._holds(f, strict=strict))
        return bool(self._known[key])

    def holds_by_ranges(self, f: Sum) -> bool:
        """A quick try, in which no meaning is looked into."""
        return self._with(_FUEL_FOR_RANGES, lambda: self._holds(f), opening=False)

    def sign(self, f: Sum, *, strict: bool = False) -> int | None:
        return next((s for s in (1, -1) if self.holds(f * s, strict=strict)), None)

    def vanishes(self, f: Sum) -> bool:
        return self.holds(f) and self.holds(-f)

    def is_whole(self, f: Sum) -> bool:
        return all(
            c.denominator == 1
            and all(
                self.symbols[name].whole
                and power >= 0
                and (base == 1 or (base % 1 == 0 and self.holds(Sum.symbol(name))))
                for name, power, base in term
            )
            for term, c in f.terms.items()
        )

    def reduced(self, f: Sum) -> Sum:
        """By relu(z)^2 = z * relu(z), sqrt(z)^2 = z and, of what varies, z * (1/z) = 1."""
        for name in sorted(f.names):
            if (symbol := self.symbols[name]).op == "/" and not symbol.fixed:
                f = _cancelled(f, name, symbol.arguments[1])
        while squared := {
            name
            for term in f.terms
            for name, power, _ in term
            if power > 1 and self.symbols[name].op in ("relu", "sqrt")
        }:
            name = self.latest(squared)
            x, (z,) = Sum.symbol(name), self.symbols[name].arguments
            is_relu = self.symbols[name].op == "relu"
            f = Sum.total(
                c * (x * z ** (j - 1) if is_relu and j else x ** (j % 2) * z ** (j // 2))
                for j, c in enumerate(f.coefficients(name))
            )
        return f

    def _holds(self, f: Sum, *, strict: bool = False) -> bool:
        f = self.reduced(f)
        if (value := f.constant) is not None:
            return value > 0 if strict else value >= 0
        f = f.normalised()[1]

        def by_ranges() -> bool:
            return self._holds_without(f, self.latest(f.names), strict=strict)

        def by_meanings() -> bool:
            return (less := self._opened(f)) is not None and self._holds(less, strict=strict)

        def work() -> bool:
            if self.is_negative_somewhere(f):
                return False
            if not (self._opening and any(map(self._can_open, f.names))):
                return by_ranges()
            return by_meanings() or self._after_opening(f, by_ranges)

        return self._once(("holds", f, strict), work, False)

    def _after_opening(self, f: Sum, by_ranges: Callable[[], T]) -> T:
        """The cases of a ReLU are opened in turn. Other ranges get little fuel, as they branch."""
        if self.symbols[self.latest(f.names)].op == "relu":
            return by_ranges()
        return self._with(_FUEL_FOR_RANGES, by_ranges, opening=False)

    def _holds_without(self, f: Sum, name: str, *, strict: bool) -> bool:
        symbol, x, factors = self.symbols[name], Sum.symbol(name), f.factors_of(name)
        if (least := min(factors)[0]) < 0:  # so it is never 0
            power = -least if self._holds(x) else -2 * least
            return self._holds(f * x**power, strict=strict)
        if symbol.op == "/":  # 1/w with w > 0
            descending = enumerate(f.coefficients(name)[::-1])
            cleared = Sum.total(c * symbol.arguments[1] ** j for j, c in descending)
            if self._holds(cleared, strict=strict):
                return True
        if symbol.op == "sqrt":
            a, b = f.coefficients(name)
            excess = b * b * symbol.arguments[0] - a * a
            cases = ((b, excess), (a, -excess))
            if any(self._holds(c) and self._holds(d, strict=strict) for c, d in cases):
                return True
        for free in sorted(f.names):  # a parabola that opens upwards, in what has no range
            other = self.symbols[free]
            if not (other.sums or other.op) and f.factors_of(free) == {(0, 1), (1, 1), (2, 1)}:
                c, b, a = f.coefficients(free)
                if self._holds(a, strict=True) and self._holds(a * c * 4 - b * b, strict=strict):
                    return True
        if symbol.whole and any(
            self.is_whole(end.value) and self._by_induction(f, name, end.value, step, strict=strict)
            for ends, step in ((symbol.lows, 1), (symbol.highs, -1))
            for end in ends
        ):
            return True
        return any(
            all(map(self._holds, values))
            and not (strict and not all(self._holds(v, strict=True) for v in decisive or values))
            for values, decisive in chain(self._options(f, name), self._expansions(f, name))
        )

    def _by_induction(self, f: Sum, name: str, start: Sum, step: int, *, strict: bool) -> bool:
        """f(start) >= 0 and f(n + step) >= b * f(n) give f >= 0. The least base b removes a
        term."""
        if any(base != 1 for _, base in f.factors_of(name)) and not all(
            [factor[1:] for factor in term] in ([], [(1, 1)]) for term in start.terms
        ):
            return False
        while name in f.names:
            self.tick()
            if not self._holds(f.replaced(name, start), strict=strict):
                return False
            least = min(mpq(base) ** step for _, base in f.factors_of(name))
            f, strict = f.replaced(name, Sum.symbol(name) + step) - f * least, False
        return self._holds(f, strict=strict)

    def _options(self, f: Sum, name: str) -> Iterator[Option]:
        symbol = self.symbols[name]
        if any(base != 1 for _, base in f.factors_of(name)):
            yield from self._by_growth(f, name)
            return
        if symbol.op == "heaviside" and (sign := self._side(symbol.arguments[0])) is not None:
            yield Option([f.replaced(name, sign)])
            return
        if symbol.op == "relu":
            yield from self._by_cases(f, name)
            return
        if symbol.op == "abs":
            (z,) = symbol.arguments
            yield Option([f.replaced(name, self.atoms["relu", z] * 2 - z)])
            return
        if (value := self.pinned(Sum.symbol(name))) != Sum.symbol(name):
            yield Option([f.replaced(name, value)])
            return
        coefficients = f.coefficients(name)
        if len(coefficients) == 2:
            for ends, slope in ((symbol.lows, coefficients[1]), (symbol.highs, -coefficients[1])):
                if self._holds(slope):
                    values = [(f.replaced(name, end.value), end) for end in ends]
                    for value, end in sorted(values, key=lambda pair: len(pair[0].names)):
                        yield Option([value], [value + slope] if end.open else None)
                    if not ends and self._holds(-slope):
                        yield Option(coefficients[:1])
                    return
        for low, high in product(symbol.lows, symbol.highs):
            yield from self._on_segment(coefficients, low, high)
        if not (symbol.lows and symbol.highs):
            for end, way in (*product(symbol.lows, [1]), *product(symbol.highs, [-1])):
                value, *rest = composed(coefficients, end.value, Sum.of(way))
                if all(map(self._holds, rest)):
                    yield Option([value], [Sum.total([value, *rest])] if end.open else None)
        if len(coefficients) == 3 and (curvature := coefficients[2].constant) and curvature > 0:
            yield Option([coefficients[0] - coefficients[1] ** 2 * (1 / (4 * curvature))])

    def _side(self, z: Sum) -> Sum | None:
        return UNITY if self.holds(z) else NOTHING if self.holds(-z, strict=True) else None

    def _by_growth(self, f: Sum, name: str) -> Iterator[Option]:
        """a + c * b^n is monotone, also up to an end that is no whole number."""
        groups, symbol = f.grouped(name.__eq__), self.symbols[name]
        rest = groups.pop((), NOTHING)
        for ((_, power, base),), c in groups.items() if len(groups) == 1 else ():
            for ends, slope in ((symbol.lows, c * (base - 1)), (symbol.highs, c * (1 - base))):
                for end in ends if power == 0 and self._holds(slope) else ():
                    with suppress(Rejected):
                        value = rest + c * self.power(Sum.of(base), end.value)
                        yield Option([value], [value + slope] if end.open else None)

    def _on_segment(self, coefficients: Sequence[Sum], low: End, high: End) -> Iterator[Option]:
        start, *rest = composed(coefficients, low.value, high.value - low.value)
        order = len(rest)
        bernstein = [
            start
            + Sum.total(
                rest[j] * mpq(math.comb(i, j + 1), math.comb(order, j + 1)) for j in range(i)
            )
            for i in range(order + 1)
        ]
        ends = [value for value, end in ((start, low), (bernstein[-1], high)) if not end.open]
        yield Option(bernstein, ends or [Sum.total(bernstein)])
        # If it is start + scale * q(s) with rational q, the range of q is found sharply.
        if order > 1 and (scale := next((c for c in rest if c), None)):
            term, unit = next(iter(scale.terms.items()))
            shape = [c.terms.get(term, mpq(0)) / unit for c in rest]
            if all(c == scale * ratio for c, ratio in zip(rest, shape)):
                yield Option([start + scale * value for value in self._range_of(tuple(shape))])

    def _range_of(self, shape: tuple[mpq, ...]) -> list[mpq]:
        """Of shape[0] * s + shape[1] * s^2 + ... on [0, 1]."""
        if shape not in self._known and (cell := cell_of(Part((Span(mpq(0), ONE),)))):
            polynomial = {(1,) * power: c for power, c in enumerate(shape, 1) if c}
            self._known[shape] = list(map(mpq, polynomial_range(cell, polynomial, self.tick)[:2]))
        if len(shape) > 2:
            self.notes.trusts.add(BALLS)
        return list(self._known[shape])

    def _by_cases(self, f: Sum, name: str) -> Iterator[Option]:
        """relu(z) is 0 or z, and at least any mixture of the two."""
        read = self.sources(*(z for each in f.names for z in self.symbols[each].arguments))
        concave = [
            each
            for each in f.names - read
            if self.symbols[each].op == "relu"
            and self.varies(each) == self.varies(name)
            and max(f.coefficients(each)[1].terms.values()) < 0
        ]
        name = self.latest(concave or [name])  # the cases of these lose nothing, so they go first
        (z,), (rest, slope) = self.symbols[name].arguments, f.coefficients(name)
        rise = slope * z
        if sign := self.sign(z):
            yield Option([rest + rise if sign > 0 else rest])
        elif self._holds(slope):
            shares = {-rest.terms[term] / c for term, c in rise.terms.items() if term in rest.terms}
            for share in (ZERO, ONE, *sorted(s for s in shares if 0 < s < 1)[:2]):
                yield Option([rest + rise * share])
        else:
            yield Option([rest, rest + rise])
