"""From the numbers that users write to the kernel's exact ones."""

import sys
from collections.abc import Collection, Iterable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from numbers import Real as Inexact
from typing import Any, Protocol, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import Call, Formula, Real
from verify.kernel.parser import parse_formula


class HoldsReal(Protocol):
    @property
    def constant(self) -> Real: ...


Number: TypeAlias = int | Fraction | Decimal | str | mpq | Call | HoldsReal


def to_real(value: object) -> Real:
    if type(value) is mpq or type(value) is Call:
        return value
    if type(value) is int or type(value) is Fraction:
        return mpq(value)
    return cast(Real, to_formula(value, ()))


def to_formula(value: object, variables: Collection[str]) -> Formula:
    if isinstance(value, str | Decimal):
        return parse_formula(str(value), variables)
    # Whoever holds a SymPy expression has imported SymPy already.
    if (sympy := sys.modules.get("sympy")) and isinstance(value, sympy.Basic):
        from verify.search.evaluation.symbolic import formula_from_sympy

        return formula_from_sympy(value, variables)
    if isinstance(value, Rational):
        return mpq(int(value.numerator), int(value.denominator))
    if isinstance(constant := getattr(value, "constant", value), mpq | Call):
        return constant
    if isinstance(value, Inexact):
        raise InputError(
            f"the float {value} is already rounded; say what you mean with a string "
            f'such as "0.1" or "sqrt(2)", or with Fraction(1, 10)'
        )
    raise InputError(f"expected a number or a formula, found {quoted(value)}")


def sympy_formula(formula: object, *variables: str) -> Any:
    """A formula as a SymPy expression in real symbols. Unlike `sympify`, it runs no code."""
    from verify.search.evaluation.symbolic import formula_to_sympy

    return formula_to_sympy(to_formula(formula, variables), variables)


def to_reals(values: Iterable[object]) -> list[Real]:
    """As `to_real`, but the entries of a NumPy array are taken at their exact binary values."""
    if getattr(getattr(values, "dtype", None), "kind", None) != "f":
        return [to_real(value) for value in values]
    try:
        return [mpq(*value.as_integer_ratio()) for value in cast(Iterable[float], values)]
    except (ValueError, OverflowError):
        raise InputError("the array holds NaN or an infinity") from None
    except AttributeError:
        raise InputError("the array has too many axes") from None
