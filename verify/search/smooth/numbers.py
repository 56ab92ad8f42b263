"""Rough sizes and tidy numbers, for steering the search."""

import math

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import Extended
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import Interval

_FAR = 2**40


def log_size(value: arb | Extended) -> float:
    """About log2 |value|, for sizes far past the range of floats too. A ball gives its largest."""
    if type(value) is arb and 1e-300 < (size := float(value.abs_upper())) < 1e300:
        return math.log2(size)
    if isinstance(value, float) or (isinstance(value, arb) and not value.is_finite()):
        return math.inf
    if isinstance(value, mpq):
        top, bottom = abs(int(value.numerator)), int(value.denominator)
        return math.log2(top) - math.log2(bottom) if top else -math.inf
    mantissa, exponent = map(int, value.abs_upper().man_exp())
    return math.log2(mantissa) + max(-_FAR, min(exponent, _FAR)) if mantissa else -math.inf


def log_gap(low: Extended, high: Extended) -> float:
    return log_size(high - low) if isinstance(low, mpq) and isinstance(high, mpq) else math.inf


def simplest(low: mpq, high: mpq) -> mpq:
    """The fraction with the least denominator from `low` to `high`, by continued fractions."""
    if low <= 0 <= high:
        return ZERO
    if high < 0:
        return -simplest(-high, -low)
    wholes = []
    while (last := mpq(math.ceil(low))) > high:
        wholes.append(last - 1)
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    for whole in reversed(wholes):
        last = whole + 1 / last
    return last


def finite(side: Interval) -> tuple[mpq, mpq]:
    """`side`, with a far point in place of an infinite end."""
    low, high = side
    if not isinstance(low, mpq):
        low = 4 * min(high, -ONE) if isinstance(high, mpq) else -ONE
    return low, high if isinstance(high, mpq) else 4 * max(low, ONE)


def along(side: Interval, t: mpq) -> mpq:
    """The point of `side` that t in [-1, 1] stands for."""
    low, high = finite(side)
    return (low + high + t * (high - low)) / 2
