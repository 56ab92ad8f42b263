"""Formulas as sums. What is not a sum of powers becomes a symbol with a range, once it is shown to
be defined."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.balls import BALLS, INFINITY, ball, enclose_call, ends, precision
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.families.bounds import Bounds
from verify.kernel.families.sums import NOTHING, UNITY, Sum, Term, exponential, inverted
from verify.kernel.families.symbols import End, Symbol, closed
from verify.kernel.formula import (
    ONE,
    ZERO,
    Call,
    Formula,
    may_be_undefined,
    rational_value,
    variables_of,
)
from verify.kernel.functions import FUNCTIONS, Extended
from verify.kernel.intervals import Interval, magnitude, product, weighted
from verify.kernel.parser import parse_formula

_BITS, _LARGEST_EXPONENT, _POWERS_OF_E = 96, 2**10, 4


def _product(factors: Iterable[Interval]) -> Interval:
    result: Interval = (ONE, ONE)
    for factor in factors:
        result = product(result, factor)
    return result


def _reciprocal(x: Extended) -> Extended:
    return INFINITY if x == 0 else ZERO if isinstance(x, float) else 1 / x


def _exponentials(base: mpq, low: Extended, high: Extended) -> Interval:
    """base^n for whole n between the ends."""
    if base <= 1:
        return (ONE, ONE) if base == 1 else _exponentials(1 / base, -high, -low)
    least, most = (isinstance(x, mpq) and abs(x) < _LARGEST_EXPONENT for x in (low, high))
    return (
        base ** int(low // 1) if least else ZERO,
        base ** -int(-high // 1) if most else INFINITY,
    )


def _finite(interval: Interval) -> dict[str, tuple[End, ...]]:
    lows, highs = (closed(end) if isinstance(end, mpq) else () for end in interval)
    return {"lows": lows, "highs": highs}


class Space(Bounds, Algebra[Sum]):
    def rational(self, value: mpq) -> Sum:
        return Sum.of(value)

    def apply(self, op: str, args: Sequence[Sum]) -> Sum:
        self.tick()
        constants = [value for arg in args if (value := arg.constant) is not None]
        if len(constants) == len(args):
            try:
                if (value := rational_value(op, constants)) is not None:
                    return Sum.of(value)
            except InputError as error:
                raise Inapplicable(str(error)) from None
        match op:
            case "+":
                return Sum.total(args)
            case "neg":
                return -args[0]
            case "*":
                return self.reduced(reduce(Sum.__mul__, args))
            case "/":
                return args[0] * self.inverse(args[1])
            case "^":
                return self.power(*args)
            case "max":
                return reduce(lambda a, b: b + self.relu(a - b), args)
            case "min":
                return reduce(lambda a, b: a - self.relu(a - b), args)
            case "pi" | "e":
                return self._enclosed(op)
        if op in FUNCTIONS:
            return self.function(op, args[0])
        if not (self.is_fixed(*args) and all(map(self.is_whole, args))):
            raise Inapplicable(f"{op} is supported only of whole formulas in the parameters")
        for each in args:
            self.require(each, f"{op} is not shown to be defined")
        is_positive = op == "factorial" or self.holds(args[0] - args[1])
        return self._atom(op, *args, lows=closed(int(is_positive)), whole=True)

    def require_numbers(self, formula: Formula, values: Mapping[str, Sum]) -> None:
        """That `values` can be put into it: its parts in them alone are defined, and none of those
        is a divisor that may be 0."""
        if not (isinstance(formula, Call) and may_be_undefined(formula)):
            return
        args, known = formula.args, [variables_of(arg) <= values.keys() for arg in formula.args]
        if all(known):
            self.formula(formula, values)
            return
        if formula.op == "/" and known[1]:
            self.inverse(self.formula(args[1], values))
        if formula.op == "where" and known[0]:
            taken = self.function("heaviside", self.formula(args[0], values)).constant
            args = args if taken is None else (args[2 - int(taken)],)
        for arg in args:
            self.require_numbers(arg, values)

    def where(self, args: Sequence[Formula], values: Mapping[str, Sum]) -> Sum:
        taken = self.function("heaviside", self.formula(args[0], values)).constant
        return (
            super().where(args, values)
            if taken is None
            else self.formula(args[2 - int(taken)], values)
        )

    def require(self, f: Sum, failure: str, *, strict: bool = False) -> None:
        if not self.holds(f, strict=strict):
            self.doubt(f)
            raise Rejected(failure)

    def _atom(self, op: str, *arguments: Sum, **facts: Any) -> Sum:
        if (key := (op, *arguments)) not in self.atoms:
            varying = list(filter(self.varies, self.names_in(arguments)))
            noise = bool(varying) and all(self.symbols[name].noise for name in varying)
            symbol = Symbol(op=op, arguments=arguments, fixed=not varying, noise=noise, **facts)
            self.atoms[key] = self.declare(symbol)
        return self.atoms[key]

    def relu(self, z: Sum) -> Sum:
        if sign := self.sign(z):
            return z if sign > 0 else NOTHING
        self.doubt(z)
        positive, c = self._scale_of(z)
        unit = self._atom("relu", z * Sum({inverted(positive): 1 / c}))
        return unit * Sum({positive: abs(c)}) + (z if c < 0 else NOTHING)

    def _scale_of(self, z: Sum) -> tuple[Term, mpq]:
        """The positive parameters in its leading term, and that term's coefficient."""
        name = self.latest(z.names)
        lead = max(term for term in z.terms if any(factor[0] == name for factor in term))
        positive = tuple(
            factor
            for factor in lead
            if factor[0] != name and self._is_parameter(factor[0])
            if not factor[1] or self.holds(Sum.symbol(factor[0]), strict=True)
        )
        return positive, z.terms[lead]

    def _logarithm(self, op: str, z: Sum) -> Sum | None:
        """Of a product of positive parameters, as a sum."""
        ((term, c), *others), names = z.terms.items(), sorted(z.names)
        if others or not names or z == Sum.symbol(names[0]) or any(b != 1 for _, _, b in term):
            return None
        if not all(self._is_parameter(n) and self.holds(Sum.symbol(n), strict=True) for n in names):
            return None
        logarithms = (self.function(op, Sum.symbol(name)) * power for name, power, _ in term)
        return Sum.total([self.apply(op, [Sum.of(c)]), *logarithms])

    def _is_parameter(self, name: str) -> bool:
        return self.symbols[name].fixed and not self.symbols[name].op

    def inverse(self, w: Sum) -> Sum:
        if not (sign := self.sign(w, strict=True)):
            self.doubt(w)
            raise Rejected(f"{self.formula_of(w)} is not shown to stay away from 0")
        if len(w.terms) == 1 and all(map(self._is_parameter, w.names)):
            ((term, c),) = w.terms.items()
            return Sum({inverted(term): 1 / c})
        powers = {n: min(w.factors_of(n))[0] for n in sorted(w.names) if self._is_parameter(n)}
        if common := tuple((name, -power, 1) for name, power in powers.items() if power):
            return Sum({common: ONE}) * self.inverse(w * Sum({common: ONE}))
        for name in sorted(w.names):  # so that 1/q^(k + 1) is seen to be 1/q^k times 1/q
            is_factor = self.symbols[name].op == "^" and min(w.factors_of(name))[0] > 0
            if is_factor and (rest := w * Sum({((name, -1, 1),): ONE})).names:
                return self.inverse(Sum.symbol(name)) * self.inverse(rest)
        scale, w = (w * sign).normalised()
        known = () if self.is_fixed(w) else (self.above(w), self.below(w))
        low, high = [
            self.inverse(end) if end is not None and self.holds(end, strict=True) else None
            for end in known
        ] or (None, None)
        lows = (*closed(low), End(NOTHING, open=True))
        return self._atom("/", UNITY, w, lows=lows, highs=closed(high)) * (sign / scale)

    def function(self, op: str, z: Sum) -> Sum:
        entry = FUNCTIONS[op]
        if op == "relu":
            return self.relu(z)
        if op == "heaviside":
            if (side := self._side(z)) is not None:
                return side
            self.doubt(z)
            positive, c = self._scale_of(z)
            z *= Sum({inverted(positive): 1 / abs(c)})
            return self._atom(op, z, lows=closed(0), highs=closed(1), whole=True)
        if op == "floor":
            if self.is_whole(z):
                return z
            low, high = (mpq(x // 1) if isinstance(x, mpq) else None for x in self.extent(z))
            lows, highs = (*closed(low), End(z - 1, open=True)), closed(high, z)
            return self.pinned(self._atom(op, z, lows=lows, highs=highs, whole=True))
        if (
            op == "exp"
            and (j := z.constant) is not None
            and j in range(-_POWERS_OF_E, _POWERS_OF_E)
        ):
            return self.power(self._enclosed("e"), z)
        if op == "sqrt":
            self.require(z, f"sqrt({self.formula_of(z)}) is not shown to be defined")
            if (root := None if z.constant is None else entry.exact(z.constant)) is not None:
                return Sum.of(root)
        elif op == "log2":
            self.require(z, "log2 is not shown to be defined", strict=True)
        elif entry.meaning:
            return self.formula(parse_formula(entry.meaning, ["z"]), {"z": z})
        elif entry.inside is not None:
            for margin in [z] if op == "log" else [UNITY - z, z + 1] if op == "asin" else [-UNITY]:
                self.require(margin, f"{op} is not shown to be defined", strict=op == "log")
        if entry.parity and z.names and self._scale_of(z)[1] < 0:
            return self._enclosed(op, -z) * entry.parity
        if op in ("log", "log2") and (total := self._logarithm(op, z)) is not None:
            return total
        return self._enclosed(op, z)

    def _enclosed(self, op: str, *arguments: Sum) -> Sum:
        """With the range that balls give it."""
        if (op, *arguments) in self.atoms:
            return self.atoms[op, *arguments]
        entry = FUNCTIONS.get(op)
        low, high = (
            (ZERO, INFINITY) if op == "sqrt" else entry.values if entry else (ZERO, INFINITY)
        )
        with precision(_BITS), suppress(InputError):
            if entry is None:
                low, high = ends(enclose_call(op, []))
            else:
                a, b = self.extent(arguments[0])
                rising = entry.rising or op in ("sqrt", "log2")
                if rising and isinstance(b, mpq):
                    high = min(high, ends(enclose_call(op, [b]))[1])
                if rising and isinstance(a, mpq):
                    low = max(low, ends(enclose_call(op, [a]))[0])
                elif isinstance(a, mpq) and isinstance(b, mpq):
                    least, most = ends(enclose_call(op, [ball(a).union(ball(b))]))
                    low, high = max(low, least), min(high, most)
        self.notes.trusts.add(BALLS)
        facts = _finite((low, high))
        if entry and entry.rising and entry.series and entry.inside is None:  # it rises strictly
            for key, limit in zip(("lows", "highs"), entry.values):
                facts[key] = tuple(End(v, open=v.constant == limit) for v, _ in facts[key])
        if entry is not None and entry.rising and not self.is_fixed(*arguments):
            for side, end in zip(facts, (self.below(arguments[0]), self.above(arguments[0]))):
                with suppress(Rejected):  # exact, so that log(1 + exp(-|z|)) <= log(2) is seen
                    facts[side] += closed(None if end is None else self.apply(op, [end]))
        return self._atom(op, *arguments, **facts)

    def _secant(self, op: str, first: Sum, second: Sum) -> Sum:
        slopes: Interval = (ZERO, ONE)
        if op != "relu":
            scratch, entry = self.copy(), FUNCTIONS[op]
            slopes = (-INFINITY, INFINITY)
            if entry.derivative:
                lows, highs = zip(self.extent(first), self.extent(second))
                z = scratch.declare(Symbol(**_finite((min(lows), max(highs)))))  # type: ignore[arg-type]
                values = {"z": z, "y": scratch.function(op, z)}
                slopes = scratch.extent(
                    scratch.formula(parse_formula(entry.derivative, values), values)
                )
        return self.declare(Symbol(**_finite(slopes)))  # type: ignore[arg-type]

    def power(self, base: Sum, exponent: Sum) -> Sum:
        if (number := exponent.constant) is not None:
            if number < 0:
                return self.inverse(self.power(base, -exponent))
            if number.denominator == 2:
                return self.reduced(self.function("sqrt", base) ** int(2 * number))
            if number.denominator == 1:
                return self.reduced(base ** int(number))
        elif base == self.atoms.get(("e",)):
            return self.function("exp", exponent)
        elif (plain := self._without_logarithms(base, exponent)) is not None:
            return plain
        elif self.is_fixed(exponent) and all(self.symbols[n].whole for n in exponent.names):
            if (value := base.constant) is not None and value > 0:
                with suppress(Inapplicable):
                    return exponential(value, exponent)
            if self.is_whole(exponent):
                return self._whole_power(base, exponent)
            if self.is_whole(exponent * 2) and self.holds(base):
                return self.function("sqrt", self.power(base, exponent * 2))
        self.require(base, f"a power of {self.formula_of(base)} may not be defined", strict=True)
        return self.function("exp", exponent * self.function("log", base))

    def _without_logarithms(self, base: Sum, exponent: Sum) -> Sum | None:
        """(2^j)^(c * log2(w)) = w^(c * j)"""
        names = [name for name in sorted(exponent.names) if self.symbols[name].op == "log2"]
        j = base.constant and base.constant > 0 and FUNCTIONS["log2"].exact(base.constant)
        if not (names and j) or len(parts := exponent.coefficients(names[0])) != 2:
            return None
        return self.power(self.symbols[names[0]].arguments[0], parts[1] * j) * self.power(
            base, parts[0]
        )

    def _whole_power(self, base: Sum, exponent: Sum) -> Sum:
        """A product of powers whose exponents are single terms less their least values, so that
        x^(k + 1) = x * x^k is plain, and nothing is divided by x."""
        if 0 < (base.constant or ZERO) < 1:
            return self.inverse(self._whole_power(self.inverse(base), exponent))
        if base.names and len(base.terms) == 1 and (c := abs(next(iter(base.terms.values())))) != 1:
            return self.power(Sum.of(c), exponent) * self._whole_power(base * (1 / c), exponent)
        result, rest = UNITY, exponent.terms.get((), ZERO)
        for term, times in exponent.terms.items():
            if term:
                least = self.extent(Sum({term: ONE}))[0]
                if not isinstance(least, mpq):
                    raise Inapplicable("an exponent has no least value")
                start = self.atoms.setdefault(("start", term), Sum.of(mpq(math.ceil(least))))
                atom = self._natural_power(base, Sum({term: ONE}) - start)
                result *= self.power(atom, Sum.of(times))
                rest += times * (start.constant or ZERO)
        return result * self.power(base, Sum.of(rest))

    def _natural_power(self, base: Sum, exponent: Sum) -> Sum:
        low, high = self.extent(base)
        size, lows, highs = max(-low, high), closed(0) if low >= 0 else (), closed()
        if isinstance(size, mpq) and size > 0:
            with suppress(Rejected):
                is_number = base.constant == size
                most = (
                    exponential(size, exponent) if is_number else self.power(Sum.of(size), exponent)
                )
                highs = closed(most)
        if not highs and size <= 1:
            highs = closed(1)
        if low > 0:
            lows = closed(1) if low >= 1 else (End(NOTHING, open=True),)
        lows = lows or tuple(End(-end.value) for end in highs)
        return self._atom("^", base, exponent, lows=lows, highs=highs)

    def extent(self, f: Sum) -> Interval:
        """Rational bounds over all points and all values of the parameters."""
        low, high = self.below(f), self.above(f)
        return (
            -INFINITY if low is None else self._termwise(low)[0],
            INFINITY if high is None else self._termwise(high)[1],
        )

    def _termwise(self, f: Sum) -> Interval:
        return weighted(
            (c, _product(self._factor(*factor) for factor in term)) for term, c in f.terms.items()
        )

    def _factor(self, name: str, power: int, base: mpq | int) -> Interval:
        symbol = self.symbols[name]
        low = max((self._termwise(end.value)[0] for end in symbol.lows), default=-INFINITY)
        high = min((self._termwise(end.value)[1] for end in symbol.highs), default=INFINITY)
        if symbol.op in ("relu", "abs"):
            low, high = ZERO, magnitude(*self._termwise(symbol.arguments[0]))[1]
        if power < 0 and not low >= 0:
            return -INFINITY, INFINITY
        each = (_reciprocal(high), _reciprocal(low)) if power < 0 else (low, high)
        return _product([*[each] * abs(power), _exponentials(mpq(base), low, high)])
