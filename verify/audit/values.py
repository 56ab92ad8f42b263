"""Numbers as a baseline keeps them: short, and never claiming more than was proved.

A number is `1/16`, `3*4^-258` or `2*sqrt(3)` if it is exact and short; `[low,high]` if it is only
enclosed; `[low,high]#fingerprint` if it is exact but long; and `?` if nothing is known of it.
"""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.certificate import read_extended
from verify.kernel.errors import InputError, quoted
from verify.kernel.fields import real
from verify.kernel.formula import Real
from verify.kernel.reals import compare, enclose_real
from verify.kernel.verdict import Verdict
from verify.report.text.numbers import decimal, interval, readable, short_exact
from verify.suite.cache import digest

_LONGEST = 64  # characters of an exact number
_DIGITS = 15
_FINGERPRINT_DIGITS = 100  # of an irrational number, whose formula is not unique
_ENCLOSURE = re.compile(r"\[([^,]+),([^,]+)\](?:#([0-9a-f]{8}))?")
# Searches use floats, so enclosures vary a little between machines.
_MUCH_WIDER, _NEGLIGIBLE = 4, mpq(1, 10**6)
_REMEMBERED = 2**14  # an audit reads, compares and writes the same numbers, while its workers idle


class Value(NamedTuple):
    lower: Extended = -INFINITY
    upper: Extended = INFINITY
    exact: Real | None = None
    fingerprint: str = ""  # of an exact value that was too long to keep

    @property
    def width(self) -> Extended:
        if isinstance(self.lower, mpq) and isinstance(self.upper, mpq):
            return self.upper - self.lower
        return mpq(0) if self.lower == self.upper else INFINITY

    def __str__(self) -> str:
        if self.exact is not None:
            return readable(self.exact, 6)
        return interval(self.lower, self.upper, 6)


@lru_cache(_REMEMBERED)
def exactly(number: Real) -> Value:
    return Value(*enclose_real(number, 2 * _DIGITS), number)


def value_of(verdict: Verdict) -> Value:
    return Value(verdict.lower, verdict.upper) if verdict.exact is None else exactly(verdict.exact)


def _fingerprint(value: Value) -> str:
    if value.exact is None:
        return value.fingerprint
    if isinstance(value.exact, mpq):
        return digest(str(value.exact))[:8]
    lower, _ = enclose_real(value.exact, 2 * _FINGERPRINT_DIGITS)
    return digest(decimal(lower, _FINGERPRINT_DIGITS, "down"))[:8]


def _telling_digits(lower: Extended, upper: Extended) -> int:
    """Digits far past those on which the ends agree would only churn."""
    if not (isinstance(lower, mpq) and isinstance(upper, mpq) and lower < upper):
        return _DIGITS
    shared = len(str(math.ceil(max(abs(lower), abs(upper)) / (upper - lower))))
    return min(shared + 2, 2 * _DIGITS)


@lru_cache(_REMEMBERED)
def write_value(value: Value) -> str:
    lower, upper, exact, _ = value
    if exact is None and (lower, upper) == (-INFINITY, INFINITY):
        return "?"
    if exact is not None:
        with suppress(InputError):
            text = (short_exact(exact) or str(exact)).replace(" ", "")
            if len(text) <= _LONGEST and read_value(text):
                return text
    digits = _telling_digits(lower, upper) if exact is None else _DIGITS
    ends = f"[{decimal(lower, digits, 'down')},{decimal(upper, digits, 'up')}]"
    return ends if exact is None else f"{ends}#{_fingerprint(value)}"


@lru_cache(_REMEMBERED)
def read_value(text: str) -> Value:
    if text == "?":
        return Value()
    if len(text) > 2 * _LONGEST:
        raise InputError(f"{quoted(text)} is longer than any number in a baseline")
    if not (match := _ENCLOSURE.fullmatch(text)):
        return exactly(real(text, quoted(text)))
    lower, upper = (read_extended(end, quoted(text)) for end in match.group(1, 2))
    if lower > upper:
        raise InputError(f"{quoted(text)}: the lower end is above the upper one")
    return Value(lower, upper, None, match[3] or "")


def movement(old: Value, new: Value) -> int | None:
    """1 or -1 if the value is proved to have risen or fallen; None if it has changed by too little
    for the baseline to say which; else 0."""
    if old.exact is not None and new.exact is not None:
        return compare(new.exact, old.exact) or 0
    if new.lower > old.upper or new.upper < old.lower:
        return 1 if new.lower > old.upper else -1
    before, now = _fingerprint(old), _fingerprint(new)
    return None if before and now and before != now else 0


def is_sharp(value: Value) -> bool:
    """Whether a move that matters would leave the enclosure."""
    return value.exact is not None or bool(value.width <= _NEGLIGIBLE * _size(value))


def _size(value: Value) -> mpq:
    ends = (abs(end) for end in (value.lower, value.upper) if isinstance(end, mpq))
    return max(ends, default=mpq(0))


def much_wider(old: Value, new: Value) -> bool:
    return bool(new.width > max(_MUCH_WIDER * old.width, _NEGLIGIBLE * _size(old)))


def distance(old: Value, new: Value) -> str:
    """How far apart two values are, which `movement` has found to differ."""
    if old.exact is not None and new.exact is not None:
        gap = exactly(new.exact - old.exact if movement(old, new) == 1 else old.exact - new.exact)
        text = str(gap)
        return text if "[" not in text else f"at least {decimal(gap.lower, 4, 'down')}"
    least = Value(min(old.upper, new.upper), max(old.lower, new.lower)).width
    return f"at least {decimal(least, 4, 'down')}"
