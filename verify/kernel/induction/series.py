"""Sums of terms such as 3 * m^2 * 4^-m * d, and formulas expanded into them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Formula, bits, rational_value, variables_of

Factor: TypeAlias = tuple[str, int, mpq]  # name^power * base^name, with a positive base
Term: TypeAlias = tuple[Factor, ...]  # sorted by name, and without factors that are 1
Series: TypeAlias = dict[Term, mpq]

_BASE_BITS = 1024


def total(parts: Iterable[tuple[mpq | int, Series]]) -> Series:
    result: Series = {}
    for scale, series in parts:
        for term, c in series.items():
            result[term] = result.get(term, ZERO) + scale * c
    if any(bits(c) > limits.NUMBER_BITS for c in result.values()):
        raise Inapplicable("a coefficient is too large")
    return {term: c for term, c in result.items() if c}


def monomial(name: str, power: int = 1, base: mpq = ONE) -> Series:
    return {joined((name, power, base)): ONE}


def joined(*factors: Factor) -> Term:
    merged: dict[str, tuple[int, mpq]] = {}
    for name, power, base in factors:
        old_power, old_base = merged.get(name, (0, ONE))
        merged[name] = old_power + power, old_base * base
        if merged[name][0] > limits.POLYNOMIAL_DEGREE or bits(merged[name][1]) > _BASE_BITS:
            raise Inapplicable("a power or its base is too large")
    return tuple((name, *pair) for name, pair in sorted(merged.items()) if pair != (0, ONE))


def times(left: Series, right: Series) -> Series:
    if len(left) * len(right) > limits.POLYNOMIAL_TERMS:
        raise Inapplicable("a formula has too many terms")
    return total((c, {joined(*a, *b): d}) for a, c in left.items() for b, d in right.items())


def _rational_power(base: mpq, exponent: mpq) -> mpq:
    if (base > 0 or exponent % 1 == 0) and (power := rational_value("^", [base, exponent])):
        return power
    raise Inapplicable("a power is not a rational number")


def _power(base: Series, exponent: Series) -> Series:
    constant = exponent.get((), ZERO)
    varying = {term: slope for term, slope in exponent.items() if term}
    if not varying and constant in range(limits.POLYNOMIAL_DEGREE + 1):
        return reduce(times, [base] * int(constant), {(): ONE})
    if len(base) == 1:
        ((term, c),) = base.items()
        if not varying and not any(power for _, power, _ in term):
            factors = ((name, 0, _rational_power(b, constant)) for name, _, b in term)
            return {joined(*factors): _rational_power(c, constant)}
        if not term and c > 0 and all(len(t) == 1 and t[0][1:] == (1, ONE) for t in varying):
            factors = ((name, 0, _rational_power(c, s)) for ((name, _, _),), s in varying.items())
            return {joined(*factors): _rational_power(c, constant)}
    raise Inapplicable("a power or quotient is not of the form c * b^m with b > 0")


class _Expansion(Algebra[Series]):
    def rational(self, value: mpq) -> Series:
        return {(): value} if value else {}

    def apply(self, op: str, args: Sequence[Series]) -> Series:
        if all(arg.keys() <= {()} for arg in args):
            if (value := rational_value(op, [arg.get((), ZERO) for arg in args])) is not None:
                return self.rational(value)
        elif op in ("+", "neg"):
            return total((1 if op == "+" else -1, arg) for arg in args)
        elif op == "*":
            return reduce(times, args)
        elif op in ("/", "^"):
            return times(args[0], _power(args[1], {(): -ONE})) if op == "/" else _power(*args)
        raise Inapplicable(f"{op} is not a sum of powers and exponentials with rational bases")


def expand(formula: Formula, values: Mapping[str, Series] | None = None) -> Series:
    """Variables without a value stand for themselves."""
    own = {name: monomial(name) for name in variables_of(formula)}
    return _Expansion().formula(formula, {**own, **(values or {})})


def counted_from(least: int, *names: str) -> Series:
    """`least` plus the variables."""
    return total([(least, {(): ONE}), *((1, monomial(name)) for name in names)])
