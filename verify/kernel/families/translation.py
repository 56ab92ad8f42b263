"""Sums as values of another algebra, and their exact derivatives."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.families.slopes import Slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Factor, Sum
from verify.kernel.families.symbols import Symbol

T = TypeVar("T")


def unknowns_in(space: Space, *sums: Sum) -> list[str]:
    """The symbols that are neither a function of others nor have a meaning, in their order."""
    names = space.sources(*sums)
    meanings = [m for name in names if (m := space.symbols[name].meaning) is not None]
    free = {n for n in names if not space.symbols[n].op and space.symbols[n].meaning is None}
    free.update(unknowns_in(space, *meanings) if meanings else ())
    return sorted(free, key=lambda name: space.symbols[name].rank)


class Translation(Generic[T]):
    """`values` must have one for each of the unknowns."""

    def __init__(self, space: Space, algebra: Algebra[T], values: Mapping[str, T]) -> None:
        self._space, self._algebra, self.values = space, algebra, dict(values)

    def of(self, f: Sum) -> T:
        algebra = self._algebra
        self._space.tick()
        # Each coefficient is one constant, however many terms it has.
        groups = f.grouped(lambda name: bool(unknowns_in(self._space, Sum.symbol(name))))
        terms = (
            algebra.apply("*", [self._added(c), *map(self._factor, term)])
            for term, c in groups.items()
        )
        return algebra.apply("+", [algebra.rational(mpq(0)), *terms])

    def _added(self, f: Sum) -> T:
        algebra = self._algebra
        terms = (
            algebra.apply("*", [algebra.rational(c), *map(self._factor, term)])
            for term, c in f.terms.items()
        )
        return algebra.apply("+", [algebra.rational(mpq(0)), *terms])

    def _factor(self, factor: Factor) -> T:
        (name, power, base), algebra = factor, self._algebra
        if name not in self.values:
            symbol = self._space.symbols[name]
            self.values[name] = (
                algebra.apply(symbol.op, list(map(self.of, symbol.arguments)))
                if symbol.meaning is None
                else self.of(symbol.meaning)
            )
        x = self.values[name]
        result = x if power == 1 else algebra.apply("^", [x, algebra.rational(mpq(power))])
        if base == 1:
            return result
        return algebra.apply("*", [result, algebra.apply("^", [algebra.rational(mpq(base)), x])])


class ExactSlopes(Slopes):
    """The slope of a ReLU is a step here, so that a second derivative of it is refused."""

    def _chain(self, value: Sum, symbol: Symbol) -> Sum:
        space = self._space
        if symbol.op == "relu":
            outer = space.function("heaviside", symbol.arguments[0])
        elif symbol.op == "sqrt":
            outer = value * space.inverse(symbol.arguments[0] * 2)
        else:
            return super()._chain(value, symbol)
        return outer * self.of(symbol.arguments[0])
