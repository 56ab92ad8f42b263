"""Exact numbers whose comparisons are statements, keeping both value and bound."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from numbers import Number as AnyNumber
from typing import Any, NoReturn, SupportsIndex, TypeVar, cast, overload

from gmpy2 import mpq

from verify.api.notation.numbers import Number, to_formula, to_real, to_whole
from verify.api.notation.parameters import setting
from verify.api.statements.provenance import OWN, READ_OFF, Provenance, provenance_of
from verify.api.statements.statement import (
    Comparable,
    NumberComparison,
    Statement,
    Undecided,
    all_of,
)
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import ZERO, Call, Real, call, variables_of
from verify.kernel.reals import compare, enclose_at, enclose_real, precisions, simplified

E = TypeVar("E", bound="Exact")


def _is_number(value: object) -> bool:
    return isinstance(value, AnyNumber | Exact | Call) or getattr(value, "is_number", None) is True


def _arithmetic(combine: Callable[[Real, Real], Real]) -> Callable[[Exact, Any], Exact]:
    def method(self: Exact, other: Any) -> Exact:
        if isinstance(other, float):
            # Fine for a plot; a float cannot get back into a weight or a bound.
            return float(exact(combine(self.constant, mpq(other))))  # type: ignore[return-value]
        if not _is_number(other):
            return NotImplemented  # type: ignore[no-any-return]
        origin = self.provenance.joined(provenance_of(other))
        return from_real(combine(self.constant, to_real(other)), provenance=origin)

    return method


def _divide(a: Real, b: Real) -> Real:
    return simplified(call("/", a, b))


def _floor(value: Real) -> Real:
    floor = call("floor", simplified(value))
    enclosures = (enclose_at(floor, bits) for bits in precisions())
    return next((low for low, high in enclosures if isinstance(low, mpq) and low == high), floor)


def _power(a: Real, b: Real) -> Real:
    return simplified(call("^", a, b))


class Exact(Comparable):
    """A real number held exactly. Whole ones are also `int`s, and other rationals `Fraction`s."""

    label = "value"
    provenance = OWN

    @cached_property
    def constant(self) -> Real:
        """For one that a library made by calling its class, as `statistics.mean` does."""
        return to_real(self)

    def _compared(self, relation: str, bound: object) -> Statement:
        if not (_is_number(bound) or isinstance(bound, str)):
            return NotImplemented  # type: ignore[no-any-return]
        return NumberComparison(self.label, self.constant, relation, bound, self.provenance)

    def __hash__(self) -> int:
        return hash(self.constant)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_real, (self.constant, self.label, self.provenance)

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

    def __pos__(self) -> Exact:
        return self

    def __neg__(self) -> Exact:
        return from_real(-self.constant, provenance=self.provenance)

    def __abs__(self) -> Exact:
        return from_real(magnitude(self.constant), provenance=self.provenance)

    # Without these, `math.floor` and `math.ceil` would go through a float.
    def __floor__(self) -> int:
        if not isinstance(whole := _floor(self.constant), mpq):
            raise Undecided(f"cannot tell whether {self} is a whole number")
        return int(whole)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def enclose(self, digits: int = 15) -> tuple[mpq, mpq]:
        """Rationals below and above that agree to `digits` significant digits."""
        return enclose_real(self.constant, to_whole(digits, "digits", 1))

    __add__ = __radd__ = _arithmetic(lambda a, b: a + b)
    __mul__ = __rmul__ = _arithmetic(lambda a, b: a * b)
    __sub__ = _arithmetic(lambda a, b: a - b)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __truediv__ = _arithmetic(_divide)
    __rtruediv__ = _arithmetic(lambda a, b: _divide(b, a))
    __floordiv__ = _arithmetic(lambda a, b: _floor(_divide(a, b)))
    __rfloordiv__ = _arithmetic(lambda a, b: _floor(_divide(b, a)))
    __mod__ = _arithmetic(lambda a, b: a - b * _floor(_divide(a, b)))
    __rmod__ = _arithmetic(lambda a, b: b - a * _floor(_divide(b, a)))
    __pow__ = _arithmetic(_power)
    __rpow__ = _arithmetic(lambda a, b: _power(b, a))


class Irrational(Exact):
    """An `Exact` that is held as a formula."""

    __sympy__ = False  # SymPy then leaves its operators to this class, and makes no float of it


class Count(Exact, int):  # type: ignore[misc]
    """A whole `Exact`."""

    def __mul__(self, other: Any) -> Any:
        # Python would repeat the text, and 2 * "1/4" would be read as 1/41/4.
        if isinstance(other, str) and any(map(str.isdigit, other)):
            raise InputError(f"to multiply by a formula, write exact({quoted(other)})")
        return super().__mul__(other)

    __rmul__ = __mul__

    def __and__(self, other: int) -> int:
        return self.__rand__(other) if isinstance(other, Exact) else int(self) & other

    def __rand__(self, other: int) -> NoReturn:
        # Python reads `depth <= 5 & width <= 4` as `depth <= (5 & width) <= 4`.
        raise InputError("& binds before a comparison does; write (a <= b) & (c <= d)")


class Ratio(Exact, Fraction):  # type: ignore[misc]
    """A rational `Exact`."""


def _one_by_one() -> NoReturn:
    raise InputError("compare the entries one by one, as in all_of(w <= 4 for w in widths)")


class Numbers(tuple[E, ...]):
    """Exact numbers in a row. `==` with a tuple or list of numbers is a statement."""

    __hash__ = tuple.__hash__

    @overload
    def __getitem__(self, index: SupportsIndex) -> E: ...
    @overload
    def __getitem__(self, index: slice) -> Numbers[E]: ...
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Numbers(found) if isinstance(index, slice) else found

    def __eq__(self, other: object) -> Any:
        if _is_number(other):
            _one_by_one()
        if not isinstance(other, tuple | list):
            return NotImplemented
        if not all(
            isinstance(x, str) or (_is_number(x) and not isinstance(x, float)) for x in other
        ):
            return tuple(self) == tuple(other)
        if not self or len(self) != len(other):
            return count(len(self), "number of entries") == len(other)
        return all_of(mine == theirs for mine, theirs in zip(self, other))

    def __ne__(self, other: object) -> bool:
        if _is_number(other):
            _one_by_one()
        return tuple(self) != (tuple(other) if isinstance(other, list) else other)

    def __lt__(self, other: object) -> bool:
        # Python would answer with a statement about the first entry that differs, and no other.
        _one_by_one()

    __le__ = __gt__ = __ge__ = __lt__


def exact(value: Number, label: str = "value") -> Exact:
    """`value` as an exact number; `label` names it in statements, as in "depth <= 5". In a
    theorem, it may be a formula in the parameters, and is then a symbol as they are."""
    if setting().parameters and variables_of(formula := to_formula(value, (), varying=True)):
        from verify.api.statements.symbols import Symbolic

        return cast(Exact, Symbolic(formula, setting().parameters, provenance_of(value)))
    return from_real(to_real(value), label, value.provenance if isinstance(value, Exact) else OWN)


def from_real(constant: Real, label: str = "value", provenance: Provenance = READ_OFF) -> Exact:
    """A number that netproof has found, as `exact` is for one that the claim's code has."""
    number: Exact
    if not isinstance(constant, mpq):
        number = Irrational()
    elif constant.denominator == 1:
        number = Count(constant.numerator)
    else:
        number = Ratio(int(constant.numerator), int(constant.denominator))
    number.constant, number.label, number.provenance = constant, label, provenance
    return number


def count(value: int, label: str, provenance: Provenance = READ_OFF) -> Count:
    number = Count(value)
    number.constant, number.label, number.provenance = mpq(value), label, provenance
    return number


def is_zero(value: Real) -> bool:
    if (sign := compare(value, ZERO)) is None:
        raise Undecided(f"cannot tell whether {value} is 0")
    return sign == 0


def magnitude(value: Real) -> Real:
    if isinstance(value, mpq):
        return abs(value)
    sign = compare(value, ZERO)
    return Call("abs", (value,)) if sign is None else -value if sign < 0 else value


def largest(values: list[Real]) -> Real:
    """The largest of some magnitudes, or 0; those that cannot be told apart stay under a `max`."""
    leaders: list[Real] = [max((value for value in values if isinstance(value, mpq)), default=ZERO)]
    for value in dict.fromkeys(value for value in values if isinstance(value, Call)):
        signs = [compare(value, leader) for leader in leaders]
        if -1 not in signs and 0 not in signs:
            leaders = [leader for leader, sign in zip(leaders, signs) if sign is None] + [value]
    return leaders[0] if len(leaders) == 1 else Call("max", tuple(leaders))
