"""From the numbers that users write to the kernel's exact ones."""

import sys
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from numbers import Real as Inexact
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from gmpy2 import mpq

from verify.api.notation.parameters import setting
from verify.api.notation.texts import require_as_meant
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import (
    ZERO,
    Call,
    Formula,
    Real,
    Variable,
    may_be_undefined,
    substitute,
    variables_of,
)
from verify.kernel.parser import NAME, parse_formula
from verify.kernel.reals import compare, simplified

T = TypeVar("T")


class HoldsReal(Protocol):
    @property
    def constant(self) -> Real: ...


Number: TypeAlias = int | Fraction | Decimal | str | mpq | Call | HoldsReal


def to_real(value: object) -> Real:
    if type(value) is int or type(value) is Fraction:
        return mpq(value)
    return cast(Real, to_formula(value, ()))


def to_weight(value: object) -> Real:
    """As `to_real`, but in a theorem it may be a formula in the parameters."""
    if type(value) is int or type(value) is Fraction:
        return mpq(value)
    formula = to_formula(value, (), varying=True)
    return Call("+", (formula,)) if isinstance(formula, Variable) else formula


def to_formula(value: object, variables: Collection[str], *, varying: bool = False) -> Formula:
    """Only if `varying` may it depend on the parameters of the theorem that is being stated."""
    if type(value) is mpq:
        return value
    named = {name: meaning for name, meaning in setting().values.items() if name not in variables}
    if isinstance(formula := getattr(value, "formula", None), mpq | Call | Variable):
        if unknown := variables_of(formula) - {*named, *variables}:
            raise InputError(f"{min(unknown)} is a symbol, but no parameter of a @theorem here")
        _require_apart(variables_of(formula), variables)
    elif setting().values and isinstance(value, str):
        require_as_meant(value)
        _require_no_capture(value, variables)
        formula = parse_formula(value, [*variables, *named])
        if twice := variables_of(formula) & named.keys() & setting().hidden:
            raise InputError(
                f"in {quoted(value)}, {min(twice)} names both the step's index and something "
                "outside the step; rename one"
            )
        formula = substitute(formula, named)
        formula = formula if variables_of(formula) else simplified(cast(Real, formula))
    else:
        formula = _to_formula(value, variables)
    if named and not varying and (used := variables_of(formula) & named.keys()):
        raise InputError(f"a number is needed here, but {min(used)} stands for all its values")
    if (log := setting().log) and may_be_undefined(formula):
        log.partial[formula, (*setting().parameters, *setting().indices)] = None
    return formula


def _require_apart(symbols: Iterable[str], variables: Collection[str]) -> None:
    if twice := (setting().values.keys() & symbols) & set(variables):
        raise InputError(
            f"{min(twice)} names both a parameter or index and a variable of this formula; "
            "rename one"
        )


def _require_no_capture(text: str, variables: Collection[str]) -> None:
    """A symbol that was pasted into the text must not pass for one of its variables."""
    for pasted in log.pasted if (log := setting().log) else ():
        if pasted in text:
            _require_apart(NAME.findall(pasted), variables)


def _to_formula(value: object, variables: Collection[str]) -> Formula:
    if isinstance(value, str | Decimal):
        require_as_meant(str(value))
        return parse_formula(str(value), variables)
    if isinstance(value, Call | Variable):
        return _with_exact_operands(value, variables)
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
            f"the float {value} is already rounded, as Python's 1/3 and 3**-2 are; say what you "
            'mean with a string such as "0.1" or "sqrt(2)", or with Fraction(1, 10)'
        )
    advice = "; take its .value()" if hasattr(value, "request") else ""
    raise InputError(f"expected a number or a formula, found {quoted(value)}{advice}")


def _with_exact_operands(formula: Call | Variable, variables: Collection[str]) -> Formula:
    """`cube.parity` and `verdict.exact` are bare formulas, whose +, - and * take any operand."""
    if isinstance(formula, Variable):
        if not variables and formula.name not in setting().values:
            raise InputError(f"expected a constant, found a formula in {formula.name}")
        return formula
    if formula.op not in ("+", "*", "neg"):
        return formula
    return Call(
        formula.op, tuple(to_formula(operand, variables, varying=True) for operand in formula.args)
    )


def to_whole(value: object, name: str, least: int) -> int:
    with located(name):
        number = None if isinstance(value, float) else to_real(value)
    if not isinstance(number, mpq) or number.denominator != 1 or number < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {quoted(value)}")
    return int(number)


def to_length(value: object, name: str) -> Real:
    with located(name):
        if compare(length := to_real(value), ZERO) not in (0, 1):
            raise InputError("it must not be negative")
    return length


def sympy_formula(formula: object, *variables: str) -> Any:
    """A formula as a SymPy expression in real symbols. Unlike `sympify`, it runs no code."""
    from verify.search.evaluation.symbolic import formula_to_sympy

    return formula_to_sympy(to_formula(formula, variables), variables)


def to_list(values: Iterable[T], of: str) -> list[T]:
    """Refuses what Python would iterate by its characters, by its keys or in no set order."""
    if isinstance(values, str | bytes | Mapping | set | frozenset) or not isinstance(
        values, Iterable
    ):
        raise InputError(f"expected a list of {of}, found {quoted(values)}")
    return list(values)


def to_reals(values: Iterable[object]) -> list[Real]:
    """As `to_real`, but the entries of a NumPy array are taken at their exact binary values."""
    if getattr(getattr(values, "dtype", None), "kind", None) != "f":
        return [to_real(value) for value in to_list(values, "numbers")]
    from numpy import asarray, isfinite, ma

    from verify.formats.float_bits import exact_values

    if (array := asarray(values)).ndim != 1:
        raise InputError(f"the array has too {'many' if array.ndim else 'few'} axes")
    if ma.is_masked(values) or not isfinite(array).all():
        raise InputError("the array holds NaN, an infinity or a masked entry")
    return [*exact_values(array)]


def to_point(given: Any) -> tuple[Real, ...]:
    """A point from its coordinates; on a line, also from a bare number."""
    single = isinstance(given, str) or not isinstance(given, Iterable)
    return (to_real(given),) if single else tuple(to_reals(given))


def to_points(given: Iterable[Any]) -> list[tuple[Real, ...]]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"expected a list of points, found {quoted(given)}")
    flat = getattr(given, "ndim", None) == 1
    with located("points"):
        points = list(map(to_point, to_reals(given) if flat else given))
    if len(set(map(len, points))) != 1:
        raise InputError("expected one or more points, all with equally many coordinates")
    return points


def is_varying(value: object, variables: Collection[str] = ()) -> bool:
    """Whether it depends on the parameters of the theorem that is being stated."""
    if not setting().parameters:
        return False
    return bool(variables_of(to_formula(value, variables, varying=True)) - set(variables))
