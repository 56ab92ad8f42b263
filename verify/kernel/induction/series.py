"""Sums of terms such as 3 * m^2 * 4^-m * d, and inequalities between them for all whole numbers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.balls import RATIONALS
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Formula, bits, call, rational_value, variables_of
from verify.kernel.verdict import Status, Verdict

Factor: TypeAlias = tuple[str, int, mpq]  # name^power * base^name, with a positive base
Term: TypeAlias = tuple[Factor, ...]  # sorted by name, and without factors that are 1
Series: TypeAlias = dict[Term, mpq]

_SPLITS = 2000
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
    return {((name, power, base),) if power or base != 1 else (): ONE}


def _joined(*factors: Factor) -> Term:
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
    return total((c, {_joined(*a, *b): d}) for a, c in left.items() for b, d in right.items())


def _rational_power(base: mpq, exponent: mpq) -> mpq:
    if base <= 0 or (power := rational_value("^", [base, exponent])) is None:
        raise Inapplicable("a power has a base that is not positive, or is irrational")
    return power


def _power(base: Series, exponent: Series) -> Series:
    constant = exponent.get((), ZERO)
    if exponent.keys() <= {()} and constant in range(limits.POLYNOMIAL_DEGREE):
        return reduce(times, [base] * int(constant), {(): ONE})
    ((term, c),) = base.items() if len(base) == 1 else [((("", 1, ONE),), ONE)]
    if exponent.keys() <= {()} and not any(power for _, power, _ in term):
        factors = ((name, 0, _rational_power(b, constant)) for name, _, b in term)
        sign = -1 if c < 0 and constant % 2 == 1 else 1
        return {
            _joined(*factors): sign * _rational_power(abs(c) if constant % 1 == 0 else c, constant)
        }
    if term or any(len(t) > 1 or t[0][1:] != (1, ONE) for t in exponent if t):
        raise Inapplicable("a power or quotient is not of the form c * b^m")
    factors = ((t[0][0], 0, _rational_power(c, slope)) for t, slope in exponent.items() if t)
    return {_joined(*factors): _rational_power(c, constant)}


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


def counted_from(name: str, least: int) -> Series:
    return total([(1, monomial(name)), (least, {(): ONE})])


def _next(series: Series, name: str) -> Series:
    """With name + 1 for `name`."""
    parts = []
    for term, c in series.items():
        _, power, base = next((f for f in term if f[0] == name), (name, 0, ONE))
        rest = [factor for factor in term if factor[0] != name]
        for k in range(power + 1):
            parts.append((c * base * math.comb(power, k), {_joined(*rest, (name, k, base)): ONE}))
    return total(parts)


def _at_zero(series: Series, name: str) -> Series:
    kept = ((t, c) for t, c in series.items() if not any(n == name and p for n, p, _ in t))
    return total((c, {tuple(f for f in term if f[0] != name): ONE}) for term, c in kept)


def _names(series: Series) -> list[str]:
    return sorted({name for term in series for name, _, _ in term})


def _by_induction(series: Series, tick: Callable[[], None], *, strict: bool) -> bool:
    """f(0) >= 0 and f(n + 1) - b * f(n) >= 0 give f >= 0. The least base b makes that simpler."""
    while names := _names(series):
        tick()
        if not strict and min(series.values()) > 0:
            return True
        name = names[0]
        if not _by_induction(_at_zero(series, name), tick, strict=strict):
            return False
        least = min(next((b for n, _, b in term if n == name), ONE) for term in series)
        series, strict = total([(1, _next(series, name)), (-least, series)]), False
    value = series.get((), ZERO)
    return value > 0 if strict else value >= 0


def sign_for_all(
    series: Series, *, strict: bool, tick: Callable[[], None]
) -> tuple[Status, dict[str, int]]:
    """Whether series >= 0 (or > 0) at all natural numbers; if refuted, with values that show it.

    Where induction fails, the first value of one variable is split off as a case of its own.
    """
    cases: list[tuple[Series, dict[str, int]]] = [(series, {})]
    for _ in range(_SPLITS):
        tick()
        if not cases:
            return "proved", {}
        series, start = cases.pop()
        if _by_induction(series, tick, strict=strict):
            continue
        if not (names := _names(series)):
            return "refuted", start
        name = min(names, key=lambda name: start.get(name, 0))
        cases.append((_next(series, name), {**start, name: start.get(name, 0) + 1}))
        cases.append((_at_zero(series, name), start))
    return "undecided", {}


def _upper_cases(formula: Formula, op: str) -> list[Formula]:
    """Formulas whose `op`, max or min, is `formula`."""
    if isinstance(formula, Call) and formula.op == op:
        return [case for arg in formula.args for case in _upper_cases(arg, op)]
    if isinstance(formula, Call) and (formula.op, op) == ("abs", "max"):
        return [formula.args[0], call("neg", formula.args[0])]
    return [formula]


def decide_for_all(
    left: Formula,
    relation: str,
    right: Formula,
    least: Mapping[str, int],
    tick: Callable[[], None],
    label: str = "",
) -> Verdict:
    """`left relation right`, for all whole values of the variables from `least` on."""
    orders = {"<": [(left, right)], ">": [(right, left)], "=": [(left, right), (right, left)]}
    values = {name: counted_from(name, start) for name, start in least.items()}
    status: Status = "proved"
    point: dict[str, int] = {}
    reason = ""
    try:
        if relation == "!=":
            raise Inapplicable("say < or > in place of !=")
        for smaller, larger in orders[relation[0]]:
            for a in _upper_cases(smaller, "max"):
                for b in _upper_cases(larger, "min"):
                    if status == "proved":
                        gap = total([(1, expand(b, values)), (-1, expand(a, values))])
                        status, point = sign_for_all(gap, strict=len(relation) == 1, tick=tick)
    except Inapplicable as refusal:
        status, reason = "undecided", str(refusal)
    ranges = ", ".join(f"{name} >= {start}" for name, start in least.items())
    witness = tuple(mpq(start + point.get(name, 0)) for name, start in least.items())
    return Verdict(
        status=status,
        statement=f"{label or left} {relation} {right} for all whole {ranges}",
        method="induction on exact sums of powers, which needs no certificate",
        witness=witness if status == "refuted" else None,
        variables=tuple(least),
        trusts=(RATIONALS,),
        reason=(reason or "induction does not settle it") if status == "undecided" else "",
        scope="all" if status == "proved" else "instances",
    )
