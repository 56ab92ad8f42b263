"""Bounds on sums in fewer symbols, found without any search: as a paper estimates its errors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product

from gmpy2 import mpq

from verify.kernel.families.sums import NOTHING, Sum
from verify.lean.context import Context, Part
from verify.lean.facts import Bound, Branch, Cases, Fact, common_factor, inverse

Chosen = Callable[[str], bool]
_GRID = 32


def _shared_out(errors: dict[Sum, Sum]) -> Iterator[dict[Sum, Sum]]:
    """A part that is used several times has the sum of those uses' factors. Its error goes back to
    each of them, where it may offset another. Each factor's greatest term has the coefficient 1."""
    found, leads = dict[Sum, Sum](), dict[object, Sum]()
    for factor in sorted(errors, key=lambda each: len(each.terms)):
        rest, shares = factor, dict[Sum, mpq]()
        while rest and (other := leads.get(lead := max(rest.terms))) is not None:
            shares[other] = rest.terms[lead]
            rest -= other * shares[other]
        if rest:
            found[factor] = errors[factor]
            leads.setdefault(max(factor.terms), factor)
            continue
        for other, share in shares.items():
            found[other] += errors[factor] * share
    if len(found) < len(errors):
        yield found


class Estimates:
    """In each `Bound` here, the fact is that the sum is at least the value. The `chosen` symbols
    are those to be taken out."""

    def __init__(self, context: Context, holds: Callable[[Sum], Fact | None]) -> None:
        self.context, self.holds = context, holds

    def _bound(self, f: Sum, value: Sum, *parts: Part) -> Bound:
        return Bound(value, self.context.combine(f - value, *parts))

    def _total(self, f: Sum, bounds: list[Bound | None]) -> Bound | None:
        found = [each for each in bounds if each is not None]
        if len(found) < len(bounds):
            return None
        return self._bound(f, Sum.total(b.value for b in found), *((1, b.fact) for b in found))

    def _then(self, f: Sum, first: Bound | None, chosen: Chosen) -> Bound | None:
        rest = first and self.lower(first.value, chosen)
        return first and rest and self._bound(f, rest.value, (1, first.fact), (1, rest.fact))

    def without_noise(self, f: Sum) -> Iterator[Bound | None]:
        """Errors that have the same factor are bounded together, so that they keep their signs."""
        symbols = self.context.symbols
        groups = f.grouped(lambda word: symbols[word].noise)
        ideal, errors = groups.pop((), NOTHING), dict[Sum, Sum]()
        for term, c in groups.items():
            size = common_factor(c, lambda word: symbols[word].positive is not None)
            factor = c * inverse(size)
            lead = factor.terms[max(factor.terms)]
            factor *= 1 / lead
            errors[factor] = errors.get(factor, NOTHING) + size * Sum({term: lead})

        def chosen(word: str) -> bool:
            """A parameter between two numbers goes too, unless the rest of f knows it."""
            symbol = symbols[word]
            ends = [end.value.constant for end in (*symbol.lows[:1], *symbol.highs[:1])]
            is_plain = len(ends) == 2 and None not in ends and not symbol.positive
            return not symbol.is_fixed or (is_plain and word not in ideal.names)

        for pairs in (*_shared_out(errors), errors):
            bounds = [self._of_product(factor, error, chosen) for factor, error in pairs.items()]
            yield self._total(f, [self._bound(ideal, ideal), *bounds])

    def _of_product(self, factor: Sum, other: Sum, chosen: Chosen) -> Bound | None:
        """It may still name what the factor does."""
        f = factor * other
        for sign in (1, -1):
            if fact := self.holds(factor * sign):
                low = self.lower(other * sign, chosen)
                return low and self._bound(f, fact.sum * low.value, (1, fact, low.fact))
        a, b = self.size(factor, chosen), self.size(other, chosen)
        if a is None or b is None:
            return None
        halves = ((mpq(1, 2), x.fact, y.fact) for x, y in zip(a, b))
        return self._bound(f, -a[0].value * b[0].value, *halves)

    def size(self, f: Sum, chosen: Chosen) -> list[Bound] | None:
        """The same bound for f and for -f."""
        return self._common([f, -f], chosen)

    def _common(self, sums: list[Sum], chosen: Chosen) -> list[Bound] | None:
        a, b = (self.lower(f, chosen) for f in sums)
        if a is None or b is None:
            return None
        for value in (a.value, b.value, a.value + b.value):
            x, y = (self.holds(each.value - value) for each in (a, b))
            if x and y:
                pairs = zip(sums, (a, b), (x, y))
                return [self._bound(f, value, (1, low.fact), (1, gap)) for f, low, gap in pairs]
        return None

    def lower(self, f: Sum, chosen: Chosen) -> Bound | None:
        context = self.context
        context.tick()
        plain = context.canonical(f)
        if not (words := list(filter(chosen, plain.names))):
            return self._bound(f, plain)
        symbol = context.symbols[word := context.latest(words)]
        if min(plain.factors_of(word))[0] < 0:
            return None
        if symbol.meaning and not symbol.noise:
            return self._then(f, self._bound(f, plain.replaced(word, symbol.meaning.value)), chosen)
        rest, *coefficients = plain.coefficients(word)
        if len(coefficients) == 1 and (found := self._by_an_end(plain, word, chosen)):
            return self._bound(f, found.value, (1, found.fact))
        if symbol.kink:
            sides = [plain.replaced(word, context.canonical(x.value)) for x in symbol.kink[2:4]]
            if (lows := self._common(sides, chosen)) is None:
                return None
            gap = f - lows[0].value
            branches = [
                Branch(side, context.combine(gap, (1, low.fact), (-coefficients[0], side[1])))
                for side, low in zip(symbol.kink.sides(), lows)
            ]
            return Bound(lows[0].value, Cases(gap, "≤", symbol.kink, branches))
        shapes: dict[Sum, Sum] = {}  # polynomials in the symbol alone, with their factors
        for term, part in (plain - rest).grouped(word.__ne__).items():
            lead = part.terms[max(part.terms)]
            shapes[part * (1 / lead)] = shapes.get(part * (1 / lead), NOTHING) + Sum({term: lead})
        bounds = [self._of_shape(c, shape, word, chosen) for shape, c in shapes.items()]
        return self._then(f, self._total(f, [self._bound(rest, rest), *bounds]), chosen)

    def _by_an_end(self, f: Sum, word: str, chosen: Chosen) -> Bound | None:
        symbol, slope, found = self.context.symbols[word], f.coefficients(word)[1], []
        for end, sign in (*product(symbol.lows, [1]), *product(symbol.highs, [-1])):
            if rises := self.holds(slope * sign):
                first = self._bound(f, f.replaced(word, end.value), (1, rises, end.fact))
                found.append(self._then(f, first, chosen))
        bounds = filter(None, found)
        return max(bounds, key=lambda each: sum(self.context.samples(each.value)), default=None)

    def _of_shape(self, factor: Sum, shape: Sum, word: str, chosen: Chosen) -> Bound | None:
        x = Sum.symbol(word)
        if factor.constant is None:
            return self._of_product(factor, shape, chosen)
        f, symbol = factor * shape, self.context.symbols[word]
        for low, high in product(symbol.lows, symbol.highs):
            if (a := low.value.constant) is not None and (b := high.value.constant) is not None:
                grid = (Sum.of(a + (b - a) * j / _GRID) for j in range(_GRID + 1))
                values = [f.replaced(word, t).constant or mpq(0) for t in grid]
                for slack in (0, mpq(1, 256), mpq(1, 8)):
                    least = Sum.of(min(values) - slack * (max(values) - min(values)))
                    if fact := self.holds(f - least):
                        return Bound(least, fact)
        return None if shape == x else self._of_product(f * inverse(x), x, chosen)
