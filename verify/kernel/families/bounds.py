"""Bounds that are formulas in the parameters, by splitting a sum into its ideal and its errors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.families.signs import Signs
from verify.kernel.families.sums import NOTHING, UNITY, Sum, Term, inverted
from verify.kernel.families.symbols import Symbol
from verify.kernel.formula import ONE
from verify.kernel.functions import FUNCTIONS

_FUEL = 2000


class Parts(NamedTuple):
    """ideal + the sum of factor * error. Each error is a sum in noise and parameters alone."""

    ideal: Sum
    errors: list[tuple[Sum, Sum]]


class Bounds(Signs):
    def function(self, op: str, z: Sum) -> Sum:
        raise NotImplementedError

    def _secant(self, op: str, first: Sum, second: Sum) -> Sum:
        """A new symbol that can be the slope of the function's chord between these."""
        raise NotImplementedError

    def _is_noise(self, name: str) -> bool:
        return self.symbols[name].noise

    def _can_open(self, name: str) -> bool:
        symbol = self.symbols[name]
        if symbol.meaning is not None:
            return True
        if (key := ("opens", name)) not in self._known:
            entry = FUNCTIONS.get(symbol.op)
            self._known[key] = (
                entry is not None
                and not (symbol.noise or entry.jumps or entry.inside is not None)
                and any(self._is_noise(n) or self._can_open(n) for n in symbol.arguments[0].names)
            )
        return bool(self._known[key])

    def _meaning(self, name: str) -> Sum:
        """f(z) = f(Z) + slope * (z - Z), where Z is the ideal of z."""
        symbol = self.symbols[name]
        if symbol.meaning is not None:
            return symbol.meaning
        if (key := ("meaning", name)) not in self._known:
            (z,), op = symbol.arguments, symbol.op
            ideal = self.parts(z).ideal
            self._known[key] = self.function(op, ideal) + self._secant(op, z, ideal) * (z - ideal)
        meaning: Sum = self._known[key]
        return meaning

    def exact(self, f: Sum) -> Sum:
        """The same value, in symbols that have no meaning."""
        while names := [name for name in f.names if self.symbols[name].meaning is not None]:
            self.tick()
            f = self.reduced(f.replaced(name := self.latest(names), self._meaning(name)))
        return f

    def parts(self, f: Sum) -> Parts:
        """From the last symbol back. A term that holds noise is set aside at once, so that its
        other factors stay whole: a*b - A*B = (a - A)*b + A*(b - B)."""
        if (key := ("parts", f)) in self._known:
            known: Parts = self._known[key]
            return known
        factors: dict[Term, Sum] = {}
        f = self.reduced(f)
        while names := [n for n in f.names if self._is_noise(n) or self._can_open(n)]:
            self.tick()
            name = self.latest(names)
            x = Sum.symbol(name)
            noise = (x if self._is_noise(name) else self._meaning(name)).grouped(self._is_noise)
            ideal = noise.pop((), NOTHING)
            f, *higher = f.coefficients(name)
            quotient = partial = NOTHING  # (f(x) - f(ideal)) / (x - ideal), by Horner's rule
            for c in higher[::-1]:
                partial = partial * ideal + c
                quotient = quotient * x + partial
            f = self.reduced(f + partial * ideal)
            for term, c in noise.items():
                whole = (quotient * c * Sum({term: ONE})).grouped(self._is_noise)
                factors |= {t: factors.get(t, NOTHING) + factor for t, factor in whole.items()}
        errors: dict[Sum, Sum] = {}
        for term, factor in factors.items():
            if factor:
                scale, shape = self._without_parameters(factor)
                errors[shape] = errors.get(shape, NOTHING) + scale * Sum({term: ONE})
        self._known[key] = parts = Parts(f, list(errors.items()))
        return parts

    def _without_parameters(self, f: Sum) -> tuple[Sum, Sum]:
        """Two factors of f. The first is in the parameters, and takes all that the terms share."""
        if self.is_fixed(f):
            return f, UNITY
        shared = set.intersection(*map(set, f.terms))
        term = tuple(sorted(factor for factor in shared if not self.varies(factor[0])))
        shape = f * Sum({inverted(term): ONE})
        lead = shape.terms[max(shape.terms)]
        return Sum({term: lead}), shape * (1 / lead)

    def least_error(self, errors: Sequence[tuple[Sum, Sum]]) -> Sum | None:
        """Where signs are not known, each error is taken about its middle. The middles may
        cancel."""
        total = middles = NOTHING
        for factor, error in errors:
            low, high = self.below(error), self.above(error)
            if factor == UNITY and low is not None:
                total += low
                continue
            least, most = self.below(factor), self.above(factor)
            if low is None or high is None or least is None or most is None:
                return None
            if len(
                corners := self._lowest([least * low, least * high, most * low, most * high])
            ) == 1 and (low == -high or self.holds(least) or self.holds(-most)):
                total += corners[0]
            else:
                total += self.least([least, -most]) * (high - low) * mpq(1, 2)
                middles += factor * (low + high) * mpq(1, 2)
        return None if (rest := self.below(middles)) is None else total + rest

    def _opened(self, f: Sum) -> Sum | None:
        """An error with no factor stays, since its range may depend on what the ideal reads."""
        ideal, errors = self.parts(f)
        least = self.least_error([pair for pair in errors if pair[0] != UNITY])
        return None if least is None else ideal + least + dict(errors).get(UNITY, NOTHING)

    def below(self, f: Sum) -> Sum | None:
        """A sum in the parameters that is at most f everywhere; None if none was found."""
        if (key := ("below", f)) not in self._known:
            self._known[key] = self._with(_FUEL, lambda: self._below(f))
        known: Sum | None = self._known[key]
        return known

    def above(self, f: Sum) -> Sum | None:
        return None if (low := self.below(-f)) is None else -low

    def _below(self, f: Sum) -> Sum | None:
        f = self.reduced(f)
        fixed = f.grouped(self.varies).get((), NOTHING)
        scale, f = (f - fixed).normalised()
        if not f:
            return fixed

        def by_ranges() -> Sum | None:
            found = []
            for option in self._options(f, self.latest(f.names)):
                lows = [low for low in map(self._below, option.values) if low is not None]
                found.append(self.least(lows) if len(lows) == len(option.values) else None)
            return reduce(self._higher, found, None)

        def work() -> Sum | None:
            if not (self._opening and any(map(self._can_open, f.names))):
                return by_ranges()
            opened = None if (less := self._opened(f)) is None else self._below(less)
            return self._higher(opened, self._after_opening(f, by_ranges))

        low = self._once(("below", f), work, None)
        return None if low is None else fixed + low * scale

    def _higher(self, first: Sum | None, second: Sum | None) -> Sum | None:
        if first is None or second is None:
            return second if first is None else first
        if (sign := self.sign(first - second)) is None:
            self.doubt(first - second)
        return second if sign == -1 else first

    def _lowest(self, values: Sequence[Sum]) -> list[Sum]:
        kept: list[Sum] = []
        for value in dict.fromkeys(values):
            if not any(self.holds(value - each) for each in kept):
                kept = [*(each for each in kept if not self.holds(each - value)), value]
        return kept

    def least(self, values: Sequence[Sum]) -> Sum:
        """A sum that is at most each of these, which are in the parameters."""
        if len(kept := self._lowest(values)) == 1:
            return kept[0]
        self.doubt(kept[0] - kept[1])
        terms = []
        for term in dict.fromkeys(term for value in kept for term in value.terms):
            coefficients = [value.terms.get(term, mpq(0)) for value in kept]
            low, high, x = min(coefficients), max(coefficients), Sum({term: ONE})
            terms.append(x * ((low + high) / 2) - self._magnitude(x) * ((high - low) / 2))
        return Sum.total(terms)

    def _magnitude(self, x: Sum) -> Sum:
        """Of a term in the parameters, as one term."""
        if sign := self.sign(x):
            return x * sign
        if len(factors := next(iter(x.terms))) > 1:
            return reduce(Sum.__mul__, (self._magnitude(Sum({(each,): ONE})) for each in factors))
        if ("abs", x) not in self.atoms:
            if ("relu", x) not in self.atoms:
                self.atoms["relu", x] = self.declare(Symbol(op="relu", arguments=(x,), fixed=True))
            self.atoms["abs", x] = self.declare(Symbol(op="abs", arguments=(x,), fixed=True))
        return self.atoms["abs", x]
