"""Exact numbers whose comparisons are statements, keeping both value and bound."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from numbers import Number as AnyNumber
from typing import Any, TypeVar

from gmpy2 import mpq

from verify.api.notation.numbers import Number, to_real
from verify.api.statements.statement import Comparable, NumberComparison, Statement
from verify.kernel.errors import InputError
from verify.kernel.formula import Call, Real, call
from verify.kernel.reals import compare, enclose_real, simplified

T = TypeVar("T")


def _arithmetic(combine: Callable[[Real, Real], Real]) -> Callable[[Exact, Any], Exact]:
    def method(self: Exact, other: Any) -> Exact:
        if isinstance(other, float):
            # Fine for a plot; a float cannot get back into a weight or a bound.
            return float(exact(combine(self.constant, mpq(other))))  # type: ignore[return-value]
        if not isinstance(other, AnyNumber | Exact | Call):
            return NotImplemented  # type: ignore[no-any-return]
        return exact(combine(self.constant, to_real(other)))

    return method


def _divide(a: Real, b: Real) -> Real:
    return simplified(call("/", a, b))


def _power(a: Real, b: Real) -> Real:
    return simplified(call("^", a, b))


class Exact(Comparable):
    """A real number held exactly. Whole ones are also `int`s, and other rationals `Fraction`s."""

    constant: Real
    label: str

    def _compared(self, relation: str, bound: object) -> Statement:
        if not isinstance(bound, AnyNumber | Exact | Call | str) and not hasattr(
            bound, "is_number"
        ):
            return NotImplemented  # type: ignore[no-any-return]
        return NumberComparison(self.label, self.constant, relation, bound)

    def __hash__(self) -> int:
        return hash(self.constant)

    def __reduce__(self) -> tuple[Any, ...]:
        return exact, (self.constant, self.label)

    def __copy__(self) -> Exact:
        return self

    def __deepcopy__(self, memo: object) -> Exact:
        return self

    def __repr__(self) -> str:
        return str(self.constant)

    __str__ = __repr__

    def __float__(self) -> float:
        value = self.constant
        return float(value if isinstance(value, mpq) else enclose_real(value, 20)[0])

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Exact:
        return exact(-self.constant)

    def __abs__(self) -> Exact:
        return exact(magnitude(self.constant))

    def enclose(self, digits: int = 15) -> tuple[mpq, mpq]:
        """Rationals below and above that agree to `digits` significant digits."""
        return enclose_real(self.constant, digits)

    __add__ = __radd__ = _arithmetic(lambda a, b: a + b)
    __mul__ = __rmul__ = _arithmetic(lambda a, b: a * b)
    __sub__ = _arithmetic(lambda a, b: a - b)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __truediv__ = _arithmetic(_divide)
    __rtruediv__ = _arithmetic(lambda a, b: _divide(b, a))
    __floordiv__ = _arithmetic(lambda a, b: simplified(call("floor", _divide(a, b))))
    __mod__ = _arithmetic(lambda a, b: a - b * simplified(call("floor", _divide(a, b))))
    __pow__ = _arithmetic(_power)
    __rpow__ = _arithmetic(lambda a, b: _power(b, a))


class Irrational(Exact):
    """An `Exact` that is held as a formula."""


class Count(Exact, int):  # type: ignore[misc]
    """A whole `Exact`."""


class Ratio(Exact, Fraction):  # type: ignore[misc]
    """A rational `Exact`."""


def exact(value: Number, label: str = "value") -> Exact:
    """`value` as an exact number; `label` names it in statements, as in "depth <= 5"."""
    constant = to_real(value)
    number: Exact
    if not isinstance(constant, mpq):
        number = Irrational()
    elif constant.denominator == 1:
        number = Count(constant.numerator)
    else:
        number = Ratio(int(constant.numerator), int(constant.denominator))
    number.constant, number.label = constant, label
    return number


def count(value: int, label: str) -> Count:
    number = Count(value)
    number.constant, number.label = mpq(value), label
    return number


def magnitude(value: Real) -> Real:
    if isinstance(value, mpq):
        return abs(value)
    sign = compare(value, mpq(0))
    return Call("abs", (value,)) if sign is None else -value if sign < 0 else value


def largest(values: list[Real]) -> Real:
    """The largest of `values`; those that cannot be told apart stay under a `max`."""
    if not values:
        raise InputError("the largest of no numbers is undefined")
    rationals = [value for value in values if isinstance(value, mpq)]
    leaders: list[Real] = [max(rationals)] if rationals else []
    for value in dict.fromkeys(value for value in values if isinstance(value, Call)):
        signs = [compare(value, leader) for leader in leaders]
        if -1 not in signs and 0 not in signs:
            leaders = [leader for leader, sign in zip(leaders, signs) if sign is None] + [value]
    return leaders[0] if len(leaders) == 1 else Call("max", tuple(leaders))
