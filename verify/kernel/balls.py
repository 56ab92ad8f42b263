"""Ball arithmetic. Each result encloses the true value, or is not finite if it may not exist.

Everything here works at the precision of the enclosing `with precision(bits)`.
"""

import operator
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from typing import Any

from flint import arb, ctx, fmpq
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import TooLarge
from verify.kernel.formula import ZERO, Call, Real, rational_value
from verify.kernel.functions import FUNCTIONS, through_ends
from verify.kernel.functions import INFINITY as INFINITY
from verify.kernel.functions import Extended as Extended
from verify.kernel.functions import Value as Value

RATIONALS = "exact rational arithmetic (GMP, FLINT)"
BALLS = "ball arithmetic (Arb)"


def precision(bits: int) -> AbstractContextManager[Any]:
    manager: AbstractContextManager[Any] = ctx.workprec(bits)
    return manager


def to_fmpq(value: mpq) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def from_fmpq(value: fmpq) -> mpq:
    return mpq(int(value.p), int(value.q))


def ball(value: Value) -> arb:
    return arb(to_fmpq(value)) if isinstance(value, mpq) else value


def ends(value: Value) -> tuple[Extended, Extended]:
    """Rational bounds below and above; infinite where there are none."""
    if isinstance(value, mpq):
        return value, value
    return -above(-value), above(value)


def above(value: arb) -> Extended:
    """A rational that is at least `value`, and not too long to hold."""
    if not value.is_finite():
        return INFINITY
    mantissa, exponent = map(int, value.upper().man_exp())
    size, limit = exponent + mantissa.bit_length(), limits.NUMBER_BITS // 2
    if size > limit:
        return INFINITY if mantissa > 0 else -(mpq(2) ** limit)
    if size < -limit:
        return mpq(2) ** -limit if mantissa > 0 else ZERO
    return mpq(mantissa << exponent) if exponent >= 0 else mpq(mantissa, 1 << -exponent)


def enclose_constant(value: Real) -> Value:
    if isinstance(value, Call):
        if value.op == "where":
            test, a, b = value.constant_args
            low, high = ends(enclose_constant(test))
            return enclose_constant(a if low >= 0 else b) if low >= 0 or high < 0 else arb.nan()
        return enclose_call(value.op, [enclose_constant(arg) for arg in value.constant_args])
    return value


def enclose_call(op: str, args: Sequence[Value]) -> Value:
    rationals = [arg for arg in args if isinstance(arg, mpq)]
    if len(rationals) == len(args):
        try:
            if (value := rational_value(op, rationals)) is not None:
                return value
        except TooLarge:
            pass  # a ball can still hold it
    balls = [ball(arg) for arg in args]
    if not all(each.is_finite() for each in balls):
        return arb.nan()
    if op == "^":
        return _power(balls[0], args[1])
    if op == "*" and ZERO in rationals:
        return ZERO
    return (FUNCTIONS[op].ball if op in FUNCTIONS else _BALL[op])(*balls)


def _power(base: arb, exponent: Value) -> arb:
    # Arb's own power is NaN on a ball around zero.
    if isinstance(exponent, mpq) and exponent.denominator == 1:
        n = abs(int(exponent))
        if n % 2:
            power = through_ends(lambda end: end**n)(base)
        else:
            power = (base.abs_lower() ** n).union(base.abs_upper() ** n).nonnegative_part()
        return power if exponent >= 0 else 1 / power
    y = ball(exponent)
    if base > 0:
        return (y * base.log()).exp()
    if base >= 0 and y > 0:
        top = arb(0) if base.is_zero() else (y * base.upper().log()).exp()
        return top.union(arb(0)).nonnegative_part()
    return arb.nan()


_BALL: dict[str, Callable[..., Value]] = {
    "pi": arb.pi,
    "e": arb.const_e,
    "+": lambda *args: reduce(operator.add, args),
    "*": lambda *args: reduce(operator.mul, args),
    "neg": operator.neg,
    "/": operator.truediv,
    "min": lambda *args: reduce(arb.min, args),
    "max": lambda *args: reduce(arb.max, args),
    # Defined on whole numbers only, and a ball is not known to be one.
    "factorial": lambda _: arb.nan(),
    "binomial": lambda *_: arb.nan(),
}
