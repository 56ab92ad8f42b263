"""The normal form: identities among functions, as arithmetic on quotients of polynomials."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import TypeAlias

import gmpy2
from flint import fmpz
from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.calculus.polynomials import Quotients, Ratio
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import table_formula
from verify.kernel.intervals import Interval
from verify.kernel.subgraph import Subgraph

_Turn: TypeAlias = tuple[Ratio, Ratio]  # a cosine and a sine
_Units: TypeAlias = dict[Hashable, list[tuple[mpq, mpq]]]
_LARGEST_MULTIPLE, _PASSES, _MOST_GENERATORS = 256, 4, 512
_TWELFTH = "(sqrt(6) + sqrt(2))/4", "(sqrt(6) - sqrt(2))/4"


class Normal(Quotients, Algebra[Ratio]):
    """For functions that are known to be defined all over the box.

    Unless `expanded`, tanh and the waves stay whole, which keeps large networks short.
    """

    def __init__(
        self, box: Sequence[Interval], size: int, tick: Callable[[], None], *, expanded: bool
    ) -> None:
        super().__init__(box, size, tick)
        self._expanded = expanded
        self._logarithms: dict[Hashable, Ratio] = {}  # of the generators that are exponentials
        self._exponentials: dict[Hashable, Ratio] = {}  # of those that are logarithms
        self._radicands: dict[Hashable, tuple[Ratio, mpq]] = {}
        self._angles: dict[Hashable, _Turn] = {}
        self.units: _Units = {}
        self.is_stale = False  # a unit was made finer after it had been used

    def rational(self, value: mpq) -> Ratio:
        return self.one.scaled(value)

    def apply(self, op: str, args: Sequence[Ratio]) -> Ratio:
        match op:
            case "+":
                return reduce(self.plus, args)
            case "*":
                return reduce(self.times, args)
            case "neg":
                return args[0].scaled(-1)
            case "/":
                return self.times(args[0], self.inverse(args[1]))
            case "^":
                return self._power(*args)
            case "e":
                return self._exp(self.one)
            case "max" | "min":
                sign = 1 if op == "max" else -1
                return reduce(self._larger, (arg.scaled(sign) for arg in args)).scaled(sign)
        return self._function(op, args[0]) if op in FUNCTIONS else self.generator(op, *args)

    def is_positive(self, value: Ratio) -> bool:
        """Intervals miss that an exponential is never 0, where its argument has no lower bound."""

        def is_above_zero(base: Ratio) -> bool:
            terms = self.summands(base)
            if self.values(self.written(base))[0] > 0:
                return True
            return all(c > 0 and self.values(self.written(t))[0] >= 0 for c, t in terms) and any(
                all(f.base.key in self._logarithms for f in self.factored(t)[1]) for _, t in terms
            )

        scale, factors = self.factored(value)
        return scale > 0 and all(is_above_zero(factor.base) for factor in factors)

    def _function(self, name: str, z: Ratio) -> Ratio:
        function = FUNCTIONS[name]
        if text := function.meaning or (
            function.identity * (self._expanded or not function.parity)
        ):
            return self.formula(table_formula(text), {"z": z})
        match name:
            case "exp":
                return self._exp(z)
            case "log":
                return self._log(z)
            case "relu":
                return self._relu(z)
            case "heaviside" if z.rational is None:
                return self.generator(name, z.scaled(1 / abs(z.monic()[0])), rule=(2, lambda h: h))
            case "cos" | "sin" if self._expanded:
                return self._turn(z)[name == "sin"]
        if function.parity and z.rational != 0 and z.monic()[0] < 0:
            return self._function(name, z.scaled(-1)).scaled(function.parity)
        for at, there in function.special:
            if self.formula(table_formula(at), {}) == z:
                return self.formula(table_formula(there), {})
        value = self.generator(name, z)
        if function.angle and self._expanded and value.key not in self._angles:
            cosine, sine = (self.formula(table_formula(text), {"z": z}) for text in function.angle)
            self._angles[value.key] = cosine, sine
        return value

    def _larger(self, a: Ratio, b: Ratio) -> Ratio:
        return self.plus(b, self._relu(self.plus(a, b.scaled(-1))))

    def _relu(self, z: Ratio) -> Ratio:
        """relu(p * g) = p * relu(g) for p >= 0, and relu(g)^2 = g * relu(g)."""
        scale, factors = self.factored(z)
        outside, inside = self.rational(abs(scale)), self.one
        for base, count, least in factors:
            is_inside = least is None and count % 2 == 1
            outside = self.times(outside, self.whole_power(base, count - is_inside))
            inside = self.times(inside, base) if is_inside else inside
        if (value := inside.rational) is not None:
            return z if value * scale > 0 else self.one.scaled(0)
        size, line = inside.monic()
        bent = self.generator("relu", line, rule=(2, lambda r: Ratio(r.top * line.top, r.bottom)))
        bent = bent if size * scale > 0 else self.plus(bent, line.scaled(-1))
        return self.times(outside, bent.scaled(abs(size)))

    def _unit(self, key: Hashable, multiple: mpq) -> mpq:
        """A positive number that divides `multiple`, and if it can those seen before."""
        classes, size = self.units.setdefault(key, []), abs(multiple)
        for place, (unit, largest) in enumerate(classes):
            top = gmpy2.gcd(unit.numerator, size.numerator)
            common = mpq(top, gmpy2.lcm(unit.denominator, size.denominator))
            if max(largest, size) <= _LARGEST_MULTIPLE * common:
                classes[place] = common, max(largest, size)
                self.is_stale |= common != unit
                return common
        classes.append((size, size))
        return size

    def _exp(self, z: Ratio) -> Ratio:
        total = self.one
        for c, term in self.summands(z):
            if (key := term.key) in self._exponentials:
                total = self.times(total, self._root(self._exponentials[key], c))
                continue
            unit = self._unit(("exp", key), c)
            base = self.generator("exp", term.scaled(unit))
            self._logarithms[base.key] = term.scaled(unit)
            total = self.times(total, self.whole_power(base, int(c / unit)))
        return total

    def _positive_factors(self, z: Ratio, *, may_vanish: bool) -> list[tuple[Ratio, int]]:
        """Powers of what is never negative, with the product z, which is never negative itself."""
        scale, factors = self.factored(z)
        found = [
            (self.rational(mpq(int(prime))), side * int(count))
            for number, side in ((abs(scale.numerator), 1), (scale.denominator, -1))
            for prime, count in _prime_powers(int(number))
        ]
        is_mixed = scale < 0 or any(f.least is None and f.count % 2 for f in factors)
        rest = self.rational(ONE if scale > 0 else -ONE)
        for base, count, least in factors:
            # Where one factor is 0, nothing is known of the sign of the others.
            may_hide = may_vanish and count > 0 and not least
            if is_mixed and (least is None or may_hide):
                rest = self.times(rest, self.whole_power(base, count))
            else:
                found.append((base if least is not None else self._function("abs", base), count))
        return [*found, (rest, 1)] if is_mixed else found

    def _log(self, z: Ratio) -> Ratio:
        total = self.one.scaled(0)
        for base, count in self._positive_factors(z, may_vanish=False):
            if (key := base.key) in self._radicands:
                radicand, unit = self._radicands[key]
                term = self._log(radicand).scaled(unit)
            elif (term := self._logarithms.get(key)) is None:  # type: ignore[assignment]
                term = self.generator("log", base)
                self._exponentials[term.key] = base
            total = self.plus(total, term.scaled(count))
        return total

    def _power(self, base: Ratio, exponent: Ratio) -> Ratio:
        if (r := exponent.rational) is None:
            if self.values(self.written(base))[0] > 0 or base.key in self._logarithms:
                return self._exp(self.times(exponent, self._log(base)))
            return self.generator("^", base, exponent)
        if r.denominator == 1:
            return self.whole_power(base, int(r))
        if base.rational == 0:
            return base
        factors = self._positive_factors(base, may_vanish=r > 0)
        return reduce(self.times, (self._root(f, count * r) for f, count in factors), self.one)

    def _root(self, base: Ratio, r: mpq) -> Ratio:
        if r.denominator == 1:
            return self.whole_power(base, int(r))
        if (key := base.key) in self._logarithms:
            return self._exp(self._logarithms[key].scaled(r))
        if key in self._radicands:
            radicand, unit = self._radicands[key]
            return self._root(radicand, unit * r)
        if r.denominator > _LARGEST_MULTIPLE or not base.bottom.is_one():
            return self.generator("^", base, self.rational(r))
        unit = self._unit(("root", key), mpq(1, r.denominator))
        root = self.generator("^", base, self.rational(unit), rule=(int(1 / unit), lambda _: base))
        if root.rational is None:
            self._radicands[root.key] = base, unit
        whole = int(r // 1)
        powers = self.whole_power(base, whole), self.whole_power(root, int((r - whole) / unit))
        return self.times(*powers)

    def _turned(self, a: _Turn, b: _Turn) -> _Turn:
        cosine = self.plus(self.times(a[0], b[0]), self.times(a[1], b[1]).scaled(-1))
        return cosine, self.plus(self.times(a[0], b[1]), self.times(a[1], b[0]))

    def _turned_often(self, total: _Turn, step: _Turn, count: int) -> _Turn:
        step, count = (step[0], step[1].scaled(-1 if count < 0 else 1)), abs(count)
        while count:
            total = self._turned(total, step) if count % 2 else total
            step = self._turned(step, step) if (count := count // 2) else step
        return total

    def _turn(self, z: Ratio) -> _Turn:
        zero = self.one.scaled(0)
        total = self.one, zero
        for c, term in self.summands(z):
            if term == self.generator("pi"):
                quarters = int(2 * c // 1)
                total = self._turned_often(total, (zero, self.one), quarters % 4)
                if not (c := c - mpq(quarters, 2)):
                    continue
                if (12 * c).denominator == 1:
                    cosine, sine = (self.formula(table_formula(text), {}) for text in _TWELFTH)
                    total = self._turned_often(total, (cosine, sine), int(12 * c))
                    continue
            if term.key in self._angles and c.denominator == 1:
                total = self._turned_often(total, self._angles[term.key], int(c))
                continue
            unit = self._unit(("turn", term.key), c)
            total = self._turned_often(total, self._waves(term.scaled(unit)), int(c / unit))
        return total

    def _waves(self, angle: Ratio) -> _Turn:
        cosine = self.generator("cos", angle)
        rest = Ratio(1 - cosine.top**2, cosine.bottom)
        return cosine, self.generator("sin", angle, rule=(2, lambda _: rest))


def _prime_powers(number: int) -> list[tuple[fmpz, int]]:
    """The last base need not be prime."""
    if not number:
        raise Inapplicable("0 has no factors")
    found: list[tuple[fmpz, int]] = fmpz(number).factor_smooth(16)
    return found


def normal_form(
    net: Subgraph, box: Sequence[Interval], tick: Callable[[], None], *, expanded: bool
) -> tuple[Normal, Ratio]:
    """Of the first root. exp(x) is a square only once exp(x/2) is seen, so it may take passes."""
    units: _Units = {}
    for _ in range(_PASSES):
        size = min(32 * (1 + len(net.nodes) // 16), _MOST_GENERATORS)
        normal = Normal(box, size, tick, expanded=expanded)
        normal.units = units
        value = normal.network(net, normal.inputs)[0]
        if not normal.is_stale or value.rational is not None:
            break
    return normal, value
