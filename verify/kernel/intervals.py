"""Closed intervals whose ends are rational or infinite. Each result holds every possible value."""

from collections.abc import Iterable
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel.formula import ZERO
from verify.kernel.functions import INFINITY, Extended

Interval: TypeAlias = tuple[Extended, Extended]
EVERYTHING: Interval = (-INFINITY, INFINITY)
NOUGHT: Interval = (ZERO, ZERO)


def plus(a: Extended, b: Extended) -> Extended:
    """For ends on the same side, so that opposite infinities never meet."""
    if isinstance(a, float):
        return a
    return b if isinstance(b, float) else a + b


def times(a: Extended, b: Extended) -> Extended:
    if isinstance(a, mpq) and isinstance(b, mpq):
        return a * b
    return ZERO if a == 0 or b == 0 else INFINITY if (a > 0) == (b > 0) else -INFINITY


def add(a: Interval, b: Interval) -> Interval:
    return plus(a[0], b[0]), plus(a[1], b[1])


def scale(c: mpq, a: Interval) -> Interval:
    return (times(c, a[0]), times(c, a[1])) if c >= 0 else (times(c, a[1]), times(c, a[0]))


def weighted(terms: Iterable[tuple[mpq, Interval]]) -> Interval:
    low = high = ZERO
    rest = NOUGHT
    for c, term in terms:
        least, most = term
        if type(least) is not mpq or type(most) is not mpq:
            rest = add(rest, scale(c, term))
        elif least or most:
            if c < ZERO:
                least, most = most, least
            low, high = low + c * least, high + c * most
    return (low, high) if rest is NOUGHT else add(rest, (low, high))


def product(a: Interval, b: Interval) -> Interval:
    corners = [times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def magnitude(low: Extended, high: Extended) -> Interval:
    return max(low, -high, ZERO), max(-low, high)


def square(a: Interval) -> Interval:
    near, far = magnitude(*a)
    return times(near, near), times(far, far)


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals)
    return min(lows), max(highs)


def meet(a: Interval, b: Interval) -> Interval:
    """For two enclosures of the same values."""
    return max(a[0], b[0]), min(a[1], b[1])


def rounded(a: Interval, bits: int) -> Interval:
    """Outward to about `bits` significant bits, where an end is much longer than that."""
    return -_above(-a[0], bits), _above(a[1], bits)


def _above(value: Extended, bits: int) -> Extended:
    if not value or isinstance(value, float):
        return value
    top, bottom = value.numerator.bit_length(), value.denominator.bit_length()
    if abs(top - bottom) > (far := 16 * bits):  # each squaring doubles the exponent
        if top > bottom:
            return INFINITY if value > 0 else -(mpq(2) ** far)
        return mpq(2) ** -far if value > 0 else ZERO
    if min(top, bottom) <= 2 * bits:
        return value
    unit = mpq(2) ** (top - bottom - bits)
    return -(-value // unit) * unit
