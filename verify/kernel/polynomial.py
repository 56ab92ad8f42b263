"""Sparse polynomials with rational coefficients, in numbered columns of which column 0 is 1."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO, bits

# From monomials to non-zero coefficients. A monomial is a sorted tuple of columns, none of them 0:
# (1, 1, 2) is x^2*y and () is 1.
Polynomial: TypeAlias = dict[tuple[int, ...], mpq]
M = TypeVar("M")
C = TypeVar("C", bound=Any)


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def columns_of(polynomial: Polynomial) -> list[int]:
    return sorted({column for monomial in polynomial for column in monomial})


def collected(terms: Iterable[tuple[M, C]]) -> dict[M, C]:
    """Like terms added up and zeros dropped, for any kind of monomial and coefficient."""
    total: dict[M, C] = {}
    for monomial, c in terms:
        total[monomial] = total[monomial] + c if monomial in total else c
    return {monomial: c for monomial, c in total.items() if c}


def weighted(parts: Iterable[tuple[mpq | int, Polynomial]]) -> Polynomial:
    return collected((monomial, scale * c) for scale, part in parts for monomial, c in part.items())


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > limits.POLYNOMIAL_TERMS:
        raise Inapplicable(f"a polynomial has more than {limits.POLYNOMIAL_TERMS} terms")
    # Long products of long coefficients would run for minutes between two ticks.
    if sum(map(bits, left.values())) * len(right) > 8 * limits.NUMBER_BITS:
        raise Inapplicable("a polynomial's coefficients are too large")
    return collected(
        (tuple(sorted(a + b)), c * d) for a, c in left.items() for b, d in right.items()
    )


def derivative(polynomial: Polynomial, direction: Sequence[mpq]) -> Polynomial:
    return collected(
        (monomial[:i] + monomial[i + 1 :], c * direction[column])
        for monomial, c in polynomial.items()
        for i, column in enumerate(monomial)
    )


def value_at(polynomial: Polynomial, vertex: Sequence[mpq]) -> mpq:
    total = ZERO
    for monomial, c in polynomial.items():
        for column in monomial:
            c *= vertex[column]
        total += c
    return total


def homogenised(polynomial: Polynomial, order: int) -> Polynomial:
    """Filled up to degree `order` with column 0, so that it makes sense at directions too."""
    return {(0,) * (order - len(monomial)) + monomial: c for monomial, c in polynomial.items()}


def affine_row(polynomial: Polynomial, size: int) -> list[mpq]:
    """The coefficient of each column, for degree at most one."""
    return [polynomial.get((column,) if column else (), ZERO) for column in range(size)]


def _to_flint(polynomial: Polynomial, columns: Sequence[int]) -> fmpq_mpoly:
    ring = fmpq_mpoly_ctx.get(("x", len(columns)))
    return ring.from_dict({tuple(map(m.count, columns)): to_fmpq(c) for m, c in polynomial.items()})


def on_simplex(polynomial: Polynomial, rows: Sequence[Sequence[mpq]], order: int) -> fmpq_mpoly:
    """The form of degree `order` in t that equals the polynomial at sum t[i] * rows[i]."""
    columns, ring = [0, *columns_of(polynomial)], fmpq_mpoly_ctx.get(("t", len(rows)))
    mixtures = [
        sum((to_fmpq(row[column]) * t for row, t in zip(rows, ring.gens())), ring.constant(0))
        for column in columns
    ]
    return _to_flint(homogenised(polynomial, order), columns).compose(*mixtures, ctx=ring)


def on_line(polynomial: Polynomial, start: Sequence[mpq], step: Sequence[mpq]) -> fmpq_poly:
    """The polynomial at start + t * step."""
    lines = {j: fmpq_poly([to_fmpq(start[j]), to_fmpq(step[j])]) for j in columns_of(polynomial)}
    total = fmpq_poly(0)
    for monomial, c in polynomial.items():
        term = fmpq_poly(to_fmpq(c))
        for column in set(monomial):
            term *= lines[column] ** monomial.count(column)
        total += term
    return total


def linear_factors(polynomial: Polynomial) -> list[Polynomial]:
    columns = columns_of(polynomial)
    return [
        {
            tuple(column for column, power in zip(columns, powers) if power): from_fmpq(c)
            for powers, c in factor.terms()
        }
        for factor, _ in _to_flint(polynomial, columns).factor()[1]
        if factor.total_degree() == 1
    ]
