"""Euclidean lengths and their sums, kept in a form that `reals.compare` settles exactly."""

from collections.abc import Iterable, Sequence

import gmpy2
from gmpy2 import mpq, mpz

from verify.kernel.formula import ONE, ZERO, Call, Real, call

_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)


def total(terms: Iterable[Real]) -> Real:
    """The sum, in time linear in the number of terms."""
    rational, others = ZERO, list[Real]()
    for term in terms:
        if isinstance(term, mpq):
            rational += term
        else:
            others.append(term)
    if rational or not others:
        others.insert(0, rational)
    return others[0] if len(others) == 1 else Call("+", tuple(others))


def square(value: Real) -> Real:
    """value^2, cancelling a square root even of an irrational number."""
    if isinstance(value, Call):
        args = value.constant_args
        if value.op == "sqrt":
            return args[0]
        if value.op == "neg":
            return square(args[0])
        if value.op in ("*", "/"):
            return call(value.op, *map(square, args))
    return value * value


def _root(radicand: Real) -> tuple[mpq, Real]:
    """(q, r) with sqrt(radicand) = q * sqrt(r), and r whole if `radicand` is rational."""
    if not isinstance(radicand, mpq):
        return ONE, radicand
    top, above = _whole_root(radicand.numerator)
    bottom, below = _whole_root(radicand.denominator)
    return mpq(top, bottom * below), mpq(above * below)


def _whole_root(whole: mpz) -> tuple[mpz, mpz]:
    """(q, r) with whole = q^2 * r, where r has lost the square factors that are quick to find."""
    factor = rest = mpz(1)
    for prime in _SMALL_PRIMES:
        whole, power = gmpy2.remove(whole, prime)
        factor, rest = factor * mpz(prime) ** (power // 2), rest * prime ** (power % 2)
    return (factor * gmpy2.isqrt(whole), rest) if gmpy2.is_square(whole) else (factor, rest * whole)


def sum_of_roots(terms: Iterable[tuple[Real, Real]]) -> Real:
    """The sum of c * sqrt(r) over the pairs (c, r), with like roots gathered."""
    given: dict[Real, list[Real]] = {}
    for coefficient, radicand in terms:
        given.setdefault(radicand, []).append(coefficient)
    gathered: dict[Real, list[Real]] = {}
    for radicand, coefficients in given.items():
        factor, rest = _root(radicand)
        gathered.setdefault(rest, []).append(factor * total(coefficients))
    return total(call("sqrt", rest) * total(parts) for rest, parts in gathered.items())


def squared_length(row: Sequence[tuple[int, Real]]) -> Real:
    return total(square(weight) for _, weight in row)
