"""Inequalities between sums of powers and exponentials, for all whole numbers."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations, product

from gmpy2 import mpq

from verify.kernel.balls import RATIONALS
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Formula, call, variables_of
from verify.kernel.induction.series import Series, counted_from, expand, joined, total
from verify.kernel.ledger import Point
from verify.kernel.verdict import Status, Verdict

Tick = Callable[[], None]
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


def _by_induction(series: Series, tick: Tick, *, strict: bool) -> bool:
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


def _by_cases(series: Series, tick: Tick, *, strict: bool) -> tuple[Status, Counter[str]]:
    """Where induction fails, the first value of one variable is split off as a case of its own.

    Each case keeps how far its variables were moved, which is the witness if it is false.
    """
    cases: list[tuple[Series, Counter[str]]] = [(series, Counter())]
    for _ in range(_SPLITS):
        series, moved = cases.pop()
        if not _by_induction(series, tick, strict=strict):
            if not (names := _names(series)):
                return "refuted", moved
            name = min(names, key=moved.__getitem__)
            cases.append((_next(series, name), moved + Counter([name])))
            cases.append((_at_zero(series, name), moved))
        elif not cases:
            return "proved", moved
    return "undecided", moved


def _in_order(
    gap: Formula, least: Mapping[str, int], order: Sequence[str], tick: Tick, *, strict: bool
) -> tuple[Status, Point]:
    """The sign of `gap` where each variable in `order` is at least as far above its least value as
    the one before. There the distances are n1, n1 + n2, ..., for any natural numbers n1, n2, ..."""
    parts = {x: order[: order.index(x) + 1] if x in order else [x] for x in least}
    values = {x: counted_from(start, *parts[x]) for x, start in least.items()}
    status, point = _by_cases(expand(gap, values), tick, strict=strict)
    return status, tuple(mpq(least[x] + sum(point[n] for n in parts[x])) for x in least)


def _sign(
    gap: Formula, least: Mapping[str, int], tick: Tick, *, strict: bool
) -> tuple[Status, Point]:
    """Whether gap >= 0 (or > 0) from `least` on; if refuted, with a point that shows it."""
    status, point = _in_order(gap, least, (), tick, strict=strict)
    names = sorted(least.keys() & variables_of(gap))
    if status == "undecided" and len(names) > 1:
        for order in permutations(names):  # every point is in some order
            status, point = _in_order(gap, least, order, tick, strict=strict)
            if status != "proved":
                break
    return status, point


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
    tick: Tick,
    label: str = "",
) -> Verdict:
    """`left relation right`, for all whole values of the variables from `least` on."""
    orders = {"<": [(left, right)], ">": [(right, left)], "=": [(left, right), (right, left)]}
    status: Status = "proved"
    point, reason = None, "induction does not settle it"
    try:
        if relation == "!=":
            raise Inapplicable("say < or > in place of !=")
        gaps = (
            call("+", b, call("neg", a))
            for smaller, larger in orders[relation[0]]
            for a, b in product(_cases(smaller, "max"), _cases(larger, "min"))
        )
        for gap in gaps:
            status, point = _sign(gap, least, tick, strict=len(relation) == 1)
            if status != "proved":
                break
    except Inapplicable as refusal:
        status, reason = "undecided", str(refusal)
    ranges = ", ".join(f"{name} >= {start}" for name, start in least.items())
    return Verdict(
        status=status,
        statement=f"{label or left} {relation} {right} for all whole {ranges}",
        method="induction on exact sums of powers, which needs no certificate",
        witness=point if status == "refuted" else None,
        variables=tuple(least),
        trusts=(RATIONALS,),
        reason=reason if status == "undecided" else "",
        scope="all" if status == "proved" else "instances",
    )
