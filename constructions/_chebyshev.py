"""Chebyshev coefficients of any target, by quadrature.

They only choose a network's weights. Nothing is proved from them, so they need not be exact.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import mpmath

from verify import InputError

Polynomial = dict[tuple[int, ...], Fraction]  # by the degree in each variable
_Rule = list[tuple[Any, Any]]  # angles with their weights

_WORKING_BITS, _KEPT_BITS, _MOST_PANELS = 100, 64, 4096


@cache
def _gauss_legendre() -> _Rule:
    rule: _Rule = mpmath.calculus.quadrature.GaussLegendre(mpmath.mp).calc_nodes(4, _WORKING_BITS)
    return rule


def _panel(low: Any, high: Any) -> _Rule:
    half = (high - low) / 2
    return [(low + half * (1 + node), half * weight) for node, weight in _gauss_legendre()]


def _rule(f: Callable[[Any], Any], degree: int) -> _Rule:
    """A rule on [0, pi] for f(cos t) cos(kt), k <= degree. Its panels close in on the kinks."""

    @cache
    def integral(low: Any, high: Any) -> Any:
        panel = _panel(low, high)
        return mpmath.fsum(w * f(mpmath.cos(t)) * mpmath.cos(degree * t + 1) for t, w in panel)

    rule: _Rule = []
    pending = [(mpmath.mpf(0), +mpmath.pi)]
    size = max(abs(f(mpmath.cos(t))) for t, _ in _panel(*pending[0]))
    for _ in range(_MOST_PANELS):
        if not pending:
            return rule
        low, high = pending.pop()
        halves = list(pairwise([low, (low + high) / 2, high]))
        doubt = integral(low, high) - sum(integral(*half) for half in halves)
        if abs(doubt) > mpmath.ldexp(size, -_KEPT_BITS - 8):
            pending += halves
        else:
            rule += _panel(low, high)
    raise InputError("the target is too irregular for its Chebyshev coefficients to be found")


def _fixed(value: Any) -> int:
    return int(mpmath.ldexp(value, _WORKING_BITS))


def _weighted_cosines(angle: Any, weight: Any, degree: int) -> Iterator[int]:
    """Each coefficient's share of one node, in fixed point."""
    x = _fixed(mpmath.cos(angle))
    present = _fixed(2 * weight / mpmath.pi)
    previous = x * present >> _WORKING_BITS
    yield present // 2
    for _ in range(degree):
        previous, present = present, (2 * x * present >> _WORKING_BITS) - previous
        yield present


def chebyshev_coefficients(expression: Any, names: Sequence[str], degree: int) -> Polynomial:
    """The coefficient of each product of T_k, k <= degree, in a SymPy `expression` on the cube."""
    import sympy

    compiled = sympy.lambdify(sympy.symbols(list(names), real=True), expression, "mpmath")

    def f(*point: Any) -> Any:
        try:
            return mpmath.mpf(compiled(*point))
        except (ArithmeticError, TypeError, ValueError):
            place = ", ".join(f"{x} = {mpmath.nstr(value)}" for x, value in zip(names, point))
            raise InputError(f"the target is undefined at {place}") from None

    def along(axis: int) -> list[tuple[Any, list[int]]]:
        other = [mpmath.mpf(5) / 7] * len(names)
        rule = _rule(lambda x: f(*other[:axis], x, *other[axis + 1 :]), degree)
        return [(mpmath.cos(t), list(_weighted_cosines(t, weight, degree))) for t, weight in rule]

    def transform(point: tuple[Any, ...]) -> dict[tuple[int, ...], int]:
        if len(point) == len(names):
            return {(): _fixed(f(*point))}
        total: dict[tuple[int, ...], int] = {}
        for x, cosines in axes[len(point)]:
            for rest, value in transform((*point, x)).items():
                for k, cosine in enumerate(cosines):
                    total[k, *rest] = total.get((k, *rest), 0) + value * cosine
        return total

    with mpmath.workprec(_WORKING_BITS):
        axes = list(map(along, range(len(names))))
        sums = transform(())
    # Rounding makes the coefficients that vanish by symmetry exactly 0.
    unit = 2 ** (_WORKING_BITS * (len(names) + 1) - _KEPT_BITS)
    rounded = {k: (2 * total + unit) // (2 * unit) for k, total in sums.items()}
    return {k: Fraction(value, 2**_KEPT_BITS) for k, value in rounded.items() if value}
