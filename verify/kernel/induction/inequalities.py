"""Inequalities between sums of powers and exponentials, for all whole numbers."""

import math
from collections.abc import Callable, Mapping

from gmpy2 import mpq

from verify.kernel.balls import RATIONALS
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Formula, call
from verify.kernel.induction.series import Series, counted_from, expand, joined, total
from verify.kernel.verdict import Status, Verdict

_SPLITS = 2000


def _next(series: Series, name: str) -> Series:
    """With name + 1 for `name`."""
    parts = []
    for term, c in series.items():
        _, power, base = next((f for f in term if f[0] == name), (name, 0, ONE))
        rest = [factor for factor in term if factor[0] != name]
        for k in range(power + 1):
            parts.append((c * base * math.comb(power, k), {joined(*rest, (name, k, base)): ONE}))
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


def _by_cases(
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


def _cases(formula: Formula, op: str) -> list[Formula]:
    """Formulas whose `op`, max or min, is `formula`."""
    if isinstance(formula, Call) and formula.op == op:
        return [case for arg in formula.args for case in _cases(arg, op)]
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
            for a in _cases(smaller, "max"):
                for b in _cases(larger, "min"):
                    if status == "proved":
                        gap = total([(1, expand(b, values)), (-1, expand(a, values))])
                        status, point = _by_cases(gap, strict=len(relation) == 1, tick=tick)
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
