"""Euclidean lengths and their sums, kept in a form that `reals.compare` settles exactly."""

from collections.abc import Iterable, Sequence

import gmpy2
from gmpy2 import mpq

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
    factor, rest = ONE, ONE
    for whole, power in ((radicand.numerator, 1), (radicand.denominator, -1)):
        for prime in _SMALL_PRIMES:
            while whole and whole % prime**2 == 0 and not gmpy2.is_square(whole):
                whole, factor = whole // prime**2, factor * mpq(prime) ** power
        if gmpy2.is_square(whole):
            factor *= mpq(gmpy2.isqrt(whole)) ** power
        else:
            factor, rest = factor / whole if power < 0 else factor, rest * whole
    return factor, rest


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
