"""Finds why a sum is at least 0, by taking out one symbol after another. Unlike the kernel's test
of signs, it keeps each product and square that it uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

from flint import fmpq, fmpq_poly
from gmpy2 import mpq

from verify.kernel.families.signs import composed
from verify.kernel.families.sums import NOTHING, Sum
from verify.lean.context import Context, Part
from verify.lean.estimates import Estimates
from verify.lean.facts import (
    Assumed,
    Both,
    Bound,
    Branch,
    Cancelled,
    Cases,
    Fact,
    Kink,
    Square,
    divided,
    inverse,
)

_FUEL, _FUEL_FOR_RANGES, _FUEL_FOR_ALL_CELLS, _DEEPEST = 1500, 150, 4000, 24
_DEEPEST_AMONG_OTHERS = 4  # halving one symbol of several seldom settles a sign


def relation_of(*, strict: bool) -> str:
    return "<" if strict else "≤"


def _part(multiplier: Sum | int, facts: Sequence[Fact]) -> Part:
    return (multiplier, *tuple(facts))


def on_side(context: Context, word: str, side: int, sign: Fact) -> Fact:
    """That a kink equals its first or second side, from the sign of its argument."""
    symbol, branches = context.symbols[word], []
    kink = kink_of(context, word)
    f = context.canonical((kink.u - (kink.a, kink.b)[side]).value)
    for place, (condition, value) in enumerate(kink.sides()):
        if place == side:
            result = context.combine(f, (-1, value))
        elif "<" in (sign.relation, condition.relation):
            result = context.combine(NOTHING, (1, sign), (1, condition))
        else:
            z = Both(kink.z.value, "=", (condition, context.combine(-kink.z.value, (1, sign))))
            result = context.combine(f, (-1, value), (symbol.slope or 0, z))
        branches.append(Branch((condition, value), result))
    return Cases(f, "=", kink, branches)


def kink_of(context: Context, word: str) -> Kink:
    if (kink := context.symbols[word].kink) is None:
        raise KeyError(word)
    return kink


class Prover:
    def __init__(self, context: Context, fuel: list[int] | None = None) -> None:
        self.context, self._fuel = context, fuel or [_FUEL]
        self.estimates = Estimates(context, self.holds)

    def holds(self, f: Sum, strict: bool = False) -> Fact | None:
        context = self.context
        plain = context.canonical(f)
        if (value := plain.constant) is not None:
            return context.combine(f, (value,)) if value > 0 or (not value and not strict) else None
        scale, plain = context.normalised(plain)
        if plain.constant is not None:
            return context.combine(f, (scale,)) if plain.constant > 0 else None
        if (key := (plain, strict)) not in context.known:
            if key in context.failed or self._fuel[0] <= 0:
                return None
            context.tick()
            is_false = any(context.fails_at(plain, p, strict=strict) for p in context.points)
            self._fuel[0] -= not is_false
            context.failed.add(key)  # meanwhile too, so that no goal waits for itself
            found = None if is_false else next(filter(None, self._reasons(plain, strict)), None)
            if found is None:
                context.failed -= {key} if self._fuel[0] <= 0 and not is_false else set()
                return None
            context.known[key] = context.combine(plain, (1, found))
        return context.combine(f, (scale, context.known[key]))

    def side_of(self, word: str) -> tuple[int, Fact] | None:
        """Which side of a kink is taken, with the equation."""
        z, is_continuous = kink_of(self.context, word).z.value, self.context.symbols[word].slope
        for side, (f, strict) in enumerate(((z, False), (-z, is_continuous is None))):
            if sign := self.holds(f, strict):
                return side, on_side(self.context, word, side, sign)
        return None

    def _briefly(self, reasons: Iterator[Fact | None]) -> Fact | None:
        spare = max(self._fuel[0] - _FUEL_FOR_RANGES, 0)
        self._fuel[0] -= spare
        found = next(filter(None, reasons), None)
        self._fuel[0] += spare
        return found

    def _reasons(self, f: Sum, strict: bool) -> Iterator[Fact | None]:
        context, symbols = self.context, self.context.symbols
        waiting = [word for word in f.names if symbols[word].reads_noise]
        is_noisy = not waiting and any(symbols[word].noise for word in f.names)
        for less in filter(None, self.estimates.without_noise(f) if is_noisy else ()):
            rest = self.holds(less.value, strict)
            yield rest and context.combine(f, (1, less.fact), (1, rest))
        symbol = symbols[word := context.latest(waiting or f.names)]
        if symbol.meaning:
            yield self._briefly(self._by_slopes(f, word, symbol.meaning.value, strict))
            yield self.holds(f.replaced(word, symbol.meaning.value), strict)
            yield self._briefly(self._by_ends(f, word, strict))
        elif symbol.kink:
            yield from self._by_sides(f, word, strict)
        else:
            yield from self._by_ends(f, word, strict)
        if symbol.is_fixed:
            yield context.induct(f, strict)

    def _by_slopes(self, f: Sum, word: str, meaning: Sum, strict: bool) -> Iterator[Fact | None]:
        """f(z + e) is f(z) plus e times a slope, which the known range of z + e bounds."""
        symbols = self.context.symbols
        ideal = meaning.grouped(lambda each: symbols[each].noise).get((), NOTHING)
        if ideal != meaning and len(f.coefficients(word)) > 2:
            slope, rest = divided(f, word, 1, ideal)
            for fact in self._by_ends(rest + slope * (meaning - ideal), word, strict):
                yield fact and self.context.combine(f, (1, fact))

    def _by_sides(self, f: Sum, word: str, strict: bool) -> Iterator[Fact | None]:
        context, kink = self.context, kink_of(self.context, word)
        slope = f.coefficients(word)[1]
        values = [f.replaced(word, context.canonical(each.value)) for each in (kink.a, kink.b)]
        if context.depth and (taken := self.side_of(word)):
            rest = self.holds(values[taken[0]], strict)
            yield rest and context.combine(f, (1, rest), (slope, taken[1]))
            return
        yield from self._by_one_end(f, word, strict)
        if both := self._all(values, strict):
            branches = [
                Branch(side, context.combine(f, (1, fact), (-slope, side[1])))
                for side, fact in zip(kink.sides(), both)
            ]
            yield Cases(f, relation_of(strict=strict), kink, branches)
        elif not strict:
            yield from self._by_a_mixture(f, word)

    def _by_a_mixture(self, f: Sum, word: str) -> Iterator[Fact | None]:
        """Of two ends on one side, in the shares that cancel a term."""
        symbol, slope = self.context.symbols[word], f.coefficients(word)[1]
        for ends, sign in ((symbol.lows, 1), (symbol.highs, -1)):
            if len(ends) > 1 and (rises := self.holds(slope * sign)):
                a, b = (self.context.canonical(f.replaced(word, end.value)) for end in ends[:2])
                shares = {-a.terms[t] / c for t, c in (b - a).terms.items() if t in a.terms}
                for s in sorted(each for each in shares if 0 < each < 1)[:2]:
                    rest = self.holds(a + (b - a) * s)
                    parts = (1 - s, rises, ends[0].fact), (s, rises, ends[1].fact)
                    yield rest and self.context.combine(f, (1, rest), *parts)

    def _all(self, sums: Sequence[Sum], strict: bool = False) -> list[Fact]:
        """A fact for each, or none at all."""
        context, found = self.context, []
        if any(context.fails_at(f, p, strict=strict) for f in sums for p in context.points[:6]):
            return []
        for f in sums:
            if (fact := self.holds(f, strict)) is None:
                return []
            found.append(fact)
        return found

    def _by_one_end(self, f: Sum, word: str, strict: bool) -> Iterator[Fact | None]:
        """No coefficient is negative, in powers of the distance from it."""
        context, symbol = self.context, self.context.symbols[word]
        for end, sign in (*product(symbol.lows, [1]), *product(symbol.highs, [-1])):
            value, *rest = composed(f.coefficients(word), end.value, Sum.of(sign))
            if not (rises := self._all(rest)):
                continue
            start = self.holds(value, strict)
            if start is None and strict and end.fact.relation == "<":
                for j, c in enumerate(rest):
                    if start is None and (steep := self.holds(c, True)):
                        start, rises[j] = self.holds(value), steep
            parts = [_part(1, [c, *[end.fact] * j]) for j, c in enumerate(rises, 1)]
            yield start and context.combine(f, (1, start), *parts)

    def _by_ends(self, f: Sum, word: str, strict: bool) -> Iterator[Fact | None]:
        context, symbol = self.context, self.context.symbols[word]
        coefficients = f.coefficients(word)
        yield from self._by_one_end(f, word, strict)
        for low, high in product(symbol.lows, symbol.highs):
            if len(coefficients) == 2:
                yield self._by_both_ends(f, word, low, high, strict)
            elif len(coefficients) == 3 and (bend := self.holds(-coefficients[2])):
                rest = self.holds(f - bend.sum * low.fact.sum * high.fact.sum, strict)
                yield rest and context.combine(f, (1, rest), (1, bend, low.fact, high.fact))
            elif not strict:
                yield self._by_bernstein(f, coefficients, low, high)
        if len(coefficients) == 3 and (bend := self.holds(coefficients[2] * 4, True)):
            slope = f.derivative(word)
            if rest := self.holds(f * bend.sum - slope * slope, strict):
                square = Square(slope * slope, "≤", slope)
                yield self._cancelled(f, bend, (1, rest), (1, square))
        if strict and (less := self.estimates.lower(f, word.__eq__)):
            rest = self.holds(less.value, True)
            yield rest and context.combine(f, (1, less.fact), (1, rest))
        if len(coefficients) > 2 and (cut := self._cut(f, word)) is not None:
            yield self._split(f, strict, Sum.symbol(word) - cut, Prover.holds)

    def _by_both_ends(
        self, f: Sum, word: str, low: Bound, high: Bound, strict: bool
    ) -> Fact | None:
        context, slope = self.context, f.coefficients(word)[1]
        if not strict and context.is_positive_term(high.value - low.value):
            return self._by_bernstein(f, f.coefficients(word), low, high)
        if not (ends := self._all([f.replaced(word, end.value) for end in (low, high)], strict)):
            return None
        signs = Assumed(slope, "≤"), Assumed(-slope, "<")
        branches = [
            Branch([sign], context.combine(f, (1, value), (1, sign, end.fact)))
            for sign, value, end in zip(signs, ends, (low, high))
        ]
        return Cases(f, relation_of(strict=strict), slope, branches)

    def _by_bernstein(
        self, f: Sum, coefficients: Sequence[Sum], low: Bound, high: Bound
    ) -> Fact | None:
        n, width = len(coefficients) - 1, high.value - low.value
        powers = composed(coefficients, low.value, width)
        weights = [
            Sum.total(powers[j] * math.comb(n - j, i - j) for j in range(i + 1))
            for i in range(n + 1)
        ]
        if not (facts := self._all(weights)) or not (wide := self.holds(width, True)):
            return None
        parts = [
            _part(1, [c, *[low.fact] * i, *[high.fact] * (n - i)]) for i, c in enumerate(facts)
        ]
        return self._cancelled(f, self.context.combine(width**n, (1, *[wide] * n)), *parts)

    def _cancelled(self, f: Sum, factor: Fact, *parts: Part) -> Fact:
        """The parts add up to f times the positive factor."""
        if self.context.is_positive_term(factor.sum):
            share = inverse(factor.sum)
            return self.context.combine(f, *(_part(share * c, facts) for c, *facts in parts))
        multiple = self.context.combine(f * factor.sum, *parts)
        return Cancelled(f, multiple.relation.replace("=", "≤"), factor, multiple)

    def _cut(self, f: Sum, word: str) -> mpq | None:
        """Inside the range of a symbol: where f is flat, or else the middle."""
        symbol = self.context.symbols[word]
        lows, highs = (
            [c for end in ends if (c := end.value.constant) is not None]
            for ends in (symbol.lows, symbol.highs)
        )
        low, high = max(lows, default=None), min(highs, default=None)
        deepest = _DEEPEST if f.names == {word} else _DEEPEST_AMONG_OTHERS
        if self.context.depth >= deepest or low == high:
            return None
        for part in f.derivative(word).grouped(word.__ne__).values():
            slope = [mpq(c.constant or 0) for c in part.coefficients(word)]
            for root, _ in fmpq_poly(
                [fmpq(int(c.numerator), int(c.denominator)) for c in slope]
            ).roots():
                x = mpq(int(root.p), int(root.q))
                if (low is None or low < x) and (high is None or x < high):
                    return x
        if low is None or high is None:
            return low * 2 + 1 if low is not None and 0 <= low < 64 and f.names == {word} else None
        return (low + high) / 2

    def _split(
        self, f: Sum, strict: bool, on: Sum | str, prove: Callable[[Prover, Sum, bool], Fact | None]
    ) -> Fact | None:
        """On the sign of a sum, or on the sides of the kink of that name."""
        cause = kink_of(self.context, on) if isinstance(on, str) else on
        sides: Sequence[Sequence[Fact]] = (
            cause.sides()
            if isinstance(cause, Kink)
            else [[Assumed(cause, "≤")], [Assumed(-cause, "<")]]
        )
        branches = []
        for side in sides:
            context = self.context.fork()
            context.depth += 1
            result = context.assume(side[0], projects=True)
            if isinstance(on, str):
                context.equate(on, context.canonical(side[1].sum + Sum.symbol(on)), (-1, side[1]))
            if (result := result or prove(Prover(context, self._fuel), f, strict)) is None:
                return None
            branches.append(Branch(side, result))
        return Cases(f, relation_of(strict=strict), cause, branches)

    def _causes(self, f: Sum) -> Iterator[Sum | str]:
        """What to split on: the earliest kink that f depends on, so that each condition is linear
        in the inputs; then which of two ends is the nearer; then the widest range."""
        context, seen, waiting = self.context, set[str](), [f]
        while waiting:
            for word in context.canonical(waiting.pop()).names - seen:
                seen.add(word)
                symbol = context.symbols[word]
                waiting += [symbol.meaning.value] if symbol.meaning else []
                waiting += [each.value for each in symbol.kink[1:4]] if symbol.kink else []
                waiting += [end.value for end in (*symbol.lows, *symbol.highs)]
        words = sorted(seen, key=lambda word: context.symbols[word].rank)
        yield from (word for word in words if context.symbols[word].kink)
        plain = [w for w in reversed(words) if not context.symbols[w].meaning]
        widths = []
        for word in plain:
            symbol = context.symbols[word]
            for a, b in (*combinations(symbol.lows, 2), *combinations(symbol.highs, 2)):
                if not (self.holds(a.value - b.value) or self.holds(b.value - a.value)):
                    yield a.value - b.value
            for a, b in product(symbol.lows[-1:], symbol.highs[-1:]):
                if not (symbol.is_fixed or symbol.noise) and context.is_fixed(a.value, b.value):
                    middle = (a.value + b.value) * mpq(1, 2)
                    widths.append((context.sample(b.value - a.value, 0), word, middle))
        if widths and context.depth < _DEEPEST:
            _, word, middle = max(widths, key=lambda each: each[:2])
            yield Sum.symbol(word) - middle


def settle(context: Context, f: Sum, *, strict: bool) -> Fact | None:
    """Splits the context until the goal holds in each part."""
    left = [_FUEL_FOR_ALL_CELLS]

    def prove(around: Prover, goal: Sum, strict: bool) -> Fact | None:
        here, fuel = around.context, [_FUEL]
        if fact := Prover(here, fuel).holds(goal, strict):
            return fact
        left[0] -= _FUEL - fuel[0] + 1
        if left[0] < 0 or any(here.fails_at(goal, p, strict=strict) for p in here.points):
            return None
        prover = Prover(here)
        cause = next(prover._causes(goal), None)
        return None if cause is None else prover._split(goal, strict, cause, prove)

    return prove(Prover(context), f, strict)
