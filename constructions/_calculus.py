"""Functions on the unit cube that are given as formulas: their derivatives, values and size."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import ceil, factorial, prod
from typing import Any

from verify import (
    Box,
    Exact,
    InputError,
    Network,
    Number,
    Quantity,
    exact,
    inputs,
    sup_error,
    sympy_formula,
)

Index = tuple[int, ...]
MOST_ENTRIES, MOST_INPUTS = 10**5, 10**6


def variables(d: int) -> tuple[str, ...]:
    if d not in (1, 2, 3):
        raise InputError(f"a function of x, y and z has 1, 2 or 3 variables, not {d}")
    return ("x", "y", "z")[:d]


def numbered(count: int) -> list[str]:
    """x1, x2, ..."""
    if count > MOST_INPUTS:
        raise InputError(f"a network may have at most {MOST_INPUTS} units")
    return [f"x{index}" for index in range(1, count + 1)]


def unit_cube(d: int) -> Box:
    return Box(**dict.fromkeys(variables(d), (0, 1)))


def multi_indices(d: int, below: int) -> list[Index]:
    """Every alpha with |alpha| < `below`, starting with zero."""
    return [alpha for alpha in product(range(below), repeat=d) if sum(alpha) < below]


def index_factorial(alpha: Index) -> int:
    return prod(map(factorial, alpha))


@cache
def symbols(d: int) -> tuple[Any, ...]:
    return tuple(sympy_formula(name, name) for name in variables(d))


@cache
def partial(f: str, alpha: Index) -> Any:
    """The derivative of order alpha, as a SymPy expression. Its variables number len(alpha)."""
    d = len(alpha)
    return sympy_formula(f, *variables(d)).diff(*zip(symbols(d), alpha))


def value_at(f: str, point: Sequence[Fraction], alpha: Index | None = None) -> Exact:
    """The value of f, or of its derivative of order alpha."""
    from sympy import Rational

    d = len(point)
    values = {x: Rational(a.numerator, a.denominator) for x, a in zip(symbols(d), point)}
    try:
        return exact(partial(f, alpha or (0,) * d).xreplace(values))
    except InputError as error:
        what = f"the derivative {alpha} of {f}" if alpha and any(alpha) else f
        raise InputError(
            f"{what} has no value at ({', '.join(map(str, point))}): {error}"
        ) from None


def sup_norm(formula: object, d: int) -> Quantity:
    """The supremum of |formula| on the unit cube."""
    return sup_error(Network(inputs(*variables(d)), [0]), formula, on=unit_cube(d))


def ceiling(value: Number) -> int:
    return ceil(exact(value))


def require_small(entries: int, what: str) -> None:
    """A table with an entry for each cell is refused before any time goes into it."""
    if entries > MOST_ENTRIES:
        raise InputError(f"too many {what}: at most {MOST_ENTRIES} are tabulated")


def require_steps(**counts: object) -> None:
    """Of a loop, which itself refuses a count that is no whole number. A theorem's parameter has a
    range of its own."""
    require_whole(1, **{name: n for name, n in counts.items() if isinstance(n, int)})


def require_whole(least: int, **values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, int) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}; found {value}")
        if value > MOST_INPUTS:
            raise InputError(f"{name} is too large: a network may have at most {MOST_INPUTS} units")
